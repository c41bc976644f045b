"""Allocating and freeing, and what can be asked of a pointer."""

from gpubook.emulator.memory.regions import Kind
from gpubook.runtime.api.calls import accepts, cudaExtent, serves
from gpubook.runtime.api.devices import require_device
from gpubook.runtime.device import ranges
from gpubook.runtime.device.allocation import Allocation, Sort
from gpubook.runtime.device.failures import Code, CudaError, Mistake, plural
from gpubook.runtime.device.memory import MOST_BYTES
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.streams import Work

_PITCH = 512
_FREED_BY = {
    Sort.DEVICE: "cudaFree",
    Sort.MANAGED: "cudaFree",
    Sort.PINNED: "cudaFreeHost",
    Sort.ARRAY: "cudaFreeArray",
    Sort.REGISTERED: "cudaHostUnregister",
}
_MEMORY_TYPES = {Sort.PINNED: 1, Sort.REGISTERED: 1, Sort.MANAGED: 3}

accepts(cudaMemPoolSetAttribute=3, cudaMemPoolTrimTo=2)


@serves("cudaMalloc/2", "cudaMallocAsync", "cudaMallocManaged", "cudaMallocHost/2", "cudaHostAlloc")
def allocate(device: Device, pointer: int, size: int, _: int = 0) -> None:
    call = device.site.call
    sort = Sort.PINNED if "Host" in call else Sort.MANAGED if "Managed" in call else Sort.DEVICE
    if "Async" not in call:
        device.require_no_capture()
    device.process.put(pointer, "Q", 0)
    if size:
        device.process.put(pointer, "Q", device.memory.allocate(sort, size, device.site).base)


@serves("cudaMallocPitch")
def allocate_rows(device: Device, pointer: int, pitch: int, width: int, height: int) -> None:
    allocate(device, pointer, (width + -width % _PITCH) * height)
    device.process.put(pitch, "Q", width + -width % _PITCH)


@serves("cudaMalloc3D")
def allocate_planes(device: Device, pitched: int, extent: cudaExtent) -> None:
    allocate_rows(device, pitched, pitched + 8, extent.width, extent.height * extent.depth)
    device.process.put(pitched + 16, "2Q", extent.width, extent.height)


@serves("cudaFree", "cudaFreeHost", "cudaFreeArray")
def free(device: Device, pointer: int) -> None:
    if pointer:
        allocation = _to_free(device, pointer, device.site.call)
        device.wait(None)
        device.memory.free(allocation, device.site)


@serves("cudaFreeAsync")
def free_in_stream(device: Device, pointer: int, stream: int) -> None:
    def job(work: Work) -> None:
        device.order.use(work, allocation, Kind.WRITE, ranges.whole(allocation.base, allocation.size))
        device.memory.free(allocation, work.site)

    if pointer:
        allocation = _to_free(device, pointer, "cudaFree")
        # A graph's allocation is made once, as it is captured, and serves every launch of the graph.
        device.submit(device.stream(stream), None if device.stream(stream) in device.captures else job)


def _to_free(device: Device, pointer: int, call: str) -> Allocation:
    allocation, title, advice = device.memory.near(pointer), "Bad free", ""
    if not allocation:
        what, advice = "a pointer that CUDA did not allocate", "What malloc or new made needs free or delete."
    elif allocation.freed:
        title, what = "Double free", f"{allocation.name}, which has been freed already"
    elif pointer != allocation.base:
        what = (
            f"a pointer {plural(pointer - allocation.base, 'byte')} into {allocation.name}, and not its start"
        )
    elif not allocation.made:
        what = f"{allocation.name}, which lasts as long as the program"
    elif _FREED_BY[allocation.sort] != call:
        what = f"{allocation.name}, which needs {_FREED_BY[allocation.sort]}"
    else:
        return allocation
    about = [allocation] if allocation else []
    raise Mistake(title, f"{device.site.call} is given {what}", advice, Code.INVALID_VALUE, about)


@serves("cudaHostRegister")
def register(device: Device, pointer: int, size: int, _: int) -> None:
    known = device.memory.near(pointer)
    if not (pointer and size) or (known and known.sort is not Sort.REGISTERED):
        raise CudaError(Code.INVALID_VALUE, "it needs some of the host's ordinary memory")
    device.process.read(pointer + size - 1, 1)
    device.memory.register(pointer, size, device.site)


@serves("cudaHostUnregister")
def unregister(device: Device, pointer: int) -> None:
    allocation = device.memory.near(pointer)
    if not allocation or allocation.sort is not Sort.REGISTERED:
        raise CudaError(Code.HOST_MEMORY_NOT_REGISTERED, "that pointer is not registered")
    device.wait(None)
    device.memory.free(allocation, device.site)


def live_at(device: Device, pointer: int) -> Allocation | None:
    found = device.memory.near(pointer)
    return found if found and not found.freed and found.base <= pointer < found.end else None


@serves("cudaHostGetDevicePointer")
def get_device_pointer(device: Device, answer: int, pointer: int, _: int) -> None:
    if not ((allocation := live_at(device, pointer)) and allocation.is_on_host):
        raise CudaError(Code.INVALID_VALUE, "that pointer is not to pinned memory")
    device.process.put(answer, "Q", pointer)


@serves("cudaPointerGetAttributes")
def get_pointer_attributes(device: Device, answer: int, pointer: int) -> None:
    if allocation := live_at(device, pointer):
        kind = _MEMORY_TYPES.get(allocation.sort, 2)
        device.process.put(answer, "2i2Q", kind, 0, pointer, pointer * allocation.is_on_host)
    else:
        device.process.put(answer, "2i2Q", 0, -2, 0, pointer)


@serves("cudaMemGetInfo")
def get_info(device: Device, unused: int, total: int) -> None:
    for answer, size in (unused, MOST_BYTES - device.memory.used), (total, MOST_BYTES):
        if answer:
            device.process.put(answer, "Q", size)


@serves("cudaMemPrefetchAsync", "cudaMemAdvise/4")
def advise(device: Device, pointer: int, size: int, _: int, __: int, ___: int = 0) -> None:
    allocation = live_at(device, pointer)
    if not allocation or allocation.sort is not Sort.MANAGED or pointer + size > allocation.end:
        raise CudaError(Code.INVALID_VALUE, "that range is not within managed memory")


@serves("cudaStreamAttachMemAsync")
def attach(device: Device, stream: int, pointer: int, size: int, _: int) -> None:
    device.stream(stream)
    advise(device, pointer, size, 0, 0)


@serves("cudaDeviceGetDefaultMemPool", "cudaDeviceGetMemPool")
def get_pool(device: Device, pool: int, number: int) -> None:
    require_device(device, number)
    device.process.put(pool, "Q", device.settings.setdefault("pool", device.add("pool")))
