"""Floating-point arithmetic, in every format. The approximate instructions are computed to full precision."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.instructions import rounding
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.types import Array, Type, as_bits, pack, unpack

Operation = Callable[..., Array]

# For each opcode: NumPy's own, which rounds to nearest, and the exact form for the other modes.
_ROUNDED: dict[str, tuple[Operation, Callable[..., rounding.Exact]]] = {
    "add": (np.add, rounding.add),
    "sub": (np.subtract, lambda a, b: rounding.add(a, -b)),
    "mul": (np.multiply, rounding.multiply),
    "div": (np.divide, rounding.divide),
    "rcp": (np.reciprocal, lambda a: rounding.divide(np.ones(1), a)),
    "sqrt": (np.sqrt, rounding.square_root),
}
_APPROXIMATE: dict[str, Operation] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}


@handles(*_ROUNDED, floats=True)
def arithmetic(decoder: Decoder) -> Step:
    type_, mode = decoder.type(), decoder.take(*rounding.MODES) or "rn"
    if decoder.opcode in ("div", "rcp", "sqrt"):
        decoder.take("approx", "full")
    operation, exact = _ROUNDED[decoder.opcode]
    if mode != "rn":
        is_sum = decoder.opcode in ("add", "sub")
        operation, decoder.effort = _rounded(exact, type_, mode, is_sum), 40 if is_sum else 150
    decoder.flops = type_.packing
    return _finish(decoder, operation, type_)


@handles("fma", "mad", floats=True)
def fused_multiply_add(decoder: Decoder) -> Step:
    type_, mode = decoder.type(), decoder.require(*rounding.MODES)
    decoder.flops = 2 * type_.packing
    operation: Operation
    if (type_.name, mode) == ("f32", "rn"):
        operation, decoder.effort = rounding.fused_single, 7
    elif type_.name == "f64":
        operation, decoder.effort = _rounded(rounding.fused, type_, mode, is_sum=True), 90
    else:  # a double holds the product exactly
        operation = _rounded(lambda a, b, c: rounding.add(a * b, c), type_, mode, is_sum=True)
        decoder.effort = 40
    return _finish(decoder, operation, type_)


@handles(*_APPROXIMATE, floats=True)
def special_function(decoder: Decoder) -> Step:
    decoder.require("approx")
    type_, function = decoder.type(), _APPROXIMATE[decoder.opcode]
    decoder.flops, decoder.effort = type_.packing, 20
    return _finish(decoder, lambda a: function(a.astype(np.float64)).astype(a.dtype), type_)


@handles("abs", "neg", floats=True)
def change_sign(decoder: Decoder) -> Step:
    return _finish(decoder, np.abs if decoder.opcode == "abs" else np.negative, decoder.type())


@handles("copysign")
def copy_sign(decoder: Decoder) -> Step:
    return _finish(decoder, lambda sign, size: np.copysign(size, sign), decoder.type())


@handles("min", "max", floats=True)
def extreme(decoder: Decoder) -> Step:
    is_min = decoder.opcode == "min"
    pick = (np.minimum if is_min else np.maximum) if decoder.take("NaN") else (np.fmin if is_min else np.fmax)
    decoder.effort = 5

    def compute(a: Array, b: Array) -> Array:
        # NumPy leaves the order of the two zeros open, and lets a signalling NaN through.
        tie = (as_bits(a) | as_bits(b) if is_min else as_bits(a) & as_bits(b)).view(a.dtype)
        one = a.dtype.type(1)
        return np.where(a == b, tie, pick(a * one, b * one))

    return _finish(decoder, compute, decoder.type())


def clamped(decoder: Decoder, operation: Operation) -> Operation:
    """Applies `.sat`, which limits a result to [0, 1], or `.relu`."""
    if decoder.take("sat"):
        return lambda *values: _limit(operation(*values), 1, keeps_nan=False)
    if decoder.take("relu"):
        return lambda *values: _limit(operation(*values), np.inf, keeps_nan=True)
    return operation


def on_elements(operation: Operation, type_: Type) -> Operation:
    """Lets an operation on numbers work on BF16, and on pairs such as f16x2."""

    def on_bits(*elements: Array) -> Array:
        return type_.elements(operation(*map(type_.numbers, elements)))

    single = on_bits if type_.is_bf16 else operation
    if type_.packing == 1:
        return single

    def compute(*packed: Array) -> Array:
        return pack(single(*(unpack(values, type_.element) for values in packed)), type_.dtype)

    return compute


def _finish(decoder: Decoder, operation: Operation, type_: Type) -> Step:
    if decoder.take("ftz"):
        operation = _flushing(operation)
        decoder.effort += 3 * len(decoder.operands)
    if type_.element.itemsize == 2:  # NumPy has no fast path for these
        decoder.effort += 15 * type_.packing
    sources = [type_] * (len(decoder.operands) - 1)
    return decoder.compute(on_elements(clamped(decoder, operation), type_), type_, *sources)


def _rounded(exact: Callable[..., rounding.Exact], type_: Type, mode: str, is_sum: bool) -> Operation:
    if is_sum and mode == "rm":
        # Rounding down is rounding up in a mirror, which also gives x - x its negative zero.
        upwards = _rounded(exact, type_, "rp", is_sum)
        return lambda first, *others: -upwards(-first, *others[:-1], -others[-1])

    def compute(*values: Array) -> Array:
        return rounding.round_as(exact(*(v.astype(np.float64, copy=False) for v in values)), type_, mode)

    return compute


def _flushing(operation: Operation) -> Operation:
    return lambda *values: rounding.flush_subnormals(operation(*map(rounding.flush_subnormals, values)))


def _limit(values: Array, highest: float, keeps_nan: bool) -> Array:
    is_kept = ~(values <= 0) if keeps_nan else values > 0
    return np.where(is_kept, np.minimum(values, values.dtype.type(highest)), values.dtype.type(0))
