"""Launches a kernel again, straight through the driver, if its arguments are like those that passed before.

A loop over the arguments would cost as much as the launch. So each signature gets a function of its own,
written out as text, as `dataclasses` does for `__init__`.
"""

import ctypes
import functools
import itertools
import os
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from types import CodeType
from typing import Any

import numpy as np

from gpubook.compiler import arguments
from gpubook.compiler.buffers import received
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build, Parameter
from gpubook.compiler.tensor_maps import TensorMap
from gpubook.gpu import device, launcher, transfer

# False if it launched nothing. `launcher.launch` then does, or says what is wrong.
Relaunch = Callable[[Sequence[object]], bool]

# PyTorch's public way to ask for its stream builds an object, and takes as long as the launch.
_TEMPLATE = """
def relaunch(values):
    try:
        [{names}] = values
        if not ({guards}):
            return False
        torch = modules.get("torch")
        stream = torch and torch.cuda.is_initialized() and torch._C._cuda_getCurrentRawStream(gpu)
        with lock:
            pack(buffer, 0, stream or cupy_stream().ptr, {items})
            return not launch(config, function, places, None)
    except (ValueError, OverflowError, struct.error):
        return False
"""
_CONFIG = "<7I4x"  # CUlaunchConfig up to its stream: the grid, the block and the bytes of shared memory
_STREAM = "<Q16x"  # and from there on, with no attributes. The arguments follow it.


def prepare(
    build: Build,
    geometry: Geometry,
    parameters: Sequence[Parameter],
    values: Sequence[Any],
    is_loaded: Callable[[], bool] | None,
) -> Relaunch:
    """`values` have passed every check, and are on the GPU. `is_loaded` is asked before each launch."""
    plans = [_plan(i, *pair) for i, pair in enumerate(zip(parameters, values, strict=True))]
    guards, items, codes = ([plan[column] for plan in plans] for column in range(3))
    head = struct.pack(_CONFIG, *geometry.grid, *geometry.block, geometry.shared_bytes)
    sizes = (struct.calcsize(f"<{code}") for code in codes)
    *offsets, size = itertools.accumulate(sizes, initial=len(head) + struct.calcsize(_STREAM))
    config = ctypes.create_string_buffer(head, size)
    names: dict[str, Any] = {
        "struct": struct,
        "modules": sys.modules,
        "checked": _checked,
        "parameters": parameters,
        "is_loaded": is_loaded,
        "gpu": device.cupy().cuda.Device().id,
        "cupy_stream": device.cupy().cuda.get_current_stream,
        "lock": threading.Lock(),  # the driver copies the arguments, so one buffer serves all launches
        "pack": struct.Struct(_STREAM + "".join(codes)).pack_into,
        "buffer": memoryview(config)[len(head) :],
        "launch": _driver().cuLaunchKernelEx,
        "config": config,
        "function": ctypes.c_void_p(launcher.load(build).kernel.ptr),
        "places": (ctypes.c_void_p * len(offsets))(*(ctypes.addressof(config) + at for at in offsets)),
    }
    for i, value in enumerate(values):
        names |= {f"type{i}": type(value), f"dtype{i}": getattr(value, "dtype", None)}
    guards = [*filter(None, guards), "is_loaded()" if is_loaded else "True"]
    variables = ", ".join(f"v{i}" for i in range(len(values)))
    exec(
        _compiled(_TEMPLATE.format(names=variables, guards=" and ".join(guards), items=", ".join(items))),
        names,
    )
    relaunch: Relaunch = names["relaunch"]
    return relaunch


def _plan(i: int, parameter: Parameter, value: object) -> tuple[str, str, str]:
    """When the full checks would pass again, what to pack, and its code for `struct`, which checks ranges."""
    dtype, same_type, torch = parameter.dtype, f"type(v{i}) is type{i}", sys.modules.get("torch")
    if parameter.is_pointer:
        same = f"{same_type} and v{i}.dtype is dtype{i}"
        if dtype is None and parameter.item_bytes > 1:
            same += f" and not v{i}.nbytes % {parameter.item_bytes}"
        if value is None:
            return same_type, "0", "Q"
        if isinstance(value, device.cupy().ndarray):
            return f"{same} and v{i}._c_contiguous", f"v{i}.data.ptr", "Q"  # `flags` builds an object
        if torch and isinstance(value, torch.Tensor):
            return f"{same} and v{i}.is_cuda and v{i}.is_contiguous()", f"v{i}.data_ptr()", "Q"
    elif dtype is not None and dtype.itemsize == parameter.item_bytes and dtype.char in "bBhHiIlLqQfd":
        code = {"l": "q", "L": "Q"}.get(dtype.char, dtype.char)
        if isinstance(value, int | np.integer) or (
            dtype.kind == "f" and isinstance(value, float | np.floating)
        ):
            return same_type, f"v{i}", code
    return "", f"checked(parameters[{i}], v{i})", f"{8 if parameter.is_pointer else parameter.item_bytes}s"


def _checked(parameter: Parameter, value: object) -> bytes:
    if isinstance(value, TensorMap) and value.described and value.nbytes == parameter.item_bytes:
        if value.described[1].host is not None or parameter.is_pointer:
            raise ValueError("it must be copied to the GPU first")
        return value.tobytes()
    bound = arguments.bind_one(parameter, value)
    if transfer.is_needed([bound]):
        raise ValueError("it must be copied to the GPU first")
    return received(bound)


@functools.cache
def _compiled(text: str) -> CodeType:
    return compile(text, "<relaunch>", "exec")


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
