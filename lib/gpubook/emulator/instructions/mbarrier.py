"""mbarriers: barrier objects in shared memory, which count arrivals and bytes.

`cuda::barrier` and `cuda::pipeline` are made of them. A token is the phase, above the arrivals still to come.
"""

from collections.abc import Callable, Iterator

import numpy as np

from gpubook.emulator.faults.async_report import Deed
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.machine.mbarriers import MBarrier
from gpubook.emulator.machine.routine import Ending, Reader, Step, Wait
from gpubook.emulator.memory.regions import Access, Kind, Site, Space
from gpubook.emulator.ptx.syntax import Immediate, Operand
from gpubook.emulator.ptx.types import PRED, TYPES, U32, U64, Array, spread
from gpubook.errors import KernelFault

_PHASE_AT = 32
_MOST_ARRIVALS = 2**20 - 1

# Gives each barrier that the running threads name, with the places among them of one block's that do.
Finder = Callable[[Batch], Iterator[tuple[MBarrier, Array]]]


@handles("mbarrier")
def barrier_object(decoder: Decoder) -> Step | Ending:
    arrivals, waits = ("arrive", "arrive_drop"), ("test_wait", "try_wait")
    action = decoder.require("init", "inval", *arrivals, *waits, "expect_tx", "complete_tx", "pending_count")
    decoder.ignore("shared", "b64", "noComplete", "release", "acquire", "cta", "cluster")
    orders = not decoder.take("relaxed")
    decoder.effort, decoder.effort_per_thread = 60, 300
    if action == "init":
        return _initialize(decoder)
    if action in waits:
        return _wait(decoder)
    if action == "pending_count":
        return decoder.compute(lambda token: token.astype(np.uint32), U32, U64)
    if action not in arrivals:
        return _change(decoder, action)
    write = decoder.writer(decoder.operands[0], U64)
    _, place, count, *_ = *decoder.operands, Immediate(1)
    count, size = (Immediate(1), count) if decoder.take("expect_tx") else (count, None)
    arrive = _arrival(decoder, place, count, size, drops=action == "arrive_drop", releases=orders)
    return lambda batch: write(batch, arrive(batch))


def after_copies(decoder: Decoder) -> Step:
    """`cp.async.mbarrier.arrive`. The copies end here, and other threads see them once they have waited."""
    decoder.ignore("arrive", "shared", "b64")
    # Without .noinc the barrier first expects one more arrival, so in all nothing changes.
    arrive = _arrival(decoder, decoder.operands[0], Immediate(1 if decoder.take("noinc") else 0))

    def step(batch: Batch) -> None:
        batch.copies.wait(batch.lanes, newest_groups_left=-1)
        arrive(batch)

    return step


def signalling(decoder: Decoder, plain: Callable[[Decoder], Step]) -> Step:
    """`st.async` and `red.async`: the `plain` instruction, and then its bytes are counted on an mbarrier."""
    decoder.require("mbarrier::complete_tx::bytes")
    modifiers, find = decoder.instruction.modifiers, finder(decoder, decoder.operands[2])
    size = len(decoder.items(1)) * next(TYPES[name].dtype.itemsize for name in modifiers if name in TYPES)
    store = plain(decoder)

    def step(batch: Batch) -> None:
        store(batch)
        for barrier, chosen in find(batch):
            ids = batch.lanes.ids[chosen]
            batch.mbarriers.bring(barrier, ids, size * len(ids), batch.report.here(decoder.line))

    return step


def finder(decoder: Decoder, place: Operand) -> Finder:
    address = decoder.address(place, Space.SHARED)
    return lambda batch: barriers_at(batch, decoder, batch.lanes, address(batch))


def barriers_at(
    batch: Batch, decoder: Decoder, lanes: Lanes, addresses: Array
) -> Iterator[tuple[MBarrier, Array]]:
    line = batch.report.here(decoder.line)
    for places, access in _located(batch, decoder, lanes, addresses):
        if batch.context.is_checked and access.is_remote:
            batch.clusters.visit(access.lanes.ids, access.owners, line, is_a_copy=decoder.opcode == "cp")
        for barrier, chosen in batch.mbarriers.named_by(access, line):
            yield barrier, places[chosen]


def _located(batch: Batch, decoder: Decoder, lanes: Lanes, addresses: Array) -> list[tuple[Array, Access]]:
    site = Site(decoder.line, Kind.UPDATE, U64.dtype, space=Space.SHARED)
    parts = batch.memory.locate(site, lanes, spread(addresses, lanes.count))
    return [(np.arange(lanes.count)[chosen], access) for chosen, access in parts]


def _initialize(decoder: Decoder) -> Step:
    address, count = (
        decoder.address(decoder.operands[0], Space.SHARED),
        decoder.reader(decoder.operands[1], U32),
    )

    def step(batch: Batch) -> None:
        lanes, counts = batch.lanes, spread(count(batch), batch.lanes.count)
        for index in np.flatnonzero((counts < 1) | (counts > _MOST_ARRIVALS))[:1].tolist():
            what = f"{lanes.describe(index)} makes an mbarrier that expects {counts[index]:,} arrivals"
            raise batch.report.fault("Wrong arrival count", decoder.line, what, "The range is 1 to 2²⁰ − 1.")
        for places, access in _located(batch, decoder, lanes, address(batch)):
            words = batch.memory.bytes_of(access.region).view(np.uint64)
            batch.mbarriers.initialize(access, words, counts[places], batch.report.here(decoder.line))

    return step


def _change(decoder: Decoder, action: str) -> Step:
    find, size = (
        finder(decoder, decoder.operands[0]),
        decoder.reader((*decoder.operands, Immediate(0))[1], U32),
    )

    def step(batch: Batch) -> None:
        sizes, line = spread(size(batch), batch.lanes.count), batch.report.here(decoder.line)
        for barrier, chosen in find(batch):
            if action == "inval":
                batch.mbarriers.invalidate(barrier)
            elif action == "expect_tx":
                deed = Deed(int(batch.lanes.ids[chosen[0]]), line, 0)
                batch.mbarriers.expect(barrier, int(sizes[chosen].sum()), deed)
            else:
                batch.mbarriers.bring(barrier, batch.lanes.ids[chosen], int(sizes[chosen].sum()), line)

    return step


def _arrival(
    decoder: Decoder,
    place: Operand,
    count: Operand,
    size: Operand | None = None,
    drops: bool = False,
    releases: bool = True,
) -> Reader:
    """Gives each thread's token."""
    find = finder(decoder, place)
    read_count, read_size = decoder.reader(count, U32), decoder.reader(size or Immediate(0), U32)

    def arrive(batch: Batch) -> Array:
        lanes, line = batch.lanes, batch.report.here(decoder.line)
        counts, sizes = (
            spread(read(batch), lanes.count).astype(np.int64) for read in (read_count, read_size)
        )
        tokens, now = np.zeros(lanes.count, np.int64), batch.context.timeline.now
        for barrier, chosen in find(batch):
            mine, total = counts[chosen], int(counts[chosen].sum())
            tokens[chosen] = (barrier.now.number << _PHASE_AT) + barrier.now.pending - (mine.cumsum() - mine)
            deed = Deed(int(lanes.ids[chosen[0]]), line, now)
            if size:
                batch.mbarriers.expect(barrier, int(sizes[chosen].sum()), deed)
            barrier.expected -= total * drops
            batch.mbarriers.arrive(barrier, lanes.ids[chosen], total, deed, releases)
        return tokens.view(np.uint64)

    return arrive


def _wait(decoder: Decoder) -> Ending:
    """A GPU may suspend the thread too. Here it gets a "no" only when nothing else is left to run."""
    find, write = finder(decoder, decoder.operands[1]), decoder.writer(decoder.operands[0], PRED)
    by_parity = decoder.take("parity")
    awaited = decoder.reader(decoder.operands[2], U32 if by_parity else U64)

    def is_over(batch: Batch) -> Array:
        phases = spread(awaited(batch) >> (0 if by_parity else _PHASE_AT), batch.lanes.count)
        over = np.ones(batch.lanes.count, bool)  # also for a barrier that is out of bounds
        for barrier, chosen in find(batch):
            over[chosen] = phases[chosen] & 1 != barrier.now.number & 1
        return over

    def finish(batch: Batch) -> None:
        for barrier, chosen in find(batch):
            batch.mbarriers.observe(barrier, batch.lanes.ids[chosen], batch.report.here(decoder.line))
        write(batch, np.ones(1, bool))

    def why_stuck(batch: Batch) -> tuple[int, KernelFault]:
        ids, line = batch.lanes.ids, batch.report.here(decoder.line)
        reasons = (batch.mbarriers.why_stuck(barrier, ids[chosen], line) for barrier, chosen in find(batch))
        return min(reasons, key=lambda reason: reason[0])

    return Wait(is_over, finish, why_stuck, give_up=lambda batch: write(batch, np.zeros(1, bool)))
