"""The types that tensor cores multiply, each read from the bytes that hold it."""

from collections.abc import Callable

import numpy as np

from gpubook.compiler.small_floats import decode
from gpubook.emulator.ptx.types import Array

FP8 = {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}
TF32_BITS = 0xFFFFE000

_READERS: dict[str, Callable[[Array], Array]] = {
    "f16": lambda data: data.view(np.float16),
    "bf16": lambda data: decode(data.view(np.uint16), "bfloat16"),
    "tf32": lambda data: (data.view(np.uint32) & TF32_BITS).view(np.float32),
    "e4m3": lambda data: decode(data, FP8["e4m3"]),
    "e5m2": lambda data: decode(data, FP8["e5m2"]),
    "s8": lambda data: data.view(np.int8),
    "u8": lambda data: data,
    "b1": lambda data: np.unpackbits(data, axis=-1, bitorder="little"),
}
NAMES = tuple(_READERS)


def numbers(data: Array, name: str) -> Array:
    """The last axis holds bytes."""
    return _READERS[name](np.ascontiguousarray(data)).astype(np.float64)
