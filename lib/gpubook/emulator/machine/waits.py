"""Threads that wait for a condition: an mbarrier's phase, a cluster's barrier, or their warpgroup."""

from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step, Wait
from gpubook.emulator.machine.tasks import Task, TaskQueue

# A thread that is told "not yet" may do something else. If nothing comes of so many rounds, nothing will.
_PATIENCE = 200


class Waits:
    def __init__(self, batch: Batch, ready: TaskQueue) -> None:
        self._batch = batch
        self._ready = ready
        self._waiting = TaskQueue()
        self._progress = (0, 0)
        self._idle_rounds = 0

    def arrive(self, task: Task) -> None:
        going, staying = task.split(_wait(task).is_over(self._batch))
        if staying:
            self._waiting.add(staying)
        if going:
            self._pass(going, _wait(going).finish)

    def wake(self) -> bool:
        """Whether some threads can go on."""
        for task in list(self._waiting.drain()):
            task.frame.focus(self._batch, task.lanes)
            self.arrive(task)
        return bool(self._ready)

    def give_up(self, others_spin: bool) -> bool:
        """Nothing else can run. Returns whether some threads were in a wait that may fail."""
        tasks, batch = list(self._waiting.drain()), self._batch
        if not tasks:
            return False
        progress = batch.mbarriers.changes + batch.memory.stores, batch.context.timeline.signals
        self._idle_rounds = 0 if others_spin or progress != self._progress else self._idle_rounds + 1
        self._progress = progress
        may_fail = any(_wait(task).give_up for task in tasks)
        if self._idle_rounds > _PATIENCE or not (may_fail or others_spin):
            reasons = []
            for task in tasks:
                task.frame.focus(batch, task.lanes)
                reasons.append(_wait(task).why_stuck(batch))
            raise min(reasons, key=lambda reason: reason[0])[1]
        for task in tasks:
            if give_up := _wait(task).give_up:
                self._pass(task, give_up)
            else:
                self._waiting.add(task)
        return may_fail

    def _pass(self, task: Task, step: Step) -> None:
        task.frame.focus(self._batch, task.lanes)
        self._batch.registers.written |= task.block.written
        step(self._batch)
        self._ready.add(task.onwards())


def _wait(task: Task) -> Wait:
    assert isinstance(task.block.ending, Wait)
    return task.block.ending
