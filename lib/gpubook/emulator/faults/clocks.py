"""Vector clocks over the threads of a cluster, for what mbarriers and cluster barriers order.

A clock is a row of times. For each thread of the cluster it holds the time before which that thread's
accesses are `seen`. Then, again for each, the time before which it is known to have `run`: a relaxed barrier
tells only that. The rest are events, such as the end of an mbarrier's phase, each at its latest known time.
"""

from collections.abc import Iterator

import numpy as np

from gpubook.emulator.machine.lanes import WARP, Layout
from gpubook.emulator.ptx.types import Array

_SPARE = 32


class Clocks:
    """What each thread of a batch has learned. Most know the same as many others, and share a row."""

    def __init__(self, layout: Layout) -> None:
        self.threads = layout.cluster_lanes
        self._table = np.zeros((_SPARE, 2 * self.threads + _SPARE), np.int32)
        self._used = 1
        self._rows = np.zeros(layout.size, np.intp)
        self._events: list[dict[object, int]] = [{} for _ in range(layout.size // self.threads)]

    def event(self, lane: int, key: object) -> int:
        """Its column, in the cluster of this lane."""
        events = self._events[lane // self.threads]
        column = events.setdefault(key, 2 * self.threads + len(events))
        if column == self._table.shape[1]:
            self._table = np.pad(self._table, ((0, 0), (0, len(events))))
        return column

    def seen(self, clock: Array) -> Array:
        return clock[: self.threads]

    def run(self, clock: Array) -> Array:
        return clock[self.threads : 2 * self.threads]

    def of(self, ids: Array) -> Array:
        """A new clock, with all that any of these threads of one cluster has learned."""
        return np.asarray(self._table[np.unique(self._rows[ids])].max(axis=0))

    def at(self, ids: Array | int, columns: Array | int) -> Array:
        return np.asarray(self._table[self._rows[ids], columns])

    def has_seen(self, ids: Array, threads: Array, is_by_warp: Array) -> Array:
        """For pairs of lanes. Any thread of a warp can speak for a matrix instruction of the whole warp."""
        columns = threads % self.threads
        times = self.at(ids, columns)
        if is_by_warp.any():
            firsts = columns[is_by_warp] // WARP * WARP
            times[is_by_warp] = self.at(ids[is_by_warp, None], firsts[:, None] + np.arange(WARP)).max(axis=1)
        return times

    def has_run(self, ids: Array | int, lanes: Array | int) -> Array:
        return self.at(ids, self.threads + lanes % self.threads)

    def learn(self, ids: Array, clock: Array) -> None:
        self._make_room(len(np.unique(self._rows[ids])))
        rows, inverse = np.unique(self._rows[ids], return_inverse=True)
        known = self._table[rows]
        np.maximum(known[:, : len(clock)], clock, out=known[:, : len(clock)])
        if (known == known[0]).all():
            known, inverse = known[:1], 0 * inverse
        self._table[self._used : self._used + len(known)] = known
        self._rows[ids] = self._used + inverse
        self._used += len(known)

    def share(self, ids: Array, groups: Array) -> None:
        """The threads of each group have met."""
        rows = self._rows[ids]
        if (np.diff(groups) >= 0).all() and not (np.diff(rows) * (np.diff(groups) == 0)).any():
            return
        for members in grouped(ids, groups):
            if (self._rows[members] != self._rows[members[0]]).any():
                self.learn(members, self.of(members))

    def _make_room(self, rows: int) -> None:
        if self._used + rows > len(self._table):
            kept, self._rows = np.unique(self._rows, return_inverse=True)
            self._table = np.pad(self._table[kept], ((0, len(kept) + rows + _SPARE), (0, 0)))
            self._used = len(kept)


def grouped(values: Array, keys: Array) -> Iterator[Array]:
    """The values that have each key."""
    if (keys == keys[0]).all():
        yield values
        return
    order = np.argsort(keys, kind="stable")
    yield from np.split(values[order], np.flatnonzero(np.diff(keys[order])) + 1)


def with_event(clock: Array, column: int, time: int) -> Array:
    longer = np.zeros(max(len(clock), column + 1), np.int32)
    longer[: len(clock)], longer[column] = clock, time
    return longer
