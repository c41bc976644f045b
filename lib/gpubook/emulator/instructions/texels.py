"""What textures and surfaces share: finding the object behind a handle, and the address of a texel."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.instructions.decoder import Decoder, Unsupported
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.ptx.syntax import Address, Group, Line, Operand
from gpubook.emulator.ptx.types import S64, Array, spread


class Shape(NamedTuple):
    """What an instruction takes its object to be."""

    axes: int
    is_layered: bool = False
    is_cubemap: bool = False

    @classmethod
    def of(cls, layout: Layout) -> "Shape":
        return cls(len(layout.size), layout.layers > 0, layout.is_cubemap)

    def __str__(self) -> str:
        return "layered " * self.is_layered + ("cubemap" if self.is_cubemap else f"{self.axes}D")


SHAPES = {
    **{f"{axes}d": Shape(axes) for axes in (1, 2, 3)},
    **{f"a{axes}d": Shape(axes, is_layered=True) for axes in (1, 2)},
    "cube": Shape(2, is_cubemap=True),
    "acube": Shape(2, is_layered=True, is_cubemap=True),
}


class Users(NamedTuple):
    """The running threads that hold one handle. `chosen` marks them."""

    layout: Layout
    address: int
    chosen: Array
    lanes: Lanes

    def pick(self, values: Array) -> Array:
        return np.asarray(spread(values, len(self.chosen))[self.chosen])

    def row_at(self, plane: Array | int, rows: Sequence[Array]) -> Array:
        """The address of a row, given its layer or face, and its y and z."""
        row = plane
        for index, length in reversed(list(zip(rows, self.layout.size[1:], strict=False))):
            row = row * length + index
        return np.asarray(self.address + row * np.int64(self.layout.row_bytes))


class Target:
    """An operand such as `[handle, {x, y}]`."""

    def __init__(self, decoder: Decoder, operand: Operand, is_surface: bool) -> None:
        match operand:
            case Address(Group((handle, coordinates)), 0):
                self._handle = decoder.reader(handle, S64)
                self.coordinates = coordinates.items if isinstance(coordinates, Group) else (coordinates,)
            case _:
                raise Unsupported
        self._line, self._is_surface = decoder.line, is_surface

    def users(self, batch: Batch) -> Iterator[Users]:
        handles = spread(self._handle(batch), batch.lanes.count)
        for handle, lanes in batch.lanes.by_value(handles):
            layout, address = batch.context.addresses.textures.get(handle, (None, 0))
            if layout and layout.is_surface == self._is_surface:
                yield Users(layout, address, handles == handle, lanes)
                continue
            noun = "surface" if self._is_surface else "texture"
            found = f"is a {layout.noun}'s" if layout else "was never created, or has been destroyed"
            what = f"{lanes.describe()} uses a {noun} object whose handle {found}"
            advice = f"Pass what cudaCreate{noun.title()}Object gave, or from Python a gb.{noun.title()}."
            batch.report.note(batch.report.fault(f"Bad {noun} object", self._line, what, advice))


def misuse(batch: Batch, line: Line, users: Users, deed: str, advice: str) -> None:
    what = f"{users.lanes.describe()} {deed}"
    batch.report.note(batch.report.fault(f"Wrong kind of {users.layout.noun}", line, what, advice))


def has_shape(batch: Batch, line: Line, users: Users, wanted: Shape) -> bool:
    """An array of one row serves as 1D and as 2D."""
    layout, found = users.layout, Shape.of(users.layout)
    is_one_row = layout.size[1:] in ((), (1,)) and {found, wanted} == {Shape(1), Shape(2)}
    if found != wanted and not is_one_row:
        deed = f"uses a {found} {layout.noun} as a {wanted} one"
        misuse(batch, line, users, deed, "Call the function whose name has the same dimensions.")
    return found == wanted or is_one_row
