"""Names the arrays and elements that a warp's addresses fall on."""

import math
import re

import numpy as np

from gpubook.compiler.buffers import Buffer
from gpubook.emulator.counters import traffic
from gpubook.emulator.machine.batch import Context
from gpubook.emulator.machine.lanes import WARP
from gpubook.emulator.memory.address_space import wrapped
from gpubook.emulator.memory.regions import Kind, Region, Site, Space
from gpubook.emulator.ptx.types import Array
from gpubook.emulator.watch.steps import WarpAccess, WatchedArray

_LINE_BYTES = traffic.BANKS * traffic.BANK_BYTES
_OPERATIONS = {
    **dict.fromkeys((Kind.READ, Kind.PEEK, Kind.POLL), "load"),
    **dict.fromkeys((Kind.WRITE, Kind.SIGNAL), "store"),
    **dict.fromkeys((Kind.UPDATE, Kind.CLAIM), "atomic"),
    Kind.COPY: "copy",
}


class Requests:
    """`arrays` numbers the arrays in the order in which they are met."""

    def __init__(self, context: Context, arrays: dict[WatchedArray, int]) -> None:
        self._context = context
        self._numbers: dict[object, int] = {}
        self.arrays = arrays

    def describe(self, site: Site, lanes: Array, addresses: Array) -> list[WarpAccess]:
        """One for each of global and shared memory that these lanes of a warp reach, in bounds or not."""
        addresses = wrapped(addresses)
        regions = [self._context.addresses.find(address) for address in addresses.tolist()]
        found = []
        for space in (Space.GLOBAL, Space.SHARED):
            row = np.full(WARP, traffic.ABSENT, np.int64)
            arrays: list[int | None] = [None] * WARP
            offsets: list[int | None] = [None] * WARP
            for lane, address, region in zip(lanes.tolist(), addresses.tolist(), regions, strict=True):
                if region and region.space is space:
                    arrays[lane], offsets[lane] = self._place(region, address, site)
                    row[lane] = address
            if row.max() != traffic.ABSENT:
                is_global = space is Space.GLOBAL
                cost = traffic.sectors(row[None]) if is_global else traffic.bank_conflicts(row[None], site)
                passes = () if is_global else traffic.passes(row, site)
                size, operation = site.counted_size or site.size, _OPERATIONS[site.kind]
                cost *= operation in ("load", "store")
                found.append(WarpAccess(space.value, operation, size, (*arrays,), (*offsets,), passes, cost))
        return found

    def _place(self, region: Region, address: int, site: Site) -> tuple[int, int]:
        """The number of an array, and an offset in it."""
        buffer, offset = region.buffer_at(address) if region.buffers else (None, address - region.base)
        if (key := (buffer or region, site.dtype)) not in self._numbers:
            layout = self._layout(region, buffer, site, skew=(address - offset) % _LINE_BYTES)
            self._numbers[key] = self.arrays.setdefault(layout, len(self.arrays))
        return self._numbers[key], offset

    def _layout(self, region: Region, buffer: Buffer | None, site: Site, skew: int) -> WatchedArray:
        program, used = self._context.program, np.dtype(f"V{site.dtype.itemsize}")
        if buffer:
            name, size, item = buffer.name, buffer.nbytes, program.pointees.get(buffer.name, buffer.dtype)
            # Numba indexes an array by its shape. To the other languages it is a pointer.
            is_shaped = program.source.is_python and program.source.search(rf"\b{re.escape(name)}\[.*,")
            shape, is_scalar = buffer.shape if is_shaped and not buffer.strides else (), False
        else:
            name, size, item = (
                region.name.strip("`"),
                region.size,
                used if region.item is None else region.item,
            )
            shape = region.declared.dtype.shape if region.declared else ()
            is_scalar = region.declared is not None and not shape and not region.is_dynamic
            if item.itemsize == 1 < used.itemsize or math.prod(shape) * item.itemsize != size:
                item, shape = max(item, used, key=lambda dtype: dtype.itemsize), ()  # raw or dynamic storage
        item = item if item.itemsize else used
        members = tuple((place[1], member) for member, place in (item.fields or {}).items())
        shape = shape if len(shape) > 1 and all(shape) else ()
        style = is_scalar, program.source.is_python
        return WatchedArray(name, region.space.value, size, skew, item.itemsize, shape, members, *style)
