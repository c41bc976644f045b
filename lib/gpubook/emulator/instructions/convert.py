"""`cvt`: conversions between any two number types."""

from collections.abc import Callable

import numpy as np

from gpubook.compiler.small_floats import LARGEST_BF16
from gpubook.emulator.instructions import fp8, rounding
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.floating import clamped
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.types import Array, Type, as_bits, pack, side_by_side

Conversion = Callable[[Array], Array]

_TO_WHOLE_NUMBER = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_TF32_DROPPED_BITS = 13


@handles("cvt")
def convert(decoder: Decoder) -> Step:
    if not set(decoder.unused).isdisjoint(fp8.PAIRS):
        return fp8.convert(decoder)
    target, source = decoder.type(), decoder.type()
    if not source.is_float and not target.is_float:
        return decoder.compute(_between_integers(decoder, target, source), target, source)
    decoder.effort = 20 if 2 in (source.element.itemsize, target.element.itemsize) else 4
    if not target.is_float:
        conversion = _to_integer(decoder, target, source)
    elif target.name == "tf32":
        decoder.require("rna")
        conversion = _to_tf32
    else:
        conversion = clamped(decoder, _to_float(decoder, target, source))
    if decoder.take("ftz"):
        conversion = _flushing(conversion, source, target)
    if source.is_bf16 or target.is_bf16:
        conversion = _on_bits(conversion, target, source)
    if target.packing == 1:
        return decoder.compute(conversion, target, source)

    def pair(upper: Array, lower: Array) -> Array:
        return pack(side_by_side([conversion(lower), conversion(upper)]), target.dtype)

    return decoder.compute(pair, target, source, source)


def _between_integers(decoder: Decoder, target: Type, source: Type) -> Conversion:
    if not decoder.take("sat"):
        return lambda values: values.astype(target.dtype)
    to, of = np.iinfo(target.dtype), np.iinfo(source.dtype)
    return lambda values: values.clip(max(to.min, of.min), min(to.max, of.max)).astype(target.dtype)


def _to_integer(decoder: Decoder, target: Type, source: Type) -> Conversion:
    """Always saturates. NaN becomes zero, or only the top bit if either type has 64 bits."""
    decoder.take("sat")
    whole, limits = _TO_WHOLE_NUMBER[decoder.require(*_TO_WHOLE_NUMBER)], np.iinfo(target.dtype)
    for_nan = np.array(1 << target.bits - 1 if 64 in (source.bits, target.bits) else 0).astype(target.dtype)
    decoder.effort += 12

    def conversion(values: Array) -> Array:
        values = whole(values.astype(np.float64))
        result = np.maximum(values, limits.min).astype(target.dtype)
        result[values >= float(limits.max)] = limits.max
        result[np.isnan(values)] = for_nan
        return result

    return conversion


def _to_float(decoder: Decoder, target: Type, source: Type) -> Conversion:
    dtype = np.dtype(np.float32) if target.is_bf16 else target.element
    if whole := decoder.take(*_TO_WHOLE_NUMBER):
        return lambda values: _TO_WHOLE_NUMBER[whole](values).astype(dtype)
    mode = decoder.take(*rounding.MODES) or "rn"
    if mode != "rn" or (target.is_bf16 and source.name != "f32"):
        decoder.effort = 40

    def conversion(values: Array) -> Array:
        if mode == "rn" and not target.is_bf16:
            return values.astype(dtype)
        if mode == "rn" and source.name == "f32":
            return target.numbers(target.elements(values))
        return rounding.round_as(_exactly(values), target, mode)

    if not decoder.take("satfinite"):
        return conversion
    largest = LARGEST_BF16 if target.is_bf16 else np.finfo(dtype).max
    return lambda values: np.minimum(np.maximum(conversion(values), -largest), largest)


def _exactly(values: Array) -> rounding.Exact:
    if values.dtype.kind in "iu" and values.itemsize == 8:  # more bits than a double has
        low = values & 0xFFFFFFFF
        return rounding.add((values - low).astype(np.float64), low.astype(np.float64))
    return values.astype(np.float64), rounding.NO_ERROR


def _to_tf32(values: Array) -> Array:
    """To nearest, with ties away from zero."""
    rounded = as_bits(values) + (1 << _TF32_DROPPED_BITS - 1) >> _TF32_DROPPED_BITS << _TF32_DROPPED_BITS
    return np.where(np.isfinite(values), rounded.view(np.float32), values)


def _flushing(conversion: Conversion, source: Type, target: Type) -> Conversion:
    def flush(values: Array, type_: Type) -> Array:
        return rounding.flush_subnormals(values) if type_.element == np.float32 else values

    return lambda values: flush(conversion(flush(values, source)), target)


def _on_bits(conversion: Conversion, target: Type, source: Type) -> Conversion:
    return lambda values: target.elements(conversion(source.numbers(values)))
