"""Textures, surfaces and grid syncs."""

import itertools

import numpy as np

import gpubook as gb
from hardware_suite.case import in_file
from hardware_suite.inputs import bits, integers, reals, zeros

THREADS = 256
MODES = ("wrap", "clamp", "mirror", "border")
BORDER = (0.25, 0.5, 0.75, 1.0)
C_TYPES = {
    "f4": "float",
    "i4": "int",
    "u4": "uint",
    "i2": "short",
    "u2": "ushort",
    "i1": "char",
    "u1": "uchar",
}
case = in_file("textures.cu")


def texels(shape, code):
    return reals(shape, -4, 4, code) if code[0] == "f" else bits(shape, 5).astype(code)


def places(size, is_normalized):
    """Within it and beyond both edges. Half of them lie where a texel or a weight changes."""
    lengths = np.array([*size, 1, 1][:3])
    anywhere = reals((THREADS, 3), -0.4, 1.4, np.float64, seed=11) * lengths
    steps = np.repeat([2, 512, 2**30, 2**30], THREADS // 4)[:, None]
    found = np.round(anywhere * steps) / steps / (lengths if is_normalized else 1)
    return np.column_stack([found, integers(THREADS, 0, 5)]).astype(np.float32)


def fetch(name, kernel, shape, code="f4", at=None, pad=0, **sampler):
    """`shape` lacks the channels. With `pad`, rows lie so many texels apart."""
    channels = sampler.get("channels", 1)
    count = 4 if kernel == "gathered" else channels
    read = "f4" if code[0] == "f" or sampler.get("normalized_reads") else code
    c_type = C_TYPES[read] + str(count) * (count > 1 or read != "f4")

    def arguments():
        held = texels((*shape[:-1], shape[-1] + pad, *[channels] * (channels > 1)), code)
        texture = gb.Texture(held[:, :-pad] if pad else held, **sampler)
        where = places(texture.layout.size, sampler.get("normalized_coordinates")) if at is None else at
        return texture, where, zeros((THREADS, count), read)

    return case(f"{kernel}<{c_type}>", (2, THREADS // 2), arguments, name=f"texture_{name}")


def addressing():
    shapes = {"in_1d": (13,), "in_2d": (8, 11), "in_3d": (3, 4, 5)}
    for (kernel, shape), filter_ in itertools.product(shapes.items(), ("point", "linear")):
        for mode, is_normalized in [*((mode, True) for mode in MODES), ("clamp", False), ("border", False)]:
            name = f"{kernel}_{filter_}_{mode}{'_normalized' * is_normalized}"
            sampler = {"address": mode, "normalized_coordinates": is_normalized, "border": BORDER}
            yield fetch(name, kernel, shape, filter=filter_, **sampler)
    mixed = {"address": ("mirror", "border", "wrap"), "normalized_coordinates": True, "border": BORDER}
    yield fetch("a_mode_for_each_axis", "in_3d", (3, 4, 5), channels=4, **mixed)


def types():
    for code, channels in zip([*C_TYPES, "f2"], itertools.cycle((4, 1, 2)), strict=False):
        yield fetch(f"indexed_{code}", "by_index", (50,), code, channels=channels, memory="linear")
        yield fetch(f"of_{code}", "in_2d", (5, 7), code, channels=channels, address="border")
    for code, filter_ in itertools.product(("u1", "i1", "u2", "i2", "f2"), ("point", "linear")):
        sampler = {"filter": filter_, "normalized_reads": code != "f2", "channels": 2}
        yield fetch(f"{filter_}_{code}_as_floats", "in_2d", (9, 12), code, **sampler)


def kinds():
    directions = np.column_stack([reals((THREADS, 3), seed=12), integers(THREADS, 0, 2)]).astype(np.float32)
    directions[:27, :3] = list(itertools.product((-1, 0.5, 1), repeat=3))
    for filter_ in ("point", "linear"):
        yield fetch(f"pitched_{filter_}", "in_2d", (6, 13), memory="pitched", pad=3, filter=filter_)
        yield fetch(f"1d_layers_{filter_}", "in_1d_layers", (3, 9), layered=True, filter=filter_)
        yield fetch(f"2d_layers_{filter_}", "in_2d_layers", (4, 5, 6), layered=True, filter=filter_)
        cube = {"at": directions, "cubemap": True, "filter": filter_, "normalized_coordinates": True}
        yield fetch(f"cube_{filter_}", "in_cube", (6, 4, 4), address="wrap", **cube)
        yield fetch(f"cubes_{filter_}", "in_cubes", (2, 6, 5, 5), layered=True, **cube)
    yield fetch("one_row_as_1d", "in_1d", (1, 9), filter="linear")
    yield fetch("gathered", "gathered", (6, 7), channels=2)
    yield fetch("at_a_level", "at_a_level", (6, 7), filter="linear")


def copy(kernel, c_type, shape, code, mode, **kind):
    channels = kind.get("channels", 1)
    beyond = 0 if mode == "Trap" else 1
    block = [length + 2 * beyond for length in reversed(shape)]
    if kind.get("layered") or kind.get("cubemap"):
        block[-1] = shape[0]

    def arguments():
        whole = (*shape, *[channels] * (channels > 1))
        surfaces = gb.Surface(texels(whole, code), **kind), gb.Surface(zeros(whole, code), **kind)
        return *surfaces, zeros((np.prod(block), channels), code), -beyond

    name = f"surface_{kernel}_{c_type}_{mode.lower()}"
    return case(f"{kernel}<{c_type}, cudaBoundaryMode{mode}>", (1, tuple(block)), arguments, name=name)


def surfaces():
    yield copy("copy_1d", "short", (40,), "i2", "Zero")
    yield copy("copy_2d", "float", (5, 9), "f4", "Trap")
    yield copy("copy_2d", "uchar4", (5, 9), "u1", "Clamp", channels=4)
    yield copy("copy_3d", "float4", (3, 4, 5), "f4", "Zero", channels=4)
    yield copy("copy_1d_layers", "uchar1", (3, 21), "u1", "Clamp", layered=True)
    yield copy("copy_2d_layers", "int2", (3, 4, 5), "i4", "Zero", channels=2, layered=True)
    yield copy("copy_faces", "float", (6, 4, 4), "f4", "Trap", cubemap=True)
    yield case("write_clamped", (1, 2), lambda: (gb.Surface(zeros((4, 6))),))


def grid_syncs():
    case = in_file("grid_sync.cu")
    yield case("diffuse", ((3, 2), (10, 5)), lambda: (integers(777, 0, 99), zeros(777, np.int32), 777, 5))
    yield case("subtract_the_mean", (70, 256), lambda: (integers(17777, 0, 99), zeros(1, np.int32), 17777))


CASES = [case for topic in (addressing, types, kinds, surfaces, grid_syncs) for case in topic()]
