"""What a PTX module is made of."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np


class Line(int):
    """A line of the reader's source, with the lines of the calls that led to it, innermost first.

    It is 0 in code from elsewhere that the reader's source is not known to have called.
    """

    callers: tuple[int, ...]

    def __new__(cls, number: int = 0, callers: tuple[int, ...] = ()) -> "Line":
        line = super().__new__(cls, number)
        line.callers = callers
        return line

    def called_from(self, call: "Line") -> "Line":
        if not (self and call):
            return self or call
        return Line(self, (*self.callers, int(call), *call.callers))


NO_LINE = Line()


@dataclass(frozen=True)
class Declared:
    """What the source says of a variable. An array's `dtype` has a shape."""

    name: str
    line: int
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Register:
    number: int
    bits: int


@dataclass(frozen=True)
class Immediate:
    """`float_bits` is 32 or 64 if `value` is the bit pattern of a float, as in 0f3F800000."""

    value: int | float
    float_bits: int = 0


@dataclass(frozen=True)
class Symbol:
    """A variable, a function, a label, a special register, or `_` for a result that is dropped."""

    name: str


@dataclass(frozen=True)
class Address:
    base: "Operand"
    offset: int


@dataclass(frozen=True)
class Group:
    """A vector `{a, b}`, a call's list `(a, b)`, or two results `a|b`."""

    items: tuple["Operand", ...]


@dataclass(frozen=True)
class Negated:
    predicate: "Operand"


Operand = Register | Immediate | Symbol | Address | Group | Negated

# Every other instruction writes its first operand, unless that is an address.
_WITHOUT_RESULT = {"bra", "brx", "call", "nanosleep", "bar", "barrier", "subscript", "within", "overflow"}


@dataclass(frozen=True, eq=False)
class Instruction:
    """Besides PTX's opcodes there are some of our own, for checks: see instructions/checks.py."""

    opcode: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    guard: Operand | None
    line: Line
    file: str = ""  # the name of the one in which it was written, before any inlining

    @property
    def name(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @functools.cached_property
    def writes(self) -> frozenset[int]:
        return registers_in(*self.operands[: self._has_result])

    @functools.cached_property
    def reads(self) -> frozenset[int]:
        first = self._has_result and self.opcode != "wgmma"  # which adds to its result
        return registers_in(*self.operands[first:], *filter(None, [self.guard]))

    @property
    def _has_result(self) -> bool:
        if self.opcode in _WITHOUT_RESULT:
            return "red" in self.modifiers
        return bool(self.operands) and not isinstance(self.operands[0], Address)


@dataclass(frozen=True, eq=False)
class Variable:
    """`size` is None for an array that the launch sizes. `initial` holds items of `item_type`."""

    name: str
    space: str
    item_type: str
    size: int | None
    alignment: int
    initial: str = ""
    declared: Declared | None = None


@dataclass(eq=False)
class Function:
    """`body` holds instructions and, as strings, labels. Names are unique: scopes have been resolved.

    `holds` says which variable of the source a register holds, where that is known.
    """

    name: str
    parameters: list[Variable]
    results: list[Variable]
    most_threads: int | None = None
    cluster: tuple[int, ...] = ()
    body: list[Instruction | str] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    jump_tables: dict[str, list[str]] = field(default_factory=dict)
    register_bits: list[int] = field(default_factory=list)
    registers: dict[str, Register] = field(default_factory=dict)
    holds: dict[int, Declared] = field(default_factory=dict)

    def new_register(self, bits: int) -> Register:
        self.register_bits.append(bits)
        return Register(len(self.register_bits) - 1, bits)

    @property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.body if isinstance(statement, Instruction)]


@dataclass
class Module:
    functions: dict[str, Function] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)


def leaves(*operands: Operand) -> Iterator[Register | Immediate | Symbol]:
    for operand in operands:
        match operand:
            case Address(inner, _) | Negated(inner):
                yield from leaves(inner)
            case Group(items):
                yield from leaves(*items)
            case _:
                yield operand


def registers_in(*operands: Operand) -> frozenset[int]:
    return frozenset(leaf.number for leaf in leaves(*operands) if isinstance(leaf, Register))


def symbols_in(*operands: Operand) -> list[str]:
    return [leaf.name for leaf in leaves(*operands) if isinstance(leaf, Symbol)]
