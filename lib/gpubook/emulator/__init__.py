"""Runs PTX on the CPU; counts, and finds faults. docs/emulator.md says how, and what it does not model."""

from gpubook.emulator.launch import run
from gpubook.emulator.memory.initializers import initial_value
from gpubook.emulator.program import syncs_grid
from gpubook.emulator.trace import Trace, WarpAccesses, WarpMasks
from gpubook.emulator.watch.steps import Watch

__all__ = ["Trace", "WarpAccesses", "WarpMasks", "Watch", "initial_value", "run", "syncs_grid"]
