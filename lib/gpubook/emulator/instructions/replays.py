"""Watches the instructions inside which a warp can part, so that `active_lanes` can allow for that."""

from collections.abc import Callable, Iterator

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP, Lanes
from gpubook.emulator.machine.routine import Barrier, Call, Collective, Ending, Reader, Step
from gpubook.emulator.ptx import math_costs
from gpubook.emulator.ptx.machine_code import has_slow_path, is_long_division
from gpubook.emulator.ptx.types import TYPES, Array, spread

Replay = tuple[int, int, int]  # so many warps, with so many threads in all, issue so many instructions
Watch = Callable[[Batch], Iterator[Replay]]

# Lengths in machine instructions, from the H100's.
_SLOW_PATH = {"div.f32": 24, "div.f64": 70}
_SLOW_PATH_OF_A_ROOT = 12  # or of a reciprocal
_FOR_EACH_ODD_KIND = 10
_TO_RESCALE = 10  # for tiny operands, on top of that
_TO_COMBINE = 7
_A_ROUND_OF_CAS = 7
_FOR_EACH_TEAM = 4
_SHORT_DIVISION, _LONG_DIVISION = 18, 62
_TO_SIGNAL_OTHER_WARPS = 4
_HARDWARE_BARRIERS = 16


def watcher(decoder: Decoder, decoded: Step | Ending) -> Step | None:
    """A step to run before the instruction itself, if it needs one. It does nothing unless we count."""
    if isinstance(decoded, Collective) and decoder.opcode in ("vote", "redux", "match"):
        watch = _teams(decoded.mask)
    elif has_slow_path(decoder.instruction):
        watch = _slow_paths(decoder)
    elif is_long_division(decoder.instruction):
        watch = _long_division(decoder)
    elif decoder.opcode == "math" and (paths := math_costs.of(decoder.instruction).paths):
        watch = _library_paths(decoder, paths)
    elif isinstance(decoded, Barrier) and decoded.expected:
        watch = _barrier_in_software(decoded.number)
    elif decoder.opcode in ("atom", "red"):
        address = decoder.address(decoder.operands[decoder.opcode == "atom"])
        watch = (_rounds if _is_a_loop(decoder.instruction.modifiers) else _combining)(address)
    elif isinstance(decoded, Call):
        watch = _teams(decoded.address)
    else:
        return None

    def step(batch: Batch) -> None:
        if tally := batch.context.tally:
            for warps, threads, instructions in watch(batch):
                tally.issue(warps, threads, instructions)

    return step


def _teams(team: Reader) -> Watch:
    """Lanes that name different masks, or call different functions, go on apart for a while."""

    def watch(batch: Batch) -> Iterator[Replay]:
        lanes = batch.lanes
        teams = len(np.unique(lanes.teams(team(batch).astype(np.uint32))))
        if teams > lanes.warp_count:
            yield teams, lanes.count, _FOR_EACH_TEAM

    return watch


def _slow_paths(decoder: Decoder) -> Watch:
    type_ = next(TYPES[modifier] for modifier in decoder.instruction.modifiers if modifier in TYPES)
    readers = [decoder.reader(operand, type_) for operand in decoder.operands[1:]]
    # The quick path also gives up near the ends of the range, where one of its own steps could overflow.
    least = np.finfo(type_.dtype).tiny * 2.0**24

    entry = _SLOW_PATH.get(f"{decoder.opcode}.{type_.name}", _SLOW_PATH_OF_A_ROOT)

    def kinds(values: Array) -> list[tuple[Array, int]]:
        size = np.abs(values)
        special = [size == 0, np.isinf(size), np.isnan(size)]
        special += [(values < -least) & np.isfinite(values)] * (decoder.opcode == "sqrt")
        tiny = (size > 0) & (size < least)
        return [(tiny, _FOR_EACH_ODD_KIND + _TO_RESCALE), *((kind, _FOR_EACH_ODD_KIND) for kind in special)]

    def watch(batch: Batch) -> Iterator[Replay]:
        lanes = batch.lanes
        operands = (spread(read(batch), lanes.count) for read in readers)
        if odd := [(kind, length) for values in operands for kind, length in kinds(values) if kind.any()]:
            yield _replay(lanes.where(np.any([kind for kind, _ in odd], axis=0)), entry)
            yield from (_replay(lanes.where(kind), length) for kind, length in odd)

    return watch


def _long_division(decoder: Decoder) -> Watch:
    first, second = (decoder.reader(operand, TYPES["u64"]) for operand in decoder.operands[1:])

    def watch(batch: Batch) -> Iterator[Replay]:
        is_long = spread((first(batch) | second(batch)) >> 32 != 0, batch.lanes.count)
        yield _replay(batch.lanes.where(is_long), _LONG_DIVISION)
        yield _replay(batch.lanes.where(~is_long), _SHORT_DIVISION)

    return watch


def _library_paths(decoder: Decoder, paths: list[tuple[float, int]]) -> Watch:
    argument = decoder.reader(decoder.operands[1], TYPES[decoder.instruction.modifiers[-1]])

    def watch(batch: Batch) -> Iterator[Replay]:
        taken = np.searchsorted([least for least, _ in paths], np.abs(argument(batch)), side="right") - 1
        yield from (_replay(lanes, paths[path][1]) for path, lanes in batch.lanes.by_value(taken))

    return watch


def _barrier_in_software(number: Reader) -> Watch:
    """Our header gives a tile of several warps a barrier that no GPU has. In NVIDIA's, one lane signals."""

    def watch(batch: Batch) -> Iterator[Replay]:
        if number(batch)[0] >= _HARDWARE_BARRIERS:
            yield batch.lanes.warp_count, batch.lanes.warp_count, _TO_SIGNAL_OTHER_WARPS

    return watch


def _is_a_loop(modifiers: tuple[str, ...]) -> bool:
    """The hardware has no atomic addition for one 16-bit float, nor for any float in shared memory."""
    in_shared = "shared" in modifiers and bool({"f32", "f64", "f16x2", "bf16x2"} & set(modifiers))
    return in_shared or bool({"f16", "bf16"} & set(modifiers))


def _combining(address: Reader) -> Watch:
    """Where all lanes update one place, ptxas has them combine their values and choose one to do it."""

    def watch(batch: Batch) -> Iterator[Replay]:
        if not np.ptp(address(batch)):
            yield _replay(batch.lanes, _TO_COMBINE)

    return watch


def _rounds(address: Reader) -> Watch:
    """Of the lanes that want one word, one wins in each round of compare-and-swap."""

    def watch(batch: Batch) -> Iterator[Replay]:
        lanes = batch.lanes
        words = spread(address(batch), lanes.count) // 4
        (warps, _), queues = np.unique([lanes.warps, words], axis=1, return_counts=True)
        for lost in range(min(queues.max(), WARP)):
            waiting = queues > lost
            yield len(np.unique(warps[waiting])), int((queues[waiting] - lost).sum()), _A_ROUND_OF_CAS

    return watch


def _replay(lanes: Lanes, instructions: int) -> Replay:
    return lanes.warp_count, lanes.count, instructions
