"""Atomic operations. Threads that share an address take their turns in the order of their lanes."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.instructions import mbarrier
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.floating import on_elements
from gpubook.emulator.instructions.load_store import CACHE_HINTS, SCOPES, take_space
from gpubook.emulator.instructions.rounding import flush_subnormals
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.memory import Chosen
from gpubook.emulator.memory.regions import Kind, Site, Space
from gpubook.emulator.ptx.syntax import Address
from gpubook.emulator.ptx.types import F32, TYPES, Array, Type, pack, spread, unpack

ASSOCIATIVE: dict[str, np.ufunc] = {
    "add": np.add,
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_SEQUENTIAL: dict[str, Callable[..., int]] = {
    "exch": lambda old, new: new,
    "cas": lambda old, expected, new: new if old == expected else old,
    "inc": lambda old, limit: 0 if old >= limit else old + 1,
    "dec": lambda old, limit: limit if old == 0 or old > limit else old - 1,
}
_ARITHMETIC = ("add", "inc", "dec", "xor")
_NEVER_CANCELS_TO_SUBNORMAL = 2.0**-103  # larger floats are multiples of the least normal one


@handles("atom", "red")
def atomic(decoder: Decoder) -> Step:
    if decoder.take("async"):
        return mbarrier.signalling(decoder, atomic)
    if decoder.take("v2", "v4", "v8"):
        return _each_element(decoder)
    order = decoder.take("relaxed", "acquire", "release", "acq_rel")
    scope = decoder.take(*SCOPES) or "gpu"
    decoder.take("noftz")
    decoder.ignore(*CACHE_HINTS)
    space, name, type_ = take_space(decoder), decoder.require(*ASSOCIATIVE, *_SEQUENTIAL), decoder.type()
    kind = Kind.UPDATE if name in _ARITHMETIC else Kind.CLAIM
    is_only_a_store = name == "exch" and not decoder.result_is_used
    site = Site(decoder.line, kind, type_.dtype, space=space, is_overwrite=is_only_a_store)
    place, *sources = decoder.operands[decoder.opcode == "atom" :]
    address = decoder.address(place, space)
    readers = [decoder.reader(source, type_) for source in sources[: 2 if name == "cas" else 1]]
    write = decoder.writer(decoder.operands[0], type_) if decoder.result_is_used else None
    decides = decoder.result_decides
    is_float_sum = (name, type_.name) == ("add", "f32")
    decoder.flops = type_.packing * type_.is_float
    decoder.effort = 90
    decoder.effort_per_thread = 900 if name in _SEQUENTIAL else 300 if write else 100

    def step(batch: Batch) -> None:
        lanes, addresses, space_at = batch.lanes, address(batch), batch.context.addresses.space_at
        operands = [spread(read(batch), lanes.count) for read in readers]

        def apply(items: Array, places: Array, chosen: Chosen) -> Array:
            before, mine = items[places], [values[chosen] for values in operands]
            if is_float_sum and space_at(int(spread(addresses, lanes.count)[chosen][0])) is Space.GLOBAL:
                old = _flushing_sum(items, places, mine[0], write is not None)
            else:
                old = apply_to(name, type_, items, places, mine, write is not None)
            batch.context.timeline.signals += before.tobytes() != items[places].tobytes()
            return old

        if order in ("release", "acq_rel"):
            batch.ordering.publish(lanes, scope)
        batch.ordering.signal(lanes, batch.words(site, addresses), looks=write is not None)
        old = batch.memory.update(site, lanes, addresses, apply)
        if write:
            batch.poll(site, addresses, old, decides)
            batch.ordering.look(lanes, None)
            write(batch, old)

    return step


def _each_element(decoder: Decoder) -> Step:
    """An atomic on a vector is atomic for each element alone."""
    has_result, instruction = decoder.opcode == "atom", decoder.instruction
    place, values = decoder.operands[has_result], decoder.items(has_result + 1)
    size = next(TYPES[name].dtype.itemsize for name in decoder.unused if name in TYPES)
    base, offset = (place.base, place.offset) if isinstance(place, Address) else (place, 0)
    address, steps = decoder.address(place), []
    whole = Site(decoder.line, Kind.UPDATE, np.dtype(f"u{size}"), len(values))
    for index, value in enumerate(values):
        part = Decoder(instruction, decoder.surroundings)
        part.unused = list(decoder.unused)
        part.operands = (
            *decoder.items(0)[index : index + has_result],
            Address(base, offset + index * size),
            value,
        )
        steps.append(atomic(part))
        decoder.flops, decoder.effort = decoder.flops + part.flops, decoder.effort + part.effort
    decoder.unused = part.unused

    def step(batch: Batch) -> None:
        batch.memory.locate(whole, batch.lanes, address(batch))  # it must be aligned as a whole
        for each in steps:
            each(batch)

    return step


def _flushing_sum(items: Array, places: Array, values: Array, wants_old: bool) -> Array:
    """In global memory, and not in shared, an atomic sum of floats flushes subnormal terms and results."""
    sizes = np.abs(np.concatenate([values, items[places]]))
    if not ((sizes > 0) & (sizes < _NEVER_CANCELS_TO_SUBNORMAL)).any():
        return apply_to("add", F32, items, places, [values], wants_old)

    def add(old: float, value: float) -> float:
        terms = flush_subnormals(np.array([old, value], np.float32))
        return float(flush_subnormals(terms[:1] + terms[1:])[0])

    return one_by_one(add, items, places, [values])


def apply_to(
    name: str, type_: Type, items: Array, places: Array, operands: list[Array], wants_old: bool
) -> Array:
    """Updates `items`. Returns what each thread found there, if that is wanted."""
    if name in _SEQUENTIAL:
        return one_by_one(_SEQUENTIAL[name], items, places, operands)
    operation, values = ASSOCIATIVE[name], operands[0]
    if type_.is_bf16:  # each turn rounds, which no ufunc does for us
        combine = on_elements(operation, type_)
        return one_by_one(
            lambda *pair: combine(*np.array(pair, type_.dtype)[:, None]).item(), items, places, operands
        )
    if type_.packing > 1:
        items, values = items.view(type_.element).reshape(-1, 2), unpack(values, type_.element)
    if not wants_old:
        operation.at(items, places, values)
        return operands[0]
    return pack(_in_turns(operation, items, places, values), type_.dtype)


def _in_turns(operation: np.ufunc, items: Array, places: Array, values: Array) -> Array:
    """Long queues for one address are scanned one at a time. All the short ones advance together."""
    order = np.argsort(places, kind="stable")
    starts = np.flatnonzero(np.diff(places[order], prepend=-1))
    lengths = np.diff(starts, append=len(places))
    is_long = lengths**2 > len(places)
    old = np.empty_like(values)
    for start, length in zip(starts[is_long], lengths[is_long], strict=True):
        queue = order[start : start + length]
        place = places[queue[:1]]
        running = operation.accumulate(np.concatenate([items[place], values[queue]]), dtype=items.dtype)
        old[queue], items[place] = running[:-1], running[-1]
    starts, lengths = starts[~is_long], lengths[~is_long]
    for turn in range(lengths.max(initial=0)):
        threads = order[starts[lengths > turn] + turn]
        old[threads] = items[places[threads]]
        items[places[threads]] = operation(old[threads], values[threads])
    return old


def one_by_one(operation: Callable[..., float], items: Array, places: Array, operands: list[Array]) -> Array:
    held = dict(zip(places.tolist(), items[places].tolist(), strict=True))
    old = []
    for place, *values in zip(places.tolist(), *(operand.tolist() for operand in operands), strict=True):
        old.append(held[place])
        held[place] = operation(held[place], *values)
    items[list(held)] = np.array(list(held.values()), items.dtype)
    return np.array(old, items.dtype)
