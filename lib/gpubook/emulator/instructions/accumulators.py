"""Watches the registers of `wgmma`: none is read while it is in flight, and a fence follows any other write.

Only an optimized build can show this. An unoptimized one moves all accumulators through local memory, and
there ptxas waits for each `wgmma` by itself.
"""

from collections.abc import Sequence

import numpy as np

from gpubook.emulator.faults.async_report import Deed
from gpubook.emulator.instructions.decoder import Decoder
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.regions import Space
from gpubook.emulator.ptx.syntax import Register, registers_in
from gpubook.emulator.ptx.types import Array


def starter(decoder: Decoder) -> Step:
    """For a `wgmma` that has just begun."""
    function = decoder.surroundings.function
    results = [
        (function, number) for number in decoder.instruction.writes & decoder.surroundings.accumulators
    ]
    used = [(function, number) for number in decoder.instruction.reads & decoder.surroundings.accumulators]

    def step(batch: Batch) -> None:
        groups, warps = batch.warpgroups, _warps(batch)
        is_unfenced = groups.fences[warps] == 0
        for marks in {
            id(marks): marks for marks in map(groups.marks.get, used) if marks is not None
        }.values():
            is_unfenced |= marks[warps] == -1 - groups.fences[warps]
        if is_unfenced.any():
            thread = batch.lanes.describe(int(batch.lanes.warp_starts[is_unfenced.argmax()]))
            what = f"{thread} begins a wgmma with no wgmma.fence since its registers were last written"
            advice = (
                "Run wgmma.fence before the first wgmma, and after any change to its accumulators or its A."
            )
            batch.report.note(batch.report.fault("Missing wgmma.fence", decoder.line, what, advice))
        groups.mark(results, warps, groups.begun[warps])

    return step


def watcher(decoder: Decoder) -> Step | None:
    """A step to run before any other instruction that touches such a register."""
    instruction, watched = decoder.instruction, decoder.surroundings.accumulators
    function = decoder.surroundings.function
    read, written = (
        [(function, n) for n in side & watched] for side in (instruction.reads, instruction.writes)
    )
    if not (read or written) or decoder.opcode in ("wgmma", "undefine"):
        return None
    if (
        decoder.opcode == "mov"
        and read
        and all(isinstance(operand, Register) for operand in decoder.operands)
    ):
        return lambda batch: _copy(batch, read[0], written)
    address = (
        decoder.address(decoder.operands[decoder.opcode == "ld"]) if decoder.opcode in ("ld", "st") else None
    )
    is_constant = decoder.opcode == "mov" and not registers_in(*decoder.operands[1:])

    def step(batch: Batch) -> None:
        groups, warps = batch.warpgroups, _warps(batch)
        is_spill = address and batch.context.addresses.space_at(int(address(batch)[0])) is Space.LOCAL
        if read and not is_spill and (groups.begun > groups.finished).any():
            for marks in (groups.marks[key][warps] for key in read if key in groups.marks):
                if (is_early := marks > groups.finished[warps]).any():
                    _blame(batch, decoder, int(is_early.argmax()), int(marks[is_early.argmax()]))
        if written:  # the compiler sets a constant wherever it likes, and ptxas moves it back
            groups.mark(
                written,
                warps,
                np.zeros(1, np.int32) if is_constant or is_spill else -1 - groups.fences[warps],
            )

    return step


def _copy(batch: Batch, source: tuple[object, int], targets: Sequence[tuple[object, int]]) -> None:
    groups, warps = batch.warpgroups, _warps(batch)
    groups.mark(targets, warps, groups.marks.get(source, 0 * groups.begun)[warps])


def _blame(batch: Batch, decoder: Decoder, index: int, time: int) -> None:
    groups, lane = batch.warpgroups, int(batch.lanes.ids[batch.lanes.warp_starts[index]])
    deed, is_committed = (
        Deed(lane, batch.report.here(decoder.line), 0),
        groups.committed[_warps(batch)[index]] >= time,
    )
    batch.report.note(batch.async_report.early_accumulator(deed, groups.products[time], bool(is_committed)))


def _warps(batch: Batch) -> Array:
    return np.asarray(batch.lanes.warps[batch.lanes.warp_starts])
