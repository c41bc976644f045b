"""Loads, stores and fences."""

from collections.abc import Sequence

import numpy as np

from gpubook.emulator.faults.clocks import grouped
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions import mbarrier
from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.regions import WIDEST_ACCESS, Kind, Site, Space
from gpubook.emulator.ptx.syntax import Operand
from gpubook.emulator.ptx.types import U64, as_bits, side_by_side, unsigned

SCOPES = ("cta", "cluster", "gpu", "sys")
CACHE_HINTS = ("L1::", "L2::")
_SPACES = {
    **{space.value: space for space in Space},
    **dict.fromkeys(("shared::cta", "shared::cluster"), Space.SHARED),
    **dict.fromkeys(("param", "param::entry", "param::func"), Space.LOCAL),
}
# Checks for races make these spaces dearer to emulate.
_LOAD_EFFORT = {Space.LOCAL: 10, Space.CONSTANT: 10, Space.SHARED: 22}
_STORE_EFFORT = {Space.LOCAL: 14}


def take_space(decoder: Decoder) -> Space | None:
    return _SPACES.get(decoder.take(*_SPACES) or "")


@handles("ld", "ldu")
def load(decoder: Decoder) -> Step:
    order = decoder.take("volatile", "relaxed", "acquire", "cv")
    decoder.take("weak", *SCOPES)
    if decoder.take("ca", "cg", "cs", "lu") == "cg" and decoder.result_decides:
        order = "cg"  # going around L1 is an old way to wait for a flag
    is_read_only = bool(decoder.take("nc"))
    decoder.ignore(*CACHE_HINTS)
    space, type_, count = take_space(decoder), decoder.type(), _vector_length(decoder)
    decides = decoder.result_decides
    kind = Kind.POLL if order else Kind.PEEK if decides else Kind.READ
    is_volatile_data = order == "volatile" and not decides
    dtype = unsigned(type_.bits).dtype
    site = _checked(
        Site(decoder.line, kind, dtype, count, space, is_volatile_data, is_read_only=is_read_only)
    )
    address = decoder.address(decoder.operands[1], space)
    targets = decoder.items(0)
    writers = [decoder.writer(target, type_) for target in targets]
    decoder.effort = _LOAD_EFFORT.get(space or Space.GLOBAL, 24) + 2 * count + 10 * bool(order)
    decoder.effort_per_thread = 25 * (space is Space.SHARED)

    def step(batch: Batch) -> None:
        addresses = address(batch)
        values, taint = batch.memory.load(site, batch.lanes, addresses)
        if order:
            batch.poll(site, addresses, values, decides)
            if not (is_volatile_data and space is Space.SHARED):
                batch.ordering.look(batch.lanes, batch.words(site, addresses))
        for write, column in zip(writers, np.ascontiguousarray(values.T), strict=True):
            write(batch, column)
        if taint:
            mark_each(batch, targets, taint)

    return step


def mark_each(batch: Batch, targets: Sequence[Operand], taint: Taint) -> None:
    """`taint` has a column for each target."""
    for target, bits, origins in zip(targets, taint.bits.T, taint.origins.T, strict=True):
        batch.mark(target, Taint(bits.astype(np.uint64), origins))


def taint_of_each(batch: Batch, sources: Sequence[Operand], bits: int) -> Taint | None:
    """A column for the lowest bits of each source."""
    if not batch.registers.undefined or not any(taints := [batch.taint(source) for source in sources]):
        return None
    defined = Taint.whole(np.zeros(1, np.int32))
    taint = Taint(
        *(side_by_side(list(columns)) for columns in zip(*(t or defined for t in taints), strict=True))
    )
    return taint.narrowed(taint.bits.astype(unsigned(bits).dtype))


@handles("st")
def store(decoder: Decoder) -> Step:
    if decoder.take("async"):
        return mbarrier.signalling(decoder, store)
    order, scope = decoder.take("volatile", "relaxed", "release"), decoder.take("weak", *SCOPES) or "gpu"
    decoder.take("wb", "cg", "cs", "wt")
    decoder.ignore(*CACHE_HINTS)
    space, type_, count = take_space(decoder), decoder.type(), _vector_length(decoder)
    kind = Kind.SIGNAL if order else Kind.WRITE
    site = _checked(Site(decoder.line, kind, unsigned(type_.bits).dtype, count, space))
    address = decoder.address(decoder.operands[0], space)
    sources = decoder.items(1)
    readers = [decoder.reader(source, type_) for source in sources]
    decoder.effort = _STORE_EFFORT.get(space or Space.GLOBAL, 50) + 4 * count + 30 * bool(order)

    def step(batch: Batch) -> None:
        if order == "release":
            batch.ordering.publish(batch.lanes, scope)
        if order:
            batch.ordering.signal(batch.lanes, batch.words(site, address(batch)))
            batch.context.timeline.signals += 1
        values = side_by_side([as_bits(read(batch)) for read in readers])
        batch.memory.store(
            site, batch.lanes, address(batch), values, taint_of_each(batch, sources, type_.bits)
        )

    return step


@handles("membar", "fence")
def fence(decoder: Decoder) -> Step:
    decoder.take("sc", "acq_rel", "acquire", "release")
    if decoder.take("mbarrier_init"):  # here any barrier, even a relaxed one, tells of an mbarrier.init
        decoder.require("cluster")
        return lambda batch: None
    if decoder.take("proxy"):
        return _proxy_fence(decoder)
    decoder.ignore("sync_restrict")
    scope = decoder.require("gl", *SCOPES)
    decoder.effort = 20
    return lambda batch: batch.ordering.publish(batch.lanes, scope)


def _proxy_fence(decoder: Decoder) -> Step:
    """Only the async proxy's view of shared memory is checked."""
    proxy = decoder.require("async", "async::generic", "tensormap::generic", "alias")
    is_global = decoder.take("global")
    decoder.ignore("shared", "sync_restrict", *SCOPES)
    decoder.effort, decoder.effort_per_thread = 40, 200

    def step(batch: Batch) -> None:
        if batch.context.is_checked and proxy.startswith("async") and not is_global:
            for ids in grouped(batch.lanes.ids, batch.lanes.blocks):
                batch.proxy.fence(ids)

    return step


@handles("prefetch", "prefetchu")
def prefetch(decoder: Decoder) -> Step:
    take_space(decoder)
    decoder.ignore("L1", "L2", "tensormap")
    return lambda batch: None


@handles("createpolicy")
def create_cache_policy(decoder: Decoder) -> Step:
    """The emulator has no cache, so one policy is as good as another."""
    decoder.ignore("fractional", "range", "global", "b64", *CACHE_HINTS)
    write = decoder.writer(decoder.operands[0], U64)
    return lambda batch: write(batch, np.zeros(1, np.uint64))


def _vector_length(decoder: Decoder) -> int:
    return int((decoder.take("v2", "v4") or "v1")[1])


def _checked(site: Site) -> Site:
    if site.size > WIDEST_ACCESS:
        raise Unsupported
    return site
