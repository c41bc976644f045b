"""Describes an array to Hopper's tensor memory accelerator (TMA), for the GPU and the emulator alike."""

import ctypes
import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from gpubook.compiler import tensor_maps
from gpubook.compiler.buffers import Buffer, as_buffer
from gpubook.compiler.number_types import stood_in_for
from gpubook.compiler.tensor_maps import TensorMap, Tiling
from gpubook.errors import DeviceError, LaunchError

BOX_COLUMNS = 64  # 128 bytes, which is the width of the swizzle


def tensor_map(
    array: Any,
    box_rows: int | None = None,
    *,
    box: Sequence[int] | None = None,
    swizzle: int = 0,
    steps: Sequence[int] | None = None,
    fill_nan: bool = False,
) -> TensorMap:
    """The argument for a `const __grid_constant__` tensor map. Sizes are in the order of the array's axes.

    `box_rows` is short for boxes of so many rows of 64 16-bit numbers, swizzled by 128 bytes.
    """
    if (box is None) == (box_rows is None):
        raise LaunchError("Give a tensor map either `box_rows` or `box`, the size of a copy along each axis.")
    buffer = _buffer(array)
    if box is None:
        _require_matrix(buffer, bits=16)
    sides = _whole_numbers("box", (box_rows, BOX_COLUMNS) if box is None else box)
    strides, size = _strides(buffer), buffer.dtype.itemsize
    if any(stride % 16 for stride in strides[:-1]) or buffer.offset % 16:
        raise LaunchError(
            "The TMA needs every row to start at a multiple of 16 bytes, but these rows have "
            f"{buffer.shape[-1]} numbers and the first starts at byte {buffer.offset}. Copy the matrix into "
            f"one whose width is a multiple of {16 // size}, padded with zeros."
        )
    taken = (1,) * len(sides) if steps is None else _whole_numbers("steps", steps)
    width = swizzle or 128 * (box is None)
    tiling = Tiling(
        _element(buffer), buffer.shape[::-1], strides[-2::-1], sides[::-1], taken[::-1], width, fill_nan
    )
    portable = tiling.encode(buffer.address)
    return TensorMap.of(tiling, buffer, portable if buffer.host is not None else for_driver(portable))


def square_tensor_map(matrix: Any, side: int) -> TensorMap:
    """For boxes of `side` × `side` 32-bit numbers, which land row after row with no swizzle."""
    if side % 4:
        raise LaunchError(f"A box's rows are multiples of 16 bytes, so its side cannot be {side}.")
    _require_matrix(_buffer(matrix), bits=32)
    return tensor_map(matrix, box=(side, side))


@functools.lru_cache(maxsize=1024)
def for_driver(portable: bytes) -> bytes:
    """The driver's bytes for a map with an address on the GPU. Anything else stays as it is."""
    if not (found := tensor_maps.decode(portable)):
        return portable
    from cuda.bindings import driver

    address, tiling = found
    status, encoded = driver.cuTensorMapEncodeTiled(
        driver.CUtensorMapDataType(tensor_maps.ELEMENTS.index(tiling.element)),
        len(tiling.shape),
        address,
        [driver.cuuint64_t(size) for size in tiling.shape],
        [driver.cuuint64_t(stride) for stride in tiling.strides or (0,)],  # it wants a list even for one axis
        [driver.cuuint32_t(side) for side in tiling.box],
        [driver.cuuint32_t(step) for step in tiling.steps],
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        driver.CUtensorMapSwizzle(tensor_maps.SWIZZLES.index(tiling.swizzle)),
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        driver.CUtensorMapFloatOOBfill(int(tiling.fills_nan)),
    )
    if status != driver.CUresult.CUDA_SUCCESS:
        shape = " × ".join(map(str, tiling.shape[::-1]))
        raise DeviceError(f"The driver could not make a tensor map of a {shape} array: {status.name}.")
    return ctypes.string_at(encoded.getPtr(), tensor_maps.BYTES)


def _buffer(array: Any) -> Buffer:
    is_writable = getattr(getattr(array, "flags", None), "writeable", True)
    buffer = as_buffer("array", array, written=is_writable, strided=True)
    if buffer is None or not buffer.shape or not math.prod(buffer.shape):
        raise LaunchError("A tensor map describes an array with at least one row and column.")
    return buffer


def _require_matrix(buffer: Buffer, bits: int) -> None:
    if len(buffer.shape) != 2 or 8 * buffer.dtype.itemsize != bits:
        raise LaunchError(
            f"This tensor map describes a matrix of {bits}-bit numbers. For others, give `box`."
        )


def _whole_numbers(name: str, values: Any) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, values))
    except TypeError:
        raise LaunchError(f"`{name}` is a whole number for each axis, not {values!r}.") from None


def _strides(buffer: Buffer) -> tuple[int, ...]:
    """In bytes. That of an axis with one element means nothing."""
    size, shape = buffer.dtype.itemsize, buffer.shape
    strides = buffer.strides or tuple(size * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    if min(strides) < 0 or (strides[-1] != size and shape[-1] > 1):
        raise LaunchError(
            "The TMA reads rows of neighbouring elements, and this view is strided or reversed."
        )
    return tuple(stride + -stride % 16 * (length == 1) for stride, length in zip(strides, shape, strict=True))


def _element(buffer: Buffer) -> str:
    """Only a reduction, or a fill with NaN, needs more than its size."""
    dtype, bits = buffer.dtype, 8 * buffer.dtype.itemsize
    name = (
        "bf16" if "bfloat16" in (dtype.name, stood_in_for(dtype)) else f"{dtype.kind.replace('i', 's')}{bits}"
    )
    if bits not in (8, 16, 32, 64):
        raise LaunchError(f"The TMA copies elements of 1, 2, 4 or 8 bytes, and {dtype} has {dtype.itemsize}.")
    return name if name in tensor_maps.ELEMENTS else f"u{bits}"
