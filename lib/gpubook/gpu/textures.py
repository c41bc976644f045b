"""Texture and surface objects on the GPU, which last for one launch."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from gpubook.compiler.buffers import Argument, Buffer, buffers_in, with_buffers
from gpubook.compiler.texture_layout import Layout
from gpubook.errors import DeviceError
from gpubook.gpu import device


@contextlib.contextmanager
def made(arguments: Sequence[Argument]) -> Iterator[list[Argument]]:
    """The arguments, which are on the GPU, with a handle for the address of each texture and surface."""
    layouts = {buffer: buffer.texture for buffer in buffers_in(arguments) if buffer.texture}
    if not layouts:
        yield list(arguments)
        return
    # The driver's copies and frees take no notice of the launch's stream.
    wait = device.cupy().cuda.runtime.deviceSynchronize
    wait()
    with contextlib.ExitStack() as ending:
        moved = {b: replace(b, address=_handle(b, layout, ending)) for b, layout in layouts.items()}
        wait()
        yield [with_buffers(argument, moved) for argument in arguments]
        wait()
    wait()


def _handle(buffer: Buffer, layout: Layout, ending: contextlib.ExitStack) -> int:
    driver = _driver()
    resource = driver.CUDA_RESOURCE_DESC()
    if layout.memory == "array":
        resource.resType = driver.CUresourcetype.CU_RESOURCE_TYPE_ARRAY
        resource.res.array.hArray = _array(buffer, layout, ending)
    else:
        if layout.memory == "linear":
            resource.resType, view = driver.CUresourcetype.CU_RESOURCE_TYPE_LINEAR, resource.res.linear
            view.sizeInBytes = layout.row_bytes
        else:
            resource.resType, view = driver.CUresourcetype.CU_RESOURCE_TYPE_PITCH2D, resource.res.pitch2D
            view.width, view.height, view.pitchInBytes = *layout.size, layout.row_bytes
        view.devPtr, view.format, view.numChannels = buffer.address, _format(layout), layout.channels
    if layout.is_surface:
        handle = _call(driver.cuSurfObjectCreate, resource)
        ending.callback(driver.cuSurfObjectDestroy, handle)
    else:
        handle = _call(driver.cuTexObjectCreate, resource, _sampler(layout), None)
        ending.callback(driver.cuTexObjectDestroy, handle)
    return int(handle)


def _array(buffer: Buffer, layout: Layout, ending: contextlib.ExitStack) -> Any:
    """A copy in the texture units' own order. A surface's is copied back at the end."""
    driver = _driver()
    description = driver.CUDA_ARRAY3D_DESCRIPTOR()
    width, height, depth = (*layout.size, 0, 0)[:3]
    depth = layout.planes if layout.layers or layout.is_cubemap else depth
    description.Width, description.Height, description.Depth = width, height, depth
    description.Format, description.NumChannels = _format(layout), layout.channels
    description.Flags = (
        driver.CUDA_ARRAY3D_LAYERED * bool(layout.layers)
        | driver.CUDA_ARRAY3D_CUBEMAP * layout.is_cubemap
        | driver.CUDA_ARRAY3D_SURFACE_LDST * layout.is_surface
    )
    array = _call(driver.cuArray3DCreate, description)
    ending.callback(driver.cuArrayDestroy, array)

    def copy(packed: str, tiled: str) -> Any:
        job, kinds = driver.CUDA_MEMCPY3D(), driver.CUmemorytype
        job.WidthInBytes, job.Height, job.Depth = layout.row_bytes, max(height, 1), max(depth, 1)
        fields = {f"{tiled}MemoryType": kinds.CU_MEMORYTYPE_ARRAY, f"{tiled}Array": array}
        fields |= {f"{packed}MemoryType": kinds.CU_MEMORYTYPE_DEVICE, f"{packed}Device": buffer.address}
        fields |= {f"{packed}Pitch": layout.row_bytes, f"{packed}Height": job.Height}
        for name, value in fields.items():
            setattr(job, name, value)
        return job

    _call(driver.cuMemcpy3D, copy("src", "dst"))
    if layout.is_surface:
        ending.callback(driver.cuMemcpy3D, copy("dst", "src"))
    return array


def _sampler(layout: Layout) -> Any:
    driver = _driver()
    sampler = driver.CUDA_TEXTURE_DESC()
    sampler.addressMode = [
        getattr(driver.CUaddress_mode, f"CU_TR_ADDRESS_MODE_{m.upper()}") for m in layout.address
    ]
    sampler.filterMode = getattr(driver.CUfilter_mode, f"CU_TR_FILTER_MODE_{layout.filter.upper()}")
    sampler.borderColor = list(layout.border)
    sampler.flags = (
        driver.CU_TRSF_NORMALIZED_COORDINATES * layout.normalized_coordinates
        | driver.CU_TRSF_READ_AS_INTEGER * (not layout.gives_floats)
    )
    return sampler


def _format(layout: Layout) -> Any:
    kind, bits = layout.dtype.kind, 8 * layout.dtype.itemsize
    floats = {16: "HALF", 32: "FLOAT"}
    name = floats[bits] if kind == "f" else f"{'UN' * (kind == 'u')}SIGNED_INT{bits}"
    return getattr(_driver().CUarray_format, f"CU_AD_FORMAT_{name}")


def _call(function: Any, *arguments: object) -> Any:
    status, *results = function(*arguments)
    if status != _driver().CUresult.CUDA_SUCCESS:
        raise DeviceError(f"The driver could not make a texture: {function.__name__} gave {status.name}.")
    return results[0] if results else None


def _driver() -> Any:
    from cuda.bindings import driver

    return driver
