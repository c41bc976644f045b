"""Launches what Triton has compiled, with what its own launcher would add. That one needs a C compiler."""

import contextlib
import ctypes
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpubook.compiler import tensor_maps
from gpubook.compiler.buffers import Argument, Buffer, received, with_buffers
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.triton.specialization import Call
from gpubook.errors import DeviceError, LaunchError
from gpubook.gpu import device, launcher, tensor_map, transfer

_PORTABLE_CLUSTER = 8
_SMALL_ARRAY_BYTES = 128 * 1024


@contextlib.contextmanager
def prepared(call: Call, geometry: Geometry | None) -> Iterator["Launcher"]:
    """Arrays in the CPU's memory are on the GPU for as long as this lasts."""
    with device.explained(), launcher.current_stream(), transfer.on_device(call.buffers) as moved:
        on_gpu: dict[Buffer, Any] = dict(zip(call.buffers, moved, strict=True))
        yield Launcher(call, geometry, on_gpu)
        for buffer, copy in on_gpu.items():
            is_guarded = not buffer.written and not _is_alias(buffer, call.buffers)
            if is_guarded and not np.array_equal(copy.owner.get(), np.asarray(buffer.host)):
                raise LaunchError(f"Argument `{buffer.name}` is read-only, but the kernel wrote to it.")


class Launcher:
    """With no `geometry` there is nothing to launch."""

    def __init__(self, call: Call, geometry: Geometry | None, on_gpu: dict[Buffer, Buffer]) -> None:
        self.geometry, self._on_gpu, self._metadata = geometry, on_gpu, call.code.metadata
        if geometry is None:
            return
        self._build = call.code.for_gpu
        self._function = launcher.prepare(self._build, geometry.block[0], geometry.shared_bytes).kernel.ptr
        scratch_bytes = self._metadata["global_scratch_size"] * math.prod(geometry.grid)
        self._scratch = device.cupy().cuda.alloc(scratch_bytes)
        packed = [*map(self._packed, call.arguments), self._scratch.ptr.to_bytes(8, "little"), bytes(8)]
        self._parameters = [ctypes.create_string_buffer(data) for data in packed]
        self._places = (ctypes.c_void_p * len(packed))(*map(ctypes.addressof, self._parameters))

    def __call__(self) -> None:
        from cuda.bindings import driver

        if self.geometry is None:
            return
        config = driver.CUlaunchConfig()
        config.gridDimX, config.gridDimY, config.gridDimZ = self.geometry.grid
        config.blockDimX, config.blockDimY, config.blockDimZ = self.geometry.block
        config.sharedMemBytes, config.hStream = self.geometry.shared_bytes, launcher.current_stream().ptr
        if attributes := self._attributes(driver):
            config.attrs, config.numAttrs = attributes, len(attributes)
        (status,) = driver.cuLaunchKernelEx(config, self._function, ctypes.addressof(self._places), 0)
        if status:
            device.cupy().cuda.runtime.deviceSynchronize()  # an earlier kernel's fault is explained there
            raise DeviceError(f"The driver refused to launch {self._build.name}, with {status.name}.")

    def restorer(self, names: Sequence[str]) -> Callable[[], None]:
        """A function that gives these arguments the values which they have now."""
        cupy = device.cupy()
        arrays = [_bytes(buffer) for buffer in self._on_gpu.values() if buffer.name in names]
        copies = [array.copy() for array in arrays]

        def restore() -> None:
            for array, copy in zip(arrays, copies, strict=True):
                cupy.copyto(array, copy)

        return restore

    def _packed(self, argument: Argument) -> bytes:
        data = received(with_buffers(argument, self._on_gpu))
        return _for_driver(data, found[1]) if (found := tensor_maps.decode(data)) else data

    def _attributes(self, driver: Any) -> list[Any]:
        found, ids, metadata = [], driver.CUlaunchAttributeID, self._metadata

        def add(name: str) -> Any:
            found.append(driver.CUlaunchAttribute())
            found[-1].id = getattr(ids, f"CU_LAUNCH_ATTRIBUTE_{name}")
            return found[-1].value

        if metadata["launch_pdl"]:
            add("PROGRAMMATIC_STREAM_SERIALIZATION").programmaticStreamSerializationAllowed = 1
        if metadata["launch_cooperative_grid"]:
            add("COOPERATIVE").cooperative = 1
        if metadata["num_ctas"] > 1:
            cluster = add("CLUSTER_DIMENSION").clusterDim
            cluster.x, cluster.y, cluster.z = metadata["num_ctas"], 1, 1
        if metadata["num_ctas"] > _PORTABLE_CLUSTER:
            allowed = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED
            driver.cuFuncSetAttribute(self._function, allowed, 1)
        return found


def _is_alias(buffer: Buffer, buffers: Sequence[Buffer]) -> bool:
    """Whether an argument that may be written shares its memory."""
    return any(buffer in group and any(b.written for b in group) for group in transfer.overlapping(buffers))


def _bytes(buffer: Buffer) -> Any:
    cupy = device.cupy()
    memory = cupy.cuda.UnownedMemory(buffer.address, buffer.nbytes, buffer.owner)
    return cupy.ndarray(buffer.nbytes, np.uint8, cupy.cuda.MemoryPointer(memory, 0))


def _for_driver(portable: bytes, tiling: tensor_maps.Tiling) -> bytes:
    """Triton's launcher clears this bit for a small array too, under drivers up to CUDA 13.1."""
    words = np.frombuffer(tensor_map.for_driver(portable), np.uint64).copy()
    strides = tiling.item_bytes, *tiling.strides
    span = sum((length - 1) * stride for length, stride in zip(tiling.shape, strides, strict=True))
    if span + 1 < _SMALL_ARRAY_BYTES and device.cupy().cuda.runtime.driverGetVersion() <= 13010:
        words[1] &= ~np.uint64(1 << 21)
    return words.tobytes()
