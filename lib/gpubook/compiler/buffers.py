"""A launch's arguments. NumPy, CuPy and PyTorch arrays get one description, so that the rest is the same."""

import ctypes
import importlib
import struct
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubook.compiler.number_types import number_type
from gpubook.compiler.small_floats import SmallFloats
from gpubook.compiler.texture_layout import Layout
from gpubook.errors import LaunchError

ALIGNMENT = 256  # of every allocation that CUDA makes


@dataclass(frozen=True, eq=False)
class Buffer:
    """An array given to a kernel.

    `host` is a flat byte view of it where it lives in the CPU's memory, and `address` is then a CPU address.
    `offset` is how far past an aligned address the kernel finds it: zero, unless it is a slice.

    Only one that is not contiguous has `strides`, in bytes. `address` and `nbytes` then span its elements,
    and the kernel's pointer is `first` bytes in, which matters where a stride is negative.
    With a `texture`, the kernel gets a handle in place of the pointer.
    """

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    nbytes: int
    address: int
    offset: int
    written: bool
    host: NDArray[np.uint8] | None
    owner: Any
    home: int  # its address where it lives, which stays the same if a copy is moved
    strides: tuple[int, ...] | None = None
    first: int = 0
    texture: Layout | None = None


@dataclass(frozen=True)
class Value:
    """A parameter passed by value, as the bytes that the kernel receives.

    The pointer to each of its `arrays` is still to be added to the 8 bytes at that one's offset.
    """

    name: str
    data: bytes
    arrays: tuple[tuple[int, Buffer], ...] = ()


Argument = Buffer | Value


def buffers_in(arguments: Iterable[Argument]) -> list[Buffer]:
    held = ([a] if isinstance(a, Buffer) else [buffer for _, buffer in a.arrays] for a in arguments)
    return [buffer for buffers in held for buffer in buffers]


def with_buffers(argument: Argument, moved: Mapping[Buffer, Buffer]) -> Argument:
    if isinstance(argument, Buffer):
        return moved.get(argument, argument)
    return replace(argument, arrays=tuple((at, moved.get(buffer, buffer)) for at, buffer in argument.arrays))


def received(argument: Argument, pointer: Callable[[Buffer], int] = lambda b: b.address + b.first) -> bytes:
    """The bytes that the kernel receives."""
    if isinstance(argument, Buffer):
        return struct.pack("<Q", pointer(argument))
    data = bytearray(argument.data)
    for at, buffer in argument.arrays:
        struct.pack_into("<Q", data, at, pointer(buffer) + struct.unpack_from("<q", data, at)[0])
    return bytes(data)


def as_buffer(name: str, value: Any, written: bool, strided: bool = False) -> Buffer | None:
    """None if `value` is no array. `written` says whether the kernel may store to it.

    `strided` is for a kernel that is told the strides.
    """
    buffer = _described(name, value, written)
    if buffer and buffer.strides and not strided:
        kind = "broadcast" if 0 in buffer.strides else "strided or transposed"
        raise LaunchError(
            f"Argument `{name}` is a {kind} view, and a kernel sees only an address, not the strides. "
            "Pass a contiguous copy (np.ascontiguousarray, or .contiguous() in PyTorch)."
        )
    return buffer


def _described(name: str, value: Any, written: bool) -> Buffer | None:
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _from_tensor(name, value, written)
    if isinstance(value, SmallFloats):
        value = value.bits.view(number_type(value.name))
    if isinstance(value, np.ndarray):
        return _from_numpy(name, value, written)
    cupy = sys.modules.get("cupy")
    if not (cupy and isinstance(value, cupy.ndarray)):
        if not hasattr(value, "__cuda_array_interface__"):
            return None
        value = importlib.import_module("cupy").asarray(value)  # a view, not a copy
    strides = None if value.flags.c_contiguous else value.strides
    return _spanning(name, value, value.dtype, value.data.ptr, strides, written, allocation=None)


def _from_numpy(name: str, array: NDArray[Any], written: bool) -> Buffer:
    if array.dtype.hasobject:
        raise LaunchError(f"Argument `{name}` holds Python objects, which a kernel cannot read.")
    if written and not array.flags.writeable:
        raise LaunchError(f"Argument `{name}` is read-only, but the kernel may write to it. Pass a copy.")
    root = array
    while isinstance(root.base, np.ndarray):
        root = root.base
    strides = None if array.flags.c_contiguous else array.strides
    return _spanning(name, array, array.dtype, array.ctypes.data, strides, written, root.ctypes.data)


def _from_tensor(name: str, tensor: Any, written: bool) -> Buffer:
    if not (tensor.is_cuda or tensor.is_cpu):
        raise LaunchError(
            f"Argument `{name}` is on the device {tensor.device}. Move it to the CPU or the GPU."
        )
    dtype, address = number_type(str(tensor.dtype).removeprefix("torch.")), tensor.data_ptr()
    strides = None if tensor.is_contiguous() else tuple(step * dtype.itemsize for step in tensor.stride())
    allocation = address - tensor.storage_offset() * dtype.itemsize if tensor.is_cpu else None
    return _spanning(name, tensor, dtype, address, strides, written, allocation)


def _spanning(
    name: str,
    array: Any,
    dtype: np.dtype[Any],
    address: int,
    strides: tuple[int, ...] | None,
    written: bool,
    allocation: int | None,
) -> Buffer:
    """`allocation` is where the CPU's memory that it is a part of begins, or None on the GPU."""
    shape, first, nbytes, host = tuple(array.shape), 0, array.nbytes, None
    if strides:
        reaches = [(length - 1) * stride for length, stride in zip(shape, strides, strict=True)]
        first, nbytes = -sum(min(reach, 0) for reach in reaches), sum(map(abs, reaches)) + dtype.itemsize
        address -= first
    if allocation is not None:
        memory: Any = (ctypes.c_uint8 * nbytes).from_address(address)
        memory.owner = array
        host = np.frombuffer(memory, np.uint8)
    offset = (address - (allocation or 0)) % ALIGNMENT
    return Buffer(name, dtype, shape, nbytes, address, offset, written, host, array, address, strides, first)
