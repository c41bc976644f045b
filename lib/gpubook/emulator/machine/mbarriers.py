"""The mbarriers of a batch: their phases, arrivals and tx-counts, and what each phase orders.

A copy's bytes are counted as soon as it begins. That is only one of the orders that a GPU may choose, so
mistakes are judged by what a thread knows, as races are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from gpubook.emulator.faults.async_report import AsyncReporter, Deed, Passed, barrier_name
from gpubook.emulator.faults.clocks import grouped, with_event
from gpubook.emulator.faults.flags import join
from gpubook.emulator.faults.ordering import Ordering
from gpubook.emulator.machine.lanes import WARP, WARPGROUP
from gpubook.emulator.memory.regions import Access
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault

_MARK = 0x6D62_6172_7269_6572  # what its 8 bytes hold, which shows if something is stored over them
_UNSEEN = -2


@dataclass
class Phase:
    """`repeats` are waits that returned again for the phase before, each with its thread and its time."""

    number: int
    pending: int
    announced: int = 0
    brought: int = 0
    announcement: Deed | None = None
    clock: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    arrivals: list[Deed] = field(default_factory=list)
    repeats: list[tuple[Deed, Passed]] = field(default_factory=list)
    ended: int = 0


@dataclass(eq=False)
class MBarrier:
    """`seen` has for each thread of its block the last phase for which a wait has returned."""

    name: str
    block: int
    word: Array
    event: int
    init: Deed
    expected: int
    seen: Array
    now: Phase
    before: Phase = field(default_factory=lambda: Phase(-1, 0))


class MBarriers:
    """`changes` counts all that could end a wait."""

    def __init__(self, ordering: Ordering, report: AsyncReporter, is_checked: bool) -> None:
        self.changes = 0
        self._ordering = ordering
        self._layout = ordering.layout
        self._report = report
        self._is_checked = is_checked
        self._barriers: dict[tuple[int, int], MBarrier] = {}
        # For each thread, its last wait: the barrier, the phase that had ended, and whether that was no news.
        self._waits: list[tuple[Line, MBarrier, Phase, bool]] = []
        self._last_wait = np.full(self._layout.size, -1)

    def initialize(self, access: Access, words: Array, counts: Array, line: Line) -> None:
        now, clocks = self._ordering.timeline.now, self._ordering.clocks
        for index, (lane, block) in enumerate(
            zip(access.lanes.ids.tolist(), access.owners.tolist(), strict=True)
        ):
            key, count = (block, access.address(index)), int(counts[index])
            word = words[access.rows[index] :][:1]
            word[:] = _MARK
            name, seen = barrier_name(access.region, key[1]), np.full(self._layout.block_lanes, _UNSEEN)
            self._barriers[key] = MBarrier(
                name,
                block,
                word,
                clocks.event(lane, key),
                Deed(lane, line, now),
                count,
                seen,
                Phase(0, count),
            )

    def named_by(self, access: Access, line: Line) -> Iterator[tuple[MBarrier, Array]]:
        """Each barrier, with the places in the access of the threads of one block that use it."""
        lanes = access.lanes
        keys = access.rows.astype(np.int64) * self._layout.blocks + lanes.blocks
        for chosen in grouped(np.arange(lanes.count), keys):
            first = int(chosen[0])
            barrier = self._barriers.get((int(access.owners[first]), access.address(first)))
            if barrier is None or barrier.word[0] != _MARK:
                why = "whose bytes have been overwritten" if barrier else "which has not been initialized"
                name = barrier_name(access.region, access.address(first))
                raise self._report.uninitialized(Deed(int(lanes.ids[first]), line, 0), name, why)
            if self._is_checked and not barrier.now.number:
                init = barrier.init
                if not (knows := self._ordering.follows(lanes.ids[chosen], init.lane, init.time)).all():
                    early = Deed(int(lanes.ids[chosen][knows.argmin()]), line, 0)
                    why = f"but nothing orders that after its mbarrier.init at line {init.line}"
                    self._report.note(self._report.uninitialized(early, barrier.name, why))
            yield barrier, chosen

    def invalidate(self, barrier: MBarrier) -> None:
        self._barriers = {key: other for key, other in self._barriers.items() if other is not barrier}

    def arrive(self, barrier: MBarrier, ids: Array, count: int, deed: Deed, releases: bool) -> None:
        """These threads of one block make `count` arrivals in all. The `deed` is the first one's."""
        phase, line = barrier.now, deed.line
        if self._is_checked:
            self._require_last_phase_over(barrier, ids, line)
            phase.clock = join([phase.clock, self._ordering.knowledge(ids, releases)])
            firsts = ids[np.flatnonzero(np.diff(ids // WARP, prepend=-1))]
            phase.arrivals += [Deed(lane, line, deed.time) for lane in firsts.tolist()]
        if count > phase.pending:
            raise self._report.runs_ahead(deed, barrier.name, phase.number, barrier.expected)
        phase.pending -= count
        self._advance(barrier, deed)

    def expect(self, barrier: MBarrier, size: int, deed: Deed) -> None:
        barrier.now.announced += size
        barrier.now.announcement = deed

    def bring(self, barrier: MBarrier, ids: Array, size: int, line: Line) -> None:
        """A copy that these threads of one block have begun completes so many bytes."""
        phase, before, deed = barrier.now, barrier.before, Deed(int(ids[0]), line, 0)
        if self._is_checked:
            knows = (self._ordering.clocks.at(ids, barrier.event) >= before.ended).all()
            if not (knows or phase.arrivals or phase.announced):  # they were meant for the phase before
                where = before.announcement or next(iter(before.arrivals), deed)
                counts = before.number, before.announced, before.brought + size
                raise self._report.wrong_bytes(where, barrier.name, *counts)
            phase.clock = join([phase.clock, self._ordering.knowledge(ids)])
        phase.brought += size
        self._advance(barrier, deed)

    def observe(self, barrier: MBarrier, ids: Array, line: Line) -> None:
        """A wait returns, for the phase before the current one."""
        within, phase = ids % self._layout.block_lanes, barrier.before
        is_repeat = barrier.seen[within] == phase.number
        barrier.seen[within] = phase.number
        if not self._is_checked:
            return
        self._ordering.learn(ids, phase.clock)
        self._last_wait[ids] = len(self._waits) + is_repeat
        self._waits += [(line, barrier, phase, False), (line, barrier, phase, True)]
        if is_repeat.any():
            deed = Deed(int(ids[is_repeat.argmax()]), line, self._ordering.timeline.now)
            barrier.now.repeats.append((deed, Passed(line, barrier.name, phase.number)))

    def stale_wait(self, lane: int, is_reading: bool, event: int | None = None) -> Passed | None:
        """The thread's last wait, if it waited for nothing. A producer's first wait is meant to.

        With an `event`, only a wait on that barrier counts.
        """
        if self._last_wait[lane] < 0:
            return None
        line, barrier, phase, is_repeat = self._waits[self._last_wait[lane]]
        is_stale = is_repeat or (is_reading and phase.number < 0)
        return (
            Passed(line, barrier.name, phase.number) if is_stale and event in (None, barrier.event) else None
        )

    def release_after(self, use: Deed, waiter: int) -> Deed | None:
        """An arrival by the warpgroup of `use`, after it, in the phase for which `waiter` last waited."""
        arrivals = self._waits[self._last_wait[waiter]][2].arrivals if self._last_wait[waiter] >= 0 else []
        later = (deed for deed in arrivals if deed.time >= use.time and 0 <= deed.lane - use.lane < WARPGROUP)
        return next(later, None)

    def why_stuck(self, barrier: MBarrier, ids: Array, line: Line) -> tuple[int, KernelFault]:
        """In a deadlock many threads wait. The fault with the lowest rank is the likeliest cause."""
        phase, deed, report = barrier.now, Deed(int(ids[0]), line, 0), self._report
        if not phase.pending:
            counts = phase.number, phase.announced, phase.brought
            return 1, report.wrong_bytes(phase.announcement or deed, barrier.name, *counts)
        if phase.number and barrier.seen[deed.lane % self._layout.block_lanes] < phase.number - 1:
            for early in barrier.before.arrivals:  # the phase may have ended only because those ran ahead
                if stale := self.stale_wait(early.lane, is_reading=False):
                    return 2, report.stale_wait(early.lane, stale, "it runs ahead of the other warps")
            return 2, report.missed_phase(deed, barrier.name, phase.number)
        arrived = barrier.expected - phase.pending
        # Of those that get no arrival at all, the producer's has the fewest threads.
        rank = 3 if arrived else 4 + len(ids)
        return rank, report.never_ends(deed, barrier.name, phase.number, arrived, barrier.expected)

    def _require_last_phase_over(self, barrier: MBarrier, ids: Array, line: Line) -> None:
        before = barrier.before
        knows = self._ordering.clocks.at(ids, barrier.event) >= before.ended
        if not knows.all() and not before.brought:
            # Lanes that signal several blocks by one instruction are taken to arrive together.
            heard = [self._ordering.follows(ids, d.lane, d.time, by_warp=True) for d in before.arrivals]
            knows |= np.all(heard, axis=0)
        if not knows.all():
            lane = int(ids[knows.argmin()])
            if stale := self.stale_wait(lane, is_reading=False):
                raise self._report.stale_wait(
                    lane, stale, f"it signals {barrier.name} too early, at line {line}"
                )
            if before.brought and barrier.now.announced:
                raise self._report.refills(Deed(lane, line, 0), barrier.name, before.number)
            raise self._report.runs_ahead(Deed(lane, line, 0), barrier.name, before.number, barrier.expected)

    def _advance(self, barrier: MBarrier, last: Deed) -> None:
        phase, clocks = barrier.now, self._ordering.clocks
        self.changes += 1
        if phase.pending or phase.brought < phase.announced:
            return
        if phase.brought > phase.announced:
            counts = phase.number, phase.announced, phase.brought
            raise self._report.wrong_bytes(phase.announcement or last, barrier.name, *counts)
        for deed, wait in phase.repeats:
            first = deed.lane % clocks.threads - deed.lane % self._layout.block_lanes % WARPGROUP
            if clocks.run(phase.clock)[first : first + WARPGROUP].max() <= deed.time:
                outcome = f"the thread goes on without phase {phase.number}"
                self._report.note(self._report.stale_wait(deed.lane, wait, outcome))
        phase.ended = self._ordering.timeline.tick()
        phase.clock = with_event(phase.clock, barrier.event, phase.ended)
        barrier.before.clock = phase.clock[:0]  # the log of waits keeps old phases
        barrier.before, barrier.now = phase, Phase(phase.number + 1, barrier.expected)
