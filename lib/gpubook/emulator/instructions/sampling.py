"""The arithmetic of a texture unit: which texels a coordinate names, and how much each of them counts."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.ptx.types import Array

ONE = 256  # a weight has 8 bits after the point
_FARTHEST = 2.0**32
_LEAST_NORMAL = 2.0**-126


class Tap(NamedTuple):
    """One texel for each thread: an index along each axis, and a weight out of `ONE`."""

    indices: list[Array]
    weight: Array


def taps(layout: Layout, coordinates: list[Array], is_gathered: bool) -> Iterator[Tap]:
    """x varies fastest. An index is -1 where the texel is the border."""
    places = [_in_texels(layout, axis, values) for axis, values in enumerate(coordinates)]
    if layout.filter == "point" and not is_gathered:
        nearest = [np.floor(place).astype(np.int64) for place in places]
        yield Tap([_addressed(layout, *pair) for pair in enumerate(nearest)], np.array([ONE]))
        return
    if len(places) == 1 and layout.address[1] == "border" and not layout.layers:
        places.append(np.zeros_like(places[0]))  # it is sampled at y = 0, which is half border
    fixed = [np.floor((place - 0.5) * ONE + 0.5).astype(np.int64) for place in places]
    for axis, at in enumerate(() if is_gathered else fixed):  # a gather clamps each index, not the place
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
    shares = np.stack(weights)[..., None] / ONE
    counted = np.where(shares > 0, np.stack(texels), -0.0)
    if layout.dtype.kind == "f":
        return _blend_floats(layout, counted, shares)
    total = (counted * shares).sum(axis=0)
    steps = 65535 if layout.dtype.kind == "u" else 32767
    if layout.dtype == np.int8:  # shifts stretch it from 127 * ONE to 32,767, and only nearly
        fixed = np.rint(total * 127 * ONE).astype(np.int64)
        rounded = fixed + (((fixed >> 4) + (fixed >> 12) + 4) >> 3)
    else:
        rounded = np.floor(total * steps + 0.5 + 1e-6)
    return np.asarray(np.maximum(rounded / steps, -1), np.float32)


def _blend_floats(layout: Layout, texels: Array, shares: Array) -> Array:
    """The texels of a plane are cut 4 bits below the last of their largest. A tie rounds away from zero."""
    texels = np.where(abs(texels) < _LEAST_NORMAL, texels * 0, texels)
    planes = texels.reshape(-1, min(len(texels), 4), *texels.shape[1:])
    _, exponents = np.frexp(abs(planes).max(axis=1, keepdims=True))
    bits = np.finfo(layout.dtype).nmant + 5
    step = np.ldexp(1.0, exponents - bits)
    sums = (np.trunc(planes / step) * step * shares.reshape(*planes.shape[:3], 1)).sum(axis=1, initial=-0.0)
    # Two planes' sums are aligned in steps of 4 bits, and rounded down.
    largest = np.frexp(abs(texels).max(axis=0))[1]
    step = np.ldexp(1.0 / ONE, (largest + 2) // 4 * 4 - 2 - bits)
    total = (np.floor(sums / step) * step).sum(axis=0, initial=-0.0)
    total = np.where(abs(total) < _LEAST_NORMAL, total * 0, total)
    return np.asarray((total * (1 + 2.0**-40)).astype(layout.dtype), np.float32)


def border(layout: Layout) -> Array:
    """The border as a texel: it has no more range or precision than the others."""
    given = np.array(layout.border[: layout.channels], np.float32)
    if layout.dtype.kind == "f":  # rounded toward zero
        near = given.astype(layout.dtype)
        return np.where(abs(near) > abs(given), np.nextafter(near, np.zeros_like(near)), near)
    within = np.nan_to_num(given).clip(-1 if layout.dtype.kind == "i" else 0, 1)
    return np.asarray(np.rint(within * np.float32(np.iinfo(layout.dtype).max)), layout.dtype)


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
    return face, [(along / np.where(major == 0, 1, abs(major)) + 1) / 2 for along in (s, t)]


def _in_texels(layout: Layout, axis: int, values: Array) -> Array:
    places = np.clip(np.nan_to_num(values.astype(np.float64)), -_FARTHEST, _FARTHEST)
    places[abs(places) < _LEAST_NORMAL] = 0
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
