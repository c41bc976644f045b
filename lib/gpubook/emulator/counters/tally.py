"""Adds up what a launch does, line by line, and keeps a log of its first block."""

from collections import Counter, defaultdict

import numpy as np

from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build
from gpubook.emulator.counters import traffic
from gpubook.emulator.counters.journal import Journal, Work
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.memory.regions import Access, Kind, Space
from gpubook.emulator.ptx.types import Array, spread
from gpubook.emulator.trace import Counts, Trace

_OPERATIONS = {
    **dict.fromkeys((Kind.READ, Kind.PEEK, Kind.POLL), "load"),
    **dict.fromkeys((Kind.WRITE, Kind.SIGNAL, Kind.COPY), "store"),
}


class Tally:
    """`call_line` stands in for the lines of a function that is not the reader's."""

    def __init__(self) -> None:
        self._lines: dict[int, Counter[str]] = defaultdict(Counter)
        self._visits: dict[tuple[Work, int], list[int]] = defaultdict(lambda: [0, 0])
        self._warps_issued = self._threads_issued = 0.0
        self._journal = Journal()

    def visit(self, work: Work, lanes: Lanes, call_line: int) -> None:
        visits = self._visits[work, call_line]
        visits[0] += lanes.warp_count
        visits[1] += lanes.count
        self._journal.visit(work, lanes, int(call_line))

    def issue(self, warps: int, threads: int, instructions: float) -> None:
        """So many warps, with so many threads in all, each issue so many machine instructions."""
        self._warps_issued += warps * instructions
        self._threads_issued += threads * instructions

    def part(self, whole: Lanes, ways: list[Lanes]) -> None:
        """Each piece of a warp issues for itself the instruction at which the pieces meet again."""
        self.issue(sum(way.warp_count for way in ways) - whole.warp_count, 0, 1)

    def add(self, line: int, name: str, count: int) -> None:
        self._lines[int(line)][name] += count

    def access(self, parts: list[Access], call_line: int) -> None:
        """One instruction's accesses, split by region. A warp makes one request of each space."""
        site = parts[0].site
        if site.kind not in _OPERATIONS or site.counted_size == 0:
            return
        operation, line = _OPERATIONS[site.kind], int(site.line or call_line)
        for space in (Space.GLOBAL, Space.SHARED):
            if accesses := [part for part in parts if part.region.space is space]:
                lanes, addresses = _joined(accesses)
                rows = lanes.by_warp(addresses, traffic.ABSENT)
                counts, prefix = self._lines[line], f"{space}_{operation}"
                counts[f"{prefix}_bytes"] += lanes.count * (site.counted_size or site.size)
                if space is Space.GLOBAL:
                    counts[f"{prefix}_requests"] += len(rows)
                    counts[f"{prefix}_sectors"] += traffic.sectors(rows)
                elif site.kind is not Kind.COPY:  # Nsight Compute does not count cp.async among shared stores
                    counts[f"{prefix}_requests"] += len(rows)
                    counts[f"{prefix}_conflicts"] += traffic.bank_conflicts(rows, site)
                self._journal.access(accesses[0], operation, line, lanes, rows)

    def trace(self, build: Build, geometry: Geometry) -> Trace:
        for (work, call_line), (warps, threads) in self._visits.items():
            for line, flops in work.instructions:
                counts = self._lines[int(line or call_line)]
                counts.update(warp_instructions=warps, thread_instructions=threads, flops=threads * flops)
            self.issue(warps, threads, work.issued)
        total = sum(self._lines.values(), Counter[str]())
        lines = {line: Counts(**counts) for line, counts in sorted(self._lines.items())}
        lanes = self._threads_issued / self._warps_issued if self._warps_issued else 0.0
        record = self._journal.record(build, geometry)
        return Trace(
            **total, lines=lines, faults=(), config="", _replay=None, _issued_lanes=lanes, _record=record
        )


def _joined(accesses: list[Access]) -> tuple[Lanes, Array]:
    addresses = [spread(access.addresses, access.lanes.count) for access in accesses]
    if len(accesses) == 1:
        return accesses[0].lanes, addresses[0]
    order = np.argsort(np.concatenate([access.lanes.ids for access in accesses]))
    return Lanes.union([access.lanes for access in accesses]), np.concatenate(addresses)[order]
