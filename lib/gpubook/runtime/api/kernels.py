"""Registering kernels, launching them, and what can be asked of one."""

import math
import os
import struct
from dataclasses import replace

from gpubook.compiler import architecture
from gpubook.compiler.buffers import Value
from gpubook.compiler.geometry import MAX_THREADS, Dim3, Geometry
from gpubook.emulator import grid_sync
from gpubook.errors import LaunchError
from gpubook.models.occupancy import occupancy
from gpubook.runtime.api import properties
from gpubook.runtime.api.calls import accepts, cudaFuncAttributes, cudaLaunchConfig_t, dim3, serves
from gpubook.runtime.device.failures import Code, CudaError, Mistake
from gpubook.runtime.device.graphs import Job
from gpubook.runtime.device.launcher import Launch
from gpubook.runtime.device.modules import Kernel, Module
from gpubook.runtime.device.state import Device

_MOST_DYNAMIC_BYTES = 8  # of cudaFuncAttribute
_ATTRIBUTE, _COOPERATIVE, _CLUSTER = (
    struct.Struct("i4x3I52x"),
    2,
    4,
)  # cudaLaunchAttribute, and two of its ids

accepts(cudaFuncSetCacheConfig=2, cudaFuncSetSharedMemConfig=2)


@serves("__cudaRegisterFatBinary")
def register_module(device: Device, _: int) -> int:
    code = device.executable.units[len(device.modules)]
    device.modules.append(Module(code, device.executable, device.memory))
    return len(device.modules)


@serves("__cudaRegisterFunction")
def register_kernel(device: Device, module: int, stub: int, _: int, name: int) -> None:
    device.kernels.setdefault(stub, Kernel(device.modules[module - 1], device.process.string(name)))


@serves("__cudaRegisterVar")
def register_variable(device: Device, module: int, shadow: int, _: int, name: int) -> None:
    device.symbols[shadow] = device.modules[module - 1], device.process.string(name)


@serves("__cudaRegisterManagedVar")
def register_managed(device: Device, module: int, pointer: int, _: int, name: int) -> None:
    device.process.put(pointer, "Q", device.modules[module - 1].variable(device.process.string(name)).base)


def _kernel(device: Device, stub: int) -> Kernel:
    if stub not in device.kernels:
        what = f"{device.site.call} is given a function that is not a kernel"
        raise Mistake("Bad handle", what, code=Code.INVALID_RESOURCE_HANDLE)
    return device.kernels[stub]


def _blocks_per_sm(kernel: Kernel, threads: int, dynamic_bytes: int) -> int:
    if threads > MAX_THREADS or dynamic_bytes > kernel.dynamic_bytes_allowed:
        return 0
    return occupancy(threads, kernel.registers, kernel.static_bytes + dynamic_bytes).blocks


def _geometry(kernel: Kernel, grid: Dim3, block: Dim3, shared: int) -> Geometry:
    try:
        geometry = Geometry.parse((grid, block, shared))
    except LaunchError as error:
        raise CudaError(Code.INVALID_VALUE, str(error)) from None
    threads = math.prod(block)
    if kernel.launch_bound and threads > kernel.launch_bound:
        why = f"The block has {threads} threads, but its __launch_bounds__ allow {kernel.launch_bound}."
        raise CudaError(Code.INVALID_VALUE, why)
    if shared > kernel.dynamic_bytes_allowed:
        raise CudaError(
            Code.INVALID_VALUE,
            f"It asks for {shared:,} bytes of dynamic shared memory, and may have "
            f"{kernel.dynamic_bytes_allowed:,}. For more, call cudaFuncSetAttribute with "
            "cudaFuncAttributeMaxDynamicSharedMemorySize.",
        )
    if not _blocks_per_sm(kernel, threads, shared):
        why = f"Its {threads} threads of {kernel.registers} registers each do not fit in an SM."
        raise CudaError(Code.LAUNCH_OUT_OF_RESOURCES, why)
    return geometry


def prepare(
    device: Device,
    stub: int,
    grid: dim3,
    block: dim3,
    arguments: int,
    shared: int,
    is_cooperative: bool = False,
    cluster: Dim3 = (1, 1, 1),
) -> Job:
    """Reads the arguments now."""
    kernel = _kernel(device, stub)
    device.site = replace(device.site, call=f"the launch of {kernel.name}")
    geometry = _geometry(kernel, grid.sizes(), block.sizes(), shared)
    geometry = replace(geometry, is_cooperative=is_cooperative, cluster=cluster)
    most = grid_sync.most_blocks(math.prod(geometry.block), kernel.static_bytes + shared)
    if is_cooperative and math.prod(geometry.grid) > most:
        raise CudaError(
            Code.COOPERATIVE_LAUNCH_TOO_LARGE, f"even an H100 holds only {most:,} such blocks at once"
        )
    parameters = kernel.loaded.entry.parameters
    addresses = device.process.words(arguments, len(parameters))
    values = tuple(
        Value(
            declared.name if declared else f"argument {number + 1}",
            device.process.read(at, p.size or 0).tobytes(),
        )
        for number, (p, declared, at) in enumerate(zip(parameters, kernel.parameters, addresses, strict=True))
    )
    launch = Launch(kernel, geometry, values)
    return lambda work: device.launcher.run(launch, work)


def _submit(device: Device, stream: int, job: Job) -> None:
    queue = device.stream(stream)
    device.submit(queue, job)
    if os.environ.get("CUDA_LAUNCH_BLOCKING") == "1" and queue not in device.captures:
        device.wait(queue)


@serves("cudaLaunchKernel")
def launch(
    device: Device, stub: int, grid: dim3, block: dim3, arguments: int, shared: int, stream: int
) -> None:
    _submit(device, stream, prepare(device, stub, grid, block, arguments, shared))


@serves("__cudaLaunchKernel", always_answers=True)
def launch_with_brackets(
    device: Device, stub: int, grid: dim3, block: dim3, arguments: int, shared: int, stream: int
) -> None:
    """This one has no result, so its failure is lost unless the program asks for the last error."""
    device.site = replace(device.launch_sites[device.thread].pop(), call="the launch")
    try:
        launch(device, stub, grid, block, arguments, shared, stream)
    except CudaError as error:
        device.unchecked.setdefault(device.thread, (device.site, error.why))
        raise


@serves("cudaLaunchCooperativeKernel")
def launch_cooperative(
    device: Device, stub: int, grid: dim3, block: dim3, arguments: int, shared: int, stream: int
) -> None:
    _submit(device, stream, prepare(device, stub, grid, block, arguments, shared, is_cooperative=True))


@serves("cudaLaunchKernelExC")
def launch_configured(device: Device, configuration: int, stub: int, arguments: int) -> None:
    given = device.process.get(cudaLaunchConfig_t, configuration)
    listed = device.process.read(given.attrs, _ATTRIBUTE.size * given.numAttrs)
    values = {which: (x, y, z) for which, x, y, z in _ATTRIBUTE.iter_unpack(listed.tobytes())}
    is_cooperative, cluster = bool(values.get(_COOPERATIVE, (0,))[0]), values.get(_CLUSTER, (1, 1, 1))
    grid, block, shared = given.gridDim, given.blockDim, given.dynamicSmemBytes
    _submit(
        device, given.stream, prepare(device, stub, grid, block, arguments, shared, is_cooperative, cluster)
    )


@serves("cudaFuncSetAttribute")
def set_attribute(device: Device, stub: int, which: int, value: int) -> None:
    kernel = _kernel(device, stub)
    if which == _MOST_DYNAMIC_BYTES:
        if not 0 <= value <= (most := properties.SM.shared_bytes_per_block - kernel.static_bytes):
            raise CudaError(Code.INVALID_VALUE, f"it asks for {value:,} bytes, and the limit is {most:,}")
        kernel.most_dynamic_bytes = value


@serves("cudaFuncGetAttributes")
def get_attributes(device: Device, answer: int, stub: int) -> None:
    kernel, capability = _kernel(device, stub), architecture.number(device.executable.arch)
    fitting = max(n for n in range(32, MAX_THREADS + 1, 32) if _blocks_per_sm(kernel, n, 0))
    attributes = cudaFuncAttributes(
        sharedSizeBytes=kernel.static_bytes,
        localSizeBytes=kernel.resource(r"(\d+) bytes stack frame"),
        maxThreadsPerBlock=min(fitting, kernel.launch_bound or fitting),
        numRegs=kernel.registers,
        ptxVersion=capability,
        binaryVersion=capability,
        maxDynamicSharedSizeBytes=kernel.dynamic_bytes_allowed,
        preferredShmemCarveout=-1,
    )
    device.process.write(answer, bytes(attributes))


@serves("cudaFuncGetName")
def get_name(device: Device, answer: int, stub: int) -> None:
    device.process.put(answer, "Q", device.process.keep(_kernel(device, stub).symbol.encode()))


@serves(
    "cudaOccupancyMaxActiveBlocksPerMultiprocessor/4",
    "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
)
def get_occupancy(device: Device, answer: int, stub: int, threads: int, shared: int, _: int = 0) -> None:
    if threads < 1:
        raise CudaError(Code.INVALID_VALUE, "the block is empty")
    device.process.put(answer, "i", _blocks_per_sm(_kernel(device, stub), threads, shared))
