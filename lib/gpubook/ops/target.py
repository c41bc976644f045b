"""The GPU that an op plans for, and its kernels compiled with the constants that it chose."""

import functools
from typing import Any, NamedTuple

import numpy as np

from gpubook.compiler import architecture
from gpubook.gpu import device
from gpubook.kernel import Kernel

# kernels/ops/number.cuh's
FORMATS = {"float32": 0, "float16": 1, "bfloat16": 2}


class Target(NamedTuple):
    arch: str
    sms: int
    shared_bytes: int  # for one block

    @property
    def has_wgmma(self) -> bool:
        return self.arch == architecture.H100

    def has_tensor_cores_for(self, dtype: np.dtype[Any]) -> bool:
        return dtype == np.float16 or (dtype.itemsize == 2 and self.arch != architecture.OLDEST)


H100 = Target(architecture.H100, 132, 227 * 1024)
# With few SMs, the small sizes that the emulator can run still get large tiles and several waves.
EMULATED = Target(architecture.EMULATED, 4, 99 * 1024)


def current() -> Target:
    gpu = device.current()
    return Target(gpu.arch, gpu.sm_count, gpu.shared_bytes_per_block) if gpu else EMULATED


@functools.cache
def kernel(file: str, dtype: np.dtype[Any] | None = None, **constants: int) -> Kernel:
    numbers = {} if dtype is None else {"FORMAT": FORMATS[dtype.name]}
    return Kernel.load(file).with_constants(**numbers, **constants)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


def round_up(a: int, b: int) -> int:
    return ceil_div(a, b) * b
