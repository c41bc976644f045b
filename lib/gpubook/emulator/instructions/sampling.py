"""The arithmetic of a texture unit: which texels a coordinate names, and how much each of them counts."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.ptx.types import Array

ONE = 256  # a weight has 8 bits after the point
_FARTHEST = 2.0**32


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
    if len(places) == 1 and layout.address[1] == "border" and not layout.layers:
        places.append(np.zeros_like(places[0]))  # it is sampled at y = 0, which is half border
    fixed = [np.floor((place - 0.5) * ONE + 0.5).astype(np.int64) for place in places]
    for axis, at in enumerate(fixed):
        if layout.address[axis] == "clamp" or (
            layout.address[axis] != "border" and not _is_normalized(layout)
        ):
            at.clip(0, (_length(layout, axis) - 1) * ONE, out=at)
    for corner in itertools.product((0, 1), repeat=len(fixed)):
        sides = corner[::-1]
        indices = [_addressed(layout, axis, at // ONE + sides[axis]) for axis, at in enumerate(fixed)]
        yield Tap(indices, _weight([at % ONE for at in fixed], sides))


def _weight(fractions: list[Array], sides: tuple[int, ...]) -> Array:
    """As an H100 does it: the whole is split along z, then x, then y, and each split is rounded."""
    weight = np.array([ONE])
    for axis in (axis for axis in (2, 0, 1) if axis < len(sides)):
        half = ONE // 2 - (axis == 1 and not sides[0])  # on that side a tie goes the other way
        upper = (weight * fractions[axis] + half) // ONE
        weight = upper if sides[axis] else weight - upper
    return weight


def blend(layout: Layout, texels: list[Array], weights: list[Array]) -> Array:
    """Rows of floats. Unless the texels are float32, the result has only 16 bits."""
    pairs = zip(texels, weights, strict=True)
    total = np.asarray(sum(np.where(w[:, None] > 0, t * (w[:, None] / ONE), 0) for t, w in pairs))
    if layout.dtype.kind == "f":  # a tie is rounded away from zero
        return np.asarray((total * (1 + 2.0**-40)).astype(layout.dtype), np.float32)
    steps = 65535 if layout.dtype.kind == "u" else 32767
    return np.asarray(np.maximum(np.floor(total * steps + 0.5 + 1e-6) / steps, -1), np.float32)


def as_floats(texels: Array, is_filtered: bool) -> Array:
    """Integers are normalized to [0, 1] or [-1, 1]. A filter sees the lowest as a little less than -1."""
    if texels.dtype.kind == "f":
        return texels.astype(np.float64)
    scaled = texels / np.iinfo(texels.dtype).max
    return np.asarray(scaled if is_filtered else np.maximum(scaled, -1))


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
    places[abs(places) < np.finfo(np.float32).tiny] = 0
    if not _is_normalized(layout):
        return np.asarray(places)
    # Cut to fixed point. The bits were measured at lengths up to 1,000, and at 60,001.
    steps = 2.0 ** (21 if _length(layout, axis) <= 8192 else 22)
    return np.asarray(np.floor(places * steps) / steps * _length(layout, axis))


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
