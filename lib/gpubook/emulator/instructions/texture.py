"""Fetches from textures. Each texel is loaded as any other memory is, and so is checked in the same ways."""

import functools

import numpy as np

from gpubook.compiler.texture_layout import FACES, Layout
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions import sampling
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.sampling import Tap
from gpubook.emulator.instructions.texels import SHAPES, Target, Users, has_shape, misuse
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.regions import Kind, Site
from gpubook.emulator.ptx.types import TYPES, U32, Array, spread

_GATHERED = (2, 3, 1, 0)  # anticlockwise from the lower left


@handles("tex", "tld4")
def fetch(decoder: Decoder) -> Step:
    return _Fetch(decoder).step


class _Fetch:
    def __init__(self, decoder: Decoder) -> None:
        self._line = decoder.line
        self._gathered = "rgba".index(decoder.require(*"rgba")) if decoder.opcode == "tld4" else None
        decoder.take("base", "level", "grad")  # with no mipmaps, every level of detail is the first
        self._shape = SHAPES[decoder.require(*SHAPES)]
        decoder.require("v4")
        self._gives_floats = decoder.require("f32", "s32", "u32") == "f32"
        type_ = TYPES[decoder.require("f32", "s32")]
        self._is_indexed = not type_.is_float
        self._target = Target(decoder, decoder.operands[1], is_surface=False)
        operands = list(self._target.coordinates)
        self._layer = decoder.reader(operands.pop(0), U32) if self._shape.is_layered else None
        used = operands[: self._shape.axes + self._shape.is_cubemap]
        self._coordinates = [decoder.reader(operand, type_) for operand in used]
        self._results = decoder.items(0)
        self._writers = [decoder.writer(result, U32) for result in self._results]
        self._site = functools.cache(self._site_for)
        decoder.effort = 60 * 2**self._shape.axes

    def step(self, batch: Batch) -> None:
        values = np.zeros((batch.lanes.count, 4), np.uint32)
        origins = np.zeros(batch.lanes.count, np.int32)
        for users in self._target.users(batch):
            if self._suits(batch, users):
                values[users.chosen], origins[users.chosen] = self._sample(batch, users)
        for write, column in zip(self._writers, np.ascontiguousarray(values.T), strict=True):
            write(batch, column)
        for result in self._results if origins.any() else ():
            batch.mark(result, Taint.whole(origins))

    def _suits(self, batch: Batch, users: Users) -> bool:
        layout = users.layout
        if self._is_indexed != (layout.memory == "linear"):
            deed = (
                f"fetches by {'an index' if self._is_indexed else 'coordinates'} from {layout.memory} memory"
            )
            advice = "tex1Dfetch is for linear memory, and tex1D, tex2D and the rest are for the other kinds."
        elif self._gives_floats != layout.gives_floats:
            wanted = "floats" if self._gives_floats else "integers"
            deed = f"fetches {wanted} from a texture of {layout.dtype}"
            deed += " with normalized reads" * layout.normalized_reads
            advice = "The type in the brackets must be the texels' own, or float for normalized reads."
        else:
            return has_shape(batch, self._line, users, self._shape)
        misuse(batch, self._line, users, deed, advice)
        return False

    def _sample(self, batch: Batch, users: Users) -> tuple[Array, Array]:
        """The bits of four channels for each thread, and the origin of any undefined value among them."""
        layout, coordinates = users.layout, [users.pick(read(batch)) for read in self._coordinates]
        plane: Array | int = 0
        if self._layer:
            plane = np.minimum(users.pick(self._layer(batch)), layout.layers - 1).astype(np.int64)
        if layout.is_cubemap:
            face, coordinates = sampling.on_a_face(*coordinates)
            plane = plane * FACES + face
        if self._is_indexed:
            (x,) = coordinates
            taps = [Tap([np.where((x >= 0) & (x < layout.size[0]), x, -1).astype(np.int64)], np.ones(1))]
        else:
            taps = list(sampling.taps(layout, coordinates, self._gathered is not None))
        texels, origins = zip(*(self._load(batch, users, plane, tap) for tap in taps), strict=True)
        if self._gathered is not None:
            values = np.stack([texels[corner][:, self._gathered] for corner in _GATHERED], axis=1)
        else:
            values = sampling.blend(layout, list(texels), [t.weight for t in taps]) if taps[1:] else texels[0]
        bits = values.astype(np.float32).view(np.uint32) if layout.gives_floats else values.astype(np.uint32)
        return bits, np.max(origins, axis=0)

    def _load(self, batch: Batch, users: Users, plane: Array | int, tap: Tap) -> tuple[Array, Array]:
        layout, count = users.layout, users.lanes.count
        texels = np.zeros((count, 4), np.float64 if layout.gives_floats else np.int64)
        found = np.zeros((count, layout.channels), layout.dtype)
        if not self._is_indexed:
            found[:] = sampling.border(layout)
        origins = np.zeros(count, np.int32)
        is_read = functools.reduce(np.logical_and, [index >= 0 for index in tap.indices])
        if self._gathered is None:
            is_read = is_read & spread(tap.weight > 0, count)
        if is_read.any():
            addresses = users.row_at(plane, tap.indices[1:]) + tap.indices[0] * layout.texel_bytes
            bits, taint = batch.memory.load(
                self._site(layout), users.lanes.where(is_read), addresses[is_read]
            )
            found[is_read] = bits.view(layout.dtype)
            if taint:
                origins[is_read] = taint.origins.max(axis=1)
        is_filtered = layout.filter == "linear" and self._gathered is None
        texels[:, : layout.channels] = (
            sampling.as_floats(found, is_filtered) if layout.gives_floats else found
        )
        return texels, origins

    def _site_for(self, layout: Layout) -> Site:
        bits = np.dtype(f"u{layout.dtype.itemsize}")
        return Site(
            self._line, Kind.READ, bits, layout.channels, counted_size=0, is_read_only=True, is_texel=True
        )
