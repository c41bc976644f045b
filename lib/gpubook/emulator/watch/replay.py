"""Runs a launch again from its inputs. The emulator takes the same steps every time."""

import contextlib
import itertools
import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpubook.compiler.buffers import Argument
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build
from gpubook.emulator import budget, program
from gpubook.emulator.grid import Grid
from gpubook.emulator.machine.batch import Context
from gpubook.emulator.machine.lanes import WARP, lanes_per_block, place
from gpubook.emulator.program import Program
from gpubook.emulator.ptx.types import Array
from gpubook.emulator.watch.inputs import MOST_BYTES, Inputs
from gpubook.emulator.watch.opening import opening_step
from gpubook.emulator.watch.probes import with_probes
from gpubook.emulator.watch.recorder import MOST_STEPS, Done, Log, Recorder
from gpubook.emulator.watch.requests import Requests
from gpubook.emulator.watch.steps import Party, Step, WarpSteps, Watch, WatchedArray
from gpubook.emulator.watch.widening import has_pieces, widened
from gpubook.errors import Error, KernelFault, LaunchError, NeedsGPU, Suspect, require_whole

_LONGEST_IDLE_RUN = 8
_LONGEST_LINE = 240


@dataclass(frozen=True)
class Replay:
    """`start` sets up a run that goes on past its faults."""

    optimized: Build
    unoptimized: Build | None
    geometry: Geometry
    inputs: Inputs | None
    start: Callable[[Program, Sequence[Argument], dict[str, Array]], Context]

    def __call__(self, block: object, warp: object, line: object, fault: KernelFault | None = None) -> Watch:
        """The unoptimized build follows the source, so it is used if it can get as far."""
        if self.inputs is None:
            raise Error(
                f"{self.optimized.name} was given over {MOST_BYTES >> 20} MiB of arrays, which is too much "
                "to keep for watching. Launch it on a smaller problem."
            )
        named = [suspect.thread // WARP for suspect in fault.suspects] if fault else []
        is_chosen = block is not None or warp is not None or not named
        chosen = [self._warp_number(block, warp)] if is_chosen else []
        warps = list(dict.fromkeys(chosen + named))
        arrays: dict[WatchedArray, int] = {}
        # Triton's second build is as optimized as its first, and differs only in the faults that it shows.
        is_skipped = self.optimized.is_triton and not fault
        for build in filter(None, (None if is_skipped else self.unoptimized, self.optimized)):
            if (recorder := self._record(build, warps, fault, arrays)).is_done:
                break
        watch = self._watch(recorder, build, fault)
        return watch if fault else replace(watch, step=opening_step(watch.warps[0], line))

    def _warp_number(self, block: object, warp: object) -> int:
        grid, warps = self.geometry.grid, lanes_per_block(self.geometry) // WARP
        if isinstance(block, tuple | list) and 1 <= len(block) <= len(grid):
            axes = zip("xyz", block, grid, strict=False)
            indices = [require_whole(f"The block's {axis}", index, 0, size - 1) for axis, index, size in axes]
            block = sum(index * math.prod(grid[:axis]) for axis, index in enumerate(indices))
        number = require_whole("block", 0 if block is None else block, 0, math.prod(grid) - 1)
        return number * warps + require_whole("warp", 0 if warp is None else warp, 0, warps - 1)

    def _record(
        self, build: Build, warps: list[int], fault: KernelFault | None, arrays: dict[WatchedArray, int]
    ) -> Recorder:
        assert self.inputs
        block_lanes, threads = lanes_per_block(self.geometry), math.prod(self.geometry.block)
        logs = [Log(warp * WARP, min(WARP, threads - warp * WARP % block_lanes)) for warp in warps]
        loaded = program.load(build, self.unoptimized)
        context = self.start(loaded, *self.inputs.fresh())
        recorder = Recorder(context, logs, fault, Requests(context, arrays))
        grid = Grid(with_probes(loaded, recorder), replace(context, on_access=recorder.access), self.geometry)
        with np.errstate(all="ignore"), contextlib.suppress(Done, budget.Exhausted, NeedsGPU, LaunchError):
            if fault:
                grid.run()
            else:
                grid.run_for(logs[0].first_thread // block_lanes)
        return recorder

    def _watch(self, recorder: Recorder, build: Build, fault: KernelFault | None) -> Watch:
        warps, arrays = [], recorder.requests.arrays
        parties: dict[Suspect, Party] = {}
        for index, log in enumerate(recorder.logs):
            found = {s: run for s, run in recorder.found.items() if 0 <= s.thread - log.first_thread < WARP}
            steps = _leading_to(log, list(found.values())) if found else log.first
            is_cut = (recorder.is_endless or not found) and (bool(log.living) or log.count > len(steps))
            if build != self.optimized and not recorder.is_endless and has_pieces(steps, list(arrays)):
                optimized = self._record(self.optimized, [log.first_thread // WARP], None, arrays).logs[0]
                steps = widened(steps, optimized.first, list(arrays), [run[-1] for run in found.values()])
            warps.append(self._warp_steps(log, steps, is_cut))
            parties |= {s: Party(index, steps.index(run[-1]), s.thread % WARP) for s, run in found.items()}
        named = [parties[suspect] for suspect in (fault.suspects if fault else ()) if suspect in parties]
        return Watch(
            build.name,
            _listing(build, recorder.lines),
            tuple(arrays),
            tuple(warps),
            lanes_per_block(self.geometry) // WARP,
            is_optimized=build.is_triton or build != self.unoptimized,
            step=next((party.step for party in named if party.warp == 0), 0),
            fault=str(fault or ""),
            parties=tuple(named),
        )

    def _warp_steps(self, log: Log, steps: Sequence[Step], is_cut: bool) -> WarpSteps:
        block, first = divmod(log.first_thread, lanes_per_block(self.geometry))
        threads = range(first, min(first + WARP, math.prod(self.geometry.block)))
        names = tuple(place(thread, self.geometry.block) for thread in threads)
        return WarpSteps(place(block, self.geometry.grid), first // WARP, names, tuple(steps), is_cut)


def _leading_to(log: Log, runs: list[list[Step]]) -> list[Step]:
    """The warp's first steps, and those just before each place that the fault names."""
    last = max(run[-1].number for run in runs)
    first = log.first[: last if last <= MOST_STEPS else MOST_STEPS - sum(map(len, runs))]
    by_number = {step.number: step for step in itertools.chain(first, *runs)}
    return [by_number[number] for number in sorted(by_number)]


def _listing(build: Build, ran: set[int]) -> tuple[tuple[int, str], ...]:
    """From the first line that ran to the last, with long stretches of others left out."""
    lines = dict(enumerate(build.text.expandtabs(4).split("\n"), build.first_line))
    known = sorted(ran & lines.keys())
    shown = set(known)
    for before, after in itertools.pairwise(known):
        shown.update(range(before, after) if after - before <= _LONGEST_IDLE_RUN else ())
    code = textwrap.dedent("\n".join(lines[number].rstrip()[:_LONGEST_LINE] for number in sorted(shown)))
    return tuple(zip(sorted(shown), code.split("\n"), strict=False))
