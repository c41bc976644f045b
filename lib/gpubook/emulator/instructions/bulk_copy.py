"""The TMA: `cp.async.bulk` and `cp.reduce.async.bulk`, of a run of bytes or of a tensor map's box."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gpubook.compiler import tensor_maps
from gpubook.emulator.faults.async_report import Deed
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions import atomic, mbarrier
from gpubook.emulator.instructions.decoder import Decoder, Unsupported
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.machine.routine import Reader, Step
from gpubook.emulator.memory import tiles, windows
from gpubook.emulator.memory.async_proxy import COPY, STORE, Chunks, Transfer
from gpubook.emulator.memory.memory import Chosen
from gpubook.emulator.memory.regions import Kind, Site, Space
from gpubook.emulator.memory.tiles import CHUNK
from gpubook.emulator.ptx.syntax import Address, Group, Immediate, Line, Operand
from gpubook.emulator.ptx.types import S32, TYPES, U32, Array, Type, spread

_SPACES = ("global", "shared::cta", "shared::cluster", "shared")
_REDUCTIONS = ("add", "min", "max", "inc", "dec", "and", "or", "xor")
_BOX_ALIGNMENT = 128
_NAN = np.full(CHUNK // 2, 0x7FF7, np.uint16).view(np.uint8)  # a NaN in floats of every width
_BYTE = np.dtype(np.uint8)


@dataclass(frozen=True)
class _Copy:
    """One thread's, in chunks: where each is in `shared` memory, and where at the `far` end.

    `sizes` says how many of its bytes lie inside the array.
    """

    deed: Deed
    shared: Array
    far: Array
    sizes: Array
    element: Type | None
    fills_nan: bool = False


def bulk(decoder: Decoder, reduces: bool) -> Step:
    decoder.effort = 30
    if decoder.take("commit_group"):
        return _commit
    if decoder.take("wait_group"):
        return _wait(decoder)
    if any(modifier.startswith("im2col") for modifier in decoder.unused):
        raise Unsupported("a tensor copy in im2col mode")
    decoder.ignore("L2", "tile", "1d", "2d", "3d", "4d", "5d", "noftz", "weak")
    is_tensor = bool(decoder.take("tensor"))
    if decoder.take("prefetch"):
        decoder.require("global")
        return lambda batch: None
    target, source = decoder.require(*_SPACES), decoder.require(*_SPACES)
    operation = decoder.require(*_REDUCTIONS) if reduces else None
    element = decoder.type() if reduces and not is_tensor else None
    near, far = decoder.operands[:2][:: 1 if source == "global" else -1]
    if is_tensor:
        readers = [decoder.address(near, Space.SHARED), *_box_readers(decoder, far)]
    else:
        space = None if "global" in (target, source) else Space.SHARED
        size = decoder.reader(decoder.operands[2], U32)
        readers = [decoder.address(near, Space.SHARED), decoder.address(far, space), size]
    if target == "global":
        decoder.require("bulk_group")
        signals = []
    else:
        decoder.require("mbarrier::complete_tx::bytes")
        barrier, *rest = decoder.operands[3 - is_tensor :]
        mask = rest[0] if decoder.take("multicast::cluster") else None
        signals = [
            decoder.address(barrier, Space.SHARED),
            *([decoder.reader(mask, TYPES["u16"])] if mask else []),
        ]
    decoder.effort_per_thread = 1_000_000

    def step(batch: Batch) -> None:
        line, count = batch.report.here(decoder.line), batch.lanes.count
        rows = zip(*(spread(read(batch), count).tolist() for read in readers + signals), strict=True)
        for lane, row in zip(batch.lanes.ids.tolist(), rows, strict=True):
            deed, given = Deed(lane, line, batch.context.timeline.tick()), row[: len(readers)]
            copy = _box(batch, deed, target, *given) if is_tensor else _run(batch, deed, element, *given)
            if target == "global":
                _store(batch, decoder.line, copy, operation)
            elif source == "global":
                _load(batch, decoder, copy, *row[len(readers) :])
            else:
                _send(batch, decoder, copy, operation, row[-1])
            if batch.context.tally:
                spaces = (name.partition(":")[0] for name in (source, target))
                sizes = (
                    int(copy.sizes.sum()) if n == "global" else CHUNK * len(copy.far)
                    for n in (source, target)
                )
                for space, way, size in zip(spaces, ("load", "store"), sizes, strict=True):
                    batch.context.tally.add(line, f"{space}_{way}_bytes", size)

    return step


def _commit(batch: Batch) -> None:
    batch.bulk_stores.commit(batch.lanes)
    batch.bulk_writes.commit(batch.lanes)


def _wait(decoder: Decoder) -> Step:
    only_reads, (groups,) = decoder.take("read"), decoder.operands
    if not isinstance(groups, Immediate):
        raise Unsupported

    def step(batch: Batch) -> None:
        batch.bulk_stores.wait(batch.lanes, int(groups.value))
        if not only_reads:
            batch.bulk_writes.wait(batch.lanes, int(groups.value))

    return step


def _box_readers(decoder: Decoder, operand: Operand) -> list[Reader]:
    match operand:
        case Address(Group((described, Group(corner))), 0):
            return [decoder.address(described), *(decoder.reader(place, S32) for place in corner)]
    raise Unsupported


def _run(batch: Batch, deed: Deed, element: Type | None, shared: int, far: int, size: int) -> _Copy:
    if (shared | far | size) % CHUNK or not size:
        what = (
            f"copies {size:,} bytes"
            if size % CHUNK or not size
            else "copies at an address that is misaligned"
        )
        raise _wrong(
            batch, deed, "Misaligned access", what, "Both addresses and the size are multiples of 16."
        )
    offsets = np.arange(0, min(size, 1 << windows.OFFSET_BITS), CHUNK, dtype=np.int64)
    return _Copy(deed, shared + offsets, far + offsets, np.full(len(offsets), CHUNK), element)


def _box(batch: Batch, deed: Deed, target: str, shared: int, described: int, *corner: int) -> _Copy:
    addresses, data = batch.context.addresses, batch.memory.bytes_from(described, deed.lane)
    found = None if data is None else tensor_maps.decode(data[: tensor_maps.BYTES].tobytes())
    if not found or addresses.space_at(described) not in (Space.CONSTANT, Space.GLOBAL):
        what = "is given a copy of a tensor map" if found else "is given something that is no tensor map"
        advice = "Pass the map as a `const __grid_constant__` parameter, and on to functions by reference."
        raise _wrong(batch, deed, "Bad tensor map", what, advice)
    start, tiling = found
    if len(corner) != len(tiling.shape):
        what = f"gives {len(corner)} coordinates to a tensor map of {len(tiling.shape)} axes"
        raise _wrong(batch, deed, "Bad tensor map", what, "The copy's .1d to .5d must match its map.")
    if shared % _BOX_ALIGNMENT:
        what = "copies a box at an address in shared memory that is not a multiple of 128"
        raise _wrong(batch, deed, "Misaligned access", what, "Declare the tile with alignas(1024).")
    if corner[0] * tiling.item_bytes % CHUNK:
        what = f"copies a box that starts at element {corner[0]} of a row, which is no multiple of 16 bytes"
        advice = "The first coordinate is the innermost: the column comes before the row."
        raise _wrong(batch, deed, "Misaligned access", what, advice)
    if target == "global" and min(corner) < 0:
        what = f"stores a box whose corner is {corner}"
        raise _wrong(batch, deed, "Out-of-bounds access", what, "Only a load may start before the array.")
    offsets, sizes = tiles.box_in_array(tiling, list(corner))
    if (first := addresses.relocated(start)) is None:
        raise batch.report.kept_pointer(Site(deed.line, Kind.READ, _BYTE))
    chunks = tiles.box_in_shared(tiling, shared)
    return _Copy(deed, chunks, first + offsets, sizes, TYPES[tiling.element], tiling.fills_nan)


def _wrong(batch: Batch, deed: Deed, title: str, what: str, advice: str) -> Exception:
    return batch.report.worded(title, deed.line, f"{batch.async_report.thread(deed.lane)} {what}", advice)


def _load(batch: Batch, decoder: Decoder, copy: _Copy, barrier: int, mask: int | None = None) -> None:
    values = np.tile(_NAN * np.uint8(copy.fills_nan), (len(copy.far), 1))
    origins = None
    for site, lanes, addresses, chosen in _in_array(batch, copy, Site(decoder.line, Kind.READ, _BYTE)):
        values[chosen], taint = batch.memory.load(site, lanes, addresses)
        if taint:
            origins = np.zeros(values.shape, np.int32) if origins is None else origins
            origins[chosen] = taint.origins
    ranks = [None] if mask is None else [rank for rank in range(windows.MOST_BLOCKS) if mask >> rank & 1]
    for rank in ranks:
        places = np.append(copy.shared, barrier)
        places = places if rank is None else windows.in_block(places, np.array(rank, np.int64))
        if chunks := shared_chunks(batch, decoder.line, Kind.COPY, copy.deed.lane, places[:-1]):
            for found, _ in mbarrier.barriers_at(batch, decoder, _alone(batch, copy, 1), places[-1:]):
                _require_same_block(batch, copy, chunks, found.block)
                batch.proxy.write(Transfer(COPY, copy.deed, found.event), chunks, values, origins)
                batch.mbarriers.bring(found, np.array([copy.deed.lane]), values.size, copy.deed.line)


def _send(batch: Batch, decoder: Decoder, copy: _Copy, operation: str | None, barrier: int) -> None:
    """From one block's shared memory to another's."""
    lane = np.array([copy.deed.lane])
    source = shared_chunks(batch, decoder.line, Kind.READ, copy.deed.lane, copy.shared)
    target = shared_chunks(batch, decoder.line, Kind.COPY, copy.deed.lane, copy.far)
    for found, _ in mbarrier.barriers_at(
        batch, decoder, _alone(batch, copy, 1), np.array([barrier], np.int64)
    ):
        if source and target:
            _require_same_block(batch, copy, target, found.block)
            transfer = Transfer(COPY, copy.deed, found.event, reduces=bool(operation))
            values, origins = batch.proxy.read(transfer, source, lane[None, None])
            if operation and copy.element:
                sent, values = values.view(copy.element.dtype).ravel(), batch.proxy.peek(target)
                items = values.view(copy.element.dtype).ravel()
                atomic.apply_to(operation, copy.element, items, np.arange(len(sent)), [sent], False)
            batch.proxy.write(transfer, target, values, origins)
            batch.mbarriers.bring(found, lane, values.size, copy.deed.line)


def _store(batch: Batch, line: Line, copy: _Copy, operation: str | None) -> None:
    lane, is_inside = copy.deed.lane, copy.sizes > 0
    transfer = Transfer(STORE, copy.deed, batch.bulk_stores.begin(lane))
    copy = replace(copy, shared=copy.shared[is_inside], far=copy.far[is_inside], sizes=copy.sizes[is_inside])
    copy = _in_whole_chunks(batch, copy)
    if not is_inside.any() or not (chunks := shared_chunks(batch, line, Kind.READ, lane, copy.shared)):
        return
    values, origins = batch.proxy.read(transfer, chunks, np.full((1, 1, 1), lane))
    if operation and copy.element:
        _reduce(batch, line, copy, operation, copy.element, values, origins)
        return
    for site, lanes, addresses, chosen in _in_array(batch, copy, Site(line, Kind.COPY, _BYTE)):
        taint = None if origins is None else Taint.whole(origins[chosen], 8)
        for access in batch.memory.store(
            site, lanes, addresses, values[chosen], taint and taint.narrowed(taint.bits)
        ):
            batch.bulk_writes.begin(access)


def _in_whole_chunks(batch: Batch, copy: _Copy) -> _Copy:
    """Where a row ends within a chunk, an H100 stores the rest of the chunk too."""
    cut = copy.far[copy.sizes < CHUNK]
    region = batch.context.addresses.find(int(cut[0])) if len(cut) else None
    if region and (cut.max() + CHUNK > region.base + region.size or region.is_in_a_gap(cut, CHUNK).any()):
        what = f"stores past the end of a row of {region.name}, since the TMA stores 16 bytes at a time"
        advice = "Make the map's rows a multiple of 16 bytes long, with the padding as part of them."
        raise _wrong(batch, copy.deed, "Out-of-bounds access", what, advice)
    return replace(copy, sizes=np.full(len(copy.far), CHUNK))


def _reduce(
    batch: Batch, line: Line, copy: _Copy, operation: str, element: Type, values: Array, origins: Array | None
) -> None:
    starts = np.arange(0, CHUNK, element.dtype.itemsize)
    is_inside = starts < copy.sizes[:, None]
    terms, lanes = values.view(element.dtype)[is_inside], _alone(batch, copy, int(is_inside.sum()))
    if origins is not None:
        spoiled = origins.reshape(*is_inside.shape, -1).max(axis=2)[is_inside]
        batch.report.use(Taint.whole(spoiled), line, lanes, "makes an atomic update with")

    def apply(items: Array, places: Array, chosen: Chosen) -> Array:
        return atomic.apply_to(operation, element, items, places, [terms[chosen]], False)

    site = Site(line, Kind.UPDATE, element.dtype, space=Space.GLOBAL)
    batch.memory.update(site, lanes, (copy.far[:, None] + starts)[is_inside], apply)


def _in_array(
    batch: Batch, copy: _Copy, site: Site
) -> Iterator[tuple[Site, Lanes, Array, Array | tuple[Array, Array]]]:
    """Whole chunks, and then byte by byte those that a row's end cuts. Each comes with its index."""
    site, is_whole = replace(site, space=Space.GLOBAL, counted_size=0), copy.sizes == CHUNK
    if is_whole.any():
        yield (
            replace(site, count=CHUNK),
            _alone(batch, copy, int(is_whole.sum())),
            copy.far[is_whole],
            is_whole,
        )
    if (cut := copy.sizes % CHUNK).any():
        chunks, places = np.nonzero(np.arange(CHUNK) < cut[:, None])
        yield (
            site,
            _alone(batch, copy, len(chunks)),
            copy.far[chunks] + places,
            (chunks[:, None], places[:, None]),
        )


def _alone(batch: Batch, copy: _Copy, accesses: int) -> Lanes:
    return Lanes(batch.layout, np.full(accesses, copy.deed.lane))


def _require_same_block(batch: Batch, copy: _Copy, chunks: Chunks, block: int) -> None:
    if chunks.rows[0] * CHUNK // chunks.region.extent != block:
        what = "copies into one block, and signals an mbarrier in another"
        raise _wrong(
            batch, copy.deed, "Wrong mbarrier", what, "Map both addresses to the same rank, with mapa."
        )


def shared_chunks(batch: Batch, line: Line, kind: Kind, lane: int, addresses: Array) -> Chunks | None:
    """None after a fault, in a run that goes on."""
    site, lanes = (
        Site(line, kind, _BYTE, CHUNK, Space.SHARED),
        Lanes(batch.layout, np.full(addresses.size, lane)),
    )
    parts = batch.memory.locate(site, lanes, addresses.ravel())
    if not parts or parts[0][1].lanes.count < addresses.size:
        return None
    access = parts[0][1]
    return Chunks(access.region, *(flat.reshape(addresses.shape) for flat in (access.addresses, access.rows)))
