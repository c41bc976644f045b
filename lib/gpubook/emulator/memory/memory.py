"""Loads, stores and atomic updates by the threads of one batch, each checked before it happens."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gpubook.emulator.counters.tally import Tally
from gpubook.emulator.faults.races import RaceDetector
from gpubook.emulator.faults.report import Reporter
from gpubook.emulator.faults.shadow import Shadow
from gpubook.emulator.faults.suspects import blaming
from gpubook.emulator.faults.undefined import Taint, union
from gpubook.emulator.machine.lanes import Lanes, Layout
from gpubook.emulator.memory import windows
from gpubook.emulator.memory.address_space import AddressSpace, wrapped
from gpubook.emulator.memory.definedness import Definedness, without_padding
from gpubook.emulator.memory.regions import Access, Kind, Region, Site, Space
from gpubook.emulator.ptx.syntax import Variable
from gpubook.emulator.ptx.types import Array, spread

Chosen = Array | slice
_ALL = slice(None)


class Memory:
    """Values come and go as a row of items for each thread, or as one row that they all share.

    Without `races`, only bounds and alignment are checked. Where a run goes on after a fault, a load out of
    bounds gives zero, and a store does nothing. `watchers` see each checked access to shared memory first.
    """

    def __init__(
        self,
        addresses: AddressSpace,
        layout: Layout,
        races: RaceDetector | None,
        report: Reporter,
        tally: Tally | None,
    ) -> None:
        self._addresses = addresses
        self._layout = layout
        self._races = races
        self.stores = 0  # those that other threads could see
        self.watchers: list[Callable[[Access], None]] = []
        self._report = report
        self._tally = tally
        self._heap = addresses.heap
        self._data: dict[Region, Array] = {}
        self._shared_shadows: dict[Region, Shadow] = {}
        self._definedness: dict[Region, Definedness] = {}
        self.listener: Callable[[Site, Lanes, Array], None] | None = None

    def load(self, site: Site, lanes: Lanes, addresses: Array) -> tuple[Array, Taint | None]:
        parts = self._accesses(site, lanes, addresses)
        values = [(chosen, self._table(access).take(access.rows, axis=0)) for chosen, access in parts]
        taints = [(chosen, taint) for chosen, access in parts if (taint := self._check_load(access))]
        shape = lanes.count, site.count
        if not taints:
            return _combine(values, shape, site.dtype), None
        bits = _combine([(chosen, taint.bits) for chosen, taint in taints], shape, np.dtype(np.uint64))
        origins = _combine([(chosen, taint.origins) for chosen, taint in taints], shape, np.dtype(np.int32))
        return _combine(values, shape, site.dtype), Taint(bits, origins).map(lambda a: spread(a, lanes.count))

    def store(
        self, site: Site, lanes: Lanes, addresses: Array, values: Array, taint: Taint | None = None
    ) -> list[Access]:
        values = spread(values, lanes.count)
        parts = self._accesses(site, lanes, spread(addresses, lanes.count))
        for chosen, access in parts:
            if self._is_writable(access):
                self.mark(access, taint and Taint(taint.bits[chosen], taint.origins[chosen]))
                self._store(access, values[chosen])
        return [access for _, access in parts]

    def update(
        self, site: Site, lanes: Lanes, addresses: Array, apply: Callable[[Array, Array, Chosen], Array]
    ) -> Array:
        """`apply` gets a region's items, each thread's index into them, and which threads those are."""
        parts = []
        for chosen, access in self._accesses(site, lanes, spread(addresses, lanes.count)):
            if not self._is_writable(access):
                continue
            if self._races and (shadow := self._shadow(access.region)):
                self._races.update(shadow, access)
            if (defined := self._definedness_of(access.region)) and (taint := defined.load(access)):
                if not site.is_overwrite:
                    self._report.use(taint, site.line, access.lanes, "makes an atomic update of")
                defined.store(access, None)
            if self._heap:
                if not site.is_overwrite and (taint := self._unwritten(access)):
                    self._report.use(taint, site.line, access.lanes, "makes an atomic update of")
                self._heap.note(access, Kind.UPDATE)
            parts.append((chosen, apply(self._table(access)[:, 0], access.rows, chosen)))
        return _combine(parts, (lanes.count,), site.dtype)

    def locate(self, site: Site, lanes: Lanes, addresses: Array) -> list[tuple[Chosen, Access]]:
        """Checks only bounds and alignment. Threads that do not all stay in one region are split."""
        if len(addresses) == 1:
            lowest = highest = ragged = addresses.item()
        else:
            lowest, highest = int(addresses.min()), int(addresses.max())
            ragged = int(np.bitwise_or.reduce(addresses))
        region, size = self._addresses.find(lowest), site.size
        is_inside = region and region.base <= lowest and highest + size <= region.base + region.size
        if region and is_inside and region.gaps is not None:
            is_inside = not region.is_in_a_gap(addresses, size).any()
        if region and is_inside and not ragged % size and _can_reach(site, region):
            return [(_ALL, self._access(site, lanes, region, addresses))]
        return list(self._valid_parts(site, lanes, spread(addresses, lanes.count)))

    def bytes_of(self, region: Region) -> Array:
        return self._bytes(region)

    def shadow_of(self, region: Region) -> Shadow | None:
        return self._shadow(region) if self._races else None

    def marks(self, access: Access) -> Taint | None:
        """What is undefined in bytes that have been written."""
        return defined.load(access) if (defined := self._definedness_of(access.region)) else None

    def mark(self, access: Access, taint: Taint | None) -> None:
        if taint or self._definedness_of(access.region):
            self._store_taint(access, taint)

    def finish_copy(self, access: Access) -> None:
        if self._races and (shadow := self._shadow(access.region)):
            self._races.finish_copy(shadow, access)

    def hand_over(self, lanes: Lanes, source: tuple[Variable, int], target: tuple[Variable, int]) -> None:
        """Copies a parameter or a result between two depths of call."""
        given, taken = self.private(*source), self.private(*target)
        size, count = min(given.shape[1], taken.shape[1]), self._layout.size
        taken[lanes.ids, :size] = given[lanes.ids, :size]
        regions = self._addresses.region_of(*source), self._addresses.region_of(*target)
        if not self._definedness.keys().isdisjoint(regions):
            taints = (self._tracked(region).of_lanes(count) for region in regions)
            for given, taken in zip(*taints, strict=True):
                taken[lanes.ids, :size] = given[lanes.ids, :size]

    def forget(self, variable: Variable, depth: int, lanes: Lanes) -> None:
        if defined := self._definedness.get(self._addresses.region_of(variable, depth)):
            defined.forget(self._layout.size, lanes.ids)

    def private(self, variable: Variable, depth: int) -> Array:
        """A local variable's bytes, a row for each lane of the batch."""
        return self._bytes(self._addresses.region_of(variable, depth)).reshape(self._layout.size, -1)

    def bytes_from(self, address: int, lane: int) -> Array | None:
        """What one thread sees from an address to the end of its region, with no checks."""
        region = self._addresses.find(address)
        if region is None or not region.base <= address < region.base + region.size:
            return None
        if self._heap and region in self._heap.footprints:
            self._heap.is_exact = False
        copy = {Space.LOCAL: lane, Space.SHARED: lane // self._layout.block_lanes}.get(region.space, 0)
        start = copy * region.extent + address - region.origin
        return self._bytes(region)[start : start + region.base + region.size - address]

    def settle_shared(self) -> None:
        """Every block has passed a barrier, so nothing done in shared memory so far can race any more."""
        for shadow in self._shared_shadows.values():
            shadow.settle()

    def close(self) -> None:
        for shadow in self._addresses.shadows.values():
            shadow.file_reads()

    def _shadow(self, region: Region) -> Shadow | None:
        if region.space is not Space.SHARED or not region.is_checked:
            return self._addresses.shadows.get(region)
        if region not in self._shared_shadows:
            self._shared_shadows[region] = Shadow(region.extent * self._layout.blocks)
        return self._shared_shadows[region]

    def _definedness_of(self, region: Region) -> Definedness | None:
        if region.starts_undefined and self._races:
            return self._tracked(region)
        return self._definedness.get(region)

    def _tracked(self, region: Region) -> Definedness:
        if region not in self._definedness:
            unset = self._report.unset(region.declared) if region.starts_undefined else 0
            self._definedness[region] = Definedness(len(self._bytes(region)), unset)
        return self._definedness[region]

    def _check_load(self, access: Access) -> Taint | None:
        if self._heap:
            self._heap.note(access, Kind.READ)
        if not self._races:
            return None
        shadow, defined = self._shadow(access.region), self._definedness_of(access.region)
        raced = self._races.read(shadow, access) if shadow else None
        return union([raced, defined.load(access) if defined else None, self._unwritten(access)])

    def _unwritten(self, access: Access) -> Taint | None:
        if not (self._heap and self._races) or (missing := self._heap.unwritten(access)) is None:
            return None
        origins = self._report.unwritten_global(access, np.asarray(missing.any(axis=1)))
        return Taint.of_bytes(origins[:, None] * missing, access.site.dtype, access.site.count)

    def _store_taint(self, access: Access, taint: Taint | None) -> None:
        if access.region.space is not Space.GLOBAL:
            self._tracked(access.region).store(access, taint)
        elif taint := taint and without_padding(access, taint, self._addresses.structs):
            self._report.use(taint, access.site.line, access.lanes, f"stores in {access.region.name}")

    def _store(self, access: Access, values: Array) -> None:
        table = self._table(access)
        self.stores += access.region.space is not Space.LOCAL
        if self._heap:
            self._heap.note(access, Kind.WRITE)

        def differs() -> Array:
            return np.asarray((table[access.rows] != values).any(axis=1))

        races, shadow = self._races, self._races and self._shadow(access.region)
        if races and shadow:
            races.before_write(shadow, access, differs)
        if access.site.count == 1:  # several times faster than assigning rows
            table[:, 0][access.rows] = values[:, 0]
        else:
            table[access.rows] = values
        if races and shadow:
            races.after_write(shadow, access, differs)

    def _is_writable(self, access: Access) -> bool:
        if not access.region.is_writable:
            self._report.note(blaming(self._report.read_only(access), access, 0))
        elif access.region.space is Space.GLOBAL:
            self._addresses.prepare_to_write(access.region)
        return access.region.is_writable

    def _accesses(self, site: Site, lanes: Lanes, addresses: Array) -> list[tuple[Chosen, Access]]:
        if self.listener:
            self.listener(site, lanes, addresses)
        parts = self.locate(site, lanes, addresses)
        for watch in self.watchers:
            for _, access in parts:
                if access.region.space is Space.SHARED:
                    watch(access)
        if self._tally and parts:
            self._tally.access([access for _, access in parts], self._report.call_line)
        return parts

    def _valid_parts(self, site: Site, lanes: Lanes, addresses: Array) -> Iterator[tuple[Chosen, Access]]:
        addresses = wrapped(self._addresses.translated(addresses))
        slots, report = self._addresses.slots(addresses), self._report
        for chosen in (slots == value for value in np.unique(slots)):
            some, first = addresses[chosen], int(addresses[chosen.argmax()])
            region = self._addresses.find(first)
            if region is None and self._addresses.is_of_another_launch(first):
                raise report.kept_pointer(site)
            if region is None or not _can_reach(site, region):
                stray = self._heap.stray(first) if self._heap and region is None else None
                report.note(report.wild_pointer(site, lanes.where(chosen), first, stray))
                continue
            owners = None
            if region.space is Space.SHARED and self._addresses.has_windows:
                some, owners = self._in_cluster(site, lanes.where(chosen), some)
            access = Access(site, lanes.where(chosen), region, some, some)
            if (is_misaligned := some % site.size != 0).any():
                index = int(is_misaligned.argmax())
                report.note(blaming(report.misaligned(access, index), access, index))
            is_outside = (some < region.base) | (some + site.size > region.base + region.size)
            if (is_outside := is_outside | region.is_in_a_gap(some, site.size)).any():
                index = int(is_outside.argmax())
                report.note(blaming(report.out_of_bounds(access, index), access, index))
            chosen[chosen] = is_valid = ~(is_misaligned | is_outside)
            if chosen.any():
                blocks = None if owners is None else owners[is_valid]
                yield chosen, self._access(site, lanes.where(chosen), region, some[is_valid], blocks)

    def _in_cluster(self, site: Site, lanes: Lanes, addresses: Array) -> tuple[Array, Array]:
        """Each address as its own block has it, and that block."""
        addresses, ranks = windows.split(addresses)
        if (is_absent := ranks >= self._layout.cluster_blocks).any():
            what = (
                f"{lanes.describe(int(is_absent.argmax()))} reaches into a block whose rank is "
                f"{ranks[is_absent][0]}{' or more' * int(ranks[is_absent][0] == windows.MOST_BLOCKS)}, "
                f"but ranks in its cluster end at {self._layout.cluster_blocks - 1}"
            )
            advice = "A rank counts within the cluster, whose size __cluster_dims__ sets. It is not blockIdx."
            raise self._report.fault("Out-of-bounds access", site.line, what, advice)
        return addresses, lanes.blocks + (ranks - lanes.ranks) * (ranks >= 0)

    def _access(
        self, site: Site, lanes: Lanes, region: Region, addresses: Array, owners: Array | None = None
    ) -> Access:
        size = site.size
        rows = (addresses - region.origin) >> (size.bit_length() - 1)
        if region.space is Space.SHARED and self._layout.blocks > 1:
            rows = rows + (lanes.blocks if owners is None else owners) * (region.extent // size)
        elif region.space is Space.LOCAL:
            rows = rows + lanes.ids * (region.extent // size)
        return Access(site, lanes, region, addresses, rows, is_remote=owners is not None)

    def _table(self, access: Access) -> Array:
        return self._bytes(access.region).view(access.site.dtype).reshape(-1, access.site.count)

    def _bytes(self, region: Region) -> Array:
        if region in self._addresses.data:
            return self._addresses.data[region]
        if region not in self._data:
            copies = self._layout.blocks if region.space is Space.SHARED else self._layout.size
            self._data[region] = np.zeros(copies * region.extent, np.uint8)
        return self._data[region]


def _can_reach(site: Site, region: Region) -> bool:
    return site.space is not Space.SHARED or region.space is Space.SHARED


def _combine(parts: list[tuple[Chosen, Array]], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    if parts and parts[0][0] is _ALL:
        return parts[0][1]
    values = np.zeros(shape, dtype)
    for chosen, part in parts:
        values[chosen] = part
    return values
