"""The hardware suite's textures, surfaces and grid syncs, against the programming guide's formulas."""

import itertools

import numpy as np
from hardware_suite import textures
from test_hardware import each, emulated

PADDING = {"wrap": "wrap", "clamp": "edge", "mirror": "symmetric", "border": "constant"}
MARGIN = 16
# For each face, the directions in which its x and y grow, and the one that it faces.
FACES = np.array(
    [[[0, 0, -s], [0, -1, 0], [s, 0, 0]] for s in (1, -1)]
    + [[[1, 0, 0], [0, 0, s], [0, s, 0]] for s in (1, -1)]
    + [[[s, 0, 0], [0, -1, 0], [0, 0, s]] for s in (1, -1)]
)


def padded(texture):
    """With an axis of planes first and of channels last, and a margin by its address modes."""
    layout = texture.layout
    texels = texture.texels.astype(float).reshape(layout.planes, *layout.size[::-1], layout.channels)
    if layout.normalized_reads:
        texels = np.maximum(texels / np.iinfo(layout.dtype).max, -1)
    border = np.array(layout.border[: layout.channels])
    for axis, mode in enumerate(layout.address[: len(layout.size)]):
        margins = [(MARGIN * (other == texels.ndim - 2 - axis),) * 2 for other in range(texels.ndim)]
        texels = np.pad(texels - border, margins, PADDING[mode]) + border
    return texels


def sampled(texture, places):
    layout, at, planes = texture.layout, places[:, :3].astype(float), places[:, 3].astype(int)
    planes = planes.clip(0, max(layout.layers - 1, 0))
    if layout.is_cubemap:
        faces = 5 - (at @ FACES[::-1, 2].T).argmax(axis=1)
        along = np.einsum("tij,tj->ti", FACES[faces], at)
        at, planes = (along / along[:, 2:] + 1) / 2, 6 * planes + faces
    at = at[:, : len(layout.size)]
    if layout.normalized_coordinates:
        at = np.floor(at * 2**21) / 2**21 * layout.size
    at, texels = at[:, ::-1] + MARGIN, padded(texture)
    if layout.filter == "point":
        return texels[planes, *np.floor(at).astype(int).T]
    low, weights = np.floor(at - 0.5).astype(int), (at - 0.5) % 1
    return sum(
        texels[planes, *(low + corner).T] * np.where(corner, weights, 1 - weights).prod(axis=1)[:, None]
        for corner in itertools.product((0, 1), repeat=at.shape[1])
    )


@each(
    [case for case in textures.CASES if case.source[1].startswith(("in_", "at_")) and "row" not in case.name]
)
def test_a_fetch(case):
    texture, places, out = emulated(case)[1]
    # A weight is rounded to 1/256.
    error = np.ptp(padded(texture)) * len(texture.layout.size) / 256 * (texture.layout.filter == "linear")
    assert np.allclose(out, sampled(texture, places), rtol=1e-6, atol=error + 1e-6)


@each([case for case in textures.CASES if case.source[1].startswith("by_index")])
def test_a_fetch_by_index(case):
    texture, places, out = emulated(case)[1]
    index = places[:, 0].astype(int)
    is_inside = (index >= 0) & (index < 50)
    assert (out == texture.texels.reshape(50, -1)[index % 50] * is_inside[:, None]).all()


@each([case for case in textures.CASES if case.source[1].startswith("copy_")])
def test_a_surface(case):
    given, written, out, shift = emulated(case)[1]
    layout = given.layout
    texels = given.texels.reshape(layout.planes, *layout.size[::-1], layout.channels)
    margins = [(0, 0), *[(-shift, -shift)] * len(layout.size), (0, 0)]
    assert (
        out.ravel() == np.pad(texels, margins, "edge" if "clamp" in case.name else "constant").ravel()
    ).all()
    assert (written.texels == given.texels).all()


def test_grid_syncs():
    diffuse, subtract = textures.CASES[-2:]
    values = diffuse.arguments()[0]
    for _ in range(5):
        values = np.roll(values, -97) + 3 * values[::-1] & 1023
    assert (emulated(diffuse)[1][1] == values).all()
    values = subtract.arguments()[0]
    assert (emulated(subtract)[1][0] == values - values.sum() // values.size).all()
