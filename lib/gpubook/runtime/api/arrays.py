"""CUDA arrays, which are allocations with packed rows, and the copies that can reach them."""

import math
from dataclasses import dataclass

import numpy as np

from gpubook.errors import NeedsGPU
from gpubook.runtime.api.calls import (
    cudaChannelFormatDesc,
    cudaExtent,
    cudaMemcpy3DParms,
    cudaPitchedPtr,
    cudaPos,
    serves,
)
from gpubook.runtime.api.copies import submit_copy
from gpubook.runtime.device.allocation import Sort
from gpubook.runtime.device.failures import Code, CudaError, Mistake
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.transfers import Extent, Side

_KINDS = "iuf"  # in the order of cudaChannelFormatKind


@dataclass(frozen=True)
class Array:
    """`size` is in elements, with 0 for an axis that it lacks. The handle is the allocation's address."""

    channel: cudaChannelFormatDesc
    size: tuple[int, int, int]
    flags: int

    @property
    def item_bytes(self) -> int:
        dtype, channels = texel(self.channel)
        return dtype.itemsize * channels

    @property
    def extent(self) -> Extent:
        return self.size[0] * self.item_bytes, self.size[1] or 1, self.size[2] or 1


def texel(channel: cudaChannelFormatDesc) -> tuple[np.dtype[np.generic], int]:
    if channel.f > len(_KINDS):
        raise NeedsGPU(
            "The program makes a texture of a packed or compressed format, which the emulator lacks."
        )
    widths = [channel.x, channel.y, channel.z, channel.w]
    count = widths.count(channel.x)
    is_number = channel.f < len(_KINDS) and channel.x in (8, 16, 32) and (channel.f, channel.x) != (2, 8)
    if not is_number or count == 3 or any(widths[count:]):
        raise CudaError(Code.INVALID_CHANNEL_DESCRIPTOR, "a texel has 1, 2 or 4 channels of 8, 16 or 32 bits")
    return np.dtype(f"{_KINDS[channel.f]}{channel.x // 8}"), count


def array_at(device: Device, handle: int) -> Array:
    if not isinstance(array := device.arrays.get(handle), Array):
        raise Mistake("Bad handle", f"{device.site.call} is not given a CUDA array", code=Code.INVALID_VALUE)
    return array


@serves("cudaMalloc3DArray")
def allocate_3d(device: Device, answer: int, channel: int, extent: cudaExtent, flags: int) -> None:
    size = extent.width, extent.height, extent.depth
    array = Array(device.process.get(cudaChannelFormatDesc, channel), size, flags)
    if not extent.width:
        raise CudaError(Code.INVALID_VALUE, "the array has no width")
    handle = device.memory.allocate(Sort.ARRAY, math.prod(array.extent), device.site).base
    device.arrays[handle] = array
    device.process.put(answer, "Q", handle)


@serves("cudaMallocArray")
def allocate(device: Device, answer: int, channel: int, width: int, height: int, flags: int) -> None:
    allocate_3d(device, answer, channel, cudaExtent(width, height, 0), flags)


@serves("cudaGetChannelDesc")
def get_channel(device: Device, channel: int, handle: int) -> None:
    device.process.write(channel, bytes(array_at(device, handle).channel))


@serves("cudaArrayGetInfo")
def get_info(device: Device, channel: int, extent: int, flags: int, handle: int) -> None:
    array = array_at(device, handle)
    answers = bytes(array.channel), bytes(cudaExtent(*array.size)), array.flags.to_bytes(4, "little")
    for address, data in zip((channel, extent, flags), answers, strict=True):
        if address:
            device.process.write(address, data)


def _inside(device: Device, handle: int, start: Extent, extent: Extent) -> Side:
    """`start` is in bytes, rows and planes."""
    whole = array_at(device, handle).extent
    if any(at + length > limit for at, length, limit in zip(start, extent, whole, strict=True)):
        what = (
            f"{device.site.call} moves {extent} bytes, rows and planes from {start}, in an array of {whole}"
        )
        raise Mistake(
            "Copy of the wrong size", what, code=Code.INVALID_VALUE, about=[device.memory.near(handle)]
        )
    return Side(
        handle + start[0] + whole[0] * (start[1] + whole[1] * start[2]), whole[0], whole[0] * whole[1]
    )


@serves("cudaMemcpyToArray/6", "cudaMemcpyToArrayAsync")
def copy_to(
    device: Device, handle: int, x: int, y: int, source: int, size: int, kind: int, stream: int = 0
) -> None:
    submit_copy(
        device, _inside(device, handle, (x, y, 0), (0, 1, 1)), Side(source), (size, 1, 1), kind, stream
    )


@serves("cudaMemcpyFromArray/6", "cudaMemcpyFromArrayAsync")
def copy_from(
    device: Device, target: int, handle: int, x: int, y: int, size: int, kind: int, stream: int = 0
) -> None:
    submit_copy(
        device, Side(target), _inside(device, handle, (x, y, 0), (0, 1, 1)), (size, 1, 1), kind, stream
    )


@serves("cudaMemcpy2DToArray/8", "cudaMemcpy2DToArrayAsync")
def copy_rows_to(
    device: Device,
    handle: int,
    x: int,
    y: int,
    source: int,
    pitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int = 0,
) -> None:
    extent = width, height, 1
    submit_copy(device, _inside(device, handle, (x, y, 0), extent), Side(source, pitch), extent, kind, stream)


@serves("cudaMemcpy2DFromArray/8", "cudaMemcpy2DFromArrayAsync")
def copy_rows_from(
    device: Device,
    target: int,
    pitch: int,
    handle: int,
    x: int,
    y: int,
    width: int,
    height: int,
    kind: int,
    stream: int = 0,
) -> None:
    extent = width, height, 1
    submit_copy(device, Side(target, pitch), _inside(device, handle, (x, y, 0), extent), extent, kind, stream)


def read_3d(device: Device, parameters: int) -> tuple[Side, Side, Extent, int]:
    """Widths are in an array's elements if one takes part, and otherwise in bytes."""
    given = device.process.get(cudaMemcpy3DParms, parameters)
    handle = given.srcArray or given.dstArray
    item = array_at(device, handle).item_bytes if handle else 1
    extent = given.extent.width * item, given.extent.height, given.extent.depth

    def side(array: int, at: cudaPos, pointer: cudaPitchedPtr) -> Side:
        if array:
            return _inside(device, array, (at.x * item, at.y, at.z), extent)
        plane = pointer.pitch * pointer.ysize
        if extent[2] > 1 and at.y + extent[1] > pointer.ysize:
            raise CudaError(
                Code.INVALID_VALUE, f"it copies {extent[1]:,} rows of planes that have {pointer.ysize:,}"
            )
        return Side(
            pointer.ptr and pointer.ptr + at.x + at.y * pointer.pitch + at.z * plane, pointer.pitch, plane
        )

    target = side(given.dstArray, given.dstPos, given.dstPtr)
    return target, side(given.srcArray, given.srcPos, given.srcPtr), extent, given.kind


@serves("cudaMemcpy3D/1", "cudaMemcpy3DAsync")
def copy_3d(device: Device, parameters: int, stream: int = 0) -> None:
    submit_copy(device, *read_3d(device, parameters), stream)
