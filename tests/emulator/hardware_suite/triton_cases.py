"""Launches of the Triton kernels. `python tools/emulator_record.py --triton` records them."""

from dataclasses import dataclass, field

import numpy as np

import gpubook as gb
from hardware_suite import triton_kernels as kernels
from hardware_suite.case import Case


@dataclass(frozen=True)
class TritonCase(Case):
    keywords: dict = field(default_factory=dict, compare=False)

    @property
    def kernel(self):
        return gb.Kernel(self.source).with_constants(**self.keywords)


def case(name, function, grid, arguments, tolerance=0, **keywords):
    return TritonCase(f"triton_{name}", function, grid, arguments, tolerance, keywords=keywords)


def uniform(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(dtype)


def whole(*shape, low=-9, high=9):
    return np.random.default_rng(shape).integers(low, high, shape, np.int32)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def vectors(n, dtype=np.float32, skipped=0):
    x, y = (uniform(n + skipped, dtype=dtype, seed=seed)[skipped:] for seed in (1, 2))
    return x, y, zeros(n, dtype=dtype), n


def views(x, out):
    return x, out, *x.shape, *(stride // x.itemsize for stride in x.strides + out.strides)


def matrices(m, n, k, dtype=np.float16):
    return uniform(m, k, dtype=dtype, seed=1), uniform(k, n, dtype=dtype, seed=2), zeros(m, n), m, n, k


TRITON = [
    case("add_vectorized", kernels.add, (4,), lambda: vectors(4000), BLOCK=1024),
    case("add_ragged", kernels.add, (4,), lambda: vectors(4001), BLOCK=1024),
    case("add_misaligned", kernels.add, (4,), lambda: vectors(4000, skipped=1), BLOCK=1024),
    case("add_halves", kernels.add, (2,), lambda: vectors(1001, np.float16), BLOCK=512, num_warps=2),
    case("add_fewer_than_threads", kernels.add, (7,), lambda: vectors(100), BLOCK=16),
    case("transpose", kernels.copy, (2, 3), lambda: views(uniform(80, 48).T, zeros(48, 80)), BLOCK=32),
    case(
        "strided", kernels.copy, (2, 1), lambda: views(uniform(40, 70)[::-1, 3::3], zeros(40, 23)), BLOCK=32
    ),
    case(
        "gather",
        kernels.gather,
        (3,),
        lambda: (uniform(999), whole(300, high=999), zeros(300), 300),
        BLOCK=128,
    ),
    case("softmax", kernels.softmax_in_place, (5,), lambda: (uniform(5, 781), 781), 1e-6, BLOCK=1024),
    case("softmax_short", kernels.softmax_in_place, (5,), lambda: (uniform(5, 20), 20), 1e-6, BLOCK=32),
    case("matmul", kernels.matmul, (2, 2), lambda: matrices(96, 80, 144), 1e-5, BLOCK=64, DEPTH=32),
    case(
        "matmul_tf32",
        kernels.matmul,
        (2, 2),
        lambda: matrices(48, 48, 80, np.float32),
        1e-2,
        BLOCK=32,
        DEPTH=16,
    ),
    case(
        "no_other", kernels.matmul_with_no_other, (1,), lambda: matrices(21, 27, 16)[:5], 1e-5, BLOCK=32, K=16
    ),
    case("descriptors", kernels.matmul_by_descriptors, (2, 2), lambda: matrices(40, 56, 72), 1e-5, BLOCK=32),
    case(
        "lock",
        kernels.column_sums_under_a_lock,
        (6,),
        lambda: (whole(6, 200), zeros(200, dtype=np.int32), zeros(1, dtype=np.int32), 200),
        BLOCK=256,
    ),
    case(
        "atomics",
        kernels.statistics,
        (4,),
        lambda: (uniform(900), zeros(8, dtype=np.int32), zeros(1), 900),
        BLOCK=256,
    ),
    case(
        "libdevice", kernels.library_functions, (2,), lambda: (uniform(201), zeros(201), 201), 1e-6, BLOCK=128
    ),
    case(
        "random", kernels.random_numbers, (2,), lambda: (zeros(256), zeros(256, dtype=np.int32), 7), BLOCK=128
    ),
    case("sort", kernels.sort_and_scan, (1,), lambda: (whole(128), whole(128), whole(128)), BLOCK=128),
    case("barrier", kernels.reverse_through_memory, (1,), lambda: (uniform(256), zeros(256)), BLOCK=256),
]
