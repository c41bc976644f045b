"""What a tensor map says, and its bytes in a form that the emulator reads. The driver's form is opaque."""

import functools
import math
import struct
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpubook.compiler.buffers import Buffer, Value
from gpubook.errors import LaunchError

BYTES = 128
# PTX's name for each, in the order of the driver's CUtensorMapDataType.
ELEMENTS = ("u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16")
SWIZZLES = (0, 32, 64, 128)  # in the order of CUtensorMapSwizzle
MOST_AXES = 5

_MARK = b"gpubook\x01"
_FORMAT = struct.Struct("<Q8s4B5Q4Q5H5B21x")


@dataclass(frozen=True)
class Tiling:
    """Axes are innermost first, as in a copy's coordinates. `strides` are in bytes, for all but that one.

    A copy takes every `steps[i]`-th element of the box along axis i.
    """

    element: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    box: tuple[int, ...]
    steps: tuple[int, ...]
    swizzle: int = 0
    fills_nan: bool = False

    def __post_init__(self) -> None:
        axes = len(self.shape)
        if not 1 <= axes <= MOST_AXES or not all(1 <= size <= 2**32 for size in self.shape):
            raise LaunchError(f"A tensor map describes 1 to {MOST_AXES} axes, none of them empty.")
        if (len(self.box), len(self.steps), len(self.strides) + 1) != (axes,) * 3:
            raise LaunchError(f"The array has {axes} axes, so the box and its steps need {axes} numbers.")
        if any(stride % 16 or not 0 <= stride < 2**40 for stride in self.strides):
            raise LaunchError("The TMA needs every row to start at a multiple of 16 bytes.")
        if wrong := [side for side in self.box if not 1 <= side <= 256]:
            raise LaunchError(f"A box has from 1 to 256 elements along each axis, not {wrong[0]}.")
        if self.row_bytes % 16:
            raise LaunchError(f"A box's rows are multiples of 16 bytes, and these have {self.row_bytes}.")
        if self.steps[0] != 1 or not all(1 <= step <= 8 for step in self.steps):
            raise LaunchError("A step is from 1 to 8 elements, and along a row it is 1.")
        if self.swizzle not in SWIZZLES:
            raise LaunchError(f"A swizzle is 32, 64 or 128 bytes wide, or 0 for none, not {self.swizzle!r}.")
        if 0 < self.swizzle < self.row_bytes:
            raise LaunchError(
                f"A box's rows have {self.row_bytes} bytes, which is more than the swizzle's {self.swizzle}. "
                "Copy several narrower boxes."
            )
        if self.fills_nan and "f" not in self.element:
            raise LaunchError("Only an array of 16-, 32- or 64-bit floats can be filled with NaN.")

    @property
    def item_bytes(self) -> int:
        return int(self.element.lstrip("usbf")) // 8

    @property
    def row_bytes(self) -> int:
        return self.box[0] * self.item_bytes

    @property
    def copied(self) -> tuple[int, ...]:
        """How many elements a copy moves along each axis."""
        return tuple(-(-side // step) for side, step in zip(self.box, self.steps, strict=True))

    @property
    def box_bytes(self) -> int:
        return math.prod(self.copied) * self.item_bytes

    def encode(self, address: int) -> bytes:
        """The address is in the first 8 bytes."""
        head = len(self.shape), ELEMENTS.index(self.element), self.swizzle, self.fills_nan
        padding = (0,) * (MOST_AXES - len(self.shape))
        rest = (n for part in (self.shape, self.strides, self.box, self.steps) for n in (*part, *padding))
        return _FORMAT.pack(address, _MARK, *head, *rest)


class TensorMap(np.ndarray[Any, Any]):
    """One record of 128 bytes: the driver's if the array is on a GPU. It keeps the array alive."""

    described: tuple[Tiling, Buffer] | None = None  # a copy is only its bytes

    @classmethod
    def of(cls, tiling: Tiling, array: Buffer, data: bytes) -> "TensorMap":
        record = np.frombuffer(data, [("opaque", np.uint64, BYTES // 8)]).view(cls)
        record.described = tiling, array
        return record

    def __deepcopy__(self, memo: object) -> "TensorMap":
        """Like a pointer, it goes on naming the same array."""
        return self


def bind(name: str, tiling: Tiling, array: Buffer) -> Value:
    return Value(name, tiling.encode(0), ((0, replace(array, name=name)),))


@functools.lru_cache(maxsize=256)
def decode(data: bytes) -> tuple[int, Tiling] | None:
    """The array's address and its tiling, or None if `encode` did not make these bytes."""
    if len(data) != BYTES or data[8:16] != _MARK:
        return None
    address, _, axes, element, swizzle, fills_nan, *rest = _FORMAT.unpack(data)
    shape, strides, box, steps = (tuple(rest[start : start + axes]) for start in (0, 5, 9, 14))
    return address, Tiling(ELEMENTS[element], shape, strides[:-1], box, steps, swizzle, bool(fills_nan))
