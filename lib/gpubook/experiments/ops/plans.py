"""Chapter 24's experiments: one product under plans of the reader's choice, and what lies around it."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gpubook import ops
from gpubook.experiments.ops import reference
from gpubook.experiments.ops.bench import BF16, in_pytorch, normal, operands, pytorch
from gpubook.experiments.wgmma import count_cycles
from gpubook.gpu import device
from gpubook.gpu.arrays import poisoned
from gpubook.gpu.timer import time
from gpubook.gpu.timing import Timing
from gpubook.measure.measurement import measurement
from gpubook.ops import products, tensors, tiling
from gpubook.ops.tiling import Plan, Shape, Tile


def shape_of(m: int, n: int, k: int) -> Shape:
    return Shape(m, n, -(-k // 64), is_aligned=k % 64 == 0)


def plan_for(sizes: Sequence[int], tile: Tile, sharers: int = 0, sms: int = 132) -> Plan:
    """With `sharers`, so many workers share the tiles that the full waves leave over."""
    whole = next(tiling.plans(shape_of(*sizes), tile, sms))
    rest = whole.whole % (sms // tile.cluster)
    workers = sharers if rest == whole.whole else sms // tile.cluster
    return Plan(tile, workers, whole.whole - rest, sharers) if sharers else whole


def checked(x: Any, w: Any, plan: Plan) -> Callable[[], object]:
    """Runs Hopper's kernel under that plan, compares with FP64, and returns what launches it again."""
    y = poisoned((len(x), len(w)), x.dtype)
    product = products.Product(tensors.tensor("x", x), tensors.tensor("w", w), tensors.tensor("out", y))
    launch = functools.partial(products.on_hopper, product, shape_of(len(x), *w.shape), plan)
    launch()
    reference.check_linear(x, w, y)
    return launch


@measurement(arch="sm_90a", memory_gb=4, packages=["torch"])
def time_plans(sizes: tuple[int, int, int], plans: Mapping[Any, Plan]) -> dict[Any, Timing]:
    """The plans in turn, and "cuBLAS" through PyTorch."""
    (m, n, k), (x, w) = sizes, operands(*sizes)
    a, b, c = map(in_pytorch, (x, w, poisoned((m, n), BF16)))
    works: dict[Any, Callable[[], object]] = {name: checked(x, w, plan) for name, plan in plans.items()}
    works["cuBLAS"] = functools.partial(pytorch().mm, a, b.T, out=c)
    return time(works, bytes=2 * (m * k + n * k + m * n), flops=2 * m * n * k)


@measurement(arch="sm_90a", memory_gb=1)
def cycles_per_slice(tiles: Sequence[Tile]) -> dict[str, float]:
    """Of one block alone on the GPU, from the difference between two values of k."""
    works = {}
    for tile in tiles:
        for slices in (256, 512):
            # Every row is the same memory, nearly, so that neither L2 nor main memory is a limit.
            run = normal((64 * (slices + 256),), 1)
            x, w = (device.cupy().ndarray((rows, 64 * slices), BF16, run.data, (128, 2)) for rows in tile[:2])
            works[f"{tile.height} × {tile.width}, {slices}"] = checked(x, w, Plan(tile, 1, 1, 0))
    counts = count_cycles(works)
    names = [f"{tile.height} × {tile.width}" for tile in tiles]
    return {
        name: (counts[f"{name}, 512"]["cycles"] - counts[f"{name}, 256"]["cycles"]) / 256 for name in names
    }


@measurement(arch="sm_80", memory_gb=4, packages=["torch"])
def time_epilogue(m: int, n: int, k: int) -> dict[str, Timing]:
    (x, w), bias, y = operands(m, n, k), normal((n,), 3), poisoned((m, n), BF16)
    w *= BF16.type(k**-0.5)
    h = x.astype(float) @ w.astype(float).T + bias.astype(float)
    ops.linear(x, w, y, bias=bias, activation="gelu_tanh")
    reference.check_close(y, 0.5 * h * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3))), 0.01)
    gelu, view = pytorch().nn.functional.gelu, in_pytorch(y)
    works = {
        "the product alone": lambda: ops.linear(x, w, y),
        "with the bias": lambda: ops.linear(x, w, y, bias=bias),
        "then a kernel for GELU": lambda: (ops.linear(x, w, y, bias=bias), gelu(view, approximate="tanh")),
        "GELU in the epilogue": lambda: ops.linear(x, w, y, bias=bias, activation="gelu_tanh"),
    }
    return time(works, flops=2 * m * n * k)


@measurement(arch="sm_90a", memory_gb=4, packages=["torch"])
def time_block_scales(n: int = 4096) -> dict[str, Timing]:
    torch, (wide_x, wide_w), y = pytorch(), operands(n, n, n), poisoned((n, n), BF16)
    x, w = (in_pytorch(wide).to(torch.float8_e4m3fn) for wide in (wide_x, wide_w))
    of_x, of_w = (in_pytorch(1 + normal((rows, n // 128), 3, np.float32) ** 2) for rows in (n, n // 128))
    out, one = in_pytorch(y), torch.ones((), device="cuda")
    ops.linear_fp8(x, w, of_x, of_w, out)
    scaled_x = x.double() * of_x.repeat_interleave(128, 1)
    scaled_w = w.double() * of_w.repeat_interleave(128, 0).repeat_interleave(128, 1)
    exact_x, exact_w = map(device.cupy().from_dlpack, (scaled_x, scaled_w))
    reference.check_linear(exact_x, exact_w, y, reference.FP8_ROUNDINGS)
    works = {
        "BF16": lambda: ops.linear(wide_x, wide_w, y),
        "FP8, one scale": lambda: ops.linear_fp8(x, w, one, one, out),
        "FP8, block scales": lambda: ops.linear_fp8(x, w, of_x, of_w, out),
    }
    return time(works, flops=2 * n**3)
