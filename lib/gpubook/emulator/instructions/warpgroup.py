"""What the four warps of a warpgroup must run together, and `setmaxnreg`, which moves their registers."""

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP, WARPGROUP, Lanes
from gpubook.emulator.machine.routine import Ending, Step, Wait
from gpubook.emulator.ptx.syntax import Immediate, Operand
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault

_WARPS = WARPGROUP // WARP
_REGISTERS, _FEWEST_REGISTERS = 65536 // WARPGROUP, 24
_INCOMPLETE = 0  # its rank in a deadlock, if the missing threads have ended
_STRAGGLING = 1 << 19


@handles("setmaxnreg")
def set_registers(decoder: Decoder) -> Ending:
    """How many registers a warpgroup starts with is for ptxas to say, so only a certain excess is found."""
    count = constant(decoder.operands[0])
    decoder.require("inc", "dec")
    decoder.require("u32")

    def totals(batch: Batch) -> Array:
        """For each thread, its block's registers per lane of a warpgroup, if it got what it asks for."""
        held = np.maximum(batch.warpgroups.registers, _FEWEST_REGISTERS)
        held *= batch.is_living.reshape(-1, WARP).any(axis=1)
        others = held.reshape(batch.layout.blocks, -1).sum(axis=1)[batch.lanes.blocks] // _WARPS
        return np.asarray(others - held[batch.lanes.warps] + count)

    def step(batch: Batch) -> None:
        for first in batch.lanes.ids[::WARPGROUP].tolist():
            batch.warpgroups.registers[first // WARP :][:_WARPS] = count
        if (total := int(totals(batch).max())) > _REGISTERS:
            what = (
                f"{batch.lanes.describe(int(totals(batch).argmax()))} asks for {count} registers, but its "
                f"block would then hold at least {total * WARPGROUP:,} of an SM's 65,536"
            )
            advice = f"The counts of a block's warpgroups may add up to {_REGISTERS}, as in 40 + 232 + 232."
            batch.report.note(batch.report.fault("Too many registers", decoder.line, what, advice))

    return by_whole_warpgroups(decoder, step)


def by_whole_warpgroups(decoder: Decoder, step: Step) -> Ending:
    decoder.require("sync")
    decoder.require("aligned")
    decoder.effort += 60

    def is_whole(batch: Batch) -> Array:
        firsts = _first_lanes(batch.lanes)
        return np.asarray(np.bincount(firsts)[firsts] == WARPGROUP)

    def why_stuck(batch: Batch) -> tuple[int, KernelFault]:
        first = int(_first_lanes(batch.lanes)[0])
        last = (first // batch.layout.block_lanes + 1) * batch.layout.block_lanes
        is_short = batch.is_living[first:last][:WARPGROUP].sum() < WARPGROUP
        what = f"{batch.lanes.describe()} runs {decoder.opcode} without the rest of its warpgroup"
        advice = "All 128 threads must run it together: four warps, of which the first is a multiple of 4."
        fault = batch.report.fault("Incomplete warpgroup", decoder.line, what, advice)
        return _INCOMPLETE if is_short else _STRAGGLING, fault

    return Wait(is_whole, step, why_stuck)


def _first_lanes(lanes: Lanes) -> Array:
    return lanes.ids - lanes.ids % lanes.layout.block_lanes % WARPGROUP


def constant(operand: Operand) -> int:
    if not isinstance(operand, Immediate):
        raise Unsupported
    return int(operand.value)
