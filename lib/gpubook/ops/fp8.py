"""`linear_fp8`: a product of FP8 matrices with their scales."""

import functools
import itertools
import math
import numbers
from typing import Any

import numpy as np

from gpubook.compiler.number_types import number_type
from gpubook.errors import LaunchError
from gpubook.gpu import device
from gpubook.ops import layouts, products, sharing, target, tensors, tiling
from gpubook.ops.target import ceil_div, kernel
from gpubook.ops.tensors import Tensor

BLOCK = 128


def linear_fp8(x: Any, w: Any, x_scale: Any = 1.0, w_scale: Any = 1.0, out: Any = None) -> Any:
    """(x × x_scale) @ (w × w_scale).T in BF16, from E4M3.

    A scale is one number, or an FP32 array: (m, 1) or (m, k / 128) for x, and (n / 128, k / 128) for w.
    """
    left, right = (tensors.tensor(name, value, ["float8_e4m3fn"]) for name, value in (("x", x), ("w", w)))
    shape, k = products.product_shape(left, right), right.shape[1]
    m, n = math.prod(shape[:-1]), shape[-1]
    of_x = _scales("x_scale", x_scale, (m, ceil_div(k, BLOCK)))
    of_w = _scales("w_scale", w_scale, (ceil_div(n, BLOCK), ceil_div(k, BLOCK)))
    y = tensors.output(out, shape, number_type("bfloat16"), [left, right, of_x, of_w])
    if m * n:
        left, rows, gpu = layouts.matrix(left), layouts.output_matrix(y), target.current()
        if gpu.has_wgmma and k:
            size = tiling.Shape(m, n, ceil_div(k, BLOCK))
            on_hopper(left, right, of_x, of_w, rows, choose(size, gpu.sms))
        else:
            products.multiply(products.Product(_in_bf16(left, of_x, 1), _in_bf16(right, of_w, BLOCK), rows))
    return tensors.result(y, out, x)


@functools.lru_cache(maxsize=1024)
def choose(shape: tiling.Shape, sms: int) -> tiling.Plan:
    """A slice of FP8 has as many bytes as one of BF16, and takes as long, so one model serves both."""
    tiles = [tiling.Tile(*sizes) for sizes in itertools.product((128, 64), (256, 128), (2, 1))]
    plans = (plan for tile in tiles for plan in tiling.plans(shape, tile, sms))
    # The wider tile leaves no registers with which to add up shares of k.
    return tiling.ranked(shape, (plan for plan in plans if plan.tile.width == BLOCK or not plan.sharers))[0]


def on_hopper(x: Tensor, w: Tensor, of_x: Tensor, of_w: Tensor, out: Tensor, plan: tiling.Plan) -> None:
    x, w = (operand if operand.has_aligned_rows else layouts.repacked(operand) for operand in (x, w))
    tile = plan.tile
    launch = kernel(
        "ops/linear_fp8.cu",
        TILE_M=tile.height,
        TILE_N=tile.width,
        CLUSTER=tile.cluster,
        SHARED=plan.sharers > 0,
        ALIGNED=layouts.has_whole_chunks(out),
        BLOCK_SCALES=bool(of_x.strides[1] or of_w.strides[1]),
    )[plan.workers * tile.cluster, 2 * tile.height + 128, target.H100.shared_bytes]
    maps = layouts.for_tma(x, (tile.height, BLOCK)), layouts.for_tma(w, (tile.width // tile.cluster, BLOCK))
    scales = of_x.memory, of_x.strides, of_w.memory, of_w.strides
    sizes = *out.shape, x.shape[1], out.strides[0], plan.whole, plan.sharers
    launch(*maps, out.memory, *scales, *sharing.sums_and_flags(out, plan), *sizes)


def _scales(name: str, value: Any, blocks: tuple[int, int]) -> Tensor:
    """With a stride of zero along each axis on which one scale serves all."""
    is_number = isinstance(value, numbers.Real)
    given = (
        _constant(float(value), device.current()) if is_number else tensors.tensor(name, value, ["float32"])
    )
    if math.prod(given.shape) == 1:
        return given._replace(shape=blocks, strides=(0, 0))
    if len(given.shape) != 2 or any(
        size not in (1, most) for size, most in zip(given.shape, blocks, strict=True)
    ):
        raise LaunchError(f"`{name}` has the shape {given.shape}. It must be one number, or have {blocks}.")
    strides = tuple(step * (size > 1) for size, step in zip(given.shape, given.strides, strict=True))
    return given._replace(shape=blocks, strides=strides)


@functools.lru_cache(maxsize=4096)
def _constant(value: float, gpu: device.Device | None) -> Tensor:
    """Kept for each GPU, since a copy from the CPU would make every call wait."""
    return tensors.tensor("a scale", np.array([value], np.float32))


def _in_bf16(matrix: Tensor, scales: Tensor, height: int) -> Tensor:
    wide = tensors.empty(matrix, matrix.shape, number_type("bfloat16"))
    if size := math.prod(matrix.shape):
        launch = kernel("ops/dequantize_fp8.cu")[ceil_div(size, 256), 256]
        launch(
            matrix.memory, matrix.strides, scales.memory, scales.strides, height, wide.memory, *matrix.shape
        )
    return wide
