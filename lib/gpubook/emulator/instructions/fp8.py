"""`cvt` to and from pairs of FP8 numbers."""

import numpy as np

from gpubook.compiler import small_floats
from gpubook.emulator.instructions.decoder import Decoder
from gpubook.emulator.instructions.factors import FP8
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.types import F32, TYPES, U32, Array, pack, side_by_side, unpack

PAIRS = ("e4m3x2", "e5m2x2")
_LARGEST = {"e4m3": 448, "e5m2": 57344}
_NAN, _HALF_NAN = 0x7F, 0x7FFF


def convert(decoder: Decoder) -> Step:
    widens = decoder.unused[-1] in PAIRS
    name, is_relu = decoder.require(*PAIRS).removesuffix("x2"), decoder.take("relu")
    decoder.require("rn")
    decoder.effort = 40

    def rectified(values: Array) -> Array:
        return np.where(values <= 0, 0, values) if is_relu else values

    def widen(pairs: Array) -> Array:
        values = rectified(small_floats.decode(unpack(pairs, np.uint8), FP8[name]))
        return pack(
            np.where(np.isnan(values), _HALF_NAN, values.astype(np.float16).view(np.uint16)), np.uint32
        )

    def narrow(values: Array) -> Array:
        codes = small_floats.encode(rectified(values).clip(-_LARGEST[name], _LARGEST[name]), FP8[name])
        return pack(np.where(np.isnan(values), _NAN, codes), np.uint16)

    if widens:
        decoder.require("f16x2")
        return decoder.compute(widen, U32, TYPES["u16"])
    decoder.require("satfinite")
    if decoder.require("f32", "f16x2") == "f32":
        return decoder.compute(
            lambda upper, lower: narrow(side_by_side([lower, upper])), TYPES["u16"], F32, F32
        )
    return decoder.compute(lambda pairs: narrow(unpack(pairs, np.float16)), TYPES["u16"], U32)
