"""Loads machine code and launches it. The code is ours from NVRTC, so CuPy adds no options of its own."""

import functools
import math
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpubook.compiler import tensor_maps
from gpubook.compiler.buffers import Argument, Buffer, received
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build
from gpubook.errors import LaunchError
from gpubook.gpu import device, textures, transfer
from gpubook.gpu.tensor_map import for_driver

_WORDS = {4: np.uint32, 8: np.uint64}


def launch(build: Build, geometry: Geometry, arguments: Sequence[Argument]) -> None:
    """Returns at once if every array is on the GPU; otherwise waits, to copy the results back."""
    with device.explained():
        function = prepare(build, math.prod(geometry.block), geometry.shared_bytes)
        if geometry.is_cooperative:
            function = _cooperative(function, build, geometry)

        def start(ready: Sequence[Argument]) -> None:
            function(geometry.grid, geometry.block, tuple(map(_raw, ready)), shared_mem=geometry.shared_bytes)

        with current_stream():
            if transfer.is_needed(arguments):
                with transfer.on_device(arguments) as moved, textures.made(moved) as ready:
                    start(ready)
            else:
                start(arguments)


def read_variable(build: Build, symbol: str, size: int) -> bytes:
    with device.explained():
        return bytes(_variable(build, symbol, size).get().tobytes())


def write_variable(build: Build, symbol: str, data: bytes) -> None:
    with device.explained():
        _variable(build, symbol, len(data)).set(np.frombuffer(data, np.uint8))
        device.cupy().cuda.runtime.deviceSynchronize()


def _variable(build: Build, symbol: str, size: int) -> Any:
    cupy = device.cupy()
    cupy.cuda.runtime.deviceSynchronize()  # a kernel on any stream may still be using it
    return cupy.ndarray(size, np.uint8, _module(build.cubin).get_global(symbol))


def current_stream() -> Any:
    """PyTorch's stream if the reader has chosen one there, otherwise CuPy's. Both start on the same one."""
    cuda = device.cupy().cuda
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized() and (stream := torch.cuda.current_stream()).cuda_stream:
        return external_stream(stream.cuda_stream)
    return cuda.get_current_stream()


def external_stream(handle: int, owner: object = None) -> Any:
    """It keeps the `owner` alive."""
    cuda = device.cupy().cuda
    if hasattr(cuda.Stream, "from_external"):
        return cuda.Stream.from_external(SimpleNamespace(__cuda_stream__=lambda: (0, handle), owner=owner))
    stream = cuda.ExternalStream(handle)  # before CuPy 14
    stream.owner = owner
    return stream


def _raw(argument: Argument) -> Any:
    if isinstance(argument, Buffer):
        return np.uint64(argument.address + argument.first)
    data = received(argument)
    for at, _ in argument.arrays:  # some may be those of tensor maps
        data = data[:at] + for_driver(data[at : at + tensor_maps.BYTES]) + data[at + tensor_maps.BYTES :]
    if word := _WORDS.get(len(data)):  # CuPy passes a scalar much sooner than a record
        return word(int.from_bytes(data, "little"))
    return np.frombuffer(data, _record(len(data)))


def _cooperative(function: Any, build: Build, geometry: Geometry) -> Any:
    """CuPy would shrink a grid that is too large, with only a warning."""
    occupancy = device.cupy().cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
    per_sm = occupancy(function.kernel.ptr, math.prod(geometry.block), geometry.shared_bytes)
    geometry.require_resident(build.name, per_sm * device.require("A launch").sm_count, "this GPU")
    return functools.partial(function.kernel, enable_cooperative_groups=True)


@functools.cache
def _record(size: int) -> np.dtype[Any]:
    """CuPy passes an array of one record by value, whatever it holds."""
    return np.dtype([("bytes", np.uint8, size)])


@functools.lru_cache(maxsize=1024)
def prepare(build: Build, threads: int, shared_bytes: int) -> Any:
    function = load(build)
    if threads > function.max_threads_per_block:
        raise LaunchError(
            f"The block has {threads} threads, but {build.name} can have at most "
            f"{function.max_threads_per_block}: it uses {function.num_regs} registers per thread, or sets "
            "__launch_bounds__."
        )
    limit = device.require("A launch").shared_bytes_per_block
    if (total := function.shared_size_bytes + shared_bytes) > limit:
        raise LaunchError(f"A block asks for {total:,} bytes of shared memory; this GPU allows {limit:,}.")
    if shared_bytes > function.max_dynamic_shared_size_bytes:
        function.max_dynamic_shared_size_bytes = shared_bytes  # above 48 KiB, CUDA wants to be asked
    return function


@functools.cache
def load(build: Build) -> Any:
    function = _module(build.cubin).get_function(build.symbol)
    function.compile()
    return function


@functools.cache
def _module(cubin: bytes) -> Any:
    """One for all the kernels in it, so that they share its variables."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.cubin"
        path.write_bytes(cubin)
        module = device.cupy().RawModule(path=str(path))
        module.compile()
    return module
