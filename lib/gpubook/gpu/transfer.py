"""Moves a launch's arrays to the side that runs it, and afterwards moves back what it may have written."""

import contextlib
import ctypes
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gpubook.compiler.buffers import Argument, Buffer, buffers_in, with_buffers
from gpubook.gpu import device


def is_needed(arguments: Sequence[Argument]) -> bool:
    """For a launch on the GPU."""
    return any(buffer.host is not None or buffer.texture for buffer in buffers_in(arguments))


@contextlib.contextmanager
def on_device(arguments: Sequence[Argument]) -> Iterator[list[Argument]]:
    """The arguments, with every buffer's `address` on the GPU."""
    cupy = device.cupy()
    moved: dict[Buffer, Buffer] = {}
    written = []
    for group in overlapping([buffer for buffer in buffers_in(arguments) if buffer.host is not None]):
        start, size = _span(group)
        copy = cupy.empty(group[0].offset + size, np.uint8)[group[0].offset :]
        copy.set(np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(start)))
        for buffer in group:
            part = copy[buffer.address - start :][: buffer.nbytes]
            moved[buffer] = replace(buffer, address=part.data.ptr, host=None, owner=part)
            if buffer.written:
                written.append((part, buffer.host))
    yield [with_buffers(argument, moved) for argument in arguments]
    for part, host in written:
        part.get(out=host)


@contextlib.contextmanager
def on_host(arguments: Sequence[Argument]) -> Iterator[list[Argument]]:
    """The arguments, with every buffer's bytes in `host`."""
    moved: dict[Buffer, Buffer] = {}
    written = []
    for group in overlapping([buffer for buffer in buffers_in(arguments) if buffer.host is None]):
        cuda = device.cupy().cuda
        start, size = _span(group)
        copy = np.empty(size, np.uint8)
        cuda.runtime.deviceSynchronize()
        cuda.runtime.memcpy(copy.ctypes.data, start, size, cuda.runtime.memcpyDeviceToHost)
        for buffer in group:
            part = copy[buffer.address - start :][: buffer.nbytes]
            moved[buffer] = replace(buffer, address=part.ctypes.data, host=part)
            if buffer.written:
                written.append((buffer.address, part))
    yield [with_buffers(argument, moved) for argument in arguments]
    for address, part in written:
        cuda.runtime.memcpy(address, part.ctypes.data, part.size, cuda.runtime.memcpyHostToDevice)


@contextlib.contextmanager
def kept(buffers: Sequence[Buffer]) -> Iterator[None]:
    """Whatever is written to these in the meantime, on either side, is undone."""
    with on_host([buffer for buffer in buffers if buffer.written]) as before:
        saved = [(b.host, b.host.copy()) for b in before if isinstance(b, Buffer) and b.host is not None]
        yield
        device.cupy().cuda.runtime.deviceSynchronize()
        for host, values in saved:
            host[:] = values


def overlapping(buffers: Sequence[Buffer]) -> list[list[Buffer]]:
    """Buffers grouped by shared memory, each group in address order: aliases must stay aliases when moved."""
    groups: list[list[Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: buffer.address):
        if groups and buffer.address < sum(_span(groups[-1])):
            groups[-1].append(buffer)
        else:
            groups.append([buffer])
    return groups


def _span(group: Sequence[Buffer]) -> tuple[int, int]:
    start = group[0].address
    return start, max(buffer.address + buffer.nbytes for buffer in group) - start
