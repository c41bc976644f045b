"""Finds the arrays that a kernel reaches by address, as a grouped matmul does through a table of them."""

import ctypes
import gc
import inspect
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gpubook.compiler.buffers import Argument, Buffer, as_buffer
from gpubook.errors import LaunchError

_LOWEST_ADDRESS = 1 << 16


def reached(arguments: Sequence[Argument]) -> list[Buffer]:
    """Every array of this process that one of their 64-bit integers points into. They are on the host."""
    tables = [(a.name, numbers) for a in arguments if (numbers := _numbers(a)) is not None]
    found = []
    arrays = list(_live_buffers()) if tables else []
    for name, numbers in tables:  # grows as it goes
        order = np.argsort(numbers, kind="stable")
        starts = np.array([array.address for array in arrays], np.int64)
        ends = starts + [array.nbytes for array in arrays]
        firsts, lasts = (np.searchsorted(numbers[order], edges) for edges in (starts, ends))
        for index in np.flatnonzero(firsts < lasts)[::-1]:
            place = f"[{order[firsts[index]]}]" * (len(numbers) > 1)
            found.append(replace(arrays.pop(index), name=name + place))
            if (inner := _numbers(found[-1])) is not None:
                tables.append((found[-1].name, inner))
    return found


def _numbers(argument: Argument) -> Any:
    """None unless some of them could be addresses."""
    if not isinstance(argument, Buffer):
        data: Any = argument.data if len(argument.data) == 8 else b""
    else:
        is_table = argument.dtype in (np.int64, np.uint64) and argument.host is not None
        data = argument.host if is_table else b""
    numbers = np.frombuffer(data, np.int64, len(data) // 8)
    return numbers if (numbers >= _LOWEST_ADDRESS).any() else None


def _live_buffers() -> Iterator[Buffer]:
    """NumPy's arrays are unknown to the garbage collector, but what holds them is not."""
    libraries = (("numpy", "ndarray"), ("cupy", "ndarray"), ("torch", "Tensor"))
    kinds = tuple(getattr(sys.modules[module], name) for module, name in libraries if module in sys.modules)
    held = gc.get_objects() + [value for frame in inspect.stack(0) for value in frame.frame.f_locals.values()]
    held += gc.get_referents(*held)
    held += gc.get_referents(*(one for one in held if type(one) in (dict, tuple) and not gc.is_tracked(one)))
    for array in {id(one): one for one in held if issubclass(type(one), kinds)}.values():
        if _may_dangle(array):
            continue
        try:
            written = not isinstance(array, np.ndarray) or array.flags.writeable
            yield from filter(None, [as_buffer("", array, written, strided=True)])
        except (LaunchError, RuntimeError, AttributeError):  # it has no memory that a kernel could use
            continue


def _may_dangle(array: Any) -> bool:
    """A view of a bare address, such as the emulator makes, may outlive the memory."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return isinstance(array, ctypes.Array)
