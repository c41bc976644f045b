"""Checks the integer arithmetic that C++ leaves undefined and PTX does not: `int` overflow, and long shifts.

PTX adds signed and unsigned numbers with one instruction, so only the source can tell which a line means.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from gpubook.compiler.declarations import STAND_IN, Declaration
from gpubook.emulator.faults.source import SourceText
from gpubook.emulator.ptx.syntax import Function, Immediate, Instruction, Operand, registers_in, symbols_in

_KEYWORD = r"\b(if|else|for|while|do|return|const|int|long|short|float|double|bool|min|max|abs)\b"
_COORDINATE = r"\b(threadIdx|blockIdx|blockDim|gridDim)\s*\.\s*\w"
_SIGNED_NUMBER = r"(?<![\w.])(\d+|\d*\.\d*f?)(?![\w.])"
_SIGNED_CONSTANT = r"\bconst(?:expr)?\s+int\s+(\w+)\s*=|#\s*define\s+(\w+)[ \t]+-?\d+[ \t]*$"
_TELLING = re.compile(r"(cvt\..*(64|f32)|setp\.[lg][te]|min|max|div)\.s32")
_WIDE_SHIFT = re.compile(r"sub.s32 (sh\S+64 ){2}or.b64 sub.s32 sh\S+64 setp.ge.s32 selp.b64 sh\S+64")
_SIGNED_OPERATIONS = ("add.s32", "sub.s32", "mul.lo.s32")


def add_checks(function: Function, declarations: Sequence[Declaration], source: SourceText) -> None:
    """Each check follows its instruction, and makes the result undefined."""
    types = [
        (d.name.removeprefix(STAND_IN), d.dtype if d.pointee is None else d.pointee) for d in declarations
    ]
    signed = {name for name, _ in types} | {"".join(found) for found in source.search(_SIGNED_CONSTANT)}
    signed -= {name for name, dtype in types if dtype.base.kind not in "ifb"}
    wide_shifts = _wide_shifts(function.instructions)
    telling = _needing_true_values(function)
    unsigned: dict[int, int] = {}  # the line on which a register was computed from a thread's coordinates
    body: list[Instruction | str] = []
    for statement in function.body:
        body.append(statement)
        if isinstance(statement, str) or statement.guard or statement.reads & statement.writes:
            continue
        line, code = statement.line, source.code_at(statement.line)
        is_coordinate = any(name.startswith("%") for name in symbols_in(*statement.operands))
        if statement.opcode != "ld" and (is_coordinate or line in map(unsigned.get, statement.reads)):
            unsigned.update(dict.fromkeys(statement.writes, line))
        is_signed = statement.name in _SIGNED_OPERATIONS and statement.writes.isdisjoint(unsigned)
        may_overflow = is_signed and statement.writes <= telling and _is_all_signed(code, signed)
        if statement in wide_shifts:
            body += wide_shifts[statement]
        elif may_overflow or _is_risky_shift(statement, code):
            modifiers = statement.opcode, statement.modifiers[-1]
            body.append(Instruction("overflow", modifiers, statement.operands, None, line))
    function.body = body


def _wide_shifts(instructions: list[Instruction]) -> dict[Instruction, list[Instruction]]:
    """The parts of each 128-bit shift, which go too far by design, and the checks that follow them."""
    found: dict[Instruction, list[Instruction]] = {}
    for start in (index - 6 for index, i in enumerate(instructions) if i.name == "setp.ge.s32" and index > 5):
        parts = instructions[start : start + 9]
        if _WIDE_SHIFT.fullmatch(" ".join(part.name for part in parts)):
            *_, test, first, second = parts
            if test.operands[1:] == (distance := second.operands[2], Immediate(64)):
                found |= {part: [] for part in parts}
                found[second] = [
                    Instruction("overflow", ("wide", "b64"), (result, result, distance), None, test.line)
                    for result in (first.operands[0], second.operands[0])
                ]
    return found


def _needing_true_values(function: Function) -> set[int]:
    """Registers that end up widened (as an index is), compared or divided. The rest are right modulo 2³²."""
    sources: dict[Operand, list[Operand]] = defaultdict(list)
    for instruction in function.instructions:
        if instruction.opcode == "mov" or instruction.name in _SIGNED_OPERATIONS:
            sources[instruction.operands[0]] += instruction.operands[1:]
    pending = [o for i in function.instructions if _TELLING.fullmatch(i.name) for o in i.operands[1:]]
    for operand in pending:  # grows as it goes
        pending += sources.pop(operand, [])
    return set(registers_in(*pending))


def _is_all_signed(code: str, signed: set[str]) -> bool:
    """The rest of a statement that goes on to another line might not be."""
    is_whole = code.count("(") <= code.count(")") and code.rstrip().endswith(tuple(";{})"))
    return is_whole and signed.issuperset(
        re.findall(r"\w+", re.sub(f"{_KEYWORD}|{_COORDINATE}|{_SIGNED_NUMBER}", " ", code))
    )


def _is_risky_shift(instruction: Instruction, code: str) -> bool:
    if instruction.opcode not in ("shl", "shr") or not re.search("<<|>>", code):
        return False
    distance = instruction.operands[2]
    return not (isinstance(distance, Immediate) and 0 <= distance.value < int(instruction.modifiers[-1][1:]))
