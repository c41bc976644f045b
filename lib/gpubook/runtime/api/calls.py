"""The table of calls that the emulator serves, and the C structs that they take."""

import ctypes
import inspect
from collections.abc import Callable, Sequence
from ctypes import c_float, c_int, c_size_t, c_uint
from dataclasses import dataclass
from typing import Any, TypeVar

from gpubook.runtime.device.state import Device

Function = TypeVar("Function", bound=Callable[..., int | None])


@dataclass(frozen=True)
class Handler:
    """One that `always_answers` does so even after a kernel has faulted."""

    function: Callable[..., int | None]
    kinds: tuple[Any, ...]
    always_answers: bool = False

    def __call__(self, device: Device, arguments: Sequence[bytes]) -> int | None:
        return self.function(device, *map(_decoded, self.kinds, arguments))


HANDLERS: dict[str, Handler] = {}
STRUCTS: list[type[ctypes.Structure]] = []


def serves(*names: str, always_answers: bool = False) -> Callable[[Function], Function]:
    """The function takes the device, and then C's arguments. Several calls may share one.

    A call that leaves out the last of them, such as the stream, says how many it has: "cudaMemcpy/4".
    """

    def register(function: Function) -> Function:
        kinds = [parameter.annotation for parameter in inspect.signature(function).parameters.values()][1:]
        for name, _, count in (name.partition("/") for name in names):
            taken = tuple(kinds[: int(count or len(kinds))])
            HANDLERS[name] = Handler(function, taken, always_answers)
        return function

    return register


def accepts(**counts: int) -> None:
    """Hints, which change only how fast a GPU is. Each has so many arguments."""
    HANDLERS.update({name: Handler(lambda *_: None, (int,) * count) for name, count in counts.items()})


def _decoded(kind: Any, data: bytes) -> Any:
    if isinstance(kind, type) and issubclass(kind, ctypes.Structure):
        return kind.from_buffer_copy(data)
    return int.from_bytes(data, "little", signed=len(data) == 4)


class Struct(ctypes.Structure):
    """Named as in CUDA's headers, against which the stand-in checks each field's offset as it compiles."""

    def __init_subclass__(cls) -> None:
        STRUCTS.append(cls)


def _fields(**kinds: Any) -> list[tuple[str, Any]]:
    return list(kinds.items())


_pointer = ctypes.c_uint64


class dim3(Struct):
    _fields_ = _fields(x=c_uint, y=c_uint, z=c_uint)

    def sizes(self) -> tuple[int, int, int]:
        return self.x, self.y, self.z


class cudaExtent(Struct):
    _fields_ = _fields(width=c_size_t, height=c_size_t, depth=c_size_t)


class cudaPos(Struct):
    _fields_ = _fields(x=c_size_t, y=c_size_t, z=c_size_t)


class cudaPitchedPtr(Struct):
    _fields_ = _fields(ptr=_pointer, pitch=c_size_t, xsize=c_size_t, ysize=c_size_t)


class cudaMemcpy3DParms(Struct):
    _fields_ = _fields(
        srcArray=_pointer,
        srcPos=cudaPos,
        srcPtr=cudaPitchedPtr,
        dstArray=_pointer,
        dstPos=cudaPos,
        dstPtr=cudaPitchedPtr,
        extent=cudaExtent,
        kind=c_int,
    )


class cudaMemsetParams(Struct):
    _fields_ = _fields(
        dst=_pointer, pitch=c_size_t, value=c_uint, elementSize=c_uint, width=c_size_t, height=c_size_t
    )


class cudaChannelFormatDesc(Struct):
    _fields_ = _fields(x=c_int, y=c_int, z=c_int, w=c_int, f=c_int)


class cudaTextureDesc(Struct):
    _fields_ = _fields(
        addressMode=c_int * 3,
        filterMode=c_int,
        readMode=c_int,
        sRGB=c_int,
        borderColor=c_float * 4,
        normalizedCoords=c_int,
    )


class cudaKernelNodeParams(Struct):
    _fields_ = _fields(
        func=_pointer, gridDim=dim3, blockDim=dim3, sharedMemBytes=c_uint, kernelParams=_pointer
    )


class cudaLaunchConfig_t(Struct):
    _fields_ = _fields(
        gridDim=dim3,
        blockDim=dim3,
        dynamicSmemBytes=c_size_t,
        stream=_pointer,
        attrs=_pointer,
        numAttrs=c_uint,
    )


class cudaFuncAttributes(Struct):
    _fields_ = _fields(
        sharedSizeBytes=c_size_t,
        constSizeBytes=c_size_t,
        localSizeBytes=c_size_t,
        maxThreadsPerBlock=c_int,
        numRegs=c_int,
        ptxVersion=c_int,
        binaryVersion=c_int,
        cacheModeCA=c_int,
        maxDynamicSharedSizeBytes=c_int,
        preferredShmemCarveout=c_int,
        clusterDimMustBeSet=c_int,
        requiredClusterWidth=c_int,
        requiredClusterHeight=c_int,
        requiredClusterDepth=c_int,
        clusterSchedulingPolicyPreference=c_int,
        nonPortableClusterSizeAllowed=c_int,
    )
