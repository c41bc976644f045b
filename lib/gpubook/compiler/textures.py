"""Arrays as arguments for texture and surface objects."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpubook.compiler.buffers import Buffer, Value, as_buffer
from gpubook.compiler.texture_layout import FACES, Layout
from gpubook.errors import LaunchError


class Texture:
    """An argument for a `cudaTextureObject_t`. The axes of `texels` are (layer, face, z, y, x, channel).

    Leave out those that it lacks. `address` is one mode, or one for each of x, y and z.
    """

    def __init__(
        self,
        texels: Any,
        *,
        channels: int = 1,
        memory: str = "array",
        layered: bool = False,
        cubemap: bool = False,
        filter: str = "point",
        address: str | Sequence[str] = "clamp",
        normalized_coordinates: bool = False,
        normalized_reads: bool = False,
        border: float | Sequence[float] = 0.0,
    ) -> None:
        modes = [address] * 3 if isinstance(address, str) else [*address, "clamp", "clamp", "clamp"]
        if not normalized_coordinates and {"wrap", "mirror"}.intersection(modes):
            raise LaunchError("A texture can wrap or mirror only with normalized_coordinates=True.")
        if np.shape(border) not in ((), (4,)):
            raise LaunchError(f"A texture's border is one number or four, not {border!r}.")
        self.texels = texels
        layout = _layout(texels, channels, memory, layered, cubemap)
        self.layout = replace(
            layout,
            filter=filter,
            address=(*modes[: len(layout.size)], "clamp", "clamp")[:3],  # a border in y would dim a 1D one
            normalized_coordinates=normalized_coordinates,
            normalized_reads=normalized_reads,
            border=tuple(np.broadcast_to(np.asarray(border, float), 4).tolist()),
        )
        if self.layout.has_integer_border:
            raise LaunchError("A texture that gives integers is not supported with a border other than 0.")


class Surface:
    """An argument for a `cudaSurfaceObject_t`. A kernel writes to `texels` in place."""

    def __init__(
        self, texels: Any, *, channels: int = 1, layered: bool = False, cubemap: bool = False
    ) -> None:
        self.texels = texels
        self.layout = replace(_layout(texels, channels, "array", layered, cubemap), is_surface=True)


def bind(name: str, value: Texture | Surface) -> Value:
    buffer = _buffer(name, value.texels, value.layout.memory, value.layout.is_surface)
    return Value(name, bytes(8), ((0, replace(buffer, texture=value.layout)),))


def _buffer(name: str, texels: Any, memory: str, written: bool) -> Buffer:
    buffer = as_buffer(name, texels, written, strided=memory == "pitched")
    if buffer is None:
        raise LaunchError(f"Texels are a NumPy, CuPy or PyTorch array, not a {type(texels).__name__}.")
    if memory != "array" and buffer.offset:
        raise LaunchError(f"A texture in {memory} memory must start where its allocation does: pass a copy.")
    return buffer


def _layout(texels: Any, channels: int, memory: str, layered: bool, cubemap: bool) -> Layout:
    buffer = _buffer("texels", texels, memory, written=False)
    axes = list(buffer.shape)
    layers = axes.pop(0) if layered and axes else 0
    if layered and not layers:
        raise LaunchError("A layered texture needs at least one layer, along its first axis.")
    for is_there, place, length, what in (
        (cubemap, 0, FACES, "faces"),
        (channels != 1, -1, channels, "channels"),
    ):
        if is_there and (not axes or axes.pop(place) != length):
            raise LaunchError(f"Texels of the shape {buffer.shape} lack an axis of {length} {what}.")
    pitch, *within = buffer.strides or [0]
    packed = [buffer.dtype.itemsize * math.prod(buffer.shape[axis + 2 :]) for axis in range(len(within))]
    if within != packed:
        raise LaunchError("In pitched memory only the rows may lie apart, as they do in `padded[:, :width]`.")
    return Layout(buffer.dtype, channels, tuple(reversed(axes)), memory, pitch, layers, cubemap)
