"""Texture and surface objects."""

import struct
from typing import Any

from gpubook.compiler.texture_layout import FACES, Layout
from gpubook.errors import LaunchError, NeedsGPU
from gpubook.runtime.api.allocations import live_at
from gpubook.runtime.api.arrays import array_at, texel
from gpubook.runtime.api.calls import cudaChannelFormatDesc, cudaTextureDesc, serves
from gpubook.runtime.device.failures import Code, CudaError
from gpubook.runtime.device.state import Device

# cudaResourceDesc: its type, and a union of a handle or pointer, a channel format, and up to three sizes.
_RESOURCE = struct.Struct("i4xQ20s4x3Q")
_ARRAY, _MIPMAPPED, _LINEAR, _PITCHED = range(4)
_LAYERED, _FOR_SURFACES, _CUBEMAP = 1, 2, 4
_ADDRESS_MODES = ("wrap", "clamp", "mirror", "border")
_ALIGNMENT = 512


def _resource(device: Device, description: int) -> tuple[dict[str, Any], int]:
    """The fields of a layout that say what the memory is, and its address."""
    kind, address, channel, width, height, pitch = _RESOURCE.unpack(
        device.process.read(description, _RESOURCE.size).tobytes()
    )
    if kind == _ARRAY:
        array = array_at(device, address)
        (dtype, channels), is_cubemap = texel(array.channel), bool(array.flags & _CUBEMAP)
        size = array.size[:2] if array.flags & (_LAYERED | _CUBEMAP) else array.size
        layers = array.size[2] // (FACES if is_cubemap else 1) * bool(array.flags & _LAYERED)
        shape = {"size": tuple(filter(None, size)), "layers": layers, "is_cubemap": is_cubemap}
        return {"dtype": dtype, "channels": channels, **shape}, address
    if kind not in (_LINEAR, _PITCHED) or not live_at(device, address) or address % _ALIGNMENT:
        raise CudaError(
            Code.INVALID_VALUE, f"it needs an array, or device memory aligned to {_ALIGNMENT} bytes"
        )
    dtype, channels = texel(cudaChannelFormatDesc.from_buffer_copy(channel))
    if kind == _LINEAR:
        shape = {"size": (width // (dtype.itemsize * channels),), "memory": "linear"}
    else:
        shape = {"size": (width, height), "memory": "pitched", "pitch": pitch}
    return {"dtype": dtype, "channels": channels, **shape}, address


def _create(device: Device, answer: int, fields: dict[str, Any], address: int) -> None:
    try:
        layout = Layout(**fields)
    except LaunchError as error:
        raise CudaError(Code.INVALID_VALUE, str(error)) from None
    if layout.has_integer_border:
        raise NeedsGPU(f"{device.site} asks for an integer border other than 0, which the emulator lacks.")
    handle = device.add(layout)
    device.launcher.textures[handle] = layout, address
    device.process.put(answer, "Q", handle)


@serves("cudaCreateTextureObject")
def create_texture(device: Device, answer: int, resource: int, description: int, view: int) -> None:
    given = device.process.get(cudaTextureDesc, description)
    if view or given.sRGB:
        raise NeedsGPU(
            f"{device.site} asks for {'a resource view' if view else 'sRGB'}, which the emulator lacks."
        )
    if not all(0 <= mode < len(_ADDRESS_MODES) for mode in given.addressMode):
        raise CudaError(
            Code.INVALID_VALUE, "an address mode is unknown: clear the description before filling it"
        )
    fields, address = _resource(device, resource)
    modes = [_ADDRESS_MODES[mode] for mode in given.addressMode]
    if not given.normalizedCoords:  # only those can wrap or mirror
        modes = [mode if mode == "border" else "clamp" for mode in modes]
    fields |= {
        "filter": "linear" if given.filterMode else "point",
        "address": tuple(modes),
        "normalized_coordinates": bool(given.normalizedCoords),
        "normalized_reads": bool(given.readMode),
        "border": tuple(given.borderColor),
    }
    _create(device, answer, fields, address)


@serves("cudaCreateSurfaceObject")
def create_surface(device: Device, answer: int, resource: int) -> None:
    fields, address = _resource(device, resource)
    _create(device, answer, fields | {"is_surface": True}, address)


@serves("cudaDestroyTextureObject", "cudaDestroySurfaceObject")
def destroy(device: Device, handle: int) -> None:
    if handle:
        device.remove(Layout, handle)
        del device.launcher.textures[handle]
