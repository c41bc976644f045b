"""The tensor cores: `mma`, WMMA and `ldmatrix`. Products are summed in double precision and rounded once."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions import factors
from gpubook.emulator.instructions.decoder import Decoder, Unsupported, handles
from gpubook.emulator.instructions.fragments import Fragment, places
from gpubook.emulator.instructions.load_store import mark_each, taint_of_each, take_space
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import FULL_MASK, WARP
from gpubook.emulator.machine.routine import Collective, Ending, Exchange, Step
from gpubook.emulator.memory.regions import Kind, Site, Space
from gpubook.emulator.ptx.syntax import Immediate
from gpubook.emulator.ptx.types import S32, TYPES, U32, Array, Type, as_bits, side_by_side, spread, unsigned

_FP8 = {name: replace(TYPES["u8"], name=name) for name in factors.FP8}
_TYPES = TYPES | _FP8
_ROW_BYTES = 16  # of one of ldmatrix's matrices
_EIGHT_BY_EIGHT = Fragment(8, 8, run=2)

# Gives elements, and the origin of each that is undefined if any is.
_FragmentReader = Callable[[Batch], tuple[Array, Array | None]]


@dataclass(frozen=True)
class _Shape:
    m: int
    n: int
    k: int

    def fragment(self, role: str, type_: Type) -> Fragment:
        """B is held transposed, so that both factors have k along their rows."""
        if role in "cd":
            # The GPU has no such shape as 8 by 32: it computes the transposed product.
            return Fragment(self.m, self.n, run=2, is_transposed=self.n == 32)
        return Fragment(self.m if role == "a" else self.n, self.k, run=max(32 // type_.bits, 1))


@handles("mma")
def multiply_accumulate(decoder: Decoder) -> Ending:
    decoder.require("row")
    decoder.require("col")
    shape = _take_shape(decoder)
    d, a, b, c = (_TYPES[decoder.require(*_TYPES)] for _ in range(4))
    if shape == _Shape(8, 8, 4) and a.name == "f16":  # Volta's, which has a layout of its own
        raise Unsupported
    return by_whole_warps(decoder, _product(decoder, shape, d, a, b, c))


@handles("wmma")
def warp_matrix(decoder: Decoder) -> Ending:
    action, shape = decoder.require("load", "store", "mma"), _take_shape(decoder)
    if action != "mma":
        return by_whole_warps(decoder, _transfer(decoder, shape, is_load=action == "load"))
    decoder.ignore("row", "col", "rn")  # the loads have dealt with the layout
    types = [decoder.type() for _ in range(sum(modifier in TYPES for modifier in decoder.unused))]
    d, a, b, c = types if len(types) == 4 else (types[0], TYPES["f16"], TYPES["f16"], types[1])
    return by_whole_warps(decoder, _product(decoder, shape, d, a, b, c))


@handles("ldmatrix")
def load_matrices(decoder: Decoder) -> Ending:
    """Each of the first 8, 16 or 32 lanes gives the address of one row."""
    decoder.require("m8n8")
    decoder.require("b16")
    count = int(decoder.require("x1", "x2", "x4")[1])
    transposes, space = decoder.take("trans"), take_space(decoder)
    site = Site(
        decoder.line, Kind.READ, np.dtype(np.uint16), 8, Space.SHARED, is_matrix=True, is_by_warp=True
    )
    address, write = decoder.address(decoder.operands[1], space), fragment_writer(decoder, 0, U32)

    def spread_out(rows: Array) -> Array:
        matrices = rows.reshape(-1, count, 8, 8)
        pairs = (matrices.swapaxes(2, 3) if transposes else matrices).reshape(-1, count, WARP, 2)
        return pairs.swapaxes(1, 2).reshape(-1, 2 * count)

    def step(batch: Batch) -> None:
        lanes = batch.lanes
        gives = lanes.in_warp < 8 * count
        rows, taint = batch.memory.load(site, lanes.where(gives), spread(address(batch), lanes.count)[gives])
        write(batch, spread_out(rows), taint and spread_out(taint.origins))

    return by_whole_warps(decoder, step)


@handles("stmatrix")
def store_matrices(decoder: Decoder) -> Ending:
    """The reverse of `ldmatrix`."""
    decoder.require("m8n8")
    decoder.require("b16")
    count = int(decoder.require("x1", "x2", "x4")[1])
    transposes, space = decoder.take("trans"), take_space(decoder)
    site = Site(
        decoder.line, Kind.WRITE, np.dtype(np.uint16), 8, Space.SHARED, is_matrix=True, is_by_warp=True
    )
    address, read = decoder.address(decoder.operands[0], space), fragment_reader(decoder, 1, TYPES["b16"])

    def into_rows(held: Array) -> Array:
        matrices = held.reshape(-1, WARP, count, 2).swapaxes(1, 2).reshape(-1, count, 8, 8)
        return (matrices.swapaxes(2, 3) if transposes else matrices).reshape(-1, 8)

    def step(batch: Batch) -> None:
        lanes, (held, origins) = batch.lanes, read(batch)
        gives = lanes.in_warp < 8 * count
        taint = None if origins is None else Taint.of_bytes(into_rows(origins), site.dtype, 8)
        addresses = spread(address(batch), lanes.count)[gives]
        batch.memory.store(site, lanes.where(gives), addresses, into_rows(held), taint)

    return by_whole_warps(decoder, step)


@handles("movmatrix")
def transpose(decoder: Decoder) -> Ending:
    for modifier in ("m8n8", "trans", "b16"):
        decoder.require(modifier)
    read, write = fragment_reader(decoder, 1, TYPES["b16"]), fragment_writer(decoder, 0, U32)

    def transposed(held: Array) -> Array:
        return _EIGHT_BY_EIGHT.scatter(_EIGHT_BY_EIGHT.gather(held).swapaxes(1, 2))

    def step(batch: Batch) -> None:
        held, origins = read(batch)
        write(batch, transposed(held), None if origins is None else transposed(origins))

    return by_whole_warps(decoder, step)


def by_whole_warps(decoder: Decoder, step: Step) -> Ending:
    decoder.require("sync")
    decoder.take("aligned")
    decoder.effort += 150

    def finish(batch: Batch, _: Exchange) -> None:
        if batch.lanes.count != batch.lanes.warp_count * WARP:
            raise batch.report.partial_warp(decoder.line, batch.lanes, decoder.opcode)
        step(batch)

    return Collective(
        decoder.opcode, decoder.instruction.name, lambda _: np.array([FULL_MASK], np.uint32), finish
    )


def _take_shape(decoder: Decoder) -> _Shape:
    shapes = [modifier for modifier in decoder.unused if re.fullmatch(r"m\d+n\d+k\d+", modifier)]
    name = decoder.require(*shapes)
    return _Shape(*map(int, re.findall(r"\d+", name)))


def _product(decoder: Decoder, shape: _Shape, d: Type, a: Type, b: Type, c: Type) -> Step:
    saturates = not d.is_float and decoder.take("satfinite")
    read_a, read_b, read_c = (
        _matrix_reader(decoder, index, shape.fragment(role, type_), type_)
        for index, (role, type_) in enumerate(zip("abc", (a, b, c), strict=True), 1)
    )
    write, fragment = fragment_writer(decoder, 0, d), shape.fragment("d", d)
    decoder.flops = 2 * shape.m * shape.n * shape.k // WARP * d.is_float
    decoder.effort_per_thread = decoder.flops + 100

    def step(batch: Batch) -> None:
        (left, of_a), (right, of_b), (added, of_c) = read_a(batch), read_b(batch), read_c(batch)
        result, origins = left @ right.swapaxes(1, 2) + added, None
        if of_a is not None or of_b is not None or of_c is not None:  # each spoils only its row or column
            rows, columns = (0 if of is None else of.max(axis=2, keepdims=True) for of in (of_a, of_b))
            origins = np.zeros(result.shape, np.int32) if of_c is None else of_c
            origins = np.maximum(np.maximum(origins, rows).swapaxes(1, 2), columns).swapaxes(1, 2)
        if not d.is_float:
            result = (result.clip(-(2**31), 2**31 - 1) if saturates else result).astype(np.int64)
        held = fragment.scatter(result.astype(d.dtype))
        write(batch, held, None if origins is None else fragment.scatter(origins))

    return step


def _transfer(decoder: Decoder, shape: _Shape, is_load: bool) -> Step:
    """Moves a WMMA fragment in the pieces that the GPU does: tiles of eight lines of memory."""
    role, is_row_major = decoder.require("a", "b", "c", "d"), decoder.require("row", "col") == "row"
    space, type_ = take_space(decoder), decoder.type()
    if type_.bits < 8:
        raise Unsupported
    held = shape.fragment(role, type_)
    is_flipped = is_row_major == (role == "b")
    lines, length = (held.columns, held.rows) if is_flipped else (held.rows, held.columns)
    if is_flipped != held.is_transposed and type_.bits >= 32:  # each lane fetches its own elements
        stored, run = Fragment(lines, length, held.run, is_transposed=True), 1
    else:
        run = min(held.run, length * min(lines, 8) // WARP)
        stored = Fragment(lines, length, run)
    kind = Kind.READ if is_load else Kind.WRITE
    site = Site(decoder.line, kind, unsigned(type_.bits).dtype, run, space, is_by_warp=True)
    pieces = _pieces(decoder, stored, site, 1 if is_load else 0)
    decoder.effort = stored.per_lane // run * (30 if is_load else 60)

    def flip(matrices: Array) -> Array:
        return matrices.swapaxes(1, 2) if is_flipped else matrices

    if is_load:
        write = fragment_writer(decoder, 0, type_)

        def into_registers(parts: list[Array]) -> Array:
            return held.scatter(flip(stored.gather(np.hstack(parts))))

        def load(batch: Batch) -> None:
            parts = [batch.memory.load(site, batch.lanes, piece) for piece in pieces(batch)]
            origins = None
            if any(taint for _, taint in parts):
                origins = into_registers([t.origins if t else np.zeros(v.shape, np.int32) for v, t in parts])
            write(batch, into_registers([values for values, _ in parts]), origins)

        return load
    read = fragment_reader(decoder, 1, type_)

    def store(batch: Batch) -> None:
        values, origins = (None if a is None else stored.scatter(flip(held.gather(a))) for a in read(batch))
        assert values is not None
        for index, piece in enumerate(pieces(batch)):
            columns = slice(index * run, (index + 1) * run)
            taint = None if origins is None else Taint.of_bytes(origins[:, columns], site.dtype, run)
            batch.memory.store(site, batch.lanes, piece, as_bits(values)[:, columns], taint)

    return store


def _pieces(decoder: Decoder, stored: Fragment, site: Site, operand: int) -> Callable[[Batch], list[Array]]:
    """The address of each lane's run, for each tile."""
    start = decoder.address(decoder.operands[operand], site.space)
    stride = decoder.reader(decoder.operands[2] if decoder.operands[2:] else Immediate(stored.columns), S32)
    lines, columns = np.divmod(places(stored)[:, :: site.count].T, stored.columns)

    def addresses(batch: Batch) -> list[Array]:
        lane, base = batch.lanes.in_warp, start(batch)
        pitch = stride(batch).astype(np.int64) * site.dtype.itemsize
        if (ragged := (base | pitch) % _ROW_BYTES).any():
            raise batch.report.misaligned_matrix(decoder.line, batch.lanes, int(ragged.argmax()))
        offsets = zip(lines, columns * site.dtype.itemsize, strict=True)
        return [base + line[lane] * pitch + column[lane] for line, column in offsets]

    return addresses


def _matrix_reader(decoder: Decoder, operand: int, fragment: Fragment, type_: Type) -> _FragmentReader:
    read = fragment_reader(decoder, operand, type_)

    def matrices(batch: Batch) -> tuple[Array, Array | None]:
        held, origins = read(batch)
        if type_.bits == 4:
            held = np.stack([held << 4 >> 4, held >> 4], axis=2).reshape(len(held), -1)
            origins = None if origins is None else origins.repeat(2, axis=1)
        if type_.name in _FP8:
            held = factors.numbers(held, type_.name)
        if type_.name == "tf32":
            held = (as_bits(held) & factors.TF32_BITS).view(np.float32)
        numbers = type_.numbers(fragment.gather(held)).astype(np.float64)
        return numbers, None if origins is None else fragment.gather(origins)

    return matrices


def fragment_reader(decoder: Decoder, operand: int, type_: Type) -> _FragmentReader:
    items, register = decoder.items(operand), unsigned(max(type_.bits, 32))
    readers = [decoder.reader(item, register) for item in items]

    def read(batch: Batch) -> tuple[Array, Array | None]:
        registers = spread(side_by_side([read(batch) for read in readers]), batch.lanes.count)
        held = np.ascontiguousarray(registers).view(type_.dtype)
        taint = taint_of_each(batch, items, register.bits)
        if not taint:
            return held, None
        is_undefined = np.ascontiguousarray(taint.bits).view(f"u{held.itemsize}") != 0
        return held, taint.origins.repeat(held.shape[1] // len(items), axis=1) * is_undefined

    return read


def fragment_writer(
    decoder: Decoder, operand: int, type_: Type
) -> Callable[[Batch, Array, Array | None], None]:
    items, register = decoder.items(operand), unsigned(max(type_.bits, 32))
    writers = [decoder.writer(item, register) for item in items]

    def write(batch: Batch, held: Array, origins: Array | None) -> None:
        columns = np.ascontiguousarray(held).view(register.dtype).T.copy()
        # A WMMA fragment of halves has more registers than it needs, and repeats itself.
        order = np.arange(len(items)) % len(columns)
        for write, column in zip(writers, order, strict=True):
            write(batch, columns[column])
        if origins is None and batch.registers.undefined:
            origins = np.zeros((1, len(columns)), np.int32)
        if origins is not None:
            mark_each(
                batch, items, Taint.of_bytes(origins, register.dtype, len(columns)).map(lambda a: a[:, order])
            )

    return write
