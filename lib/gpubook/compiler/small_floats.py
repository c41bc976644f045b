"""BF16 and FP8 as the integers that hold their bits, with NumPy alone."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpubook.errors import Error

BITS = {"bfloat16": np.uint16, "float8_e4m3fn": np.uint8, "float8_e5m2": np.uint8}
LARGEST_BF16 = np.uint32(0x7F7F_0000).view(np.float32)
_E4M3_NAN, _E5M2_INFINITY, _E5M2_NAN = 0x7F, 0x7C, 0x7E


def decode(bits: NDArray[Any], name: str) -> NDArray[np.float32]:
    if name == "bfloat16":
        return (bits.astype(np.uint32) << 16).view(np.float32)
    return _every_fp8(name)[bits]


def encode(values: NDArray[Any], name: str) -> NDArray[Any]:
    """By way of float32, to nearest with ties to even. E4M3 has no infinity, and overflows to NaN."""
    values = values.astype(np.float32, copy=False)
    bits = values.view(np.uint32)
    if name == "bfloat16":
        nan = bits | (bits & 0xFFFF != 0).astype(np.uint32) << 22  # which must not round to a number
        return (np.where(np.isnan(values), nan, bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)
    overflow, nan_code = (_E4M3_NAN, _E4M3_NAN) if name == "float8_e4m3fn" else (_E5M2_INFINITY, _E5M2_NAN)
    finite = _every_fp8(name)[:overflow]
    halfway = finite + np.diff(finite, append=2 * finite[-1] - finite[-2]) / 2
    down, up = np.searchsorted(halfway, np.abs(values)), np.searchsorted(halfway, np.abs(values), "right")
    codes = np.where(np.isnan(values), nan_code, np.where(down & 1, up, down))
    return (codes | bits >> 24 & 0x80).astype(np.uint8)


@functools.cache
def _every_fp8(name: str) -> NDArray[np.float32]:
    codes = np.arange(256, dtype=np.uint16)
    if name == "float8_e5m2":
        return (codes << 8).view(np.float16).astype(np.float32)
    # Its exponent has a bias of 7, where a half's has 15.
    values = ((codes & 0x80) << 8 | (codes & 0x7F) << 7).view(np.float16).astype(np.float32) * 256
    return np.where(codes & 0x7F == _E4M3_NAN, np.float32(np.nan), values)


@dataclass(frozen=True, eq=False, repr=False)
class SmallFloats:
    """A kernel's array where there is no `ml_dtypes`. NumPy reads it as float32, and cannot change it."""

    bits: NDArray[Any]
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bits.shape

    def astype(self, dtype: Any) -> NDArray[Any]:
        return decode(self.bits, self.name).astype(dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = np.asarray(self.astype(dtype or np.float32))
        values.flags.writeable = bool(copy)
        return values

    def __len__(self) -> int:
        return len(self.bits)

    def __getitem__(self, index: Any) -> Any:
        bits = self.bits[index]
        return SmallFloats(bits, self.name) if bits.ndim else decode(bits, self.name)

    def __repr__(self) -> str:
        return f"narrow({np.asarray(self)}, {self.name!r})"


def narrow(values: ArrayLike, name: str) -> SmallFloats:
    if name not in BITS:
        raise Error(f"There is no format called {name!r}. There are: {', '.join(BITS)}.")
    with np.errstate(over="ignore"):
        return SmallFloats(encode(np.array(values, np.float32, order="C", ndmin=1), name), name)
