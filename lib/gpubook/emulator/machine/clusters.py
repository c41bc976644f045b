"""The barrier across a cluster, and the rule that a block's shared memory is used only while it runs."""

import numpy as np

from gpubook.emulator.faults.async_report import AsyncReporter, Deed
from gpubook.emulator.faults.clocks import grouped
from gpubook.emulator.faults.flags import join
from gpubook.emulator.faults.ordering import Ordering
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import Array


class Clusters:
    """`is_living` marks the lanes of the batch that have not ended. The barrier waits for those alone."""

    def __init__(self, ordering: Ordering, report: AsyncReporter, is_living: Array, is_checked: bool) -> None:
        self._ordering = ordering
        self._layout = layout = ordering.layout
        self._report = report
        self._is_living = is_living
        self._is_checked = is_checked
        self._arrivals, self._waits = np.zeros((2, layout.size), np.int32)
        self._told: dict[tuple[int, int], Array] = {}  # by cluster, for its last two phases
        # For each block, the last visit by each thread of its cluster: its time, and an index into `_lines`.
        self._visits = np.zeros((2, layout.blocks, layout.cluster_lanes), np.int32)
        self._lines: list[Line] = []

    def is_in_step(self, lanes: Lanes, has_arrived: bool) -> Array:
        """A thread must arrive and wait in turn."""
        return np.asarray(self._arrivals[lanes.ids] - self._waits[lanes.ids] == has_arrived)

    def arrive(self, lanes: Lanes, releases: bool) -> None:
        self._arrivals[lanes.ids] += 1
        for ids in grouped(lanes.ids, lanes.blocks) if self._is_checked else ():
            key, clock = self._key(ids), self._ordering.knowledge(ids, releases)
            self._told[key] = join([clock, self._told.get(key, clock)])

    def missing(self, lanes: Lanes) -> Array:
        """For each thread, a lane of its cluster that has yet to arrive, or -1."""
        size = self._layout.cluster_lanes
        arrivals = np.where(self._is_living, self._arrivals, np.iinfo(np.int32).max)
        last = arrivals.reshape(-1, size).argmin(axis=1)[lanes.ids // size] + lanes.ids // size * size
        return np.where(arrivals[last] > self._waits[lanes.ids], -1, last)

    def depart(self, lanes: Lanes) -> None:
        self._waits[lanes.ids] += 1
        for ids in grouped(lanes.ids, lanes.blocks) if self._is_checked else ():
            self._ordering.learn(ids, self._told[self._key(ids)])

    def visit(self, ids: Array, owners: Array, line: Line, is_a_copy: bool = False) -> None:
        """These threads reach into those blocks. Whether a copy has ended is for its mbarrier to say."""
        layout = self._layout
        if not (is_guest := owners != ids // layout.block_lanes).any():
            return
        ids, owners, now = ids[is_guest], owners[is_guest], self._ordering.timeline.now
        has_ended = ~np.asarray(self._is_living.reshape(layout.blocks, -1).any(axis=1))[owners]
        for chosen in grouped(np.arange(len(ids)), owners):
            block, guests = int(owners[chosen[0]]), ids[chosen]
            if not (knows := self._ordering.knows_started(guests, block)).all():
                self._report.note(
                    self._report.not_started(block, Deed(int(guests[knows.argmin()]), line, now))
                )
            if has_ended[chosen[0]]:
                self._report.note(self._report.exits_early(block, Deed(int(guests[0]), line, now)))
        if not is_a_copy:
            self._visits[:, owners, ids % layout.cluster_lanes] = [[now], [len(self._lines)]]
            self._lines.append(line)

    def end(self, block: int, clock: Array) -> None:
        """`clock` is what the block's threads knew when they ended."""
        times, lines = self._visits[:, block]
        for guest in np.flatnonzero((times > 0) & (times >= self._ordering.clocks.run(clock)))[:1].tolist():
            lane = block * self._layout.block_lanes // len(times) * len(times) + guest
            self._report.note(self._report.exits_early(block, Deed(lane, self._lines[lines[guest]], 0)))

    def _key(self, ids: Array) -> tuple[int, int]:
        return int(ids[0]) // self._layout.cluster_lanes, int(self._arrivals[ids[0]]) % 2
