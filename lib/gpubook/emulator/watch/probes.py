"""A program with calls to a recorder among its operations. The scheduler needs to know nothing of them."""

import copy
import functools
from collections.abc import Iterator
from dataclasses import replace

from gpubook.emulator.machine.routine import Barrier, Block, Collective, Operation, Return, Routine
from gpubook.emulator.program import Program
from gpubook.emulator.watch.recorder import Recorder


def with_probes(program: Program, recorder: Recorder) -> Program:
    @functools.cache
    def probed(routine: Routine) -> Routine:
        is_kernel = routine is program.kernel
        blocks = [replace(b, operations=tuple(_operations(b, is_kernel, recorder))) for b in routine.blocks]
        return Routine(routine.function, blocks)

    twin = copy.copy(program)
    twin.kernel = probed(program.kernel)
    twin.routine = lambda function: probed(program.routine(function))
    return twin


def _operations(block: Block, is_kernel: bool, recorder: Recorder) -> Iterator[Operation]:
    done = 0
    for start, line in block.line_starts:
        yield from block.operations[done:start]
        yield Operation(functools.partial(recorder.reach, line=line))
        done = start
    yield from block.operations[done:]
    if event := _event(block, is_kernel):
        yield Operation(functools.partial(recorder.reach, line=block.line, event=event))
    if block.is_latch:
        yield Operation(recorder.go_round)


def _event(block: Block, is_kernel: bool) -> str:
    match block.ending:
        case Barrier(waits=True):
            return "barrier"
        case Collective(name):
            return name
        case Return(ends_thread) if ends_thread or is_kernel:
            return "end"
    return ""
