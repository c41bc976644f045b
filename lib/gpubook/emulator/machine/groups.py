"""Asynchronous operations that a thread commits in groups and waits for: `wgmma`, and bulk stores."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from gpubook.emulator.faults.async_report import Deed
from gpubook.emulator.faults.clocks import grouped, with_event
from gpubook.emulator.faults.ordering import Ordering
from gpubook.emulator.machine.lanes import WARP, WARPGROUP, Lanes
from gpubook.emulator.ptx.types import Array


class BulkStores:
    """Says when they have read shared memory. When they have written global memory is as for `cp.async`."""

    def __init__(self, ordering: Ordering) -> None:
        self._ordering = ordering
        self._commits: dict[int, list[int]] = {}  # their times, for each thread that has stored

    def begin(self, lane: int) -> int:
        """The event that tells of its end."""
        self._commits.setdefault(lane, [])
        return self._ordering.clocks.event(lane, ("store", lane))

    def commit(self, lanes: Lanes) -> None:
        for lane in self._commits.keys() & lanes.ids.tolist():
            self._commits[lane].append(self._ordering.timeline.now)

    def wait(self, lanes: Lanes, newest_groups_left: int) -> None:
        for lane in self._commits.keys() & lanes.ids.tolist():
            if len(commits := self._commits[lane]) > newest_groups_left:
                clock = with_event(np.zeros(0), self.begin(lane), commits[-1 - newest_groups_left])
                self._ordering.clocks.learn(np.array([lane]), clock)


class Warpgroups:
    """The `wgmma`s in flight, each known by the time at which it began. Arrays have a value for each warp.

    `marks` says of some registers what last wrote them: a `wgmma`, or as a negative number another
    instruction, after so many `wgmma.fence`s less one. An array that is in it is never changed.

    One warp's wait is taken to speak for its warpgroup, as in CUTLASS, where one thread releases a stage.
    """

    def __init__(self, ordering: Ordering, is_checked: bool) -> None:
        self._ordering = ordering
        self._is_checked = is_checked
        warps = ordering.layout.size // WARP
        self.marks: dict[tuple[object, int], Array] = {}
        self.products: dict[int, Deed] = {}
        self.fences, self.begun, self.committed, self.finished, self.registers = np.zeros(
            (5, warps), np.int32
        )
        self._commits: dict[int, list[int]] = defaultdict(list)
        self._clocks: dict[int, Array] = {}

    def begin(self, product: Deed) -> int:
        """Its lane is the first of the warpgroup. Returns the event that tells of its end."""
        self.products[product.time] = product
        self.begun[product.lane // WARP :][: WARPGROUP // WARP] = product.time
        event = self._ordering.clocks.event(product.lane, ("wgmma", product.lane))
        if self._is_checked:
            clock = self._ordering.knowledge(product.lane + np.arange(WARPGROUP))
            self._clocks[product.time] = with_event(clock, event, product.time)
        return event

    def commit(self, warps: Array) -> None:
        self.committed[warps] = self.begun[warps]
        for warp in warps.tolist():
            self._commits[warp].append(int(self.begun[warp]))

    def wait(self, lanes: Lanes, newest_groups_left: int) -> None:
        for warp in lanes.warps[lanes.warp_starts].tolist():
            if len(commits := self._commits[warp]) > newest_groups_left:
                self.finished[warp] = commits[-1 - newest_groups_left]
                del commits[: len(commits) - newest_groups_left]
        for ids in grouped(lanes.ids, self.finished[lanes.warps]):
            if (clock := self._clocks.get(int(self.finished[ids[0] // WARP]))) is not None:
                self._ordering.learn(ids, clock)
        for time in list(self._clocks):
            if time < self.finished[self.products[time].lane // WARP :][: WARPGROUP // WARP].min():
                del self._clocks[time]

    def mark(self, keys: Iterable[tuple[object, int]], warps: Array, values: Array) -> None:
        """`values` are for the `warps`. Registers that had the same marks keep sharing them."""
        made: dict[int, tuple[Array | None, Array]] = {}
        for key in keys:
            old = self.marks.get(key)
            if id(old) not in made:
                new = np.zeros_like(self.begun) if old is None else old.copy()
                new[warps] = values
                made[id(old)] = old, new
            self.marks[key] = made[id(old)][1]
