"""The one call of the driver's that programs for Hopper need, and the runtime's way to find it."""

import numpy as np

from gpubook.compiler.tensor_maps import ELEMENTS, MOST_AXES, SWIZZLES, Tiling
from gpubook.errors import LaunchError, NeedsGPU
from gpubook.runtime.api.calls import serves
from gpubook.runtime.device.failures import Code
from gpubook.runtime.device.state import Device

_ENCODE = "cuTensorMapEncodeTiled"


@serves(_ENCODE)
def encode(
    device: Device,
    answer: int,
    element: int,
    axes: int,
    address: int,
    shape: int,
    strides: int,
    box: int,
    steps: int,
    interleave: int,
    swizzle: int,
    _: int,
    fills_nan: int,
) -> int:
    """The driver's codes for success and for an invalid value are the runtime's, but set no last error."""
    if interleave or element not in range(len(ELEMENTS)) or swizzle not in range(len(SWIZZLES)):
        raise NeedsGPU(f"{device.site} asks for a type, interleaving or swizzle that the emulator lacks.")
    process = device.process
    try:
        if not 1 <= axes <= MOST_AXES or address % 16:
            raise LaunchError(f"A tensor has 1 to {MOST_AXES} axes, and starts at a multiple of 16 bytes.")
        sizes = tuple(process.words(shape, axes)), tuple(process.words(strides, axes - 1))
        sides, every = (tuple(process.read(at, 4 * axes).view(np.uint32).tolist()) for at in (box, steps))
        tiling = Tiling(ELEMENTS[element], *sizes, sides, every, SWIZZLES[swizzle], bool(fills_nan))
    except LaunchError as error:
        device.note(f"{device.site} fails with CUDA_ERROR_INVALID_VALUE. {error}")
        return Code.INVALID_VALUE
    process.write(answer, tiling.encode(address))
    return Code.SUCCESS


@serves("cudaGetDriverEntryPoint")
def get_entry_point(device: Device, name: int, answer: int, _: int, status: int) -> None:
    if (wanted := device.process.string(name)) != _ENCODE:
        raise NeedsGPU(f"{device.site} asks for the driver's {wanted}, which the emulator lacks.")
    device.process.put(answer, "Q", device.encoder)
    if status:
        device.process.put(status, "i", 0)


@serves("cudaGetDriverEntryPointByVersion")
def get_versions_entry_point(device: Device, name: int, answer: int, _: int, flags: int, status: int) -> None:
    get_entry_point(device, name, answer, flags, status)
