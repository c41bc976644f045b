"""What the driver says of this GPU's parts, and of how many blocks of a kernel fit on one of its SMs."""

from collections.abc import Sequence

from gpubook.compiler.program import Build
from gpubook.gpu import device, launcher

_ATTRIBUTES = {
    "sms": "MultiProcessorCount",
    "clock_khz": "ClockRate",
    "threads_per_sm": "MaxThreadsPerMultiProcessor",
    "blocks_per_sm": "MaxBlocksPerMultiprocessor",
    "registers_per_sm": "MaxRegistersPerMultiprocessor",
    "shared_bytes_per_sm": "MaxSharedMemoryPerMultiprocessor",
    "shared_bytes_per_block": "MaxSharedMemoryPerBlockOptin",
    "l2_bytes": "L2CacheSize",
    "memory_clock_khz": "MemoryClockRate",
    "memory_bus_bits": "GlobalMemoryBusWidth",
}


def attributes() -> dict[str, int]:
    device.require("A query")
    runtime = device.cupy().cuda.runtime
    return {
        name: int(
            runtime.deviceGetAttribute(getattr(runtime, f"cudaDevAttr{attribute}"), runtime.getDevice())
        )
        for name, attribute in _ATTRIBUTES.items()
    }


def registers(build: Build) -> int:
    """A thread's registers, as the driver counts them."""
    return int(launcher.prepare(build, 1, 0).num_regs)


def resident_blocks(build: Build, launches: Sequence[tuple[int, int]]) -> list[int]:
    """`cuOccupancyMaxActiveBlocksPerMultiprocessor`, for each pair of threads and dynamic shared bytes."""
    with device.explained():
        function = launcher.prepare(build, 1, max(shared for _, shared in launches)).kernel.ptr
        ask = device.cupy().cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
        return [int(ask(function, threads, shared)) for threads, shared in launches]
