"""Errors, and the one device: its number, properties and limits."""

import ctypes
import functools
import re

from gpubook.compiler import architecture
from gpubook.runtime.api import properties
from gpubook.runtime.api.calls import accepts, serves
from gpubook.runtime.builder.toolchain import Toolchain
from gpubook.runtime.device.failures import Code, CudaError
from gpubook.runtime.device.state import Device

_VERSION = 13000
# The stack, printf's buffer, the kernels' heap, two of dynamic parallelism, and two of L2.
_LIMITS = (1024, 8650752, 8388608, None, 2048, 64, 9830400)
_MAP_HOST = 8

accepts(cudaProfilerStart=0, cudaProfilerStop=0, cudaCtxResetPersistingL2Cache=0)


@serves("cudaPeekAtLastError", always_answers=True)
def peek_at_last_error(device: Device) -> int:
    device.unchecked.pop(device.thread, None)
    return device.last_errors.get(device.thread) or (device.broken if device.has_heard else Code.SUCCESS)


@serves("cudaGetLastError", always_answers=True)
def get_last_error(device: Device) -> int:
    code = peek_at_last_error(device)
    device.last_errors.pop(device.thread, None)
    return code


@serves("cudaGetErrorName", "cudaGetErrorString", always_answers=True)
def get_error_text(device: Device, code: int) -> int:
    return device.process.keep(error_text(device.tools, code, device.site.call))


def error_text(tools: Toolchain, code: int, call: str = "cudaGetErrorName") -> bytes:
    """NVIDIA's own runtime has the words, and needs no GPU for them."""
    path = next(path for folder in tools.libraries for path in folder.glob("libcudart.so.*"))
    function = ctypes.CDLL(str(path))[call]
    function.restype = ctypes.c_char_p
    return function(code)


@serves("cudaSetDevice/1", "cudaInitDevice")
def require_device(device: Device, number: int, _: int = 0, __: int = 0) -> None:
    if number:
        raise CudaError(Code.INVALID_DEVICE, f"it names device {number}, and the emulator is the only one")


@serves("cudaGetDeviceCount", always_answers=True)
def get_device_count(device: Device, count: int) -> None:
    device.process.put(count, "i", 1)


@serves("cudaGetDevice/1", "cudaChooseDevice", always_answers=True)
def get_device(device: Device, number: int, _: int = 0) -> None:
    device.process.put(number, "i", 0)


@serves("cudaDriverGetVersion", "cudaRuntimeGetVersion", always_answers=True)
def get_version(device: Device, version: int) -> None:
    device.process.put(version, "i", _VERSION)


@serves("cudaDeviceGetAttribute", always_answers=True)
def get_attribute(device: Device, value: int, which: int, number: int) -> None:
    require_device(device, number)
    if which not in _attribute_names(device.tools):
        raise CudaError(Code.INVALID_VALUE, f"there is no attribute {which}")
    capability = architecture.number(device.executable.arch)
    device.process.put(value, "i", properties.attribute(_attribute_names(device.tools)[which], capability))


@functools.cache
def _attribute_names(tools: Toolchain) -> dict[int, str]:
    header = (tools.root / "include" / "driver_types.h").read_text(errors="replace")
    return {int(number): name for name, number in re.findall(r"\bcudaDevAttr(\w+)\s*=\s*(\d+)", header)}


@serves("cudaDeviceGetPCIBusId")
def get_bus(device: Device, text: int, length: int, number: int) -> None:
    require_device(device, number)
    device.process.write(text, b"0000:00:00.0"[: max(length - 1, 0)] + b"\0")


@serves("cudaDeviceSynchronize")
def synchronize(device: Device) -> None:
    device.wait(None)


@serves("cudaDeviceReset", always_answers=True)
def reset(device: Device) -> None:
    device.order.wait(None)
    device.launcher.flush()
    device.forget_handles()
    device.settings.clear()
    device.launcher.textures.clear()
    for allocation in device.memory.live:
        if allocation.made:
            device.memory.free(allocation, device.site)
    for module in device.modules:
        module.reset()


@serves("cudaSetDeviceFlags", "cudaDeviceSetCacheConfig", "cudaDeviceSetSharedMemConfig")
def set_preference(device: Device, value: int) -> None:
    device.settings[device.site.call.replace("Set", "Get")] = value


@serves("cudaGetDeviceFlags", "cudaDeviceGetCacheConfig", "cudaDeviceGetSharedMemConfig")
def get_preference(device: Device, value: int) -> None:
    name = device.site.call
    device.process.put(value, "i", device.settings.get(name, 0) | _MAP_HOST * ("Flags" in name))


@serves("cudaDeviceSetLimit")
def set_limit(device: Device, which: int, value: int) -> None:
    _limit(device, which)
    device.settings["limit", which] = value


@serves("cudaDeviceGetLimit")
def get_limit(device: Device, value: int, which: int) -> None:
    device.process.put(value, "Q", _limit(device, which))


def _limit(device: Device, which: int) -> int:
    if which not in range(len(_LIMITS)):
        raise CudaError(Code.INVALID_VALUE, f"there is no limit number {which}")
    if (usual := _LIMITS[which]) is None:
        raise CudaError(Code.UNSUPPORTED_LIMIT)
    return device.settings.get(("limit", which), usual)


@serves("cudaDeviceCanAccessPeer")
def can_access_peer(device: Device, answer: int, number: int, peer: int) -> None:
    require_device(device, number or peer)
    device.process.put(answer, "i", 0)


@serves("cudaDeviceEnablePeerAccess")
def enable_peer_access(device: Device, peer: int, _: int) -> None:
    require_device(device, peer)
    raise CudaError(Code.PEER_ACCESS_UNSUPPORTED, "a device cannot be its own peer")


@serves("cudaDeviceDisablePeerAccess/1", "cudaDeviceGetP2PAttribute")
def need_peer(device: Device, _: int, __: int = 0, ___: int = 0, ____: int = 0) -> None:
    raise CudaError(Code.INVALID_DEVICE, "it needs a second device, and the emulator is the only one")
