"""Decides which threads of a batch run next.

All the threads that stand at the earliest block run it together. Threads that a branch has parted therefore
meet again at the first block that both ways reach, which is also where a warp reconverges.
"""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.machine.barriers import Barriers
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.collectives import Collectives
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.machine.routine import (
    Barrier,
    Block,
    Branch,
    Call,
    Collective,
    Frame,
    Return,
    Routine,
    Switch,
    Wait,
)
from gpubook.emulator.machine.tasks import Task, TaskQueue
from gpubook.emulator.machine.waits import Waits
from gpubook.emulator.ptx.flow import Bypass
from gpubook.emulator.ptx.syntax import Variable
from gpubook.emulator.ptx.types import Array

_DEEPEST_CALL = 256


class Scheduler:
    def __init__(self, batch: Batch, kernel: Routine, routine_at: Callable[[int], Routine | None]) -> None:
        self._batch = batch
        self._routine_at = routine_at
        self._frame = Frame(kernel)
        self._ready = TaskQueue()
        self._spinning: list[Task] = []
        self._barriers = Barriers(batch, self._ready)
        self._collectives = Collectives(batch, self._ready)
        self._waits = Waits(batch, self._ready)
        self._ready.add(Task(self._frame, 0, batch.lanes))

    def run(self) -> bool:
        """True once every thread has ended. False if those that are left wait for other blocks' writes."""
        timeline = self._batch.context.timeline
        while True:
            signals, self._batch.may_need_other_blocks = timeline.signals, False
            while self._ready or self._waits.wake():
                self._advance(self._ready.pop())
            if not (self._waits.give_up(bool(self._spinning)) or self._spinning):
                self._collectives.require_none_waiting()
                self._barriers.require_none_waiting()
                self._batch.memory.close()
                return True
            while self._spinning:
                self._ready.add(self._spinning.pop())
            if timeline.signals == signals and self._batch.may_need_other_blocks:
                return False

    def _advance(self, task: Task) -> None:
        """Runs these threads for as long as they stay together and ahead of all others."""
        batch = self._batch
        frame, index, lanes = task
        self._frame = frame
        frame.focus(batch, lanes)
        while True:
            block = frame.routine.blocks[index]
            self._execute(block)
            following = self._leave(block, index)
            if following is None:
                return
            index = following
            if self._ready and self._ready.reaches(frame, index):
                self._ready.add(Task(frame, index, lanes))
                return

    def _execute(self, block: Block) -> None:
        batch = self._batch
        context, registers = batch.context, batch.registers
        context.budget.spend(block.cost, batch.lanes.count)
        if context.tally:
            context.tally.visit(block.work, batch.lanes, self._frame.line)
        registers.written |= block.written
        undefined = registers.undefined
        for step, dead, involved, follow in block.operations:
            if undefined and not undefined.keys().isdisjoint(involved):
                follow(batch)
                step(batch)
                for number in dead:
                    undefined.write(number, batch.lanes, None)
            else:
                step(batch)
            for number in dead:
                registers.pop(number, None)

    def _leave(self, block: Block, index: int) -> int | None:
        """The block that all the running threads go on to, or None if they have been sent elsewhere."""
        batch = self._batch
        here = Task(self._frame, index, batch.lanes)
        match block.ending:
            case Branch(condition):
                return self._branch(block, condition(batch))
            case Switch(successor):
                self._part(block, batch.lanes.by_value(successor(batch)))
            case Call() as call:
                self._call(call, here)
            case Return(ends_thread):
                self._return(None if ends_thread else self._frame.caller)
            case Bypass() as bypass:
                self._barriers.bypass(bypass, here)
                return block.successors[0]
            case Barrier() as barrier:
                self._barriers.arrive(barrier, here)
            case Collective() as collective:
                self._collectives.arrive(collective, here)
            case Wait():
                self._waits.arrive(here)
            case _:
                return self._loop_back(here) if block.is_latch else block.successors[0]
        return None

    def _branch(self, block: Block, condition: Array) -> int | None:
        taken = np.count_nonzero(condition)
        if taken in (0, len(condition)):
            return block.successors[not taken]
        self._part(block, list(enumerate(map(self._batch.lanes.where, (condition, ~condition)))))
        return None

    def _part(self, block: Block, ways: list[tuple[int, Lanes]]) -> None:
        batch = self._batch
        if batch.context.tally and block.may_part:
            batch.context.tally.part(batch.lanes, [way for _, way in ways])
        for choice, lanes in ways:
            self._ready.add(Task(self._frame, block.successors[choice], lanes))

    def _loop_back(self, here: Task) -> int | None:
        batch = self._batch
        batch.context.budget.check(here, batch.report)
        if not batch.is_spinning:
            return here.block.successors[0]
        batch.is_spinning = False
        self._spinning.append(here.onwards())
        return None

    def _call(self, call: Call, here: Task) -> None:
        batch, caller = self._batch, here.frame
        line = here.line
        batch.context.budget.check(here, batch.report)
        if caller.depth == _DEEPEST_CALL:
            raise batch.report.stack_overflow(line, here.lanes, _DEEPEST_CALL)
        for address, lanes in here.lanes.by_value(call.address(batch)):
            routine = self._routine_at(address)
            if routine is None:
                raise batch.report.wild_call(line, lanes)
            callee = Frame(routine, (*caller.path, here.index, address), caller, here.index, line)
            self._hand_over(lanes, call.arguments, caller, routine.function.parameters, callee)
            self._ready.add(Task(callee, 0, lanes))

    def _return(self, caller: Frame | None) -> None:
        frame, lanes = self._frame, self._batch.lanes
        if caller is None:
            self._batch.leave(lanes)
            self._collectives.leave(lanes)
            self._barriers.leave(lanes)
            return
        origin = Task(caller, frame.call_block, lanes)
        call = origin.block.ending
        assert isinstance(call, Call)
        self._hand_over(lanes, frame.routine.function.results, frame, call.results, caller)
        self._ready.add(origin.onwards())

    def _hand_over(
        self, lanes: Lanes, sources: list[Variable], giver: Frame, targets: list[Variable], taker: Frame
    ) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._batch.memory.hand_over(lanes, (source, giver.depth), (target, taker.depth))
