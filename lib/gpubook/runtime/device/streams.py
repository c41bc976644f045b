"""What orders the device's work, and the races that remain.

Work is done at once, which would hide a missing wait. So it counts as in flight until the host has waited
for it, and two pieces race unless a stream, an event or a wait orders them. Vector clocks decide that.
Meanwhile the host's pages that the work uses are closed, so that we hear of it if the host touches one.
"""

import itertools
from dataclasses import dataclass, field

import numpy as np

from gpubook.emulator.memory.regions import Kind
from gpubook.emulator.ptx.types import Array
from gpubook.runtime.device import ranges
from gpubook.runtime.device.allocation import CLOSED, OPEN, PAGE, READ_ONLY, Allocation
from gpubook.runtime.device.failures import Mistake
from gpubook.runtime.host.places import Site

# For each stream's number, how many pieces of its work come before.
Clock = dict[int, int]
_VERBS = {Kind.READ: "reads", Kind.WRITE: "writes", Kind.UPDATE: "atomically updates"}
_numbers = itertools.count()


def merged(*clocks: Clock) -> Clock:
    latest: Clock = {}
    for number, turn in (pair for clock in clocks for pair in clock.items()):
        latest[number] = max(turn, latest.get(number, 0))
    return latest


@dataclass(eq=False)
class Stream:
    """One that `is_blocking` takes turns with the default stream."""

    is_blocking: bool
    priority: int = 0
    clock: Clock = field(default_factory=dict)
    number: int = field(default_factory=lambda: next(_numbers))


@dataclass(frozen=True)
class Work:
    """A launch, copy or callback. Its own turn is the last in its `clock`."""

    stream: int
    clock: Clock
    site: Site

    def is_before(self, clock: Clock) -> bool:
        return self.clock[self.stream] <= clock.get(self.stream, 0)


@dataclass(frozen=True)
class _Use:
    work: Work
    kind: Kind
    ranges: Array
    is_guarded: bool


class Order:
    def __init__(self) -> None:
        self.default = Stream(is_blocking=True)
        self._host: Clock = {}
        self._blocking: Clock = {}  # all the work of the streams that the default one waits for
        self._all: Clock = {}
        # By allocation and stream, oldest first. A later use of the same bytes replaces an earlier one.
        self._in_flight: dict[Allocation, dict[int, dict[object, _Use]]] = {}

    def begin(self, stream: Stream, site: Site) -> Work:
        before = (
            self._blocking if stream is self.default else self.default.clock if stream.is_blocking else {}
        )
        clock = stream.clock = merged(stream.clock, self._host, before)
        clock[stream.number] = clock.get(stream.number, 0) + 1
        self._all[stream.number] = clock[stream.number]
        if stream.is_blocking:
            self._blocking = merged(self._blocking, clock)
        return Work(stream.number, clock, site)

    def wait(self, clock: Clock | None) -> None:
        """The host has waited for this much, or with None for everything."""
        self._host = merged(self._host, self._all if clock is None else clock)
        for allocation, streams in list(self._in_flight.items()):
            for number, uses in list(streams.items()):
                streams[number] = {key: u for key, u in uses.items() if not u.work.is_before(self._host)}
            left = [use for uses in streams.values() for use in uses.values()]
            if allocation.pages is not None:
                _guard(allocation, np.full_like(allocation.pages, OPEN), left)
            if not left:
                del self._in_flight[allocation]

    def has_waited_for(self, clock: Clock) -> bool:
        return merged(self._host, clock) == self._host

    def use(
        self,
        work: Work,
        allocation: Allocation,
        kind: Kind,
        used: Array,
        is_repeat: bool = False,
        is_guarded: bool = True,
    ) -> None:
        """A repeat writes only what is there already, so it gives the same result in any order."""
        streams = self._in_flight.setdefault(allocation, {})
        for uses in () if is_repeat else streams.values():
            for other in itertools.takewhile(
                lambda u: not u.work.is_before(work.clock), reversed(uses.values())
            ):
                is_conflict = kind is not other.kind or kind is Kind.WRITE
                if is_conflict and (address := ranges.first_shared(used, other.ranges)) is not None:
                    raise _race(work, allocation, kind, address, other)
        uses, key = streams.setdefault(work.stream, {}), (kind, used.tobytes())
        uses.pop(key, None)
        uses[key] = use = _Use(work, kind, used, is_guarded)
        if allocation.pages is not None:
            _guard(allocation, allocation.pages.copy(), [use])

    def touch(self, allocation: Allocation, address: int) -> None:
        """The host has run into a closed page. If it meant other bytes of it, the page is opened a step."""
        assert allocation.pages is not None
        page = (address - allocation.first_page) // PAGE
        is_write = allocation.pages[page] == READ_ONLY
        for use in (use for uses in self._in_flight.get(allocation, {}).values() for use in uses.values()):
            is_hit = ranges.first_shared(ranges.whole(address, 1), use.ranges) is not None
            if is_hit and use.is_guarded and (is_write or use.kind is not Kind.READ):
                raise Mistake(
                    "Missing synchronization",
                    f"the host {'writes' if is_write else 'uses'} byte {address - allocation.base:,} of "
                    f"{allocation.name}, which {use.work.site} {_VERBS[use.kind]}, and nothing has waited "
                    "for that to finish",
                    "Launches and asynchronous copies return at once. Call cudaDeviceSynchronize, or "
                    "cudaStreamSynchronize, first.",
                    about=[allocation],
                )
        allocation.set_pages(page, np.array([READ_ONLY if allocation.pages[page] == CLOSED else OPEN]))


def _guard(allocation: Allocation, pages: Array, uses: list[_Use]) -> None:
    for use in (use for use in uses if use.is_guarded):
        offsets = use.ranges - allocation.first_page
        first, end = (np.clip(at, 0, len(pages)) for at in (offsets[:, 0] // PAGE, -(-offsets[:, 1] // PAGE)))
        depth = np.cumsum(np.bincount(first, None, len(pages) + 1) - np.bincount(end, None, len(pages) + 1))
        pages[depth[:-1] > 0] &= READ_ONLY if use.kind is Kind.READ else CLOSED
    allocation.set_pages(0, pages)


def _race(work: Work, allocation: Allocation, kind: Kind, address: int, other: _Use) -> Mistake:
    return Mistake(
        "Data race between streams",
        f"{work.site.call} {_VERBS[kind]} byte {address - allocation.base:,} of {allocation.name}, and "
        f"{other.work.site} {_VERBS[other.kind]} it in another stream, with nothing to order the two",
        "Streams run in any order. Use one stream for both, or record an event after the first and call "
        "cudaStreamWaitEvent before the second. In a graph, add a dependency.",
        about=[allocation],
    )
