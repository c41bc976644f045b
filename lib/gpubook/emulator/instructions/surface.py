"""Reads and writes of surfaces. Their x is in bytes, and they move bits with no conversion."""

from collections.abc import Iterator

import numpy as np

from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.load_store import mark_each, taint_of_each
from gpubook.emulator.instructions.texels import SHAPES, Target, Users, has_shape
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.regions import Kind, Site
from gpubook.emulator.ptx.syntax import Operand
from gpubook.emulator.ptx.types import S32, Array, as_bits, side_by_side, spread, unsigned


@handles("suld")
def load(decoder: Decoder) -> Step:
    place, results = _Place(decoder, decoder.operands[1], Kind.READ), decoder.items(0)
    writers, site = [decoder.writer(result, place.type) for result in results], place.site

    def step(batch: Batch) -> None:
        shape = batch.lanes.count, site.count
        values, undefined = np.zeros(shape, site.dtype), Taint.whole(np.zeros(shape, np.int32))
        for chosen, addresses in place.parts(batch):
            values[chosen], taint = batch.memory.load(site, batch.lanes.where(chosen), addresses)
            if taint:
                undefined.bits[chosen], undefined.origins[chosen] = taint
        for write, column in zip(writers, np.ascontiguousarray(values.T), strict=True):
            write(batch, column)
        if undefined.origins.any():
            mark_each(batch, results, undefined)

    return step


@handles("sust")
def store(decoder: Decoder) -> Step:
    place, sources = _Place(decoder, decoder.operands[0], Kind.WRITE), decoder.items(1)
    readers = [decoder.reader(source, place.type) for source in sources]

    def step(batch: Batch) -> None:
        count, taint = batch.lanes.count, taint_of_each(batch, sources, place.type.bits)
        values = spread(side_by_side([as_bits(read(batch)) for read in readers]), count)
        for chosen, addresses in place.parts(batch):
            part = taint and Taint(*(spread(array, count)[chosen] for array in taint))
            batch.memory.store(place.site, batch.lanes.where(chosen), addresses, values[chosen], part)

    return step


class _Place:
    def __init__(self, decoder: Decoder, operand: Operand, kind: Kind) -> None:
        decoder.require("b")
        decoder.take("ca", "cg", "cs", "cv", "wb", "wt")
        self._shape = SHAPES[decoder.require(*SHAPES)]
        count = int((decoder.take("v2", "v4") or "v1")[1])
        self.type = decoder.type()
        self._boundary = decoder.require("trap", "clamp", "zero")
        self._target = Target(decoder, operand, is_surface=True)
        used = self._target.coordinates[: self._shape.axes + self._shape.is_layered]
        self._coordinates = [decoder.reader(coordinate, S32) for coordinate in used]
        bits, is_read = unsigned(self.type.bits).dtype, kind is Kind.READ
        self.site = Site(decoder.line, kind, bits, count, counted_size=0, is_read_only=is_read, is_texel=True)
        decoder.effort = 90

    def parts(self, batch: Batch) -> Iterator[tuple[Array, Array]]:
        """For each surface, which of the running threads touch it, and where."""
        for users in self._target.users(batch):
            is_by_face = users.layout.is_cubemap and self._shape == SHAPES["a2d"]
            if is_by_face or has_shape(batch, self.site.line, users, self._shape):
                addresses, is_inside = self._addresses(batch, users)
                chosen = users.chosen.copy()
                chosen[chosen] = is_inside
                if chosen.any():
                    yield chosen, addresses[is_inside]

    def _addresses(self, batch: Batch, users: Users) -> tuple[Array, Array]:
        layout, size = users.layout, self.site.size
        given = np.stack([users.pick(read(batch)) for read in self._coordinates]).astype(np.int64)
        lengths = [layout.row_bytes, *layout.size[1:], 1][: self._shape.axes]
        highest = [layout.planes - 1] * self._shape.is_layered + [(lengths[0] // size - 1) * size]
        highest += [length - 1 for length in lengths[1:]]
        nearest = np.clip(given, 0, np.array(highest)[:, None])
        is_aligned, is_inside = given[int(self._shape.is_layered)] % size == 0, (nearest == given).all(axis=0)
        if not is_aligned.all():
            why = f"{size} bytes at once, so x must be a multiple of {size}"
            self._report(batch, users, given, is_aligned, "Misaligned access", why)
        if self._boundary == "trap" and not (is_inside | ~is_aligned).all():
            why = f"but it is {' × '.join(map(str, lengths))}"
            why += f", in {layout.planes} layers" * self._shape.is_layered
            self._report(batch, users, given, is_inside | ~is_aligned, "Out-of-bounds access", why)
        plane, x, *rows = nearest if self._shape.is_layered else [np.zeros(1, np.int64), *nearest]
        return users.row_at(plane, rows) + x, is_aligned & (is_inside | (self._boundary == "clamp"))

    def _report(
        self, batch: Batch, users: Users, given: Array, is_right: Array, title: str, why: str
    ) -> None:
        index = int(is_right.argmin())
        names = ["layer"] * self._shape.is_layered + ["x", "y", "z"]
        place = ", ".join(f"{name} = {value}" for name, value in zip(names, given[:, index], strict=False))
        verb = "reads" if self.site.kind is Kind.READ else "writes"
        what = f"{users.lanes.describe(index)} {verb} a surface at {place}, {why}"
        advice = "A surface's x counts bytes, and not texels."
        batch.report.note(batch.report.fault(title, self.site.line, what, advice))
