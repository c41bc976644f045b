"""Runs a grid, a batch of blocks at a time."""

import math
from collections import deque

from gpubook.compiler.geometry import Geometry
from gpubook.emulator import budget, grid_sync
from gpubook.emulator.machine.batch import Batch, Context
from gpubook.emulator.machine.lanes import Layout, lanes_per_block
from gpubook.emulator.machine.scheduler import Scheduler
from gpubook.emulator.program import Program
from gpubook.errors import KernelFault

# Enough to hide Python's cost for each instruction, and few enough to stay in the CPU's cache.
_BATCH_LANES = 1 << 14
# Only one thread wins each round of a compare-and-swap loop, so its cost grows with the square of a batch.
_CONTENDED_BATCH_LANES = 1 << 8
_BATCH_BYTES = 1 << 24
# A launch of more threads runs its first block alone, to learn whether the rest can be afforded.
_SMALL_LAUNCH = 1 << 12
# As many as an H100 holds at once. A kernel that waits for more blocks than that would hang there too.
_RESIDENT_LANES = 132 * 2048


class Grid:
    def __init__(self, program: Program, context: Context, geometry: Geometry) -> None:
        self._program = program
        self._context = context
        self._geometry = geometry
        self._blocks = math.prod(geometry.grid)
        self._block_lanes = lanes_per_block(geometry)
        self._cluster = math.prod(geometry.cluster)
        self._started = 0
        self._is_whole = True
        self._stalled: deque[tuple[Scheduler, int]] = deque()

    def run(self) -> bool:
        """False if blocks were left out, as they are from a trial that cannot afford them all."""
        if self._geometry.is_cooperative:
            most = grid_sync.most_blocks(self._block_lanes, self._context.addresses.shared_bytes)
            self._geometry.require_resident(self._program.name, most, "an H100")
        size = self._batch_blocks()
        if self._blocks * self._block_lanes > _SMALL_LAUNCH:
            size = min(size, self._try_first_block())
        while self._started < self._blocks or self._stalled:
            resident = sum(blocks for _, blocks in self._stalled) * self._block_lanes
            if self._started < self._blocks and resident < _RESIDENT_LANES:
                self._start(size)
            else:
                self._resume(*self._stalled.popleft())
            # The first block may have been a cheap one.
            if self._context.budget.spent > 2 * budget.LAUNCH_LIMIT and self._started < self._blocks:
                raise budget.too_large(self._context.program, self._geometry, self._started / 2)
        return self._is_whole

    def run_for(self, block: int) -> None:
        """Runs one block, and the others too if it could tell the difference."""
        if self._context.program.may_wait or self._geometry.is_cooperative:
            self.run()
        else:
            self._started = block - block % self._cluster
            self._start(1)

    def _batch_blocks(self) -> int:
        addresses = self._context.addresses
        lanes = _CONTENDED_BATCH_LANES if self._context.program.compares_and_swaps else _BATCH_LANES
        block_bytes = addresses.shared_bytes + addresses.private_bytes * self._block_lanes
        return max(1, min(lanes // self._block_lanes, _BATCH_BYTES // max(block_bytes, 1)))

    def _try_first_block(self) -> int:
        """Refuses the launch if all its blocks would cost too much. Returns how many to run at once."""
        context, spent = self._context, self._context.budget
        self._start(1)
        per_block = spent.per_thread / self._cluster
        room = max(budget.BATCH_LIMIT / 2 - spent.fixed, budget.BATCH_LIMIT / 20)
        size = max(1, min(self._batch_blocks(), int(room / max(per_block, 1))))
        affordable = spent.total / (per_block + spent.fixed / max(size, self._cluster))
        if self._blocks > affordable:
            if not spent.is_a_trial or context.program.may_wait or context.program.syncs_grid:
                raise budget.too_large(context.program, self._geometry, affordable)
            # Mistakes gather at the ragged edge.
            self._started, self._is_whole = self._blocks - self._cluster, False
        return size

    def _start(self, blocks: int) -> None:
        blocks = max(blocks - blocks % self._cluster, self._cluster)
        layout = Layout(self._geometry, self._started, min(blocks, self._blocks - self._started))
        self._started += layout.blocks
        self._context.budget.renew()
        batch = Batch(self._context, layout)
        self._resume(Scheduler(batch, self._program.kernel, self._program.routine_at), layout.blocks)

    def _resume(self, scheduler: Scheduler, blocks: int) -> None:
        try:
            has_ended = scheduler.run()
        except KernelFault as fault:
            if self._context.faults is None:
                raise
            self._context.faults.setdefault(fault.place, fault)
            self._started, has_ended = self._blocks, True
            self._stalled.clear()
        if has_ended:
            self._context.budget.renew()
        else:
            self._stalled.append((scheduler, blocks))
