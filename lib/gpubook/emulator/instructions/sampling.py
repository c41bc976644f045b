"""The arithmetic of a texture unit: which texels a coordinate names, and how much each of them counts."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.ptx.types import Array

ONE = 256  # a weight has 8 bits after the point
_FARTHEST = 2.0**40


class Tap(NamedTuple):
    """One texel for each thread: an index along each axis, and a weight out of `ONE`."""

    indices: list[Array]
    weight: Array


def taps(layout: Layout, coordinates: list[Array], is_filtered: bool) -> Iterator[Tap]:
    """x varies fastest. An index is -1 where the texel is the border."""
    places = [_in_texels(layout, axis, values) for axis, values in enumerate(coordinates)]
    if not is_filtered:
        nearest = [np.floor(place).astype(np.int64) for place in places]
        yield Tap([_addressed(layout, *pair) for pair in enumerate(nearest)], np.array([ONE]))
        return
    fixed = [np.floor((place - 0.5) * ONE + 0.5).astype(np.int64) for place in places]
    for corner in itertools.product((0, 1), repeat=len(fixed)):
        sides = list(zip(fixed, reversed(corner), strict=True))
        indices = [_addressed(layout, axis, at // ONE + side) for axis, (at, side) in enumerate(sides)]
        yield Tap(indices, ONE * np.prod([np.abs(1 - side - at % ONE / ONE) for at, side in sides], axis=0))


def blend(texels: list[Array], weights: list[Array]) -> Array:
    """Rows of floats."""
    terms = [
        np.where(w[:, None] > 0, t * (w[:, None] / ONE), 0) for t, w in zip(texels, weights, strict=True)
    ]
    return np.asarray(sum(terms), np.float32)


def as_floats(texels: Array) -> Array:
    """Integers are normalized to [0, 1] or [-1, 1]."""
    if texels.dtype.kind == "f":
        return texels.astype(np.float32)
    return np.asarray(np.maximum(texels / np.iinfo(texels.dtype).max, -1), np.float32)


def on_a_face(x: Array, y: Array, z: Array) -> tuple[Array, list[Array]]:
    """The face of a cubemap that a direction points at, and normalized coordinates on it."""
    is_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
    is_y = ~is_z & (abs(y) >= abs(x))
    major = np.where(is_z, z, np.where(is_y, y, x))
    face = np.where(is_z, 4, 2 * is_y) + (major < 0)
    s, t = np.choose(face, [-z, z, x, x, x, -x]), np.choose(face, [-y, -y, z, -z, -y, -y])
    return face, [(along / abs(major) + 1) / 2 for along in (s, t)]


def _in_texels(layout: Layout, axis: int, values: Array) -> Array:
    places = np.clip(np.nan_to_num(values.astype(np.float64)), -_FARTHEST, _FARTHEST)
    return np.asarray(places * _length(layout, axis) if _is_normalized(layout) else places)


def _addressed(layout: Layout, axis: int, indices: Array) -> Array:
    length, mode = _length(layout, axis), layout.address[axis]
    if mode == "border":
        return np.where((indices >= 0) & (indices < length), indices, -1)
    if mode == "clamp" or not _is_normalized(layout):
        return np.clip(indices, 0, length - 1)
    if mode == "wrap":
        return indices % length
    return np.asarray(np.minimum(indices % (2 * length), ~indices % (2 * length)))


def _length(layout: Layout, axis: int) -> int:
    return (*layout.size, 1)[axis]


def _is_normalized(layout: Layout) -> bool:
    return layout.normalized_coordinates or layout.is_cubemap
