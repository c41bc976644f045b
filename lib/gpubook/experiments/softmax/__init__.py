"""The softmax of each row of a matrix, from three kernels to a row kept in registers, beside PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpubook.errors import Error
from gpubook.gpu.arrays import poisoned, random, to_host
from gpubook.gpu.timer import time
from gpubook.gpu.timing import Timing
from gpubook.kernel import Kernel, Launch
from gpubook.measure.checks import Checked, check
from gpubook.measure.measurement import UnmetNeed, measurement
from gpubook.triton_launch import TritonLaunch

FLOPS_PER_SCORE = 4  # a subtraction, an exponential, an addition and a multiplication
PACKS_PER_THREAD = 4  # for the rungs that loop over a row, until the block is as large as it can be

separate = Kernel.load("softmax/1_separate.cu", name="normalize")
find_max = Kernel.load("softmax/1_separate.cu", name="find_max")
sum_exp = Kernel.load("softmax/1_separate.cu", name="sum_exp")
fused = Kernel.load("softmax/2_fused.cu")
online = Kernel.load("softmax/3_online.cu")
on_chip = Kernel.load("softmax/4_on_chip.cu")


def scores(rows: int, cols: int) -> Any:
    """Between 90 and 110, where the exponential of every one overflows a float."""
    x = random((rows, cols))
    x *= 10
    x += 100
    return x


def threads_for(kernel: Kernel, cols: int) -> int:
    if cols < 4 or cols % 4:
        raise Error(
            f"{kernel.name} loads four floats at a time, so it cannot do rows of {cols:,}. "
            "Pad them to a multiple of 4 with minus infinity."
        )
    kept = kernel.constants.get("LOADS")
    floats_per_thread = 4 * (kept or PACKS_PER_THREAD)
    if kept and cols > 1024 * floats_per_thread:
        raise Error(
            f"{kernel.name} has registers for rows of {1024 * floats_per_thread:,} floats, not {cols:,}. "
            "The online softmax takes rows of any length."
        )
    return min(1024, 32 * -(-cols // (32 * floats_per_thread)))


def launcher(kernel: Kernel, x: Any, y: Any) -> Callable[[], None]:
    """`separate` is the last of its file's three kernels, and stands for them all."""
    rows, cols = x.shape
    threads, packs = threads_for(kernel, cols), cols // 4

    def fitted(step: Kernel) -> Launch | TritonLaunch:
        return step.with_constants(THREADS=threads)[rows, threads]

    last = fitted(kernel)
    if kernel.name != separate.name:
        return lambda: last(x, y, packs)
    first, second, maxvals, denoms = fitted(find_max), fitted(sum_exp), poisoned(rows), poisoned(rows)

    def launch() -> None:
        first(x, maxvals, packs)
        second(x, maxvals, denoms, packs)
        last(x, maxvals, denoms, y, packs)

    return launch


def check_softmax(x: Any, y: Any) -> Checked:
    """Every row must add up to 1. Up to 8 rows are compared with FP64, each value relative to its size."""
    check(to_host(y.sum(axis=1)), 1, 1e-4)
    sample = slice(None, None, -(-len(x) // 8))
    given, got = (to_host(z[sample]).astype(np.float64) for z in (x, y))
    probs = np.exp(given - given.max(axis=1, keepdims=True))
    probs /= probs.sum(axis=1, keepdims=True)
    scale = probs + 1e-30  # a masked score has a probability of zero
    return check(got / scale, probs / scale, 1e-5)


def checked_softmax(kernel: Kernel, x: Any) -> tuple[Callable[[], None], Checked]:
    y = poisoned(x.shape)
    launch = launcher(kernel, x, y)
    launch()
    return launch, check_softmax(x, y)


@measurement(memory_gb=5, packages=["torch"])
def softmax_against_pytorch(rows: int = 16384, cols: int = 16384) -> dict[str, Timing]:
    """A device copy moves the same bytes, and shows how much is left to gain."""
    import torch

    if not torch.cuda.is_available():
        raise UnmetNeed("this PyTorch cannot use the GPU")
    x, y = scores(rows, cols), poisoned((rows, cols))
    ours = launcher(on_chip if cols <= 32768 else online, x, y)
    ours()
    check_softmax(x, y)
    tensor = torch.from_dlpack(x)
    rivals = {
        "ours": ours,
        "PyTorch": lambda: torch.softmax(tensor, dim=1),
        "copy": lambda: y.data.copy_from_device_async(x.data, x.nbytes),
    }
    return time(rivals, bytes=2 * x.nbytes, flops=FLOPS_PER_SCORE * x.size)
