"""cudaMemcpy and cudaMemset in all their shapes, and the symbols that they can name."""

from gpubook.runtime.api.calls import cudaExtent, cudaPitchedPtr, serves
from gpubook.runtime.api.devices import require_device
from gpubook.runtime.device import transfers
from gpubook.runtime.device.allocation import Allocation
from gpubook.runtime.device.failures import Code, Mistake
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.transfers import Direction, Extent, Side


def submit_copy(device: Device, target: Side, source: Side, extent: Extent, kind: int, stream: int) -> None:
    """The host waits where CUDA promises that it does."""
    queue = device.stream(stream)
    if not all(extent):
        return
    job, to, of = transfers.copy(device, target, source, extent, kind)
    device.submit(queue, job)
    if "Async" in device.site.call:
        waits = not to.allocation and queue not in device.captures
    else:
        waits = not (to.is_on_device and of.is_on_device)
    if waits:
        device.wait(queue)


@serves("cudaMemcpy/4", "cudaMemcpyAsync")
def copy(device: Device, target: int, source: int, size: int, kind: int, stream: int = 0) -> None:
    submit_copy(device, Side(target), Side(source), (size, 1, 1), kind, stream)


@serves("cudaMemcpyPeer/5", "cudaMemcpyPeerAsync")
def copy_peer(device: Device, target: int, to: int, source: int, of: int, size: int, stream: int = 0) -> None:
    require_device(device, to or of)
    copy(device, target, source, size, Direction.DeviceToDevice, stream)


@serves("cudaMemcpy2D/7", "cudaMemcpy2DAsync")
def copy_rows(
    device: Device,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    kind: int,
    stream: int = 0,
) -> None:
    submit_copy(
        device, Side(target, target_pitch), Side(source, source_pitch), (width, height, 1), kind, stream
    )


def _variable(device: Device, symbol: int) -> Allocation:
    if symbol in device.symbols:
        module, name = device.symbols[symbol]
        return module.variable(name)
    if (found := device.memory.near(symbol)) and not found.made and found.base == symbol:
        return found  # a `__managed__` one, whose name means its true address
    raise Mistake(
        "Bad symbol",
        f"{device.site.call} is not given a __device__ or __constant__ variable",
        "Pass the variable itself, with no & and no quotes. For a pointer from cudaMalloc, use cudaMemcpy.",
        Code.INVALID_SYMBOL,
    )


@serves("cudaMemcpyToSymbol/5", "cudaMemcpyToSymbolAsync")
def copy_to_symbol(
    device: Device, symbol: int, source: int, size: int, offset: int, kind: int, stream: int = 0
) -> None:
    copy(device, _variable(device, symbol).base + offset, source, size, kind, stream)


@serves("cudaMemcpyFromSymbol/5", "cudaMemcpyFromSymbolAsync")
def copy_from_symbol(
    device: Device, target: int, symbol: int, size: int, offset: int, kind: int, stream: int = 0
) -> None:
    copy(device, target, _variable(device, symbol).base + offset, size, kind, stream)


@serves("cudaGetSymbolAddress", "cudaGetSymbolSize")
def get_symbol(device: Device, answer: int, symbol: int) -> None:
    variable = _variable(device, symbol)
    device.process.put(answer, "Q", variable.size if "Size" in device.site.call else variable.base)


def _submit_fill(device: Device, target: Side, extent: Extent, value: int, stream: int) -> None:
    queue = device.stream(stream)
    if all(extent):
        job, to = transfers.fill(device, target, extent, bytes([value % 256]))
        device.submit(queue, job)
        if "Async" not in device.site.call and not to.is_on_device:
            device.wait(queue)


@serves("cudaMemset/3", "cudaMemsetAsync")
def fill(device: Device, target: int, value: int, size: int, stream: int = 0) -> None:
    _submit_fill(device, Side(target), (size, 1, 1), value, stream)


@serves("cudaMemset2D/5", "cudaMemset2DAsync")
def fill_rows(
    device: Device, target: int, pitch: int, value: int, width: int, height: int, stream: int = 0
) -> None:
    _submit_fill(device, Side(target, pitch), (width, height, 1), value, stream)


@serves("cudaMemset3D/3", "cudaMemset3DAsync")
def fill_planes(
    device: Device, target: cudaPitchedPtr, value: int, extent: cudaExtent, stream: int = 0
) -> None:
    side = Side(target.ptr, target.pitch, target.pitch * target.ysize)
    _submit_fill(device, side, (extent.width, extent.height, extent.depth), value, stream)
