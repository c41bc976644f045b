"""One launch: the unoptimized build for its faults, and then the optimized one for results and counts."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpubook.compiler.buffers import Argument
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build
from gpubook.emulator import budget, program
from gpubook.emulator.counters.tally import Tally
from gpubook.emulator.faults.ordering import RacingReads, Timeline
from gpubook.emulator.grid import Grid
from gpubook.emulator.machine.batch import Context
from gpubook.emulator.machine.lanes import lanes_per_block
from gpubook.emulator.memory import windows
from gpubook.emulator.memory.address_space import AddressSpace
from gpubook.emulator.memory.heap import Heap
from gpubook.emulator.program import Program
from gpubook.emulator.ptx.types import Array
from gpubook.emulator.trace import Trace
from gpubook.emulator.watch.inputs import Inputs
from gpubook.emulator.watch.replay import Replay
from gpubook.errors import KernelFault, LaunchError, NeedsGPU


def run(
    build: Build,
    geometry: Geometry,
    arguments: Sequence[Argument],
    counted: bool,
    unoptimized: Build | None,
    variables: dict[str, Array],
    all_faults: bool,
    heap: Heap | None = None,
) -> Trace:
    """Runs a kernel in place. Faults are always looked for; the counts are zero unless `counted`.

    `variables` keeps the bytes of the source's `__device__` and `__constant__` variables between launches.
    With `all_faults` the trace lists them, and none is raised. A whole program's memory is its `heap`.
    """
    optimized = program.load(build, unoptimized)
    _require_launch_bounds(optimized, geometry)
    geometry = _in_clusters(optimized, geometry)
    budget.require_few_threads(optimized, geometry)
    launch = _Launch(geometry, arguments, variables, {} if all_faults else None, heap)
    try:
        with np.errstate(all="ignore"):  # overflow and NaN are results like any other
            is_judged = unoptimized is not None and launch.judge(program.load(unoptimized, unoptimized))
            context = launch.finish(optimized, counted, is_judged)
    except KernelFault as fault:
        fault.replay = launch.replay(build, unoptimized)
        raise
    trace = (context.tally or Tally()).trace(build, geometry)
    faults = tuple((launch.faults or {}).values())
    replay = launch.replay(build, unoptimized) if counted else None
    for found in faults:
        found.replay = replay
    return replace(trace, faults=faults, _steps=context.budget.spent, _replay=replay)


@dataclass
class _Launch:
    geometry: Geometry
    arguments: Sequence[Argument]
    variables: dict[str, Array]
    faults: dict[object, KernelFault] | None
    heap: Heap | None
    _memory: AddressSpace | None = None  # of the latest run

    def judge(self, literal: Program) -> bool:
        """Whether it came to the end of every block. It leaves memory as it was, unless it raises a fault."""
        try:
            _, is_whole = self._run(literal, counted=False, is_checked=True, faults=self.faults)
        except (budget.Exhausted, NeedsGPU, LaunchError):  # the optimizer may remove the cause
            is_whole = False
        if self._memory:
            self._memory.undo()
        return is_whole

    def finish(self, optimized: Program, counted: bool, is_judged: bool) -> Context:
        # Only the optimizer acts on `__restrict__`, so only its build shows that the promise was broken.
        is_checked = not is_judged or ("restrict" in optimized.source.text and self._has_aliases())
        # Which threads touch an element, and so what races, may differ between Triton's two builds.
        is_checked |= optimized.is_triton
        faults = {} if self.faults and is_judged else self.faults  # what follows from those is no news
        context, _ = self._run(optimized, counted, is_checked, faults)
        sys.stdout.write("".join(context.printed))
        return context

    def replay(self, build: Build, unoptimized: Build | None) -> Replay | None:
        if self.heap or not self._memory:  # a whole program's memory is not kept
            return None
        inputs = Inputs.before(self._memory, self.arguments, self.variables)
        bare = replace(self, arguments=(), variables={}, faults=None, _memory=None)
        return Replay(build, unoptimized, self.geometry, inputs, bare.start_again)

    def start_again(
        self, loaded: Program, arguments: Sequence[Argument], variables: dict[str, Array]
    ) -> Context:
        again = replace(self, arguments=arguments, variables=variables)
        return again.start(loaded, counted=False, is_checked=True, faults={})

    def start(
        self,
        loaded: Program,
        counted: bool,
        is_checked: bool,
        faults: dict[object, KernelFault] | None,
        racing_reads: RacingReads | None = None,
    ) -> Context:
        if self.heap:
            self.heap.begin()
        shared_bytes = loaded.own_shared_bytes or self.geometry.shared_bytes
        self._memory = AddressSpace(loaded, self.arguments, shared_bytes, self.variables, self.heap)
        timeline = Timeline(math.prod(self.geometry.grid), lanes_per_block(self.geometry), racing_reads)
        steps, tally = budget.Budget(loaded.is_a_trial), Tally() if counted else None
        return Context(loaded, self._memory, timeline, steps, tally, [], is_checked, faults)

    def _has_aliases(self) -> bool:
        if self.heap:  # a program's pointers may alias in any way, so look at what the run did
            return any(len(footprint.masks) > 1 for footprint in self.heap.footprints.values())
        return self._memory is not None and any(len(region.buffers) > 1 for region in self._memory.data)

    def _run(
        self,
        loaded: Program,
        counted: bool,
        is_checked: bool,
        faults: dict[object, KernelFault] | None,
        racing_reads: RacingReads | None = None,
    ) -> tuple[Context, bool]:
        context = self.start(loaded, counted, is_checked, faults, racing_reads)
        addresses, timeline = context.addresses, context.timeline
        try:
            is_whole = Grid(loaded, context, self.geometry).run()
            for fault in [] if faults else context.last_resort:
                if faults is None:
                    raise fault
                faults[fault.place] = fault
        except LaunchError:
            addresses.undo()
            raise
        except (KernelFault, NeedsGPU, KeyboardInterrupt) as error:
            addresses.undo(keeps_arguments=True)  # a lock must not stay taken for the next launch
            if not (loaded.is_a_trial and isinstance(error, NeedsGPU)):
                sys.stdout.write("".join(context.printed))
            raise
        if timeline.racing_reads and not timeline.is_second_run:
            addresses.undo()
            return self._run(loaded, counted, is_checked, faults, timeline.racing_reads)
        return context, is_whole


def _in_clusters(loaded: Program, geometry: Geometry) -> Geometry:
    x, y, z, *_ = *(loaded.entry.cluster or geometry.cluster), 1, 1
    if geometry.cluster not in ((1, 1, 1), (x, y, z)):
        raise LaunchError(f"{loaded.name} declares clusters of {x, y, z} blocks, not {geometry.cluster}.")
    if x * y * z > windows.MOST_BLOCKS:
        raise LaunchError(f"A cluster has {x * y * z} blocks; an H100 allows {windows.MOST_BLOCKS}.")
    if any(blocks % each for blocks, each in zip(geometry.grid, (x, y, z), strict=True)):
        raise LaunchError(
            f"{loaded.name} runs in clusters of {x, y, z} blocks, which do not divide its grid, "
            f"{geometry.grid}. Round the grid up to whole clusters."
        )
    return replace(geometry, cluster=(x, y, z))


def _require_launch_bounds(loaded: Program, geometry: Geometry) -> None:
    threads, most = math.prod(geometry.block), loaded.entry.most_threads
    if most and threads > most:
        raise LaunchError(
            f"The block has {threads} threads, but the __launch_bounds__ of {loaded.name} allow {most}."
        )
