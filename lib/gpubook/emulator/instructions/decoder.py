"""What a family needs to turn one instruction into a step: its modifiers, and access to its operands.

A handler takes each modifier that it understands. One that is left over makes the instruction unsupported, so
nothing is ever guessed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gpubook.emulator.instructions.special import SPECIAL_REGISTERS
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Ending, Reader, Step, Writer
from gpubook.emulator.memory.regions import Space
from gpubook.emulator.ptx.syntax import (
    Address,
    Function,
    Group,
    Immediate,
    Instruction,
    Negated,
    Operand,
    Register,
    Symbol,
    Variable,
)
from gpubook.emulator.ptx.types import S64, TYPES, U32, Array, Type, as_bits, unsigned


class Unsupported(Exception):
    """Names what the emulator lacks, if that is something other than the instruction itself."""


@dataclass(frozen=True)
class Surroundings:
    """What is known about the function that an instruction stands in."""

    function: Function
    variables: Mapping[str, Variable]
    function_addresses: Mapping[str, int]
    deciding: set[int]
    accumulators: set[int]
    last_uses: Mapping[Instruction, frozenset[int]]


class Decoder:
    """A handler sets `flops`, a thread's, and `effort`, the emulator's own work in units of one addition.

    `effort_per_thread` is further work, for instructions that NumPy cannot do for all threads at once.
    """

    def __init__(self, instruction: Instruction, surroundings: Surroundings) -> None:
        self.instruction = instruction
        self.opcode, self.operands, self.line = instruction.opcode, instruction.operands, instruction.line
        self.surroundings = surroundings
        self.unused = list(instruction.modifiers)
        self.flops = 0
        self.effort = 1.0
        self.effort_per_thread = 0.0

    def take(self, *choices: str) -> str | None:
        found = next((modifier for modifier in self.unused if modifier in choices), None)
        if found:
            self.unused.remove(found)
        return found

    def require(self, *choices: str) -> str:
        if found := self.take(*choices):
            return found
        raise Unsupported

    def ignore(self, *prefixes: str) -> None:
        """For hints, which change no result."""
        self.unused = [modifier for modifier in self.unused if not modifier.startswith(prefixes)]

    def type(self) -> Type:
        return TYPES[self.require(*TYPES)]

    @property
    def result_is_used(self) -> bool:
        return bool(self.instruction.writes - self.surroundings.last_uses[self.instruction])

    @property
    def result_decides(self) -> bool:
        return bool(self.instruction.writes & self.surroundings.deciding)

    def items(self, index: int) -> tuple[Operand, ...]:
        operand = self.operands[index]
        return operand.items if isinstance(operand, Group) else (operand,)

    def compute(self, function: Callable[..., Array], result: Type, *sources: Type) -> Step:
        """The usual shape: the first operand becomes a function of the others."""
        if len(self.operands) != len(sources) + 1:
            raise Unsupported
        write = self.writer(self.operands[0], result)
        readers = [self.reader(*pair) for pair in zip(self.operands[1:], sources, strict=True)]
        match readers:
            case [a]:
                return lambda batch: write(batch, function(a(batch)))
            case [a, b]:
                return lambda batch: write(batch, function(a(batch), b(batch)))
        return lambda batch: write(batch, function(*[read(batch) for read in readers]))

    def reader(self, operand: Operand, type_: Type) -> Reader:
        dtype = type_.dtype
        match operand:
            case Register(number, bits) if bits == type_.bits:
                return lambda batch: batch.registers[number].view(dtype)
            case Register(number, bits) if bits > type_.bits > 1:
                low = unsigned(type_.bits).dtype
                return lambda batch: as_bits(batch.registers[number]).astype(low).view(dtype)
            case Immediate():
                value = _constant(operand, type_)
                return lambda _: value
            case Negated(predicate):
                read = self.reader(predicate, type_)
                return lambda batch: ~read(batch)
            case Symbol(name):
                read = self._symbol(name)
                return lambda batch: read(batch).astype(dtype)
            case Address():
                read = self.address(operand)
                return lambda batch: read(batch).astype(dtype)
        raise Unsupported

    def writer(self, operand: Operand, type_: Type) -> Writer:
        match operand:
            case Register(number, bits) if bits == type_.bits:
                return lambda batch, values: batch.registers.__setitem__(number, values)
            case Register(number, bits) if bits > type_.bits > 1:
                narrow = type_.dtype if type_.is_signed else unsigned(type_.bits).dtype
                wide = unsigned(bits).dtype
                return lambda batch, values: batch.registers.__setitem__(
                    number, values.view(narrow).astype(wide)
                )
            case Symbol("_"):
                return lambda batch, values: None
        raise Unsupported

    def address(self, operand: Operand, space: Space | None = None) -> Reader:
        """Addresses in shared memory have 32 bits, whatever register holds them."""
        base, offset = (operand.base, operand.offset) if isinstance(operand, Address) else (operand, 0)
        is_narrow = isinstance(base, Register) and base.bits == 32
        read = self.reader(base, U32 if is_narrow else S64)
        wraps = is_narrow or space is Space.SHARED

        def compute(batch: Batch) -> Array:
            addresses = read(batch).astype(np.int64, copy=False)
            if offset:
                addresses = addresses + offset
            return addresses & 0xFFFFFFFF if wraps else addresses

        return compute

    def variable(self, operand: Operand) -> Variable:
        if isinstance(operand, Symbol) and operand.name in self.surroundings.variables:
            return self.surroundings.variables[operand.name]
        raise Unsupported

    def _symbol(self, name: str) -> Reader:
        if variable := self.surroundings.variables.get(name):
            return lambda batch: np.array([batch.context.addresses.region_of(variable, batch.depth).base])
        if address := self.surroundings.function_addresses.get(name):
            return lambda _: np.array([address])
        if name in SPECIAL_REGISTERS:
            self.effort = 4
            return SPECIAL_REGISTERS[name]
        raise Unsupported(f"`{name}`")


Handler = Callable[[Decoder], Step | Ending]
_Handler = TypeVar("_Handler", bound=Handler)
_HANDLERS: dict[tuple[str, bool], Handler] = {}


def handles(*opcodes: str, floats: bool | None = None) -> Callable[[_Handler], _Handler]:
    """`floats` limits a handler to the floating-point forms of its opcodes, or to the others."""

    def register(handler: _Handler) -> _Handler:
        forms = (False, True) if floats is None else (floats,)
        _HANDLERS.update({(opcode, form): handler for opcode in opcodes for form in forms})
        return handler

    return register


def decode(decoder: Decoder) -> Step | Ending:
    is_float = any(TYPES[modifier].is_float for modifier in decoder.unused if modifier in TYPES)
    if (decoder.opcode, is_float) not in _HANDLERS:
        raise Unsupported
    try:
        decoded = _HANDLERS[decoder.opcode, is_float](decoder)
    except (IndexError, ValueError):  # a form of the opcode with other operands than its handler knows
        raise Unsupported from None
    if decoder.unused:
        raise Unsupported
    return decoded


def _constant(immediate: Immediate, type_: Type) -> Array:
    value = immediate.value
    if immediate.float_bits and immediate.float_bits != type_.bits:
        value = np.array(value, f"u{immediate.float_bits // 8}").view(f"f{immediate.float_bits // 8}").item()
    if isinstance(value, float) or (type_.is_float and type_.bits >= 32 and not immediate.float_bits):
        number = np.array([value], np.float64)
        held = type_.elements(number) if type_.is_float else number.astype(f"f{type_.bits // 8}")
        return held.view(type_.dtype)
    return np.array([value % (1 << type_.bits)], unsigned(type_.bits).dtype).view(type_.dtype)
