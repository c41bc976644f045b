"""Lets the threads of a warp wait for each other at a shuffle, a vote or a matrix instruction.

They must wait at the same kind of instruction, but not at one place: the two arms of a branch may shuffle
with each other.
"""

from functools import cached_property

import numpy as np

from gpubook.emulator.faults.undefined import RegisterTaints
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.machine.routine import Collective, Exchange
from gpubook.emulator.machine.tasks import Task, TaskQueue
from gpubook.emulator.ptx.types import Array


class Collectives:
    def __init__(self, batch: Batch, ready: TaskQueue) -> None:
        self._batch = batch
        self._ready = ready
        self._waiting = TaskQueue()
        self._everyone = batch.lanes
        self._ended: list[Lanes] = []
        self._undefined = RegisterTaints()  # of the offers, as register 0

    def arrive(self, collective: Collective, task: Task) -> None:
        batch, lanes = self._batch, task.lanes
        masks = collective.mask(batch)
        if not (named := masks & lanes.bits).all():
            culprit = int(named.argmin())
            raise batch.report.not_in_mask(task, collective.name, culprit, masks[culprit % len(masks)])
        self._masks[lanes.ids] = masks
        if collective.offer and collective.offered:
            self._offers[lanes.ids] = collective.offer(batch)
            self._undefined.write(0, lanes, batch.taint(collective.offered))
        self._waiting.add(task)
        self._release()

    def leave(self, lanes: Lanes) -> None:
        """Threads that have ended are not waited for."""
        self._ended.append(lanes)
        if self._waiting:
            self._release()

    def require_none_waiting(self) -> None:
        tasks = list(self._waiting.drain())
        for task in tasks:
            mask = self._masks[task.lanes.ids[0]]
            others = (t for t in tasks if t.lanes.masks[task.lanes.warps[0]] & mask)
            astray = next(
                (t for t in others if _collective(t).instruction != _collective(task).instruction), None
            )
            elsewhere = astray and (_collective(astray).name, astray.line)
            raise self._batch.report.warp_never_meets(task, _collective(task).name, mask, elsewhere)

    def _release(self) -> None:
        while self._ended:
            self._living[:] &= ~self._ended.pop().masks
        tasks = list(self._waiting.drain())
        for instruction in dict.fromkeys(_collective(task).instruction for task in tasks):
            self._release_alike([task for task in tasks if _collective(task).instruction == instruction])

    def _release_alike(self, tasks: list[Task]) -> None:
        batch = self._batch
        is_complete = self._complete(Lanes.union([task.lanes for task in tasks]))
        for task in tasks:
            going, staying = task.split(is_complete[task.lanes.ids])
            if staying:
                self._waiting.add(staying)
            if going:
                lanes = going.lanes
                members = self._masks[lanes.ids] & self._living[lanes.warps]
                going.frame.focus(batch, lanes)
                batch.registers.written |= going.block.written
                _collective(going).finish(batch, Exchange(self._offers, members, self._undefined.get(0)))
                self._ready.add(going.onwards())
                if _collective(going).orders_memory:
                    batch.ordering.meet_in_warps(lanes, members, members == self._living[lanes.warps])

    def _complete(self, lanes: Lanes) -> Array:
        """For each lane of the batch, whether all that its mask names are waiting with the same mask."""
        wanted = self._masks[lanes.ids] & self._living[lanes.warps]
        present: Array = lanes.masks[lanes.warps]
        if not np.array_equal(wanted, present):  # the warps hold several teams, or some are late
            _, team = np.unique(lanes.teams(wanted), return_inverse=True)
            present = np.bincount(team, lanes.bits)[team]
        is_complete = np.zeros(lanes.layout.size, bool)
        is_complete[lanes.ids] = present == wanted
        return is_complete

    # Most kernels have no collective, so these are made on first use.

    @cached_property
    def _living(self) -> Array:
        return self._everyone.masks.copy()

    @cached_property
    def _masks(self) -> Array:
        return np.zeros(self._batch.layout.size, np.uint32)

    @cached_property
    def _offers(self) -> Array:
        return np.zeros(self._batch.layout.size, np.uint64)


def _collective(task: Task) -> Collective:
    assert isinstance(task.block.ending, Collective)
    return task.block.ending
