"""Barriers across a block: `__syncthreads`, its voting forms, and named barriers."""

import functools
from collections import defaultdict

import numpy as np

from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP, Lanes, Layout
from gpubook.emulator.machine.routine import Barrier
from gpubook.emulator.machine.tasks import Task, TaskQueue
from gpubook.emulator.ptx.flow import Bypass
from gpubook.emulator.ptx.types import Array


class _Gate:
    """One numbered barrier, in each block of the batch. Where `expected` is 0, the whole block must come.

    Otherwise it counts in `whole_warps`: a warp is 32 arrivals once none of its threads is missing.
    """

    def __init__(self, layout: Layout) -> None:
        self.arrived, self.expected, self.votes, self.whole_warps = np.zeros((4, layout.blocks), np.int64)
        self.by_warp = np.zeros(layout.size // WARP, np.int64)
        self.clocks = np.zeros((layout.blocks, layout.block_lanes // WARP), np.int32)
        self.learned: dict[int, Array] = {}  # by block, what those who came know from mbarriers and the like
        self.waiting = TaskQueue()


class Barriers:
    def __init__(self, batch: Batch, ready: TaskQueue) -> None:
        self._batch = batch
        self._ready = ready
        self._living = batch.lanes.per_block.copy()
        self._living_by_warp = _by_warp(batch.lanes)
        self._gates: dict[int, _Gate] = defaultdict(lambda: _Gate(batch.layout))
        self._went_around = np.zeros(batch.layout.size, bool)
        self._skippers: list[Lanes] = []
        self._may_return = functools.cache(batch.context.program.source.may_return)

    def arrive(self, barrier: Barrier, task: Task) -> None:
        batch = self._batch
        for number, lanes in task.lanes.by_value(barrier.number(batch)):
            task.frame.focus(batch, lanes)
            gate, part = self._gates[number], task._replace(lanes=lanes)
            gate.arrived += lanes.per_block
            if barrier.expected:
                gate.expected[lanes.blocks] = barrier.expected(batch)
                gate.by_warp += _by_warp(lanes)
            if barrier.vote:
                np.add.at(gate.votes, lanes.blocks, barrier.vote(batch).astype(np.int64))
            if barrier.waits:
                gate.waiting.add(part)
            else:
                self._ready.add(part.onwards())
        self._open_gates()

    def bypass(self, bypass: Bypass, task: Task) -> None:
        """To miss a barrier by a `return` is fine, and otherwise a mistake.

        Only the source can tell which it is.
        """
        # The optimizer merges all the ways out of a kernel, and their lines with them.
        lines = None if bypass.ends_thread and not self._batch.context.program.is_literal else bypass.lines
        self._went_around[task.lanes.ids] = not self._may_return(lines)

    def leave(self, lanes: Lanes) -> None:
        """Threads that have ended are not waited for."""
        if self._batch.layout.geometry.is_cooperative:
            self._batch.context.timeline.grid_barrier.leave(lanes)
        self._living -= lanes.per_block
        if self._living.any():
            self._living_by_warp -= _by_warp(lanes)
            if (went_around := self._went_around[lanes.ids]).any():
                self._skippers.append(lanes.where(went_around))
            self._open_gates()

    def require_none_waiting(self) -> None:
        for gate in self._gates.values():
            for task in gate.waiting.drain():
                block = task.lanes.blocks[0]
                arrived = WARP * gate.whole_warps[block] or gate.arrived[block]
                expected = gate.expected[block] or self._living[block]
                raise self._batch.report.barrier_never_opens(task, arrived, expected)

    def _open_gates(self) -> None:
        for gate in self._gates.values():
            is_open = (gate.arrived > 0) & (gate.arrived >= self._living)
            if gate.expected.any():
                self._count_warps(gate)
                is_open = np.where(gate.expected, WARP * gate.whole_warps >= gate.expected, is_open)
            if is_open.any():
                self._open(gate, is_open)

    def _count_warps(self, gate: _Gate) -> None:
        is_whole = (gate.by_warp > 0) & (gate.by_warp >= self._living_by_warp)
        gate.by_warp[is_whole] = 0
        gate.whole_warps += is_whole.reshape(gate.clocks.shape).sum(axis=1)
        self._batch.ordering.arrive(np.flatnonzero(is_whole), gate.clocks, gate.learned)

    def _open(self, gate: _Gate, is_open: Array) -> None:
        batch = self._batch
        parts = [task.split(is_open[task.lanes.blocks]) for task in gate.waiting.drain()]
        passing = [task for task, _ in parts if task]
        for _, staying in parts:
            if staying:
                gate.waiting.add(staying)
        if batch.context.is_checked:
            self._require_whole_blocks([task for task in passing if _barrier(task).expected is None])
        is_whole_block = is_open & (gate.expected == 0)
        batch.ordering.meet_in_blocks(is_whole_block)
        if (is_whole_block | (self._living == 0)).all() and batch.layout.cluster_blocks == 1:
            batch.memory.settle_shared()
        for task in passing:
            if _barrier(task).expected:
                batch.ordering.depart(task.lanes, gate.clocks, gate.learned)
            if finish := _barrier(task).finish:
                task.frame.focus(batch, task.lanes)
                batch.registers.written |= task.block.written
                finish(batch, gate.votes[task.lanes.blocks], gate.arrived[task.lanes.blocks])
            self._ready.add(task.onwards())
        for counts in gate.arrived, gate.expected, gate.votes, gate.whole_warps, gate.clocks:
            counts[is_open] = 0
        gate.learned = {block: clock for block, clock in gate.learned.items() if not is_open[block]}

    def _require_whole_blocks(self, passing: list[Task]) -> None:
        report, is_literal = self._batch.report, self._batch.context.program.is_literal
        if self._skippers and passing:
            self._skippers = [Lanes.union(self._skippers)]
        for index, task in enumerate(passing):
            for skippers in self._skippers:
                if (absent := task.lanes.per_block[skippers.blocks] > 0).any():
                    report.note(report.barrier_skipped(task, skippers.where(absent)))
            for other in passing[:index]:
                # The optimizer may copy a barrier, and then only those on different lines are different.
                is_other_barrier = _barrier(task).is_aligned and (is_literal or other.line != task.line)
                if is_other_barrier and (astray := other.lanes.per_block[task.lanes.blocks] > 0).any():
                    report.note(report.barriers_differ(other, task._replace(lanes=task.lanes.where(astray))))


def _by_warp(lanes: Lanes) -> Array:
    return np.bitwise_count(lanes.masks).astype(np.int64)


def _barrier(task: Task) -> Barrier:
    assert isinstance(task.block.ending, Barrier)
    return task.block.ending
