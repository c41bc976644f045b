"""Launches that need Hopper. Products are of small whole numbers, so that every output is exact."""

import math

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

from gpubook.gpu.tensor_map import tensor_map
from hardware_suite.case import in_file
from hardware_suite.inputs import awkward, bits, integers, reals, zeros

F16, F32, F64 = np.float16, np.float32, np.float64
U8, U16, I32, U32, I64, U64 = np.uint8, np.uint16, np.int32, np.uint32, np.int64, np.uint64
REDUCTIONS = ("add", "min", "max", "inc", "dec", "and", "or", "xor")
SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}

# The array's shape and type, the box's corner, where in shared memory it lies, and the rest of the map.
BOXES = {
    "1d": ((300,), U32, (260,), 0, {"box": (64,)}),
    "2d": ((20, 40), U16, (15, 24), 128, {"box": (7, 24)}),
    "3d": ((4, 6, 48), U8, (2, 3, 32), 0, {"box": (3, 4, 32)}),
    "4d": ((3, 4, 5, 6), F64, (1, 3, 2, 2), 0, {"box": (2, 2, 3, 6)}),
    "5d": ((3, 2, 4, 3, 8), F32, (1, 0, 3, 1, 4), 0, {"box": (2, 2, 2, 3, 8)}),
    "swizzle_32": ((30, 24), U16, (9, 16), 0, {"box": (24, 16), "swizzle": 32}),
    "swizzle_64": ((30, 24), U32, (9, 12), 0, {"box": (24, 16), "swizzle": 64}),
    "swizzle_128": ((30, 72), U16, (9, 16), 0, {"box": (24, 64), "swizzle": 128}),
    "swizzle_128_3d": ((4, 5, 128), U8, (1, 1, 0), 0, {"box": (3, 5, 128), "swizzle": 128}),
    "swizzle_128_shifted": ((30, 72), U16, (2, 0), 384, {"box": (12, 64), "swizzle": 128}),
    "swizzle_64_shifted": ((30, 72), U16, (2, 0), 128, {"box": (12, 32), "swizzle": 64}),
    "swizzle_128_narrow": ((30, 72), U16, (2, 8), 0, {"box": (16, 16), "swizzle": 128}),
    "swizzle_64_narrow": ((30, 72), U16, (2, 8), 0, {"box": (16, 24), "swizzle": 64}),
    "padded_rows": ((9, 24), U16, (4, 8), 0, {"box": (8, 16), "part": np.s_[:7, :13]}),
    "steps": ((9, 20, 8), U32, (1, 11, 0), 0, {"box": (5, 12, 8), "steps": (2, 3, 1)}),
}
LOADED_BOXES = {
    **BOXES,
    "before_the_start": ((20, 40), U16, (-3, -8), 0, {"box": (8, 32)}),
    "wholly_outside": ((20, 40), U16, (50, 64), 0, {"box": (8, 32)}),
    **{
        f"nan_{np.dtype(dtype).name}": ((3, 8), dtype, (1, 0), 0, {"box": (4, 16), "fill_nan": True})
        for dtype in (F16, bfloat16, F32, F64)
    },
}


def counting(shape, dtype):
    return (np.arange(math.prod(shape)) + 1).astype(dtype).reshape(shape)


def corner(at):
    return np.array([*at[::-1], 0, 0, 0, 0], I32)


def described(array, part=..., **options):
    return tensor_map(array[part], **options)


def loading(shape, dtype, at, offset, options):
    steps = options.get("steps", (1,) * len(shape))
    size = math.prod(-(-side // step) for side, step in zip(options["box"], steps, strict=True))
    tiles = described(counting(shape, dtype), **options)
    return tiles, corner(at), len(shape), size * np.dtype(dtype).itemsize, offset, zeros(1024, U32)


def storing(shape, dtype, at, offset, options):
    array = zeros(shape, dtype)
    return described(array, **options), array, corner(at), len(at), offset, counting((2048,), U16).view(U32)


def reducing(name, dtype):
    low = 0 if np.dtype(dtype).kind == "u" else -20
    array = integers((10, 16), low, 20, dtype)
    tile = integers(4096 // array.itemsize, low, 20, dtype, seed=5).view(U32)
    tiles = tensor_map(array, box=(8, 32 // array.itemsize), swizzle=32)
    return tiles, array, corner((4, 8)), REDUCTIONS.index(name), 0, tile


def rows_to_reduce(seed):
    rows = zeros((32, 32), U32)
    rows[:10], rows[3:5] = bits((10, 32), seed), integers((2, 32), 0, 4, seed=seed)
    for row, dtype in enumerate((F32, F64, F16, bfloat16, F16, bfloat16), 10):
        rows[row] = reals(128 // np.dtype(dtype).itemsize, dtype=dtype, seed=seed).view(U32)
    rows[10, :4] = seed  # subnormal
    return rows


def bulk_copies():
    case = in_file("bulk_copies.cu")
    for name, box in LOADED_BOXES.items():
        yield case("box_load", (1, 64), lambda box=box: loading(*box), name=f"box_load_{name}")
    for name, box in BOXES.items():
        yield case("box_store", (1, 64), lambda box=box: storing(*box), name=f"box_store_{name}")
    pairs = [(name, U32) for name in REDUCTIONS] + [("add", t) for t in (F16, bfloat16, F32, U64)]
    for name, dtype in [*pairs, ("min", I32), ("max", I64), ("max", F16)]:
        label = f"box_{name}_{np.dtype(dtype).name}"
        yield case("box_reduce", (1, 64), lambda n=name, t=dtype: reducing(n, t), name=label)
    maps = lambda: [tensor_map(counting((6, width), U32), box=(4, 16)) for width in (16, 24)]  # noqa: E731
    yield case("maps_in_a_struct", (2, 64), lambda: ({"row": 3, "maps": maps()}, zeros(128, U32)))
    yield case("bulk_round_trip", (3, 64), lambda: (counting((3072,), U32), zeros(3072, U32)))
    yield case("bulk_reduce", (1, 64), lambda: (rows_to_reduce(1), rows_to_reduce(2)))


def descriptor(start, leading, stride, swizzle=0, base=0):
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | SWIZZLE_CODES[swizzle] << 62


def eight_bit_floats(count, seed=1):
    """From 1/2 to 3 in either format, with few bits."""
    return np.array([0x38, 0x3C, 0x40, 0x44, 0xB8, 0xBC, 0xC0, 0], U8)[integers(count, 0, 8, seed=seed)]


def multiplying(form, operands, accumulators, registers, a, b):
    if operands == "fp8":
        image = eight_bit_floats(32768)
    elif operands == "bits":
        image = bits(32768, 1).astype(U8)
    else:
        image = integers(32768 // np.dtype(operands).itemsize, -3, 4, operands)
    if operands is F32:
        image = image.view(U32) | 0x1FFF * (image != 0).astype(U32)  # TF32 ignores these bits
    sums = integers(registers * 512 // np.dtype(accumulators).itemsize, -9, 10, accumulators, seed=6)
    if form == 12:  # it saturates
        sums += np.sign(sums) * (2**31 - 9000)
    kept = np.array([0x4, 0xE] if operands is F32 else [0x4, 0x8, 0xC, 0x9, 0xD, 0xE], U32)
    metadata = (kept[integers((128, 8), 0, len(kept))] << np.arange(0, 32, 4, dtype=U32)).sum(
        axis=1, dtype=U32
    )
    return form, image.view(U32), descriptor(*a), descriptor(*b), sums.view(U32), registers, metadata


def warpgroups():
    case = in_file("warpgroups.cu")
    usual = (32, 16, 1024, 128), (8192 + 64, 16, 1024, 128)
    products = {
        "k_major": (0, F16, F32, 12, (16, 128, 256), (8192, 1040, 144)),
        "k_major_32": (0, F16, F32, 12, (0, 16, 256, 32), (8192, 48, 768, 32)),
        "k_major_64": (0, F16, F32, 12, (32, 16, 512, 64), (8192, 48, 1536, 64)),
        "k_major_128": (0, F16, F32, 12, (96, 0, 1024, 128), (8192 + 32, 48, 3072, 128)),
        "k_major_shifted": (0, F16, F32, 12, (384, 16, 1024, 128), (8192 + 128, 16, 512, 64)),
        "k_major_base": (0, F16, F32, 12, (384, 16, 1024, 128, 3), (8192 + 128, 16, 512, 64, 1)),
        "k_major_odd_stride": (0, F16, F32, 12, (16, 16, 1152, 128), (16384, 16, 0, 128)),
        "mn_major": (1, F16, F32, 36, (0, 128, 256), (8192, 2064, 144)),
        "mn_major_32": (1, F16, F32, 36, (0, 512, 256, 32), (8192, 256, 2048, 32)),
        "mn_major_64": (1, F16, F32, 36, (0, 1024, 512, 64), (8192, 512, 4096, 64)),
        "mn_major_128": (1, F16, F32, 36, (0, 16, 1024, 128), (8192, 4096, 2048, 128)),
        "bf16_transposed_a": (2, bfloat16, F32, 8, (2048, 16, 1024, 128), usual[1]),
        "bf16_held": (3, bfloat16, F32, 12, *usual),
        "half_sums": (4, F16, F16, 6, *usual),
        "half_sums_held": (5, F16, F16, 2, *usual),
        "tf32": (6, F32, F32, 8, usual[0], (8192, 128, 256)),
        "tf32_held": (7, F32, F32, 4, *usual),
        "fp8": (8, "fp8", F32, 8, usual[0], (8192, 16, 512, 64)),
        "fp8_held": (9, "fp8", F16, 4, *usual),
        "int8": (10, "bits", I32, 12, *usual),
        "int8_held": (11, "bits", I32, 4, *usual),
        "int8_saturated": (12, "bits", I32, 4, *usual),
        "one_bit": (13, "bits", I32, 8, *usual),
        "one_bit_held": (14, "bits", I32, 4, *usual),
        "sparse": (15, F16, F32, 8, (16, 128, 256), (8192, 1040, 144)),
        "sparse_32": (15, F16, F32, 8, (0, 16, 256, 32), (8192, 2048, 768, 32)),
        "sparse_64": (15, F16, F32, 8, (32, 16, 512, 64), (8192, 48, 1536, 64)),
        "sparse_held": (16, bfloat16, F32, 12, usual[0], (8192, 4096, 2048, 128)),
        "sparse_held_plain": (16, bfloat16, F32, 12, usual[0], (8192, 2064, 144)),
        "sparse_tf32": (17, F32, F32, 4, *usual),
        "sparse_fp8": (18, "fp8", F32, 4, *usual),
        "sparse_int8": (19, "bits", I32, 8, *usual),
        "sparse_transposed_a": (20, F16, F32, 4, (2048, 16, 1024, 128), usual[1]),
    }
    for name, product in products.items():
        yield case("product", (1, 128), lambda p=product: multiplying(*p), name=f"wgmma_{name}")
    yield case("ping_pong", (1, 384), lambda: (zeros(6, I32),))


def clusters():
    case = in_file("clusters.cu")
    yield case("where_in_cluster", ((4, 6, 2), 1), lambda: (zeros((48, 19), U32),))
    yield case("neighbours", (8, 64), lambda: (integers(512, 0, 99), zeros(512, I32)))
    yield case(
        "multicast",
        (8, 64),
        lambda: (
            tensor_map(counting((10, 32), U32), box=(8, 32), swizzle=128),
            integers(64, 0, 99, U32),
            zeros((8, 320), U32),
        ),
    )
    yield case("send_ahead", (3, 32), lambda: (integers(96, 0, 99, U32), zeros(480, U32)))


def to_convert():
    """Ties between neighbours in both formats, and numbers of all sizes."""
    ties = [np.arange(64, dtype=U8).view(t).astype(F32) for t in (float8_e4m3fn, float8_e5m2)]
    values = np.concatenate([awkward(128, F32, 18).ravel(), *((t + np.roll(t, 1)) / 2 for t in ties)])
    with np.errstate(over="ignore"):
        return values, values.astype(F16).view(U32), zeros((5, 256), U16), zeros((3, 256), U32)


def smaller_things():
    case = in_file("hopper.cu")
    yield case("store_matrices", (1, 32), lambda: (counting((256,), U16).view(U32), zeros(512, U32)))
    masks = [0xFFFFFFFF, 0xFFFF0000, 0x00A0A0A0, 0x80000000]
    yield case("elect_one", (1, 128), lambda: (np.array(masks, U32), np.full(128, -1, I32)))
    yield case("barrier_states", (1, 1), lambda: (np.full(23, 9, U32),))
    yield case(
        "mma_fp8",
        (1, 32),
        lambda: (
            eight_bit_floats(512).view(U32),
            eight_bit_floats(256, seed=2).view(U32),
            integers(384, -9, 9, F32),
            integers(128, -9, 9, F16).view(U32),
        ),
    )
    yield case("convert_fp8", (1, 256), to_convert)
    yield case(
        "pairs_and_vectors",
        (1, 64),
        lambda: (bits(128, 1).astype(U32), zeros(512, U32), integers(144, 0, 9, F32), zeros(128)),
    )
    yield case("mma_doubles", (1, 32), lambda: (integers(384, -5, 6, F64), integers(128, -5, 6, F64, seed=2)))


def updating():
    array = integers((21, 12), 0, 99)
    return tensor_map(array, box=(8, 16)), array, integers(16, 0, 99, seed=2)


def libraries():
    case = in_file("hopper_libraries.cu")
    yield case("cluster_group", (4, 48), lambda: (integers(192, 0, 99), zeros(192, I32)))
    yield case("barrier_and_boxes", (3, 128), updating)
    yield case("library_pipeline", (1, 64), lambda: (integers(320, 0, 99), zeros(64, I32), 5))


def factors(steps=5):
    a, b = (integers((rows, 64 * steps - 8), -3, 4, bfloat16, seed=rows) for rows in (64, 8))
    return 0, tensor_map(a, 64), tensor_map(b, 8), zeros((64, 8)), steps


def without_mistakes():
    """The first argument of each would plant one."""
    case = in_file("hopper_faults.cu")
    yield case("pipeline", (1, 160), factors)
    yield case("reverse", (1, 64), lambda: (0, counting((192,), I32), zeros(192, I32), 3))
    yield case("swap", (4, 32), lambda: (0, counting((128,), I32), zeros(128, I32)))


TOPICS = bulk_copies, warpgroups, clusters, smaller_things, libraries, without_mistakes
CASES = [case for topic in TOPICS for case in topic()]
