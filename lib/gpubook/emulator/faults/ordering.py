"""Knows which earlier accesses are certain to come before a thread's next one, on any GPU.

Time ticks at every synchronisation. An access is ordered before a later one if their threads have since met
at a barrier or a `__syncwarp`, or if the first has since passed a fence, has then signalled by an atomic or
volatile write, and the second has looked at that flag, or at one that was written after looking at it.
What mbarriers and cluster barriers order is kept in `Clocks`.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpubook.emulator.faults import stamps
from gpubook.emulator.faults.clocks import Clocks, grouped
from gpubook.emulator.faults.flags import Flags, join
from gpubook.emulator.faults.grid_barrier import GridBarrier
from gpubook.emulator.machine.lanes import WARP, Lanes, Layout
from gpubook.emulator.memory.regions import Kind
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault

# Words the fault of an access, given which of its spoiled cells have done harm.
Blame = Callable[[Array], KernelFault]
# By the number of a read: which of its cells a later write races with.
RacingReads = dict[int, list[tuple[Array, Blame]]]

_NEVER = np.iinfo(np.int64).max


class Timeline:
    """What holds across a whole launch.

    `signals` counts the atomic and volatile writes that changed memory, and `reads` the checked reads. Given
    the `racing_reads` of a first run, it is the second.
    """

    def __init__(self, blocks: int, block_lanes: int, racing_reads: RacingReads | None = None) -> None:
        self.now = 1
        self.signals = 0
        self.reads = 0
        self.racing_reads = racing_reads or {}
        self.is_second_run = racing_reads is not None
        self.lines: list[Line] = []
        self.is_by_warp = np.zeros(stamps.PLACE_CODES, bool)
        self.first_signal = np.full(blocks, _NEVER)  # a stamp, for each block
        self.last_signal = np.zeros(blocks, np.int32)  # a time
        self.flags = Flags()
        self.is_fenced = False  # until then, a flag tells of nothing
        self.grid_barrier = GridBarrier(blocks)
        self._place_codes: dict[object, int] = {}
        self._threads = blocks * block_lanes

    def tick(self) -> int:
        self.now += 1
        return self.now

    def place_code(self, line: Line, is_by_warp: bool) -> int:
        key = line, line.callers, is_by_warp
        if key not in self._place_codes:
            code = self._place_codes[key] = len(self.lines) % stamps.PLACE_CODES
            self.lines.append(line)
            self.is_by_warp[code] |= is_by_warp
        return self._place_codes[key]

    @cached_property
    def published(self) -> Array:
        """For each thread of the grid, the time before which a fence covers its accesses.

        The first row is for its own block, and the second for all others.
        """
        return np.zeros((2, self._threads), np.int32)


class Ordering:
    """Triton's code `is_in_lockstep`: it relies on the lanes of a warp to stay together."""

    def __init__(self, timeline: Timeline, layout: Layout, is_in_lockstep: bool = False) -> None:
        self._is_in_lockstep = is_in_lockstep
        self.timeline = timeline
        self.layout = layout
        self._block_met = np.zeros(layout.blocks, np.int32)
        self._warp_met = np.zeros(layout.size // WARP, np.int32)
        self._pair_met: Array | None = None  # for each lane, when it last met each other lane of its warp
        self._warps_met: Array | None = None  # for each warp, when it last met each warp of its block
        self._looked: Array | None = None  # stamps
        self._heard: dict[int, Array] = {}  # a clock of `Flags`, for some warps
        self._clocks: Clocks | None = None

    @property
    def clocks(self) -> Clocks:
        self._clocks = self._clocks or Clocks(self.layout)
        return self._clocks

    def knowledge(self, ids: Array, releases: bool = True) -> Array:
        """A clock of what these threads of one block know. Unless it `releases`, it needs a fence before."""
        layout, clocks, block = self.layout, self.clocks, ids[0] // self.layout.block_lanes
        clock, warps = clocks.of(ids), np.unique(ids >> 5)
        seen, run = clocks.seen(clock), clocks.run(clock)
        own = seen.reshape(layout.cluster_blocks, -1, WARP)[block % layout.cluster_blocks]
        np.maximum(own, self._block_met[block], out=own)
        own[warps % len(own)] = np.maximum(own[warps % len(own)], self._warp_met[warps, None])
        if self._pair_met is not None:
            np.maximum.at(own, (ids >> 5) % len(own), self._pair_met[ids])
        if self._warps_met is not None:
            np.maximum(own, self._warps_met[warps].max(axis=0)[:, None], out=own)
        seen[ids % len(seen)] = self.timeline.tick()
        np.maximum(run, seen, out=run)
        if not releases:
            first = layout.first_thread + ids[0] // len(seen) * len(seen)
            np.minimum(seen, self.timeline.published[0, first : first + len(seen)], out=seen)
        return clock

    def learn(self, ids: Array, clock: Array) -> None:
        """Threads of one block learn what others knew."""
        self.clocks.learn(ids, clock)
        self._share_looks(ids[:1] // self.layout.cluster_lanes, self.layout.cluster_blocks)

    def follows(self, ids: Array, lane: int, time: int, by_warp: bool = False) -> Array:
        """Whether each thread knows that a lane of its cluster, or any of that warp, has run past a time."""
        stamp = np.full(
            len(ids), stamps.without_thread(time, 0, 0) + self.layout.first_thread + lane, np.int64
        )
        lanes = lane // WARP * WARP + np.arange(WARP) if by_warp else np.array([lane])
        is_known = np.asarray((self.clocks.has_run(ids[:, None], lanes) > time).any(axis=1))
        return is_known if is_known.all() else is_known | self.is_ordered(stamp, ids)

    def knows_started(self, ids: Array, block: int) -> Array:
        """Whether each of these threads has heard from that block of its cluster."""
        lanes = block * self.layout.block_lanes + np.arange(self.layout.block_lanes)
        if not (knows := self.clocks.has_run(ids, int(lanes[0])) > 0).all():
            knows[~knows] = self.clocks.has_run(ids[~knows, None], lanes).any(axis=1)
        return knows | bool(self.timeline.grid_barrier.opened)

    def meet_in_blocks(self, blocks: Array) -> None:
        self._block_met[blocks] = self.timeline.tick()
        self._share_looks(blocks)
        if self._clocks and len(ids := np.flatnonzero(blocks.repeat(self.layout.block_lanes))):
            self._clocks.share(ids, ids // self.layout.block_lanes)

    def arrive_in_grid(self, blocks: Array) -> None:
        """These blocks have just met, each within itself."""
        self.timeline.grid_barrier.arrive(blocks + self.layout.first_block, self._block_met[blocks])

    def arrive(self, warps: Array, clocks: Array, learned: dict[int, Array]) -> None:
        """Some warps come to a barrier for part of a block. `clocks` is what each block's barrier knows."""
        blocks, within = np.divmod(warps, self.layout.block_lanes // WARP)
        if self._warps_met is not None:
            np.maximum.at(clocks, blocks, self._warps_met[warps])
        clocks[blocks, within] = self.timeline.tick()
        for some in grouped(warps, blocks) if self._clocks and len(warps) else ():
            clock = self.clocks.of((some[:, None] * WARP + np.arange(WARP)).ravel())
            block = int(some[0]) * WARP // self.layout.block_lanes
            learned[block] = join([clock, learned.get(block, clock)])

    def depart(self, lanes: Lanes, clocks: Array, learned: dict[int, Array]) -> None:
        """Those that waited there have met all that came."""
        if self._warps_met is None:
            self._warps_met = np.zeros((len(self._warp_met), clocks.shape[1]), np.int32)
        warps, blocks = lanes.warps[lanes.warp_starts], lanes.blocks[lanes.warp_starts]
        self._warps_met[warps] = np.maximum(self._warps_met[warps], clocks[blocks])
        self._share_looks(blocks)
        for block in learned.keys() & blocks.tolist():
            self.clocks.learn(lanes.ids[lanes.blocks == block], learned[block])

    def meet_in_warps(self, lanes: Lanes, members: Array, is_whole_warp: Array) -> None:
        now = self.timeline.tick()
        if is_whole_warp.all():
            self._warp_met[lanes.warps[lanes.warp_starts]] = now
        else:
            self._meet_in_teams(lanes, members, now)
        if self._clocks:
            self._clocks.share(lanes.ids, lanes.warps.astype(np.int64) << WARP | members)
        if self._looked is not None:
            self._looked[lanes.ids] = self._looked.reshape(-1, WARP).max(axis=1)[lanes.warps]

    def begin_access(self, lanes: Lanes) -> None:
        if self._is_in_lockstep:
            self._warp_met[lanes.warps[lanes.warp_starts]] = self.timeline.tick()

    def publish(self, lanes: Lanes, scope: str) -> None:
        """A fence, for the block if the scope is "cta". It also covers what they have seen others do."""
        layout, now = self.layout, self.timeline.tick()
        self.timeline.is_fenced = True
        warps = lanes.warps[lanes.warp_starts]
        blocks = np.flatnonzero(lanes.per_block)
        for row in self.timeline.published[: 1 if scope == "cta" else 2]:
            published = row[layout.first_thread :][: layout.size]
            for rows, chosen, met in (
                (published.reshape(layout.blocks, -1), blocks, self._block_met),
                (published.reshape(-1, WARP), warps, self._warp_met),
            ):
                rows[chosen] = np.maximum(rows[chosen], met[chosen, None])
            if self._pair_met is not None:
                np.maximum.at(published.reshape(-1, WARP), lanes.warps, self._pair_met[lanes.ids])
            if self._warps_met is not None:
                met = self._warps_met[warps].repeat(WARP, axis=1)
                np.maximum.at(published.reshape(layout.blocks, -1), lanes.blocks[lanes.warp_starts], met)
            for ids in grouped(lanes.ids, lanes.ids // layout.cluster_lanes) if self._clocks else ():
                cluster = published.reshape(-1, layout.cluster_lanes)[ids[0] // layout.cluster_lanes]
                np.maximum(cluster, self.clocks.seen(self.clocks.of(ids)), out=cluster)
            published[lanes.ids] = now

    def signal(self, lanes: Lanes, words: Array, looks: bool = False) -> None:
        """An atomic or volatile write, which may be to a flag. Threads take their turns in order.

        `words` has a row for each thread. An atomic that `looks` at the old value sees only earlier turns.
        """
        timeline, firsts = self.timeline, lanes.block_starts
        blocks, now = lanes.blocks[firsts] + self.layout.first_block, timeline.tick()
        mine = lanes.threads[firsts] + stamps.without_thread(now, 0, 0)
        # A flag may also tell of what the other blocks of the cluster did. `published` says how much.
        size = self.layout.cluster_blocks
        blocks, mine = (
            (blocks[:, None] // size * size + np.arange(size)).ravel()[::-1],
            mine.repeat(size)[::-1],
        )
        timeline.first_signal[blocks] = np.minimum(timeline.first_signal[blocks], mine)
        timeline.last_signal[blocks] = now
        for warp, word in self._turns(lanes, words):
            if looks:
                self._hear(warp, word)
            block, first = warp * WARP // self.layout.block_lanes, self.layout.first_thread
            met = now if self._clocks or self._warps_met is not None else int(self._block_met[block])
            cluster = (block + self.layout.first_block) // size * size
            news = {("warp", warp + first // WARP): now} | {
                ("block", cluster + rank): met for rank in range(size)
            }
            timeline.flags.tell(word, self._heard.get(warp), news)

    def look(self, lanes: Lanes, words: Array | None) -> None:
        """An atomic or volatile read, which may have seen a flag. After a signal that `looks`, no words."""
        if self._looked is None:
            self._looked = np.zeros(self.layout.size, np.int64)
        time = self.timeline.now if words is None else self.timeline.tick()
        self._looked[lanes.ids] = lanes.threads + stamps.without_thread(time, 0, 0)
        self.timeline.tick()
        for warp, word in [] if words is None else self._turns(lanes, words):
            self._hear(warp, word)

    def is_ordered(self, earlier: Array, ids: Array, is_by_warp: bool = False) -> Array:
        """For pairs of an earlier access's stamp and a lane of this batch."""
        time, thread, block_lanes = stamps.time(earlier), stamps.thread(earlier), self.layout.block_lanes
        other, block = thread - self.layout.first_thread, ids // block_lanes
        same_block = other // block_lanes == block
        ordered = (other == ids) | same_block & (time < self._block_met[block])
        if ordered.all():
            return np.asarray(ordered)
        if (grid := self.timeline.grid_barrier).opened:
            ordered |= time < grid.met(thread // block_lanes, block + self.layout.first_block)
            if ordered.all():
                return np.asarray(ordered)
        same_warp = other >> 5 == ids >> 5
        # Which lane moves which element of a matrix is the hardware's affair.
        is_one_warps = is_by_warp | self.timeline.is_by_warp[stamps.place_code(earlier)]
        ordered |= same_warp & ((time < self._warp_met[ids >> 5]) | is_one_warps)
        if self._pair_met is not None:
            ordered |= same_warp & (time < self._pair_met[ids, other % WARP])
        if self._warps_met is not None:
            ordered |= same_block & (time < self._warps_met[ids >> 5, thread % block_lanes >> 5])
        if self._clocks:
            is_near = ~ordered & (other // self._clocks.threads == ids // self._clocks.threads)
            seen = self._clocks.has_seen(ids[is_near], other[is_near], is_one_warps[is_near])
            ordered[is_near] = time[is_near] < seen
        if self._looked is not None:
            published = self.timeline.published[1 - same_block, thread]
            # The write to the flag itself comes after the fence, and is seen along with what that covers.
            is_flag = (published > 0) & np.isin(stamps.kind(earlier), (Kind.SIGNAL, Kind.UPDATE, Kind.CLAIM))
            told = ~ordered & ((time < published) | is_flag) & self._has_seen(earlier, ids)
            ordered[told] = (time - is_flag)[told] < self._told_until(thread[told], ids[told])
        return np.asarray(ordered)

    def is_flagged(self, earlier: Array, ids: Array) -> Array:
        """Whether a flag may have told of the earlier access, with no fence between the two."""
        time, thread = stamps.time(earlier), stamps.thread(earlier)
        if self._looked is None:
            return np.zeros(len(ids), bool)
        blocks = thread // self.layout.block_lanes
        is_elsewhere = blocks != ids // self.layout.block_lanes + self.layout.first_block
        is_unfenced = time >= self.timeline.published[is_elsewhere * 1, thread]
        return is_unfenced & (time < self.timeline.last_signal[blocks]) & self._has_seen(earlier, ids)

    def is_flagged_from_afar(self, earlier: Array, ids: Array) -> Array:
        mine = ids + self.layout.first_thread
        is_far = stamps.distance(mine, stamps.thread(earlier), self.layout.block_lanes) == 3
        return is_far & self.is_flagged(earlier, ids)

    def _has_seen(self, earlier: Array, ids: Array) -> Array:
        assert self._looked is not None
        looked = self._looked[ids]
        signalled = self.timeline.first_signal[stamps.thread(earlier) // self.layout.block_lanes]
        return (stamps.time(earlier) <= stamps.time(looked)) & (signalled <= looked)

    def _turns(self, lanes: Lanes, words: Array) -> list[tuple[int, int]]:
        """Each pair of a warp and a word, once."""
        if not self.timeline.is_fenced:
            return []
        warps = lanes.warps.repeat(words.shape[1])
        return list(dict.fromkeys(zip(warps.tolist(), words.ravel().tolist(), strict=True)))

    def _hear(self, warp: int, word: int) -> None:
        if (clock := self.timeline.flags.hear(word)) is not None:
            self._heard[warp] = join([clock, self._heard.get(warp, clock)])

    def _told_until(self, threads: Array, ids: Array) -> Array:
        """For pairs of a thread and a lane of this batch: up to when flags have told of the thread."""
        pairs, inverse = np.unique(threads.astype(np.int64) // WARP << 32 | ids // WARP, return_inverse=True)
        times = np.zeros(len(pairs), np.int64)
        for index, (sender, warp) in enumerate(divmod(pair, 1 << 32) for pair in pairs.tolist()):
            if (clock := self._heard.get(warp)) is not None:
                senders = ("warp", sender), ("block", sender * WARP // self.layout.block_lanes)
                times[index] = max(self.timeline.flags.time_of(clock, each) for each in senders)
        return times[inverse]

    def _share_looks(self, blocks: Array, together: int = 1) -> None:
        """`blocks` picks from runs of so many `together`."""
        if self._looked is not None:
            looked = self._looked.reshape(self.layout.blocks // together, -1)
            looked[blocks] = looked[blocks].max(axis=1, keepdims=True)
        count, chosen = (
            together * self.layout.block_lanes // WARP,
            np.arange(self.layout.blocks // together)[blocks],
        )
        for block in {warp // count for warp in self._heard}.intersection(chosen.tolist()):
            warps = range(block * count, (block + 1) * count)
            self._heard |= dict.fromkeys(warps, join(self._heard[w] for w in warps if w in self._heard))

    def _meet_in_teams(self, lanes: Lanes, members: Array, now: int) -> None:
        """Vector clocks: each member learns of all the meetings that any other has had."""
        if self._pair_met is None:
            self._pair_met = np.zeros((self.layout.size, WARP), np.int32)
        teams = lanes.teams(members)
        order = np.argsort(teams, kind="stable")
        ids, is_first = lanes.ids[order], np.diff(teams[order], prepend=-1) != 0
        known = np.maximum.reduceat(self._pair_met[ids], np.flatnonzero(is_first))
        is_member = np.unpackbits(members[order][is_first].view(np.uint8), bitorder="little")
        known[is_member.reshape(-1, WARP) == 1] = now
        self._pair_met[ids] = known[np.cumsum(is_first) - 1]
