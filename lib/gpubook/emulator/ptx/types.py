"""PTX's types, and the NumPy arrays that hold them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubook.compiler import small_floats

# One value for each running thread, or a single value that all of them share.
Array = NDArray[Any]


@dataclass(frozen=True)
class Type:
    """`dtype` is what a register holds. A packed type, such as f16x2, holds two of its `element`.

    NumPy has no BF16. Such an element is held as its bits, and is a float32 between `numbers` and `elements`.
    """

    name: str
    is_float: bool
    _element: str
    _container: str = ""

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._container or self._element)

    @cached_property
    def element(self) -> np.dtype[Any]:
        return np.dtype(self._element)

    @property
    def bits(self) -> int:
        return {"pred": 1, "s4": 4, "u4": 4}.get(self.name, 8 * self.dtype.itemsize)

    @property
    def is_signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def packing(self) -> int:
        return self.dtype.itemsize // self.element.itemsize

    @cached_property
    def is_bf16(self) -> bool:
        return self.name.startswith("bf16")

    def numbers(self, elements: Array) -> Array:
        return small_floats.decode(elements, "bfloat16") if self.is_bf16 else elements

    def elements(self, numbers: Array) -> Array:
        """Rounds to nearest."""
        if self.is_bf16:
            return small_floats.encode(numbers, "bfloat16")
        return numbers.astype(self.element, copy=False)


def _integer(letter: str, bits: int) -> Type:
    return Type(f"{letter}{bits}", False, f"{'int' if letter == 's' else 'uint'}{bits}")


TYPES = {
    type_.name: type_
    for type_ in (
        Type("pred", False, "bool_"),
        *(_integer(letter, bits) for letter in "bus" for bits in (8, 16, 32, 64)),
        *(replace(_integer(letter, 8), name=f"{letter}4") for letter in "us"),
        Type("f16", True, "float16"),
        Type("bf16", True, "uint16"),
        Type("tf32", True, "float32"),
        Type("f32", True, "float32"),
        Type("f64", True, "float64"),
        Type("f16x2", True, "float16", "uint32"),
        Type("bf16x2", True, "uint16", "uint32"),
    )
}
PRED, U32, S32, U64, S64, F32 = (TYPES[name] for name in ("pred", "u32", "s32", "u64", "s64", "f32"))


def unsigned(bits: int) -> Type:
    return PRED if bits == 1 else TYPES[f"u{bits}"]


def as_bits(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def unpack(values: Array, element: Any) -> Array:
    """A row for each value, holding the narrower elements that it is made of, lowest first."""
    return np.ascontiguousarray(values).view(element).reshape(len(values), -1)


def pack(rows: Array, container: Any) -> Array:
    return np.ascontiguousarray(rows).view(container).reshape(-1)


def spread(values: Array, count: int) -> Array:
    """One value for each of `count` threads, even if they share it."""
    return values if len(values) == count else values.repeat(count, axis=0)


def side_by_side(columns: list[Array]) -> Array:
    if len(columns) == 1:
        return columns[0][:, None]
    return np.stack(np.broadcast_arrays(*columns), axis=1)
