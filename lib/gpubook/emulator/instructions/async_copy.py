"""`cp.async`: copies from global to shared memory that a thread begins, and waits for later."""

from dataclasses import replace

import numpy as np

from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions import bulk_copy, mbarrier
from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.instructions.load_store import CACHE_HINTS
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Reader, Step
from gpubook.emulator.memory.regions import Kind, Site, Space
from gpubook.emulator.ptx.syntax import Immediate, Operand, Register
from gpubook.emulator.ptx.types import PRED, U32, Array, spread


@handles("cp")
def copy_asynchronously(decoder: Decoder) -> Step:
    reduces = bool(decoder.take("reduce"))
    decoder.require("async")
    if decoder.take("bulk"):
        return bulk_copy.bulk(decoder, reduces)
    decoder.effort = 20
    if decoder.take("mbarrier"):
        return mbarrier.after_copies(decoder)
    match decoder.require("commit_group", "wait_group", "wait_all", "ca", "cg"), decoder.operands:
        case "commit_group", _:
            return lambda batch: batch.copies.commit(batch.lanes)
        case "wait_all", _:
            return lambda batch: batch.copies.wait(batch.lanes, newest_groups_left=-1)
        case "wait_group", (Immediate(groups),):
            return lambda batch: batch.copies.wait(batch.lanes, int(groups))
        case _, (target, source, Immediate(size), *rest):
            has_policy = decoder.take("L2::cache_hint") is not None
            return _copy(decoder, target, source, int(size), rest[: len(rest) - has_policy])
    raise Unsupported


def _copy(decoder: Decoder, target: Operand, source: Operand, size: int, limit: list[Operand]) -> Step:
    decoder.require("shared", "shared::cta")
    decoder.require("global")
    decoder.ignore(*CACHE_HINTS)
    decoder.effort = 150
    to, of = decoder.address(target, Space.SHARED), decoder.address(source)
    wanted = bytes_wanted(decoder, size, limit)
    reading = Site(decoder.line, Kind.READ, U32.dtype, size // 4, Space.GLOBAL)
    writing = Site(decoder.line, Kind.COPY, U32.dtype, size // 4, Space.SHARED)

    def step(batch: Batch) -> None:
        lanes = batch.lanes
        sources, sizes = spread(of(batch), lanes.count), spread(wanted(batch), lanes.count)
        if (sizes >= size).all():
            values, taint = batch.memory.load(reading, lanes, sources)
        else:
            values, taint = _load_with_zero_fill(batch, reading, sources, sizes)
        for access in batch.memory.store(writing, lanes, to(batch), values, taint):
            batch.copies.begin(access)

    return step


def _load_with_zero_fill(
    batch: Batch, site: Site, sources: Array, sizes: Array
) -> tuple[Array, Taint | None]:
    """Byte by byte, since what is not read may lie out of bounds. The first stands for the whole request."""
    values = np.zeros((batch.lanes.count, site.size), np.uint8)
    origins = np.zeros(values.shape, np.int32)
    for byte in range(min(int(sizes.max()), site.size)):
        one_byte = replace(site, dtype=values.dtype, count=1, counted_size=0 if byte else site.size)
        reads = sizes > byte
        loaded, taint = batch.memory.load(one_byte, batch.lanes.where(reads), sources[reads] + byte)
        values[reads, byte], origins[reads, byte] = loaded[:, 0], taint.origins[:, 0] if taint else 0
    return values.view(site.dtype), Taint.of_bytes(origins, site.dtype, site.count) if origins.any() else None


def bytes_wanted(decoder: Decoder, size: int, limit: list[Operand]) -> Reader:
    """The operand after the size is either how much to read, or a predicate that says to read nothing."""
    if limit and isinstance(limit[0], Register) and limit[0].bits == 1:
        ignores = decoder.reader(limit[0], PRED)
        return lambda batch: np.where(ignores(batch), 0, size)
    return decoder.reader(limit[0] if limit else Immediate(size), U32)
