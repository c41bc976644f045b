"""Chapter 15's ladder of FP32 matrix multiplications, beside cuBLAS."""

from collections.abc import Callable, Sequence
from typing import Any

from gpubook.emulator import Trace
from gpubook.errors import LaunchError
from gpubook.gpu.arrays import poisoned, random
from gpubook.gpu.timer import time
from gpubook.gpu.timing import Timing
from gpubook.kernel import Kernel, Launch
from gpubook.measure.checks import Checked, check
from gpubook.measure.measurement import measurement
from gpubook.triton_launch import TritonLaunch

fastest = Kernel.load("sgemm/9_pipelined.cu")


def configured(kernel: Kernel, m: int, n: int, k: int) -> Launch | TritonLaunch:
    if min(m, n, k) < 1 or max(m * k, k * n, m * n) > 2**30:
        raise LaunchError(f"Each matrix must have from 1 to 2³⁰ elements, but m, n, k = {m}, {n}, {k}.")
    if "vec4.cuh" in kernel.source and (n % 4 or k % 4):
        raise LaunchError(
            f"{kernel.name} moves four floats at a time, so n and k must be multiples of 4, not {n} and {k}. "
            "Pad the matrices with zeros, or use sgemm/1_register_tiles.cu."
        )
    tile_m, tile_n = kernel.constants["TILE_M"], kernel.constants["TILE_N"]
    threads = tile_m * tile_n // (kernel.constants["REG_M"] * kernel.constants["REG_N"])
    return kernel[(-(-n // tile_n), -(-m // tile_m)), threads]


def multiply(kernel: Kernel, a: Any, b: Any, c: Any) -> None:
    """c = a @ b, by any rung of the ladder."""
    if a.ndim != 2 or b.ndim != 2 or a.shape[1] != len(b) or tuple(c.shape) != (len(a), b.shape[1]):
        raise LaunchError(f"Matrices of shapes {a.shape} and {b.shape} have no product of shape {c.shape}.")
    (m, k), n = a.shape, b.shape[1]
    configured(kernel, m, n, k)(a, b, c, m, n, k)


def matrices(m: int, n: int, k: int) -> tuple[Any, Any, Any]:
    return random((m, k), seed=1), random((k, n), seed=2), poisoned((m, n))


def check_product(a: Any, b: Any, c: Any) -> Checked:
    # Rounding errors in FP32 grow in step with k. At k = 4,096, TF32's would be several times this.
    return check(c, a.astype(float) @ b.astype(float), tolerance=5e-7 * max(len(b), 20))


def check_shape(kernel: Kernel, m: int, n: int, k: int) -> Checked:
    a, b, c = matrices(m, n, k)
    multiply(kernel, a, b, c)
    return check_product(a, b, c)


def trace_block(kernel: Kernel, k: int = 32) -> Trace:
    """One block with a whole tile of C, on the emulator."""
    m, n = kernel.constants["TILE_M"], kernel.constants["TILE_N"]
    return configured(kernel, m, n, k).trace(*matrices(m, n, k), m, n, k)


def checked_launch(kernel: Kernel, a: Any, b: Any, c: Any) -> Callable[[], None]:
    multiply(kernel, a, b, c)
    check_product(a, b, c)
    return lambda: multiply(kernel, a, b, c)


def against_cublas(kernel: Kernel, m: int, n: int, k: int) -> dict[str, Timing]:
    a, b, c = matrices(m, n, k)
    ours = checked_launch(kernel, a, b, c)
    a.dot(b, out=c)
    check_product(a, b, c)  # fails if cuBLAS has been told to use TF32
    return time({"ours": ours, "cuBLAS": lambda: a.dot(b, out=c)}, flops=2 * m * n * k)


@measurement(arch="sm_75", memory_gb=2)
def time_rung(kernel: Kernel, m: int = 4096, n: int = 4096, k: int = 4096) -> Timing:
    return time(checked_launch(kernel, *matrices(m, n, k)), flops=2 * m * n * k)


@measurement(arch="sm_75", memory_gb=4)
def sweep_sizes(kernel: Kernel, sizes: Sequence[int]) -> dict[int, dict[str, Timing]]:
    return {n: against_cublas(kernel, n, n, n) for n in sizes}


@measurement(arch="sm_75", memory_gb=2)
def sgemm_against_cublas(n: int = 4096) -> dict[str, Timing]:
    return against_cublas(fastest, n, n, n)
