"""How the texture units are to see some memory, checked as CUDA checks it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubook.errors import LaunchError

ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")
FACES = 6
_TEXEL_TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32")
_PITCH_STEP = 32
# An H100's, by the number of dimensions.
_LONGEST: dict[str, list[tuple[int, ...]]] = {
    "array": [(131072,), (131072, 65536), (16384,) * 3],
    "pitched": [(), (131072, 65000)],
    "linear": [(1 << 28,)],
}


@dataclass(frozen=True)
class Layout:
    """`size` is in texels, x first. `pitch` is the bytes from one row to the next, or 0 if they are packed.

    `layers` is 0 unless it is layered. A cubemap has six faces, each of that size, in each layer.
    """

    dtype: np.dtype[Any]
    channels: int
    size: tuple[int, ...]
    memory: str = "array"
    pitch: int = 0
    layers: int = 0
    is_cubemap: bool = False
    is_surface: bool = False
    filter: str = "point"
    address: tuple[str, ...] = ("clamp",) * 3
    normalized_coordinates: bool = False
    normalized_reads: bool = False
    border: tuple[float, ...] = (0.0,) * 4

    def __post_init__(self) -> None:
        if why := self._wrong_word() or self._wrong_shape() or self._wrong_reading():
            raise LaunchError(f"A {self.noun} {why}.")

    @property
    def noun(self) -> str:
        return "surface" if self.is_surface else "texture"

    @property
    def texel_bytes(self) -> int:
        return self.dtype.itemsize * self.channels

    @property
    def row_bytes(self) -> int:
        return self.pitch or self.size[0] * self.texel_bytes

    @property
    def planes(self) -> int:
        """Its layers and faces."""
        return max(self.layers, 1) * (FACES if self.is_cubemap else 1)

    @property
    def gives_floats(self) -> bool:
        return self.dtype.kind == "f" or self.normalized_reads

    @property
    def has_integer_border(self) -> bool:
        """One other than 0. What a GPU makes of it has not been measured."""
        is_reached = "border" in self.address and self.memory != "linear"
        return is_reached and any(self.border) and not self.gives_floats

    def _wrong_word(self) -> str | None:
        words = [("filter", self.filter, ("point", "linear")), ("memory", self.memory, tuple(_LONGEST))]
        words += [("address mode", mode, ADDRESS_MODES) for mode in self.address]
        words += [("type", str(self.dtype), _TEXEL_TYPES)]
        for what, word, known in words:
            if word not in known:
                return f"cannot have the {what} {word!r}. Choose from {', '.join(known)}"
        return None if self.channels in (1, 2, 4) else f"has 1, 2 or 4 channels, not {self.channels}"

    def _wrong_shape(self) -> str | None:
        shape, limits = " × ".join(map(str, self.size)) or "no size", _LONGEST[self.memory]
        longest = limits[len(self.size) - 1] if 0 < len(self.size) <= len(limits) else ()
        if not longest or (self.layers and len(self.size) == 3):
            return f"in {self.memory} memory{', with layers,' * bool(self.layers)} cannot be {shape}"
        if not all(0 < length <= most for length, most in zip(self.size, longest, strict=True)):
            return f"of {shape} is empty, or larger than {' × '.join(map(str, longest))}"
        if self.memory != "array" and (self.layers or self.is_cubemap or self.is_surface):
            return "of this kind must be in array memory"
        if self.is_cubemap and self.size != (self.size[0],) * 2:
            return f"that is a cubemap has square faces, not {shape}"
        if self.memory == "pitched" and self.row_bytes % _PITCH_STEP:
            return (
                f"in pitched memory needs a pitch of a multiple of {_PITCH_STEP} bytes, not {self.row_bytes}"
            )
        if self.row_bytes < self.size[0] * self.texel_bytes:
            return f"of {shape} has rows that are longer than its pitch of {self.pitch} bytes"
        return None

    def _wrong_reading(self) -> str | None:
        if self.normalized_reads and self.dtype.kind != "f" and self.dtype.itemsize == 4:
            return "can give normalized reads of 8-bit and 16-bit integers only"
        if self.filter == "linear" and not self.gives_floats:
            return "can filter only what it gives as floats. Use floats, or normalized reads"
        return None
