"""Says which accesses a fault is about, however it is worded, so that they can be found again and watched."""

from gpubook.emulator.faults.report import Earlier
from gpubook.emulator.memory.regions import Access, Kind
from gpubook.errors import KernelFault, Suspect


def blaming(
    fault: KernelFault, access: Access, index: int, other: Earlier | None = None, time: int = 0
) -> KernelFault:
    """`index` picks a thread of the access, which it made at `time`. `other` touched the same bytes."""
    place = access.address(index), access.site.size
    thread, writes = int(access.lanes.threads[index]), access.site.kind >= Kind.WRITE
    fault.suspects = (Suspect(thread, fault.line or 0, *place, writes, time),)
    if other:
        fault.suspects += (
            Suspect(other.thread, int(other.line), *place, other.kind >= Kind.WRITE, other.time),
        )
    return fault
