"""Integer arithmetic. It wraps, as NumPy's does."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.types import S32, TYPES, U32, Array, Type, as_bits, pack, unpack, unsigned

Binary = Callable[[Array, Array], Array]

_PAIRS = {"s16x2": np.int16, "u16x2": np.uint16}
_AS_IN_NUMPY: dict[str, np.ufunc] = {"abs": np.abs, "neg": np.negative, "min": np.minimum, "max": np.maximum}


@handles("add", "sub", "addc", "subc", floats=False)
def add(decoder: Decoder) -> Step:
    if decoder.opcode == "add" and not _PAIRS.keys().isdisjoint(decoder.unused):
        return _on_pairs(decoder, np.add)
    type_ = decoder.type()
    subtracts = decoder.opcode.startswith("sub")
    operation = np.subtract if subtracts else np.add
    if decoder.opcode.endswith("c") or "cc" in decoder.unused:
        return _with_carry(decoder, type_, lambda a: a, subtracts)
    if decoder.take("sat"):
        return decoder.compute(lambda a, b: _saturate(operation(a.astype(np.int64), b)), S32, S32, S32)
    return decoder.compute(operation, type_, type_, type_)


@handles("mul", "mad", "madc", "mul24", "mad24", floats=False)
def multiply(decoder: Decoder) -> Step:
    part, type_ = decoder.require("lo", "hi", "wide"), decoder.type()
    result = TYPES[f"{type_.name[0]}{2 * type_.bits}"] if part == "wide" else type_
    product = _product_of_24_bits(part) if decoder.opcode.endswith("24") else _product(part, result)
    decoder.effort = {"lo": 1.5, "wide": 2, "hi": 20 if type_.bits == 64 else 5}[part]
    if decoder.opcode.startswith("mul"):
        return decoder.compute(product, result, type_, type_)
    if decoder.opcode == "madc" or "cc" in decoder.unused:
        return _with_carry(decoder, type_, product, subtracts=False)
    return decoder.compute(lambda a, b, c: product(a, b) + c, result, type_, type_, result)


@handles("div", "rem", floats=False)
def divide(decoder: Decoder) -> Step:
    """C rounds towards zero where NumPy rounds down. Division by zero gives an undefined value."""
    type_, wants_remainder = decoder.type(), decoder.opcode == "rem"
    decoder.effort = 15

    def compute(a: Array, b: Array) -> Array:
        remainder = np.fmod(a, b)
        result = remainder if wants_remainder else (a - remainder) // b
        return result if b.all() else np.where(b == 0, ~np.zeros_like(a), result)

    quotient = decoder.compute(compute, type_, type_, type_)
    result, divisor = decoder.operands[0], decoder.reader(decoder.operands[2], type_)

    def step(batch: Batch) -> None:
        divisors = divisor(batch)
        quotient(batch)
        if batch.context.is_checked and not divisors.all():
            origins = (divisors == 0) * np.int32(batch.report.division_by_zero(decoder.line))
            # A divisor that was undefined is the better explanation.
            batch.mark(result, batch.taint(result) or Taint.whole(origins))

    return step


@handles(*_AS_IN_NUMPY, floats=False)
def sign_or_extreme(decoder: Decoder) -> Step:
    ufunc = _AS_IN_NUMPY[decoder.opcode]
    operation = (lambda a, b: np.maximum(ufunc(a, b), 0)) if decoder.take("relu") else ufunc
    if not _PAIRS.keys().isdisjoint(decoder.unused):
        return _on_pairs(decoder, operation)
    type_ = decoder.type()
    return decoder.compute(operation, type_, *[type_] * ufunc.nin)


def _on_pairs(decoder: Decoder, operation: Binary) -> Step:
    half = _PAIRS[decoder.require(*_PAIRS)]
    decoder.effort = 5
    return decoder.compute(
        lambda a, b: pack(operation(unpack(a, half), unpack(b, half)), np.uint32), *[U32] * 3
    )


@handles("sad")
def add_absolute_difference(decoder: Decoder) -> Step:
    type_ = decoder.type()
    return decoder.compute(
        lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c, type_, type_, type_, type_
    )


@handles("vabsdiff2", "vabsdiff4")
def absolute_differences(decoder: Decoder) -> Step:
    """The only SIMD instructions that the compiler still emits: it spells the others out."""
    size = 4 // int(decoder.opcode[-1])
    _, left, right = (f"{decoder.type().dtype.kind}{size}" for _ in range(3))
    sums = decoder.take("add")
    decoder.effort = 40

    def compute(a: Array, b: Array, c: Array) -> Array:
        distances = np.abs(unpack(a, left).astype(np.int32) - unpack(b, right))
        if sums:
            return distances.sum(axis=1, dtype=np.uint32) + c
        return pack(distances.astype(f"u{size}"), np.uint32)

    return decoder.compute(compute, U32, U32, U32, U32)


@handles("dp4a", "dp2a")
def dot_product(decoder: Decoder) -> Step:
    half = decoder.take("lo", "hi")
    left, right = ("i" if decoder.type().is_signed else "u" for _ in range(2))
    columns = {None: slice(4), "lo": slice(2), "hi": slice(2, 4)}[half]
    decoder.effort = 40

    def compute(a: Array, b: Array, c: Array) -> Array:
        products = (
            unpack(a, f"{left}{2 if half else 1}").astype(np.int32) * unpack(b, f"{right}1")[:, columns]
        )
        return products.sum(axis=1, dtype=np.int32) + c

    return decoder.compute(compute, S32, U32, U32, S32)


def _saturate(values: Array) -> Array:
    return values.clip(-(2**31), 2**31 - 1).astype(np.int32)


def _product(part: str, result: Type) -> Binary:
    if part != "hi":
        return lambda a, b: np.multiply(a, b, dtype=result.dtype)
    if result.bits == 64:
        return _high_64_bits
    wide = np.int64 if result.is_signed else np.uint64
    return lambda a, b: (np.multiply(a, b, dtype=wide) >> result.bits).astype(result.dtype)


def _high_64_bits(a: Array, b: Array) -> Array:
    """Long multiplication in halves of 32 bits."""
    x, y, low = as_bits(a), as_bits(b), 0xFFFFFFFF
    first = (x >> 32) * (y & low) + ((x & low) * (y & low) >> 32)
    second = (x & low) * (y >> 32) + (first & low)
    high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32)
    return (high - y * (a < 0) - x * (b < 0)).view(a.dtype)


def _product_of_24_bits(part: str) -> Binary:
    if part == "wide":
        raise Unsupported
    shift = 16 if part == "hi" else 0
    return lambda a, b: ((a << 8 >> 8).astype(np.int64) * (b << 8 >> 8) >> shift).astype(a.dtype)


def _with_carry(decoder: Decoder, type_: Type, first_term: Callable[..., Array], subtracts: bool) -> Step:
    """The pieces of wider arithmetic: `.cc` sets the carry flag, and an opcode that ends in c takes it in.

    A subtraction adds the complement, so its flag means "no borrow". 128-bit division relies on that.
    """
    takes_carry, sets_carry = decoder.opcode.endswith("c"), decoder.take("cc")
    *factors, last = (decoder.reader(operand, type_) for operand in decoder.operands[1:])
    write = decoder.writer(decoder.operands[0], unsigned(type_.bits))
    decoder.effort = 12

    def step(batch: Batch) -> None:
        a, b = as_bits(first_term(*(read(batch) for read in factors))), as_bits(last(batch))
        partial = a + (~b if subtracts else b)
        total = partial + (batch.carry[batch.lanes.ids] if takes_carry else subtracts)
        if sets_carry:
            batch.carry[batch.lanes.ids] = (partial < a) | (total < partial)
        write(batch, total)

    return step
