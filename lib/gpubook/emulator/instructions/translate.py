"""Turns a parsed function into a routine that the scheduler can run."""

from collections.abc import Mapping

from gpubook.emulator.budget import Cost
from gpubook.emulator.counters.journal import Work
from gpubook.emulator.instructions import accumulators, checks, propagation
from gpubook.emulator.instructions.decoder import Decoder, Surroundings, Unsupported, decode
from gpubook.emulator.instructions.replays import watcher
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import (
    Block,
    Branch,
    Ending,
    Jump,
    Operation,
    Return,
    Routine,
    Step,
)
from gpubook.emulator.ptx import dataflow, machine_code
from gpubook.emulator.ptx.flow import BasicBlock, basic_blocks
from gpubook.emulator.ptx.syntax import Function, Instruction, Line, Variable
from gpubook.emulator.ptx.types import PRED

# What one unit of effort costs. tools/emulator_benchmark.py shows how long the step budget then lasts.
_UNIT = Cost(fixed=1500, per_thread=0.4)
_EFFORT_OF_A_BLOCK = 2


def translate(
    function: Function, variables: Mapping[str, Variable], function_addresses: Mapping[str, int], counts: bool
) -> Routine:
    """Unless it `counts`, nothing is known of its machine code."""
    blocks = basic_blocks(function)
    surroundings = Surroundings(
        function,
        {**variables, **function.variables},
        function_addresses,
        dataflow.deciding_registers(function),
        dataflow.accumulators(function) if counts else set(),
        dataflow.last_uses(blocks),
    )
    numbers = {block: number for number, block in enumerate(blocks)}
    plans = machine_code.plans(function, blocks) if counts else dict.fromkeys(blocks, machine_code.Plan(0))
    return Routine(function, [_block(block, numbers, surroundings, plans[block]) for block in blocks])


def _block(
    block: BasicBlock, numbers: Mapping[BasicBlock, int], surroundings: Surroundings, plan: machine_code.Plan
) -> Block:
    ending: Ending = Jump() if block.successors else Return()
    operations: list[Operation] = []
    line_starts: list[tuple[int, Line]] = []
    decoders = [Decoder(instruction, surroundings) for instruction in block.instructions]
    for decoder in decoders:
        instruction = decoder.instruction
        if decoder.opcode != "undefine" and not (line_starts and line_starts[-1][1] == instruction.line):
            line_starts.append((len(operations), instruction.line))
        decoded, *watches = _decode_or_refuse(decoder)
        operations += [Operation(watch) for watch in watches if watch]
        involved, follow = instruction.reads | instruction.writes, propagation.follower(decoder)
        if not isinstance(decoded, Ending):
            operations.append(Operation(decoded, surroundings.last_uses[instruction], involved, follow))
        else:
            ending = decoded
            if involved and not instruction.guard:
                operations.append(Operation(_nothing, frozenset(), involved, follow))
    ending = block.bypass or ending
    if block.condition:
        branch = Decoder(Instruction("bra", (), (), block.condition, block.line), surroundings)
        ending = Branch(branch.reader(block.condition, PRED))
        check = propagation.checker(branch, propagation.BRANCH, block.condition)
        operations.append(Operation(_nothing, frozenset(), branch.instruction.reads, check))
    effort = _EFFORT_OF_A_BLOCK + sum(decoder.effort for decoder in decoders)
    effort_per_thread = effort + sum(decoder.effort_per_thread for decoder in decoders)
    return Block(
        tuple(operations),
        ending,
        tuple(numbers[successor] for successor in block.successors),
        frozenset().union(*(instruction.writes for instruction in block.instructions)),
        block.line,
        block.is_latch,
        Cost(effort * _UNIT.fixed, effort_per_thread * _UNIT.per_thread),
        Work(tuple((int(d.line), d.flops) for d in decoders if d.opcode not in checks.OPCODES), plan.length),
        not plan.is_predicated,
        tuple(line_starts),
    )


def _nothing(batch: Batch) -> None:
    pass


def _decode_or_refuse(decoder: Decoder) -> tuple[Step | Ending, Step | None, Step | None]:
    """An instruction is refused only if a thread reaches it: libraries hold many paths that none takes."""
    try:
        decoded = decode(decoder)
        return decoded, watcher(decoder, decoded), accumulators.watcher(decoder)
    except Unsupported as lack:
        what = str(lack) or f"the instruction `{decoder.instruction.name}`"

    def refuse(batch: Batch) -> None:
        raise batch.report.unsupported(decoder.line, what)

    return refuse, None, None
