"""Checks each access against the earlier ones that its shadow remembers.

The emulator runs threads in lockstep, which would hide most races. So a race is judged by what orders two
accesses, never by the order in which they happened to run.

Two writes that race are a fault at once. A read that races gives an undefined value. Where the write comes
second, the value has gone its way already, so the read is noted in `Timeline.racing_reads` for a second run.
"""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.faults import stamps
from gpubook.emulator.faults.ordering import Blame, Ordering
from gpubook.emulator.faults.report import Earlier, Reporter
from gpubook.emulator.faults.shadow import Shadow
from gpubook.emulator.faults.suspects import blaming
from gpubook.emulator.faults.undefined import Taint, union
from gpubook.emulator.memory.regions import Access, Kind, Space
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault

_READS = {Kind.READ, Kind.PEEK, Kind.POLL}
_DELIBERATE = {Kind.POLL, Kind.SIGNAL, Kind.UPDATE, Kind.CLAIM}


def _conflict(first: Kind, second: Kind) -> bool:
    pair = {first, second}
    return not (pair <= _READS or pair <= _DELIBERATE or pair == {Kind.PEEK, Kind.CLAIM})


_CONFLICTS = np.array([[_conflict(first, second) for second in Kind] for first in Kind])


class RaceDetector:
    """`differs` says, for each thread, whether the value that it stores is another than the one in memory.

    `spend` is told how many earlier reads had to be searched.
    """

    def __init__(self, ordering: Ordering, report: Reporter, spend: Callable[[int], None]) -> None:
        self._spend = spend
        self._ordering = ordering
        self._timeline = ordering.timeline
        self._report = report

    def read(self, shadow: Shadow, access: Access) -> Taint | None:
        site, timeline = access.site, self._timeline
        is_shared = access.region.space is Space.SHARED
        # `volatile` does not make up for a missing __syncwarp.
        kind = Kind.READ if is_shared and site.is_volatile_data else site.kind
        may_be_unwritten = is_shared and not shadow.is_all_written
        timeline.reads += 1
        self._ordering.begin_access(access.lanes)
        taints = []
        if timeline.is_second_run:
            taints = [
                self._taint(access, *racing) for racing in timeline.racing_reads.get(timeline.reads, ())
            ]
        if shadow.has_recent_writes or shadow.copies_in_flight or may_be_unwritten:
            writers = self._writers(shadow, access)
            if may_be_unwritten and not writers.all():
                taints.append(self._spoil(access, writers == 0, self._report.unwritten))
            if site.is_read_only and writers.any():
                taints.append(self._spoil(access, writers != 0, self._report.stale))
            if shadow.has_recent_writes and (racing := self._racing(access, kind, writers)) is not None:
                threads = racing.nonzero()[0]
                taints.append(self._taint(access, racing, self._race(access, threads, writers[racing])))
        shadow.note_read(access, self._stamp(access, kind), timeline.reads)
        return union(taints) if taints else None

    def before_write(self, shadow: Shadow, access: Access, differs: Callable[[], Array]) -> None:
        self._ordering.begin_access(access.lanes)
        shadow.file_reads()
        if shadow.has_recent_writes or shadow.copies_in_flight:
            self._require_order(access, self._writers(shadow, access), differs)
        self._note_racing_readers(shadow, access)

    def after_write(self, shadow: Shadow, access: Access, differs: Callable[[], Array]) -> None:
        kind = access.site.kind
        mine = self._stamps(access, kind)
        winners = shadow.note_write(shadow.cells(access), mine)
        if kind is Kind.COPY:
            shadow.copies_in_flight += access.lanes.count
        if kind is not Kind.SIGNAL and (winners != mine).any():
            self._require_order(access, winners, differs)

    def update(self, shadow: Shadow, access: Access) -> None:
        self._ordering.begin_access(access.lanes)
        shadow.file_reads()
        writers = self._writers(shadow, access)
        if access.region.space is Space.SHARED and not access.site.is_overwrite and not writers.all():
            line, culprit = self._report.here(access.site.line), int(writers.all(axis=1).argmin())
            self._report.note(blaming(self._report.unwritten(access, culprit, line), access, culprit))
        self._require_order(access, writers)
        self._note_racing_readers(shadow, access)
        shadow.note_write(shadow.cells(access), self._stamps(access, access.site.kind))

    def finish_copy(self, shadow: Shadow, access: Access) -> None:
        """The copy counts as written now, so other threads need a barrier after the wait, not before it."""
        shadow.note_write(shadow.cells(access), self._stamps(access, Kind.WRITE))
        shadow.copies_in_flight -= access.lanes.count

    def _writers(self, shadow: Shadow, access: Access) -> Array:
        cells = shadow.cells(access)
        writers = np.zeros(cells.shape, np.int64) if shadow.writers is None else shadow.writers.take(cells)
        if shadow.copies_in_flight and access.site.kind is not Kind.COPY:
            for index, column in np.argwhere(stamps.kind(writers) == Kind.COPY)[:1]:
                copy = self._earlier(writers[index, column])
                self._report.note(
                    blaming(self._report.unfinished_copy(access, index, copy), access, index, copy)
                )
        return writers

    def _taint(self, access: Access, spoiled: Array, blame: Blame) -> Taint:
        """`spoiled` marks some of the cells that were read."""
        count = int(spoiled.sum())
        origins = np.zeros(spoiled.shape, np.int32)
        origins[spoiled] = self._report.causes.add(lambda _, __, used: blame(used), count) + np.arange(count)
        return Taint.of_bytes(origins, access.site.dtype, access.site.count)

    def _spoil(
        self, access: Access, spoiled: Array, word: Callable[[Access, int, Line], KernelFault]
    ) -> Taint:
        threads, line = spoiled.nonzero()[0], self._report.here(access.site.line)

        def blame(used: Array) -> KernelFault:
            index = int(threads[used[0]])
            return blaming(word(access, index, line), access, index)

        return self._taint(access, spoiled, blame)

    def _require_order(
        self, access: Access, writers: Array, differs: Callable[[], Array] | None = None
    ) -> None:
        racing = self._racing(access, access.site.kind, writers)
        if racing is not None and differs:
            # Plain writes of one value give the same result in any order.
            racing &= differs()[:, None] | np.isin(stamps.kind(writers), (Kind.UPDATE, Kind.CLAIM))
        if racing is not None and (count := racing.sum()):
            self._report.note(self._race(access, racing.nonzero()[0], writers[racing])(np.arange(count)))

    def _note_racing_readers(self, shadow: Shadow, access: Access) -> None:
        """The shadow's few readers say whether there is any race. Its history then gives every one."""
        if not shadow.readers:
            return
        cells = shadow.cells(access)
        readers = np.hstack([held.take(cells) for held in shadow.readers.values()])
        if (racing := self._racing(access, access.site.kind, readers)) is None:
            return
        writer_of = np.full(shadow.cell_count, -1, np.int32)
        writer_of[cells] = np.arange(len(cells))[:, None]
        found = [np.zeros(0, np.int64)]
        for read, stamp, number in shadow.history:
            writers = writer_of.take(shadow.cells(read))
            if (is_hit := writers >= 0).any():
                threads, others = writers[is_hit], read.lanes.threads[is_hit.nonzero()[0]] + stamp
                is_hit[is_hit] = races = self._races(access, access.site.kind, threads, others)
                if races.any() and not self._timeline.is_second_run:
                    blame = self._race(access, threads[races], others[races])
                    self._timeline.racing_reads.setdefault(number, []).append((is_hit, blame))
                found.append(others[races])
        self._spend(len(shadow.history))
        lost = np.flatnonzero(~np.isin(readers[racing], np.concatenate(found)))
        if len(lost):
            self._report.note(self._race(access, racing.nonzero()[0], readers[racing])(lost))

    def _racing(self, access: Access, kind: Kind, earlier: Array) -> Array | None:
        """Which of the earlier accesses race with this one. There is a row of them for each thread."""
        if not earlier.any():
            return None
        racing = (earlier != 0) & (stamps.thread(earlier) != access.lanes.threads[:, None])
        if racing.any():
            racing[racing] = self._races(access, kind, racing.nonzero()[0], earlier[racing])
        return racing if racing.any() else None

    def _races(self, access: Access, kind: Kind, threads: Array, earlier: Array) -> Array:
        ordering, ids = self._ordering, access.lanes.ids[threads]
        races = _CONFLICTS[kind].take(stamps.kind(earlier))
        if access.site.is_volatile_data:  # nor does `volatile` make up for a fence between blocks
            races |= (stamps.kind(earlier) == Kind.SIGNAL) & ordering.is_flagged_from_afar(earlier, ids)
        if races.any():
            races &= ~ordering.is_ordered(earlier, ids, access.site.is_by_warp)
        return np.asarray(races)

    def _race(self, access: Access, threads: Array, earlier: Array) -> Blame:
        """Of several pairs it blames the two threads that are farthest apart, whose cure serves for all."""
        line, ids = self._report.here(access.site.line), access.lanes.ids[threads]
        lacks_fence, now = self._ordering.is_flagged(earlier, ids), self._timeline.now

        def blame(used: Array) -> KernelFault:
            block_lanes = self._ordering.layout.block_lanes
            distances = stamps.distance(access.lanes.threads[threads], stamps.thread(earlier), block_lanes)
            candidates = np.concatenate([used, np.arange(len(threads))])
            pair = candidates[distances[candidates].argmax()]
            other = self._earlier(earlier[pair])
            fault = self._report.race(access, int(threads[pair]), line, other, bool(lacks_fence[pair]))
            return blaming(fault, access, int(threads[pair]), other, now)

        return blame

    def _stamp(self, access: Access, kind: Kind) -> int:
        site = access.site
        place = self._timeline.place_code(self._report.here(site.line), site.is_by_warp)
        return stamps.without_thread(self._timeline.now, place, kind)

    def _stamps(self, access: Access, kind: Kind) -> Array:
        return access.lanes.threads[:, None] + self._stamp(access, kind)

    def _earlier(self, stamp: Array) -> Earlier:
        line = self._timeline.lines[stamps.place_code(stamp)]
        return Earlier(
            int(stamps.thread(stamp)), line, Kind(int(stamps.kind(stamp))), int(stamps.time(stamp))
        )
