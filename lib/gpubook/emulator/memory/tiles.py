"""Where the 16-byte chunks of a tile lie: in a tensor map's box, and in a `wgmma` descriptor's matrix."""

import functools

import numpy as np

from gpubook.compiler.tensor_maps import Tiling
from gpubook.emulator.ptx.types import Array

CHUNK = 16
_SWIZZLES = (0, 128, 64, 32)  # by a descriptor's top two bits
_FIELD = 0x3FFF


def swizzled(addresses: Array, width: int, base: int = 0) -> Array:
    """A chunk's place in its 128-byte line changes with the number of the line. `width` is 0 for none."""
    return addresses ^ ((addresses >> 7) - base & max(width // CHUNK - 1, 0)) << 4


def box_in_array(tiling: Tiling, corner: list[int]) -> tuple[Array, Array]:
    """For each chunk of a box, its offset in the array, and how many of its bytes lie inside that."""
    offsets = corner[0] * tiling.item_bytes + np.arange(0, tiling.row_bytes, CHUNK, dtype=np.int64)
    sizes = (tiling.shape[0] * tiling.item_bytes - offsets).clip(0, CHUNK) * (offsets >= 0)
    for axis, stride in enumerate(tiling.strides, 1):
        places = corner[axis] + np.arange(0, tiling.box[axis], tiling.steps[axis], dtype=np.int64)[:, None]
        offsets = (places * stride + offsets).ravel()
        sizes = (((places >= 0) & (places < tiling.shape[axis])) * sizes).ravel()
    return offsets, sizes


def box_in_shared(tiling: Tiling, start: int) -> Array:
    """The address of each chunk. A row that is narrower than the swizzle is padded to its width."""
    rows = np.arange(tiling.box_bytes // tiling.row_bytes, dtype=np.int64)[:, None]
    offsets = rows * (tiling.swizzle or tiling.row_bytes) + np.arange(0, tiling.row_bytes, CHUNK)
    return swizzled(start + offsets.ravel(), tiling.swizzle)


def matrix_start(descriptor: int) -> int:
    return (descriptor & _FIELD) * CHUNK


@functools.lru_cache(maxsize=256)
def matrix_in_shared(descriptor: int, rows: int, depth: int, is_transposed: bool) -> Array:
    """The 18-bit address of each chunk of an operand with so many rows, along m or n, of `depth` bytes of k.

    There is a line of the result for each row. If it `is_transposed` (MN-major), there is one for every 8
    rows, which holds a chunk for each value of k.
    """
    leading, stride = ((descriptor >> at & _FIELD) * CHUNK for at in (16, 32))
    width = _SWIZZLES[descriptor >> 62]
    if is_transposed:
        mn, k = np.arange(rows // 8)[:, None] * CHUNK, np.arange(depth // 2)
        if width:
            offsets = mn // width * leading + mn % width + k // 8 * stride + k % 8 * width
        else:
            offsets = mn // CHUNK * stride + k // 8 * leading + k % 8 * CHUNK
    else:
        mn, k = np.arange(rows)[:, None], np.arange(0, depth, CHUNK)
        width_or_chunk = width or CHUNK
        offsets = (
            mn // 8 * stride + mn % 8 * width_or_chunk + k // width_or_chunk * leading + k % width_or_chunk
        )
    return swizzled(matrix_start(descriptor) + offsets.astype(np.int64), width, base=descriptor >> 49 & 7)
