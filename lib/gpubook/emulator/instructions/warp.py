"""Instructions through which the threads of a warp see each other's values."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.faults.undefined import Taint, union
from gpubook.emulator.instructions.atomic import ASSOCIATIVE
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP
from gpubook.emulator.machine.routine import Collective, Ending, Exchange, Reader, Step
from gpubook.emulator.ptx.types import PRED, S32, U32, Array, Type, pack, unsigned

Finish = Callable[[Batch, Exchange], None]

_VOTES: dict[str, Callable[[Array, Array], Array]] = {
    "ballot": lambda yes, members: yes,
    "all": lambda yes, members: yes == members,
    "any": lambda yes, members: yes != 0,
    "uni": lambda yes, members: (yes == 0) | (yes == members),
}


@handles("activemask")
def active_mask(decoder: Decoder) -> Step:
    write = decoder.writer(decoder.operands[0], decoder.type())
    return lambda batch: write(batch, batch.lanes.masks[batch.lanes.warps])


def synchronise(decoder: Decoder) -> Ending:
    return Collective("__syncwarp", "__syncwarp", _mask(decoder), lambda *_: None, orders_memory=True)


@handles("elect")
def elect(decoder: Decoder) -> Ending:
    """An H100 elects the lowest lane."""
    write_lane, write_is_me = (
        decoder.writer(*pair) for pair in zip(decoder.items(0), (U32, PRED), strict=True)
    )

    def finish(batch: Batch, exchange: Exchange) -> None:
        leaders = np.bitwise_count(~exchange.members & exchange.members - 1).astype(np.uint32)
        write_lane(batch, leaders)
        write_is_me(batch, leaders == batch.lanes.in_warp)

    return Collective("elect", "elect", _mask(decoder), finish)


@handles("shfl")
def shuffle(decoder: Decoder) -> Ending:
    mode, type_ = decoder.require("up", "down", "bfly", "idx"), decoder.type()
    distance, packed = (decoder.reader(operand, S32) for operand in decoder.operands[2:4])
    writers = [decoder.writer(*pair) for pair in zip(decoder.items(0), (type_, PRED), strict=False)]

    def finish(batch: Batch, exchange: Exchange) -> None:
        lanes, by = batch.lanes, distance(batch) & 31
        lane, clamp, segment = lanes.in_warp, packed(batch) & 31, packed(batch) >> 8 & 31
        first = lane & segment
        bound = first | clamp & ~segment
        if mode == "up":
            source = lane - by
        else:
            source = lane + by if mode == "down" else lane ^ by if mode == "bfly" else first | by & ~segment
        in_range = source >= bound if mode == "up" else source <= bound
        source = np.where(in_range, source, lane)
        givers = lanes.ids - lane + source
        values = exchange.offers.take(givers).astype(np.uint32)
        is_given = exchange.members >> source.astype(np.uint32) & 1
        for write, result in zip(writers, (values * is_given, in_range), strict=False):
            write(batch, result)
        taint = exchange.undefined and exchange.undefined.map(lambda held: held.take(givers) * is_given)
        if batch.context.is_checked and not is_given.all():
            origins = batch.report.absent_lanes(decoder.line, lanes, source) * (is_given == 0)
            taint = union([taint, Taint.whole(origins)])
        if batch.context.is_checked and (is_odd := (WARP - segment) & (WARP - 1 - segment) != 0).any():
            taint = Taint.whole(is_odd * np.int32(batch.report.odd_width(decoder.line)))
        for result, marks in zip(decoder.items(0), (taint, None), strict=False):
            batch.mark(result, marks)

    return _collective(decoder, "a shuffle", finish, type_)


@handles("vote")
def vote(decoder: Decoder) -> Ending:
    outcome, write = _VOTES[decoder.require(*_VOTES)], decoder.writer(decoder.operands[0], decoder.type())

    def finish(batch: Batch, exchange: Exchange) -> None:
        yes = _as_masks(exchange.offers.reshape(-1, WARP) != 0)[batch.lanes.warps]
        write(batch, outcome(yes & exchange.members, exchange.members))

    return _collective(decoder, "a vote", _mixing(decoder, finish), PRED)


@handles("match")
def match(decoder: Decoder) -> Ending:
    wants_all, type_ = decoder.require("any", "all") == "all", decoder.type()
    writers = [decoder.writer(*pair) for pair in zip(decoder.items(0), (U32, PRED), strict=False)]
    decoder.effort_per_thread = 150

    def finish(batch: Batch, exchange: Exchange) -> None:
        own = exchange.offers[batch.lanes.ids]
        same = _as_masks(_offers_of_own_warp(batch, exchange, type_) == own[:, None]) & exchange.members
        agree = same == exchange.members
        for write, result in zip(writers, (same * agree if wants_all else same, agree), strict=False):
            write(batch, result)

    return _collective(decoder, "a match", _mixing(decoder, finish), type_)


@handles("redux", floats=False)
def reduce(decoder: Decoder) -> Ending:
    name, type_ = decoder.require(*ASSOCIATIVE), decoder.type()
    write, limits = decoder.writer(decoder.operands[0], type_), np.iinfo(type_.dtype)
    neutral = {"min": limits.max, "max": limits.min, "and": limits.max}.get(name, 0)
    decoder.effort_per_thread = 250

    def finish(batch: Batch, exchange: Exchange) -> None:
        is_member = exchange.members[:, None] >> np.arange(WARP, dtype=np.uint32) & 1
        values = np.where(is_member, _offers_of_own_warp(batch, exchange, type_), type_.dtype.type(neutral))
        write(batch, ASSOCIATIVE[name].reduce(values, axis=1, dtype=type_.dtype))

    return _collective(decoder, "a warp reduction", _mixing(decoder, finish), U32)


def _collective(decoder: Decoder, name: str, finish: Finish, offered: Type) -> Ending:
    operand = decoder.operands[1]
    offer = decoder.reader(operand, offered)
    return Collective(name, decoder.instruction.name, _mask(decoder), finish, offer, operand)


def _mixing(decoder: Decoder, compute: Finish) -> Finish:
    """The result depends on what every member brings. Only a ballot keeps each lane's part apart."""

    def finish(batch: Batch, exchange: Exchange) -> None:
        compute(batch, exchange)
        taint = None
        if exchange.undefined:
            is_member = exchange.members[:, None] >> np.arange(WARP, dtype=np.uint32) & 1 == 1
            origins = exchange.undefined.origins.reshape(-1, WARP)[batch.lanes.warps] * is_member
            taint = Taint.whole(origins.max(axis=1))
            if "ballot" in decoder.instruction.modifiers:
                taint = taint.narrowed(_as_masks(origins != 0).astype(np.uint64))
        for result in decoder.items(0):
            batch.mark(result, taint)

    return finish


def _mask(decoder: Decoder) -> Reader:
    decoder.require("sync")
    decoder.effort = 70
    return decoder.reader(decoder.operands[-1], U32)


def _offers_of_own_warp(batch: Batch, exchange: Exchange, type_: Type) -> Array:
    offers = exchange.offers.astype(unsigned(type_.bits).dtype).view(type_.dtype)
    return offers.reshape(-1, WARP)[batch.lanes.warps]


def _as_masks(rows: Array) -> Array:
    return pack(np.packbits(rows, axis=1, bitorder="little"), np.uint32)
