"""Checks each index of `a[i][j]` against its own dimension, which the final address no longer shows.

Unoptimized code scales one index at a time and adds it to the address so far.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from gpubook.emulator.ptx.rewriting import definitions
from gpubook.emulator.ptx.syntax import (
    Address,
    Declared,
    Function,
    Immediate,
    Instruction,
    Line,
    Operand,
    Register,
    Symbol,
    Variable,
)

# Whether a line of the source uses an array with subscripts alone. A pointer into it may walk all of it.
IsSubscripted = Callable[[int, Declared], bool]


def add_checks(function: Function, variables: Mapping[str, Variable], is_subscripted: IsSubscripted) -> None:
    """Each check stands before the load or store, since to form an address past the end is allowed."""
    defined = definitions(function)
    body: list[Instruction | str] = []
    for statement in function.body:
        if isinstance(statement, Instruction) and statement.opcode in ("ld", "st"):
            # An element that is passed by reference, as a half is to its own operators, is used too.
            address = statement.operands[statement.opcode == "ld" or "param" in statement.modifiers]
            name, indices = _indices(address, defined)
            declared = variables[name].declared if name in variables else None
            if declared and len(declared.dtype.shape) > 1 and is_subscripted(statement.line, declared):
                shape, item = declared.dtype.shape, declared.dtype.base.itemsize
                axes = {item * math.prod(shape[axis + 1 :]): axis for axis in reversed(range(len(shape)))}
                body += [
                    Instruction("subscript", (), (index, Symbol(name), Immediate(axis)), None, statement.line)
                    for index, stride in indices
                    if (axis := axes.get(stride)) and 1 not in shape[1:]
                ]
            if declared and declared.line and declared.dtype.base.names:
                body += _member_checks(declared.dtype.base, indices, statement.line, is_subscripted)
        body.append(statement)
    function.body = body


def _member_checks(
    struct: np.dtype[Any], indices: list[tuple[Operand, int]], line: Line, is_subscripted: IsSubscripted
) -> Iterator[Instruction]:
    """For `s.a[i]`, past whose end lies padding or the next member."""
    offset = sum(int(term.value) for term, _ in indices if isinstance(term, Immediate)) % struct.itemsize
    for name, (member, start, *_) in (struct.fields or {}).items():
        own = [index for index, stride in indices if stride == member.base.itemsize != struct.itemsize]
        is_indexed = start == offset and len(member.shape) == len(own) == 1
        is_alone = sum(other[1] == start for other in (struct.fields or {}).values()) == 1  # not in a union
        if is_indexed and is_alone and is_subscripted(line, Declared(name, 0, member)):
            yield Instruction("within", (), (own[0], Immediate(member.shape[0]), Immediate(0)), None, line)


def _indices(address: Operand, defined: Mapping[int, Instruction]) -> tuple[str, list[tuple[Operand, int]]]:
    """The variable that an address starts from, and each index that was added to it, with its stride."""
    indices: list[tuple[Operand, int]] = []
    for _ in defined:
        if isinstance(address, Address):
            indices.append((Immediate(address.offset), 0))
            address = address.base
        if not (isinstance(address, Register) and address.number in defined):
            break
        step = defined[address.number]
        if step.opcode == "add":
            indices.append(_scaled(step.operands[2], defined))
        elif step.opcode == "cvta" or step.name == "cvt.u64.u32":  # nvcc widens a shared address first
            pass
        elif step.opcode != "mov" or isinstance(step.operands[1], Register):
            break
        address = step.operands[1]
    base = address.base if isinstance(address, Address) else address
    return base.name if isinstance(base, Symbol) else "", indices


def _scaled(term: Operand, defined: Mapping[int, Instruction]) -> tuple[Operand, int]:
    if not isinstance(term, Register):
        return term, 0
    match step := defined.get(term.number):
        case Instruction("shl", _, (_, Register() as index, Immediate(distance))):
            return index, 1 << int(distance)
        case Instruction("mul", ("lo", _), (_, Register() as index, Immediate(stride))):
            return index, int(stride)
    return term, int(step is not None)
