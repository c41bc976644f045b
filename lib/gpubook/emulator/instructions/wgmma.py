"""`wgmma`: a warpgroup's matrix product, with B and perhaps A in shared memory."""

import re
from collections.abc import Callable

import numpy as np

from gpubook.emulator.faults.async_report import Deed
from gpubook.emulator.instructions import accumulators, factors
from gpubook.emulator.instructions.bulk_copy import shared_chunks
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.fragments import Fragment
from gpubook.emulator.instructions.matrix import by_whole_warps, fragment_reader, fragment_writer
from gpubook.emulator.instructions.warpgroup import by_whole_warpgroups, constant
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP, WARPGROUP
from gpubook.emulator.machine.routine import Ending, Step
from gpubook.emulator.memory import tiles
from gpubook.emulator.memory.async_proxy import WGMMA, Transfer, warps_of
from gpubook.emulator.memory.regions import Kind
from gpubook.emulator.ptx.syntax import Group, Operand
from gpubook.emulator.ptx.types import PRED, TYPES, U32, U64, Array, spread
from gpubook.errors import KernelFault

_M, _K_BYTES, _WARPS = 64, 32, WARPGROUP // WARP
_HELD_A = Fragment(_M // _WARPS, _K_BYTES, run=4)  # in bytes, it is the same for every type

# For each warpgroup, the bytes of a matrix with k along its rows, and their origins if any is undefined.
_Operand = Callable[[Batch, list[Transfer]], tuple[Array, Array | None]]


@handles("wgmma")
def warpgroup_matrix(decoder: Decoder) -> Ending:
    action = decoder.require("mma_async", "fence", "commit_group", "wait_group")
    if action == "mma_async":
        return by_whole_warpgroups(decoder, _product(decoder))
    left = constant(decoder.operands[0]) if action == "wait_group" else 0

    def step(batch: Batch) -> None:
        lanes, groups = batch.lanes, batch.warpgroups
        if action == "fence":
            groups.fences[lanes.warps[lanes.warp_starts]] += 1
        elif action == "commit_group":
            groups.commit(lanes.warps[lanes.warp_starts])
        else:
            groups.wait(lanes, left)

    return by_whole_warps(decoder, step)


def _product(decoder: Decoder) -> Step:
    is_sparse = bool(decoder.take("sp"))
    shape = decoder.require(*(name for name in decoder.unused if re.fullmatch(r"m64n\d+k\d+", name)))
    _, n, k = map(int, re.findall(r"\d+", shape))
    d = TYPES[decoder.require("f32", "f16", "s32")]
    a, b = (decoder.require(*factors.NAMES) for _ in range(2))
    saturates = decoder.take("satfinite")
    if a == "b1":
        decoder.require("and")
        decoder.require("popc")
    _, of_a, of_b, *rest = decoder.operands
    sparsity, (scale_d, *rest) = rest[: 2 * is_sparse], rest[2 * is_sparse :]
    options, is_held = [constant(option) for option in rest], isinstance(of_a, Group)
    sign = options[0] * options[1] if d.is_float else 1
    transposes = [0, 0, *options[2:]][-2:]  # A in registers has no such option
    read_a = _held(decoder) if is_held else _in_shared(decoder, of_a, _M, _K_BYTES, bool(transposes[0]), "A")
    read_b = _in_shared(decoder, of_b, n, _K_BYTES << is_sparse, bool(transposes[1]), "B")
    if is_sparse:
        read_a = _expanded(decoder, read_a, sparsity, unit=1 if k == 64 else 2)
    sums, adds = Fragment(_M // _WARPS, n, run=2), decoder.reader(scale_d, PRED)
    read_d, write_d = fragment_reader(decoder, 0, d), fragment_writer(decoder, 0, d)
    check_registers = accumulators.starter(decoder)
    decoder.flops = 2 * _M * n * k // WARPGROUP * d.is_float
    decoder.effort, decoder.effort_per_thread = 100 + 2 * n, 6000 + 50 * n

    def step(batch: Batch) -> None:
        line, transfers = batch.report.here(decoder.line), []
        for first in batch.lanes.ids[::WARPGROUP].tolist():
            deed = Deed(first, line, batch.context.timeline.tick())
            transfers.append(Transfer(WGMMA, deed, batch.warpgroups.begin(deed)))
        check_registers(batch)
        (left, bad_rows), (right, bad_columns) = read_a(batch, transfers), read_b(batch, transfers)
        result = sign * factors.numbers(left, a) @ factors.numbers(right, b).swapaxes(1, 2)
        result = sums.scatter(result.reshape(-1, sums.rows, n))
        origins = _spoiled(sums, bad_rows, bad_columns)
        if (is_added := spread(adds(batch), batch.lanes.count)[:, None]).any():
            held, bad_sums = read_d(batch)
            result += np.where(is_added, held, 0)
            if bad_sums is not None:
                origins = np.maximum(bad_sums * is_added, 0 if origins is None else origins)
        if not d.is_float:
            result = (result.clip(-(2**31), 2**31 - 1) if saturates else result).astype(np.int64)
        write_d(batch, result.astype(d.dtype), origins)

    return step


def _spoiled(sums: Fragment, of_a: Array | None, of_b: Array | None) -> Array | None:
    """An undefined element spoils only its row or column."""
    if of_a is None and of_b is None:
        return None
    rows = np.zeros((1, _M, 1), np.int32) if of_a is None else of_a.max(axis=2)[:, :, None]
    columns = np.zeros((1, 1, sums.columns), np.int32) if of_b is None else of_b.max(axis=2)[:, None]
    return sums.scatter(np.maximum(rows, columns).reshape(-1, sums.rows, sums.columns))


def _held(decoder: Decoder) -> _Operand:
    read = fragment_reader(decoder, 1, TYPES["u8"])

    def gather(held: Array) -> Array:
        return _HELD_A.gather(held).reshape(-1, _M, _K_BYTES)

    def operand(batch: Batch, _: list[Transfer]) -> tuple[Array, Array | None]:
        held, origins = read(batch)
        return gather(held), None if origins is None else gather(origins)

    return operand


def _expanded(decoder: Decoder, read: _Operand, sparsity: list[Operand], unit: int) -> _Operand:
    """Of every four units of so many bytes, a sparse A holds two. Two bits of metadata place each."""
    read_metadata, selector = decoder.reader(sparsity[0], U32), constant(sparsity[1])

    def operand(batch: Batch, transfers: list[Transfer]) -> tuple[Array, Array | None]:
        held, origins = read(batch, transfers)
        words = spread(read_metadata(batch), batch.lanes.count).reshape(-1, 8, 4)  # for rows r and r + 8
        if unit == 2:  # two lanes of each four give a half word to each row
            words = np.ascontiguousarray(words[:, :, 2 * selector :][:, :, :2]).view(np.uint16)
        by_row = np.ascontiguousarray(words.reshape(-1, 8, 2, 2).transpose(0, 3, 1, 2)).view(np.uint8)
        places = (by_row[..., None] >> np.arange(0, 8, 2, dtype=np.uint8) & 3).reshape(
            len(held), _M, -1, 2, 1
        )
        if (is_twice := (places[..., 0, 0] == places[..., 1, 0]).any(axis=(1, 2))).any():
            thread = batch.lanes.describe(WARPGROUP * int(is_twice.argmax()))
            what = f"the warpgroup of {thread} puts two elements of A in one place"
            advice = "Each four bits hold two different numbers from 0 to 3, as in 0b0100 for the first two."
            batch.report.note(batch.report.fault("Bad sparsity metadata", decoder.line, what, advice))
        dense = np.zeros((*places.shape[:3], 4, unit), np.uint8)
        np.put_along_axis(dense, places.astype(np.intp), held.reshape(*places.shape[:4], unit), axis=3)
        return dense.reshape(len(held), _M, -1), origins

    return operand


def _in_shared(
    decoder: Decoder, given: Operand, rows: int, depth: int, is_transposed: bool, name: str
) -> _Operand:
    read = decoder.reader(given, U64)

    def arrange(chunks: Array) -> Array:
        if is_transposed:  # only 16-bit types can be
            chunks = chunks.reshape(rows // 8, -1, 8, 2).swapaxes(1, 2)
        return chunks.reshape(rows, depth)

    def operand(batch: Batch, transfers: list[Transfer]) -> tuple[Array, Array | None]:
        descriptors = spread(read(batch), batch.lanes.count).reshape(-1, WARPGROUP)
        matrices, origins = np.zeros((len(transfers), rows, depth), np.uint8), None
        for index, transfer in enumerate(transfers):
            lane, descriptor = transfer.deed.lane, int(descriptors[index, 0])
            start = batch.context.addresses.shared_window(tiles.matrix_start(descriptor))
            if start is None or (descriptors[index] != descriptors[index, 0]).any():
                raise _bad_descriptor(batch, transfer.deed, name, is_outside=start is None)
            addresses = start + tiles.matrix_in_shared(descriptor, rows, depth, is_transposed)
            if chunks := shared_chunks(batch, decoder.line, Kind.READ, lane, addresses):
                warps = warps_of(lane, _WARPS)  # each reads its own rows of A, and all of B
                values, spoiled = batch.proxy.read(
                    transfer, chunks, warps[:, None] if name == "A" else warps[None]
                )
                matrices[index] = arrange(values)
                if spoiled is not None:
                    origins = np.zeros(matrices.shape, np.int32) if origins is None else origins
                    origins[index] = arrange(spoiled)
        return matrices, origins

    return operand


def _bad_descriptor(batch: Batch, deed: Deed, name: str, is_outside: bool) -> KernelFault:
    flaw = "points into no shared array" if is_outside else "differs between the threads of its warpgroup"
    what = f"the descriptor of {name} that {batch.async_report.thread(deed.lane)} gives to wgmma {flaw}"
    advice = "Its low 14 bits are (address & 0x3ffff) / 16, of the corner of the whole warpgroup's tile."
    return batch.report.worded("Bad descriptor", deed.line, what, advice)
