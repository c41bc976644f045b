"""Shared memory as the TMA and `wgmma` use it: in 16-byte chunks, and until some event.

An operation takes effect as soon as it begins. But until a thread knows of the event that ends it, that
thread may not touch what the operation writes, nor write what it reads.
"""

from dataclasses import dataclass

import numpy as np

from gpubook.emulator.faults import stamps
from gpubook.emulator.faults.async_report import AsyncReporter, Deed, place
from gpubook.emulator.faults.ordering import Ordering
from gpubook.emulator.faults.report import Reporter
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.machine.lanes import WARP, Lanes
from gpubook.emulator.machine.mbarriers import MBarriers
from gpubook.emulator.memory.memory import Memory
from gpubook.emulator.memory.regions import Access, Kind, Region, Site, Space
from gpubook.emulator.memory.tiles import CHUNK
from gpubook.emulator.ptx.types import Array, spread
from gpubook.errors import KernelFault

WGMMA, COPY, STORE = "the wgmma", "the copy", "the bulk store"
_BYTE = np.dtype(np.uint8)


@dataclass(frozen=True)
class Transfer:
    """It has ended, for a thread whose clock has a time for `event` that is not before its own."""

    by: str
    deed: Deed
    event: int
    reduces: bool = False


@dataclass(frozen=True)
class Chunks:
    """Places in one block's copy of a region. `rows` index the region's storage."""

    region: Region
    addresses: Array
    rows: Array


class AsyncProxy:
    def __init__(self, memory: Memory, ordering: Ordering, barriers: MBarriers, report: Reporter) -> None:
        self._memory = memory
        self._ordering = ordering
        self._layout = ordering.layout
        self._barriers = barriers
        self._report = report
        self._faults = AsyncReporter(report, ordering.layout)
        self._transfers: list[Transfer] = []
        self._ends = np.zeros((2, 64), np.int32)  # the event and the time of each, counting from 1
        # For each chunk, the number of its last transfer: under None for writes, and else by who reads.
        self._users: dict[Region, dict[tuple[str, int] | None, Array]] = {}
        self._fenced = np.zeros(self._layout.size, np.int32)

    def fence(self, ids: Array) -> None:
        """It covers the writes of these threads of one block, and all that they have seen."""
        clocks = self._ordering.clocks
        fenced = self._fenced.reshape(-1, clocks.threads)[ids[0] // clocks.threads]
        np.maximum(fenced, clocks.seen(self._ordering.knowledge(ids)), out=fenced)

    def read(self, transfer: Transfer, chunks: Chunks, readers: Array) -> tuple[Array, Array | None]:
        """Their bytes, and the origin of each that is undefined if any is.

        `readers` has the lanes that must be ordered after the writes: a row for each equal part of the
        chunks, which are along their first axis, or several rows for each if there is only one part.
        """
        values = self._table(chunks.region)[chunks.rows]
        if not self._memory.shadow_of(chunks.region):
            return values, None
        deed, users = transfer.deed, self._users_of(chunks.region)
        if None in users:
            numbers = np.unique(users[None][chunks.rows])
            is_over = self._is_over(readers[..., None], numbers).any(axis=-2).reshape(-1, len(numbers))
            for warp, which in np.argwhere(~is_over)[:1].tolist():
                index = int((users[None][chunks.rows] == numbers[which]).argmax())
                reader = Deed(int(readers.reshape(len(is_over), -1)[warp, 0]), deed.line, deed.time)
                self._early_read(reader, self._says(transfer, "reads", chunks, index), int(numbers[which]))
        origins = self._check_stores(transfer, chunks, readers[..., 0])
        self._note(transfer, chunks, (transfer.by, deed.lane % self._layout.block_lanes))
        return values, origins

    def write(self, transfer: Transfer, chunks: Chunks, values: Array, origins: Array | None) -> None:
        if shadow := self._memory.shadow_of(chunks.region):
            deed, access = transfer.deed, self._access(transfer, chunks)
            shadow.file_reads()  # first, since it may narrow the cells
            cells = shadow.cells(access)
            writers = np.zeros_like(cells) if shadow.writers is None else shadow.writers[cells]
            for key, users in self._users_of(chunks.region).items():
                numbers = users[chunks.rows]
                for index in np.flatnonzero(~self._is_over(deed.lane, numbers))[:1].tolist():
                    if not (key is None and transfer.reduces and self._transfers[numbers[index] - 1].reduces):
                        self._overwrite(
                            deed, self._says(transfer, "writes", chunks, index), int(numbers[index])
                        )
            for earlier in (*(readers[cells] for readers in shadow.readers.values()), writers):
                self._require_order(transfer, chunks, earlier, writers)
            # The stamp of a read says "written" and races with no later read: `check` judges those.
            stamp = stamps.without_thread(
                deed.time, self._ordering.timeline.place_code(deed.line, False), Kind.READ
            )
            shadow.note_write(cells, np.array(stamp + self._layout.first_thread + deed.lane, np.int64))
            self._memory.mark(access, None if origins is None else Taint.of_bytes(origins, _BYTE, CHUNK))
            self._note(transfer, chunks, None)
        self._table(chunks.region)[chunks.rows] = values

    def peek(self, chunks: Chunks) -> Array:
        return np.asarray(self._table(chunks.region)[chunks.rows])

    def check(self, access: Access) -> None:
        """For an ordinary load, store or atomic."""
        lanes, is_write = access.lanes, access.site.kind >= Kind.WRITE
        rows = spread(access.rows, lanes.count) * access.site.size // CHUNK
        for key, users in self._users.get(access.region, {}).items():
            if (key is None or is_write) and (numbers := users[rows]).any():
                for index in np.flatnonzero(~self._is_over(lanes.ids, numbers))[:1].tolist():
                    deed = Deed(int(lanes.ids[index]), self._report.here(access.site.line), 0)
                    blame = self._overwrite if is_write else self._early_read
                    blame(deed, self._report.deed(access, index), int(numbers[index]))

    def end(self, block: int, clock: Array) -> None:
        """`clock` is what the block's threads knew when they ended."""
        for users in (users for by_key in self._users.values() for users in by_key.values()):
            for number in np.unique(users.reshape(self._layout.blocks, -1)[block]).tolist():
                transfer = self._transfers[number - 1]
                if number and transfer.by != WGMMA and clock[transfer.event] < transfer.deed.time:
                    self._report.note(self._faults.exits_during(block, transfer.by, transfer.deed))

    def _check_stores(self, transfer: Transfer, chunks: Chunks, readers: Array) -> Array | None:
        """What threads have stored must be ordered before the transfer, and fenced."""
        shadow, access, deed = (
            self._memory.shadow_of(chunks.region),
            self._access(transfer, chunks),
            transfer.deed,
        )
        assert shadow
        cells = shadow.cells(access)
        writers = np.zeros_like(cells) if shadow.writers is None else shadow.writers[cells]
        parts = list(writers.reshape(len(readers), -1)) if stamps.kind(writers).any() else []
        for start, (part, lanes) in enumerate(zip(parts, readers, strict=False)):
            stores, places = np.unique(part, return_index=True)
            is_store = stamps.kind(stores) >= Kind.WRITE
            stores, places = stores[is_store], (start * len(part) + places[is_store]) // cells.shape[1]
            pairs = np.tile(stores, len(lanes)), lanes.repeat(len(stores))
            is_ordered = self._ordering.is_ordered(*pairs, transfer.by == WGMMA).reshape(len(lanes), -1)
            is_fenced = stamps.time(stores) < self._fenced[stamps.thread(stores) - self._layout.first_thread]
            for is_wrong, word in (
                (stamps.kind(stores) == Kind.COPY, self._faults.unfinished_copy),
                (~is_ordered.all(axis=0), self._faults.unordered),
                (~is_fenced, self._faults.unfenced),
            ):
                for index in np.flatnonzero(is_wrong)[:1].tolist():
                    what = self._says(transfer, "reads", chunks, int(places[index]))
                    self._report.note(word(deed, what, self._deed(stores[index])))
        taint = self._memory.marks(access)
        origins = taint.origins if taint else None
        if not writers.all():
            what = self._says(transfer, "reads", chunks, int(writers.all(axis=1).argmin()))
            fault = self._stale(deed, what, True) or self._faults.unwritten(
                deed, what, self._report.has_bulk_loads
            )
            if not writers.any():
                self._report.note(fault)
            # A part may be padding, whose results are thrown away.
            unwritten = (writers == 0).repeat(CHUNK // cells.shape[1], axis=1)
            origin = np.int32(self._report.causes.add(lambda *_: fault))
            origins = np.maximum(unwritten * origin, 0 if origins is None else origins)
        return None if origins is None else origins.reshape(*chunks.rows.shape, CHUNK)

    def _require_order(self, transfer: Transfer, chunks: Chunks, earlier: Array, writers: Array) -> None:
        """`earlier` are the stamps of ordinary accesses to the cells that a transfer writes."""
        found, places = np.unique(earlier, return_index=True)
        is_ordinary = stamps.kind(found) >= Kind.WRITE if earlier is writers else found != 0
        found, places, deed = found[is_ordinary], places[is_ordinary], transfer.deed
        is_ordered = self._ordering.is_ordered(found, np.full(len(found), deed.lane))
        for index in np.flatnonzero(~is_ordered | (stamps.kind(found) == Kind.COPY))[:1].tolist():
            other, chunk = self._deed(found[index]), int(places[index]) // earlier.shape[1]
            what, reader = self._says(transfer, "writes", chunks, chunk), self._faults.thread(other.lane)
            if earlier is writers:
                is_copy = stamps.kind(found[index]) == Kind.COPY
                fault = (self._faults.unfinished_copy if is_copy else self._faults.unordered)(
                    deed, what, other
                )
            elif not writers[chunk].any():
                read = f"{reader} reads {place(chunks.region, int(chunks.addresses.flat[chunk]))}"
                fault = self._stale(other, read, True, transfer.event) or self._faults.early_read(
                    other, read, deed
                )
            else:
                by = f"the load by {reader}"
                fault = self._stale(deed, what, False) or self._faults.overwritten(
                    deed, what, by, other, False
                )
            self._report.note(fault)

    def _early_read(self, deed: Deed, what: str, number: int) -> None:
        copy = self._transfers[number - 1]
        self._report.note(
            self._stale(deed, what, True, copy.event) or self._faults.early_read(deed, what, copy.deed)
        )

    def _overwrite(self, deed: Deed, what: str, number: int) -> None:
        use = self._transfers[number - 1]
        fault = self._stale(deed, what, False)
        if not fault and use.by == WGMMA and (release := self._barriers.release_after(use.deed, deed.lane)):
            fault = self._faults.early_release(release, use.deed, what, deed.line)
        has_begun = bool(self._ordering.follows(np.array([deed.lane]), use.deed.lane, use.deed.time)[0])
        self._report.note(fault or self._faults.overwritten(deed, what, use.by, use.deed, has_begun))

    def _stale(self, deed: Deed, what: str, is_reading: bool, event: int | None = None) -> KernelFault | None:
        wait = self._barriers.stale_wait(deed.lane, is_reading, event)
        outcome = f"{what} too early, at line {deed.line}"
        return self._faults.stale_wait(deed.lane, wait, outcome) if wait else None

    def _is_over(self, ids: Array | int, numbers: Array) -> Array:
        events, times = self._ends[:, numbers]
        return np.asarray(self._ordering.clocks.at(ids, events) >= times)

    def _note(self, transfer: Transfer, chunks: Chunks, key: tuple[str, int] | None) -> None:
        self._transfers.append(transfer)
        number, users = len(self._transfers), self._users_of(chunks.region)
        if number == self._ends.shape[1]:
            self._ends = np.pad(self._ends, ((0, 0), (0, number)))
        self._ends[:, number] = transfer.event, transfer.deed.time
        if key not in users:
            users[key] = np.zeros(len(self._table(chunks.region)), np.int32)
        users[key][chunks.rows] = number

    def _users_of(self, region: Region) -> dict[tuple[str, int] | None, Array]:
        return self._users.setdefault(region, {})

    def _table(self, region: Region) -> Array:
        return self._memory.bytes_of(region).reshape(-1, CHUNK)

    def _access(self, transfer: Transfer, chunks: Chunks) -> Access:
        site = Site(transfer.deed.line, Kind.READ, _BYTE, CHUNK, Space.SHARED)
        lanes = Lanes(self._layout, np.full(chunks.rows.size, transfer.deed.lane))
        return Access(site, lanes, chunks.region, chunks.addresses.ravel(), chunks.rows.ravel())

    def _says(self, transfer: Transfer, verb: str, chunks: Chunks, index: int) -> str:
        where = place(chunks.region, int(chunks.addresses.flat[index]))
        return f"{transfer.by} of {self._faults.thread(transfer.deed.lane)} {verb} {where}"

    def _deed(self, stamp: Array) -> Deed:
        line = self._ordering.timeline.lines[stamps.place_code(stamp)]
        return Deed(int(stamps.thread(stamp)) - self._layout.first_thread, line, int(stamps.time(stamp)))


def warps_of(first: int, count: int) -> Array:
    """A row of lanes for each of so many warps."""
    return first + np.arange(count * WARP).reshape(count, WARP)
