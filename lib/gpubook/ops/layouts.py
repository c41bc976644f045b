"""Brings an array into a layout that a kernel can read, with a copy only if it must."""

from typing import Any

from gpubook.errors import LaunchError
from gpubook.gpu.tensor_map import tensor_map
from gpubook.ops.target import ceil_div, kernel, round_up
from gpubook.ops.tensors import Tensor, as_array, empty


def matrix(array: Tensor) -> Tensor:
    """All axes but the last as one."""
    merged = array.merged()
    return merged if len(merged.shape) == 2 else repacked(merged).merged()


def output_matrix(out: Tensor) -> Tensor:
    if len((merged := out.merged()).shape) > 2:
        raise LaunchError("The rows of `out` are not evenly spaced.")
    return merged


def with_rows(array: Tensor) -> Tensor:
    return array if array.has_rows else repacked(array)


def with_whole_chunks(array: Tensor) -> Tensor:
    """Each row is whole aligned chunks of 16 bytes, the last of them padded with zeros."""
    return array if has_whole_chunks(array) else repacked(array)


def has_whole_chunks(array: Tensor) -> bool:
    return array.has_aligned_rows and array.shape[-1] > 0 and array.shape[-1] * array.dtype.itemsize % 16 == 0


def repacked(array: Tensor) -> Tensor:
    if len(array.shape) > 4:
        raise LaunchError(f"`{array.name}` has more than four axes with strides of their own. Pass a copy.")
    missing = 4 - len(array.shape)
    (outer, inner, rows, cols), strides = (1,) * missing + array.shape, (0,) * missing + array.strides
    width = round_up(max(cols, 1), 16 // array.dtype.itemsize)
    copy = empty(array, (*array.shape[:-1], width))
    blocks = outer * inner * ceil_div(rows, 64) * ceil_div(width, 64)
    launch = kernel("ops/repack.cu", BYTES=array.dtype.itemsize)[blocks, (32, 8)]
    launch(array.memory, strides[:2], strides[2:], copy.memory, inner, rows, cols, width)
    return copy._replace(name=array.name, shape=array.shape)


def for_tma(array: Tensor, box: tuple[int, ...]) -> Any:
    """The tensor map of an array with aligned rows."""
    # An axis of one element may have any stride, and the TMA wants a multiple of 16 bytes.
    spare = round_up(array.shape[-1], 16)
    strides = [step if size > 1 else spare for size, step in zip(array.shape, array.strides, strict=True)]
    return tensor_map(as_array(array._replace(strides=(*strides[:-1], 1))), box=box, swizzle=128)
