"""Estimates how many machine instructions ptxas makes of each block, and which branches it predicates.

Only `active_lanes` rests on this. The lengths are typical of the H100's machine code.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gpubook.emulator.ptx import math_costs
from gpubook.emulator.ptx.flow import WAITING, BasicBlock
from gpubook.emulator.ptx.syntax import (
    Address,
    Function,
    Immediate,
    Instruction,
    Register,
    Symbol,
    registers_in,
    symbols_in,
)

_LONGEST_PREDICATED_ARM = 7
_LONGEST_TEST = 3
_HARMLESS = ("mov", "add", "sub", "mul", "mad", "shl", "shr", "and", "or", "setp", "selp")
_TO_MEET_AGAIN = 2  # BSSY before a branch, and BSYNC where its arms join
_TO_BEGIN = 2  # the stack pointer, and the descriptor of global memory
_LOOP_CONTROL = 3  # advance, compare and jump
_TO_SAVE_AND_RESTORE = 14  # a function that calls itself keeps its registers on the stack
_FOLDED = 0.25  # most copies and conversions of addresses vanish into the instructions that use them
_FUSED = 0.5  # IADD3, IMAD, LEA and LOP3 each do two of these
_SEVERAL = {"call": 3, "fence": 3, "membar": 3}
_BY_WIDTH = {"integer": (20, 8), "div": (9, 16), "rcp": (9, 12), "sqrt": (9, 16)}  # 32 and 64 bits


@dataclass
class Plan:
    """A block's length in machine instructions, and whether its branch has become predicates."""

    length: float
    is_predicated: bool = False


def plans(function: Function, blocks: Sequence[BasicBlock]) -> dict[BasicBlock, Plan]:
    """A predicated arm is issued for every thread that comes to its branch, so it is counted there."""
    found = {block: Plan(sum(map(length, block.instructions)) - _saved(block)) for block in blocks}
    entries = Counter(successor for block in blocks for successor in block.successors)
    found.update((block, Plan(0)) for block in blocks if _latch_after(block))
    for block in blocks:
        if arms := _predicated_arms(block, entries):
            found[block] = Plan(sum(length(i) for b in (block, *arms) for i in _without_jumps(b)), True)
            found.update((arm, Plan(0)) for arm in arms)
        elif block.instructions and _is_native_on_hopper(block.instructions[-1]):
            found[block].is_predicated = True
        elif len(block.successors) > 1 and not any(map(_goes_back_or_ends, block.successors)):
            found[block].length += _TO_MEET_AGAIN
    for block in reversed(blocks):
        if tests := _further_tests(block, entries):
            own = sum(map(length, _without_jumps(block)))
            found[block] = Plan(own + sum(found[test].length for test in tests), True)
            found.update((test, Plan(0, found[test].is_predicated)) for test in tests)
    found[blocks[0]].length += _TO_BEGIN
    if any(function.name in symbols_in(*i.operands) for i in function.instructions if i.opcode == "call"):
        found[blocks[0]].length += _TO_SAVE_AND_RESTORE
    return found


def length(instruction: Instruction) -> float:
    if _is_native_on_hopper(instruction) or instruction.opcode == "undefine":
        return 0
    opcode, modifiers = instruction.opcode, instruction.modifiers
    is_wide = bool({"s64", "u64", "b64", "f64"} & set(modifiers))
    is_float = any(modifier.startswith(("f", "bf")) and modifier[-1].isdigit() for modifier in modifiers)
    if opcode == "math" and modifiers[0] in math_costs.COSTS:
        return math_costs.of(instruction).length
    if opcode in ("div", "rem") and not is_float:
        if not isinstance(divisor := instruction.operands[-1], Immediate):
            return _BY_WIDTH["integer"][is_wide]
        return (2 if int(divisor.value).bit_count() == 1 else 4) * (1 + is_wide)
    if opcode == "mad" and is_wide and not is_float and isinstance(instruction.operands[2], Immediate):
        return 1 + isinstance(instruction.operands[3], Symbol)  # an element's address: IMAD.WIDE
    if has_slow_path(instruction):
        return _BY_WIDTH[opcode][is_wide] * (1 if "rn" in modifiers else 3)
    if opcode in _SEVERAL:
        return _SEVERAL[opcode]
    if opcode == "mov" and isinstance(instruction.operands[-1], Symbol):
        return 1
    if opcode == "mov" and isinstance(instruction.operands[-1], Register):
        return 0
    if opcode in ("mov", "cvta") or "param" in modifiers or (opcode == "cvt" and not is_float):
        return _FOLDED
    if opcode in ("add", "sub", "shl", "and", "or", "xor", "not", "mul") and not is_float:
        return _FUSED * (1 + is_wide)
    return 1 + (is_wide and opcode in ("shr", "setp", "selp", "mad", "min", "max") and not is_float)


def has_slow_path(instruction: Instruction) -> bool:
    """Correctly rounded division and roots are subroutines, with a branch for each kind of odd operand."""
    is_rounded = bool({"rn", "rz", "rm", "rp"} & set(instruction.modifiers))
    return instruction.opcode in ("div", "rcp", "sqrt") and is_rounded


def is_long_division(instruction: Instruction) -> bool:
    """It is a subroutine too, which threads whose operands fit in 32 bits go around."""
    is_long = instruction.opcode in ("div", "rem") and instruction.modifiers[-1] in ("s64", "u64")
    return is_long and not isinstance(instruction.operands[-1], Immediate)


def _saved(block: BasicBlock) -> float:
    """ptxas merges neighbouring loads from shared memory, and unrolls a counted loop four times more."""
    loads = [i for i in block.instructions if i.opcode == "ld" and "shared" in i.modifiers]
    places = {(a.base, a.offset) for i in loads if isinstance(a := i.operands[1], Address)}
    merged = sum((base, offset - 4) in places and offset % 16 > 0 for base, offset in places)
    return merged + 0.75 * _LOOP_CONTROL * _is_a_counted_loop(block)


def _is_a_counted_loop(block: BasicBlock) -> bool:
    if not any(latch and latch.successors == [block] for latch in map(_latch_after, block.successors)):
        return False
    writers = {register: i for i in block.instructions for register in i.writes}
    tests = [writers[r] for r in registers_in(*filter(None, [block.condition])) if r in writers]
    counters = [writers[r] for test in tests for r in test.reads if r in writers]
    return bool(counters) and all(
        i.opcode == "add" and isinstance(i.operands[-1], Immediate) for i in counters
    )


def _is_native_on_hopper(instruction: Instruction) -> bool:
    """We compile for sm_80, where this header spells out conversions that the H100 has instructions for."""
    return instruction.file == "cuda_fp8.hpp"


def _predicated_arms(block: BasicBlock, entries: Counter[BasicBlock]) -> list[BasicBlock]:
    """The blocks of a short `if`, or of a short `if` and `else`, that starts here."""
    if block.condition is None:
        return []
    (first, join), (second, other_join) = (_arm(successor, entries) for successor in block.successors)
    if join is not other_join:
        return []
    if _only_ends(join) and not (_holds_work(first) and _holds_work(second)):
        return []  # the threads with nothing to do leave by a predicated EXIT
    arms = [[i for b in arm for i in _without_jumps(b)] for arm in (first, second)]
    if any(i.opcode in WAITING for arm in arms for i in arm):
        return []
    return first + second if all(sum(map(length, arm)) <= _LONGEST_PREDICATED_ARM for arm in arms) else []


def _further_tests(block: BasicBlock, entries: Counter[BasicBlock]) -> list[BasicBlock]:
    """The blocks that test b in `if (a && b)`, for one such `if` or several in a row with the same a.

    Where each b is cheap and harmless, NVIDIA's compiler tests it in every thread, and makes no branch on a.
    """
    arms = [_arm(successor, entries) for successor in block.successors] if block.condition else []
    for (run, test), (other_run, end) in zip(arms, reversed(arms), strict=True):
        tests: list[BasicBlock] = []
        while not _holds_work(run + other_run) and entries[test] == 1 + bool(tests) and _only_tests(test):
            tests.append(test)
            (first, join), (second, other_join) = (_arm(successor, entries) for successor in test.successors)
            if (join is end and not _holds_work(first)) or (other_join is end and not _holds_work(second)):
                return tests
            if join is not other_join:
                break
            test = join
    return []


def _only_tests(block: BasicBlock) -> bool:
    work = _without_jumps(block)
    is_cheap = sum(map(length, work)) <= _LONGEST_TEST and all(i.opcode in _HARMLESS for i in work)
    return is_cheap and block.condition is not None


def _arm(block: BasicBlock, entries: Counter[BasicBlock]) -> tuple[list[BasicBlock], BasicBlock]:
    """The straight run of blocks that starts here, and the block that follows it."""
    run = []
    while entries[block] == 1 and len(block.successors) == 1 and not block.is_latch:
        run.append(block)
        block = block.successors[0]
    return run, block


def _without_jumps(block: BasicBlock) -> list[Instruction]:
    return [instruction for instruction in block.instructions if instruction.opcode != "bra"]


def _holds_work(arm: list[BasicBlock]) -> bool:
    return any(map(_without_jumps, arm))


def _only_ends(block: BasicBlock) -> bool:
    return [instruction.opcode for instruction in block.instructions] in (["ret"], ["exit"])


def _goes_back_or_ends(block: BasicBlock) -> bool:
    return _latch_after(block) is not None or _only_ends(block)


def _latch_after(block: BasicBlock) -> BasicBlock | None:
    """The latch to which it leads with nothing but copies, which are free once they share their registers."""
    while not block.is_latch:
        if len(block.successors) != 1 or any(i.opcode != "mov" for i in _without_jumps(block)):
            return None
        block = block.successors[0]
    return block
