"""C = A × Bᵀ in FP16 with FP32 accumulators, from WMMA to a pipeline of `mma.sync`, beside cuBLAS."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from gpubook.errors import Error
from gpubook.gpu import device
from gpubook.gpu.arrays import poisoned, random
from gpubook.gpu.timer import time
from gpubook.gpu.timing import Timing
from gpubook.kernel import Kernel, Launch
from gpubook.measure.checks import Checked, check
from gpubook.measure.measurement import UnmetNeed, measurement
from gpubook.triton_launch import TritonLaunch

LONGEST_ROW = 2**23 - 1024  # so that an offset within a strip of 256 rows fits in an int

shared_tiles = Kernel.load("hgemm/1_shared_tiles.cu")
mma_sync = Kernel.load("hgemm/2_mma_sync.cu")
swizzle = Kernel.load("hgemm/3_swizzle.cu")
coalesced_stores = Kernel.load("hgemm/4_coalesced_stores.cu")
pipeline = Kernel.load("hgemm/5_pipeline.cu")
double_buffer = Kernel.load("hgemm/6_double_buffer.cu")
spread_copies = Kernel.load("hgemm/7_spread_copies.cu")


def configured(kernel: Kernel, m: int, n: int, k: int) -> Launch | TritonLaunch:
    """A rung with its grid, block and shared memory, which follow from the constants in its source."""
    if min(m, n, k) < 1 or n % 8 or k % 8 or k > LONGEST_ROW:
        raise Error(
            f"{kernel.name} cannot do m = {m}, n = {n}, k = {k}. It moves 16 bytes at a time, so n and k "
            f"must be multiples of 8. All three must be positive, and k at most {LONGEST_ROW:,}."
        )
    size = {"STAGES": 1, "PAD": 0, **kernel.constants}
    rows, cols = size["BLOCK_M"], size["BLOCK_N"]
    warps = rows * cols // size["WARP_TILE"] ** 2
    shared_bytes = size["STAGES"] * (rows + cols) * (size["BLOCK_K"] + size["PAD"]) * 2
    return kernel[(-(-n // cols), -(-m // rows)), 32 * warps, shared_bytes]


def operands(m: int, n: int, k: int) -> tuple[Any, Any, Any]:
    return random((m, k), 1, np.float16), random((n, k), 2, np.float16), poisoned((m, n), np.float16)


def check_product(a: Any, b: Any, c: Any) -> Checked:
    expected = a.astype(float) @ b.astype(float).T
    # Rounding to FP16 moves a value by up to 1 part in 2,048. As much again is allowed for accumulation.
    return check(c, expected, 2.0 ** (math.ceil(math.log2(1 + float(abs(expected).max()))) - 11))


def checked_hgemm(kernel: Kernel, a: Any, b: Any, c: Any) -> Callable[[], None]:
    (m, k), n = a.shape, len(b)
    if b.shape != (n, k) or c.shape != (m, n):
        raise Error(
            f"A is m × k, B is n × k and C is m × n, which {a.shape}, {b.shape} and {c.shape} are not."
        )
    ready, gpu = configured(kernel, m, n, k), device.current()
    if gpu and (wanted := ready.geometry.shared_bytes) > gpu.shared_bytes_per_block:  # type: ignore[union-attr]
        raise UnmetNeed(f"{kernel.name} needs {wanted // 1024} KiB of shared memory, more than this GPU has")

    def launch() -> None:
        ready(a, b, c, m, n, k)

    launch()
    check_product(a, b, c)
    return launch


@measurement(arch="sm_80", memory_gb=4)
def hgemm_against_cublas(m: int = 4096, n: int = 4096, k: int = 4096) -> dict[str, Timing]:
    a, b, c = operands(m, n, k)
    rivals = {"ours": checked_hgemm(spread_copies, a, b, c), "cuBLAS": lambda: a.dot(b.T, out=c)}
    c.fill(np.nan)
    rivals["cuBLAS"]()
    check_product(a, b, c)  # which it would fail, if it accumulated in FP16
    return time(rivals, bytes=2 * (m * k + n * k + m * n), flops=2 * m * n * k)
