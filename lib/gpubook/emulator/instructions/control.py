"""Branches, calls and barriers. These only say how a block ends: the scheduler does the rest."""

from gpubook.emulator.instructions import cluster, grid_sync, library, warp
from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Barrier, Call, Ending, Jump, Return, Step, Switch
from gpubook.emulator.ptx.syntax import Group, Symbol
from gpubook.emulator.ptx.types import PRED, S64, U32, Array


@handles("bra")
def branch(decoder: Decoder) -> Ending:
    """Its target and its condition are already part of the flow graph."""
    decoder.take("uni")
    return Jump()


@handles("brx")
def branch_by_index(decoder: Decoder) -> Ending:
    decoder.take("uni")
    decoder.require("idx")
    decoder.effort = 30
    return Switch(decoder.reader(decoder.operands[0], U32))


@handles("ret", "exit")
def leave(decoder: Decoder) -> Ending:
    decoder.take("uni")
    decoder.effort = 10
    return Return(ends_thread=decoder.opcode == "exit")


@handles("call")
def call(decoder: Decoder) -> Step | Ending:
    decoder.take("uni")
    operands = list(decoder.operands)
    returned = operands.pop(0) if isinstance(operands[0], Group) else Group(())
    target = operands[0]
    given = next((operand for operand in operands if isinstance(operand, Group)), Group(()))
    assert isinstance(returned, Group)
    arguments, results = ([decoder.variable(item) for item in group.items] for group in (given, returned))
    if isinstance(target, Symbol) and target.name not in decoder.surroundings.function_addresses:
        return library.external(target.name, decoder, arguments, results)
    decoder.effort, decoder.effort_per_thread = 30, 60 * len(arguments + results)
    return Call(decoder.reader(target, S64), arguments, results)


@handles("trap", "brkpt")
def trap(decoder: Decoder) -> Step:
    def step(batch: Batch) -> None:
        grid_sync.explain_trap(batch, decoder.line)
        raise batch.report.fault("Trap", decoder.line, f"{batch.lanes.describe()} stops the kernel")

    return step


@handles("nanosleep")
def sleep(decoder: Decoder) -> Step:
    """PTX lets a sleep be as short as zero."""
    decoder.type()
    return lambda batch: None


@handles("bar", "barrier")
def barrier(decoder: Decoder) -> Step | Ending:
    if decoder.take("cluster"):
        return cluster.barrier(decoder)
    if decoder.take("warp"):
        return warp.synchronise(decoder)
    decoder.take("cta")
    is_aligned = bool(decoder.take("aligned")) or decoder.opcode == "bar"
    action = decoder.require("sync", "arrive", "red")
    decoder.effort = 35
    counts = decoder.operands[1:-1] if action == "red" else decoder.operands
    number, *expected = (decoder.reader(operand, U32) for operand in counts)
    if len(expected) > 1:
        raise Unsupported
    threads = expected[0] if expected else None
    if action != "red":
        return Barrier(number, threads, action == "sync", is_aligned)
    reduction = decoder.require("popc", "and", "or")
    write = decoder.writer(decoder.operands[0], decoder.type())

    def finish(batch: Batch, votes: Array, voters: Array) -> None:
        write(batch, {"popc": votes.astype(U32.dtype), "and": votes == voters, "or": votes > 0}[reduction])

    return Barrier(number, threads, True, is_aligned, decoder.reader(decoder.operands[-1], PRED), finish)
