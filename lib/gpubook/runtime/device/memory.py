"""Gives out the addresses that host and kernels share.

They lie where a process has nothing, so the host's touch of device memory stops it. None is used twice, so
a freed pointer stays wrong. And they lie far apart, so an index out of bounds lands in no other allocation.
"""

import bisect
import re

import numpy as np

from gpubook.emulator.ptx.types import Array
from gpubook.errors import LaunchError
from gpubook.runtime.device.allocation import OPEN, PAGE, Allocation, Sort, fresh_bytes
from gpubook.runtime.device.failures import Code, CudaError, plural
from gpubook.runtime.host.places import Site
from gpubook.runtime.host.process import Process

MOST_BYTES = 8 << 30
_H100_BYTES = 80 << 30
_WINDOW = range(0x3000_0000_0000, 0x5000_0000_0000)
# The gap on each side starts wider than any `int` index reaches, and is halved after so many allocations.
_WIDEST_GAP, _NARROWEST_GAP, _HALVED_AFTER = 1 << 34, 1 << 18, 128
_NOTHING = np.zeros(0, np.uint8)
_CASTS = r"(?:\([\w\s]+\*[\s*]*\)|\w+_cast\s*<[^;]*?>|[\s(&])*"
_NAMED = re.compile(
    rf"(?:Malloc|HostAlloc|HostRegister)\w*\s*\({_CASTS}((?:\w|\.|->|\[[^\]]*\])+)|_vector\s*<[^;]*?>\s+(\w+)"
)


class Memory:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._allocations: list[Allocation] = []
        self._bounds = [_WINDOW.start]
        self._registered: list[Allocation] = []
        self._names: set[str] = set()
        self._calls_on_line: dict[object, dict[tuple[int, ...], int]] = {}
        self.used = 0

    @property
    def live(self) -> list[Allocation]:
        return [allocation for allocation in self._allocations + self._registered if not allocation.freed]

    def near(self, address: int) -> Allocation | None:
        """The allocation, live or freed, that an address was meant for."""
        if _WINDOW.start <= address < self._bounds[-1]:
            return self._allocations[bisect.bisect_right(self._bounds, address) - 1]
        return next((known for known in self._registered if known.base <= address < known.end), None)

    def numbers(self, addresses: Array) -> Array:
        numbers = np.searchsorted(self._bounds, addresses, side="right")
        for number, known in enumerate(self._registered, len(self._bounds) + 1):
            numbers[(addresses >= known.base) & (addresses < known.end)] = number
        return numbers

    def allocate(self, sort: Sort, size: int, site: Site | None, name: str = "") -> Allocation:
        gap = max(_WIDEST_GAP >> len(self._allocations) // _HALVED_AFTER, _NARROWEST_GAP)
        base = self._bounds[-1] + gap
        end = base + size + -size % _NARROWEST_GAP + gap
        if self.used + size > _H100_BYTES:
            raise CudaError(Code.MEMORY_ALLOCATION, f"it asks for {plural(size, 'byte')}")
        if self.used + size > MOST_BYTES or end > _WINDOW.stop:
            raise LaunchError(
                f"{site} is too large to emulate: it asks for {plural(size, 'byte')}, with {self.used:,} in "
                f"use. {MOST_BYTES >> 30} GiB in all would do: use a smaller problem here."
            )
        allocation = self._describe(sort, base, size, site, name)
        if allocation.is_on_host:
            if not self._process.map(base, allocation.extent):
                raise CudaError(Code.MEMORY_ALLOCATION, "the host has no room for it")
            allocation.pages = np.full(-(-size // PAGE), OPEN, np.int8)
            self._process.write(base, fresh_bytes(base, allocation.extent))
        else:
            allocation.data = np.zeros(allocation.extent, np.uint8)
            allocation.is_written = np.zeros(allocation.extent, bool)
        self._allocations.append(allocation)
        self._bounds.append(end)
        self.used += size
        return allocation

    def register(self, base: int, size: int, site: Site) -> None:
        if any(known.base < base + size and base < known.end for known in self._registered):
            raise CudaError(Code.HOST_MEMORY_ALREADY_REGISTERED, "a part of the range is registered already")
        allocation = self._describe(Sort.REGISTERED, base, size, site, "")
        allocation.pages = np.full(max(allocation.end - allocation.first_page, 0) // PAGE, OPEN, np.int8)
        self._registered.append(allocation)

    def free(self, allocation: Allocation, site: Site) -> None:
        allocation.freed, allocation.data, allocation.is_written = site, _NOTHING, None
        self._names.discard(allocation.name)
        if allocation.sort is Sort.REGISTERED:
            self._registered.remove(allocation)
            return
        self.used -= allocation.size
        if allocation.is_on_host:
            self._process.unmap(allocation.base, allocation.extent)
            allocation.pages = None

    def _describe(self, sort: Sort, base: int, size: int, site: Site | None, name: str) -> Allocation:
        """It is called by the pointer that its line assigns, and by a number if that is not enough."""
        if site:  # a line may have several calls, which come in the order in which they are written
            calls = self._calls_on_line.setdefault(tuple(site.places.of(site.frames)), {})
            turn, found = calls.setdefault(site.frames, len(calls)), _NAMED.findall(site.place.code)
            name = "".join(found[turn]) if turn < len(found) else ""
        number = f"allocation {len(self._allocations) + len(self._registered) + 1}"
        name = number if not name else f"`{name}` ({number})" if f"`{name}`" in self._names else f"`{name}`"
        self._names.add(name)
        return Allocation(
            name=name,
            base=base,
            size=size,
            data=_NOTHING,
            is_written=None,
            sort=sort,
            process=self._process,
            made=site,
        )
