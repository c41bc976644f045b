"""A whole program's memory: allocations that outlast a launch, at addresses that its host code knows.

Any pointer may lead into any of them, so each becomes a region only when a thread first reaches it.
"""

import abc
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.memory.regions import Access, Kind, Region, Space
from gpubook.emulator.ptx.syntax import Declared
from gpubook.emulator.ptx.types import Array

# Where a process keeps its memory. With a heap, the emulator's own regions all lie outside this.
HOST_ADDRESSES = range(1 << 40, 1 << 48)


@dataclass(eq=False, kw_only=True)
class Block:
    """`data` is padded as a region's storage is. `is_written` matches it, or is None if all bytes are."""

    name: str
    base: int
    size: int
    data: Array
    is_written: Array | None
    space: Space = Space.GLOBAL
    item: np.dtype[Any] | None = None
    declared: Declared | None = None


@dataclass(eq=False)
class Footprint:
    """Which bytes of a block one run has read, stored or atomically updated, from `low` up to `high`.

    `grew_at` is the number of the last access that widened those bounds.
    """

    block: Block
    masks: dict[Kind, Array] = field(default_factory=dict)
    low: int = 1 << 62
    high: int = 0
    grew_at: int = 0


class Heap(abc.ABC):
    """`footprints` are those of the latest run, which made so many `accesses`.

    `textures` has the layout and the address of each texture and surface object, by its handle.
    """

    def __init__(self) -> None:
        self.footprints: dict[Region, Footprint] = {}
        self.accesses = 0
        self.is_exact = True  # unless some bytes were read unchecked, as printf reads a string
        self.textures: dict[int, tuple[Layout, int]] = {}

    @abc.abstractmethod
    def numbers(self, addresses: Array) -> Array:
        """Equal for all addresses in and around one allocation, and never negative."""

    @abc.abstractmethod
    def block_near(self, address: int) -> Block | None: ...

    @abc.abstractmethod
    def variable(self, symbol: str) -> Block:
        """A `__device__`, `__constant__` or `__managed__` variable of the kernel's file."""

    @abc.abstractmethod
    def is_only_read(self, block: Block, stored_through: set[str]) -> bool:
        """Whether it is passed only as pointer parameters, and as none of these."""

    @abc.abstractmethod
    def stray(self, address: int) -> tuple[str, str, str] | None:
        """For an address near no block: the fault's title, what the pointer is, and advice."""

    def begin(self) -> None:
        self.footprints, self.accesses = {}, 0

    def open(self, block: Block) -> Region:
        is_writable, declared = block.space is Space.GLOBAL, block.declared
        item = declared.dtype.base if declared else block.item
        region = Region(
            block.name, block.space, block.base, block.size, is_writable, item=item, declared=declared
        )
        self.footprints[region] = Footprint(block)
        return region

    def note(self, access: Access, kind: Kind) -> None:
        """`kind` is READ, WRITE or UPDATE."""
        if not (footprint := self.footprints.get(access.region)):
            return
        self.accesses += 1
        if kind not in footprint.masks:
            footprint.masks[kind] = np.zeros(access.region.extent, bool)
        size = access.site.size
        footprint.masks[kind].view(f"V{size}")[access.rows] = np.void(b"\1" * size)
        low, high = int(access.rows.min()) * size, (int(access.rows.max()) + 1) * size
        if low < footprint.low or high > footprint.high:
            footprint.low, footprint.high = min(low, footprint.low), max(high, footprint.high)
            footprint.grew_at = self.accesses

    def unwritten(self, access: Access) -> Array | None:
        """A row of bytes for each thread, marking those that neither the host nor any kernel has written."""
        footprint = self.footprints.get(access.region)
        if not footprint or footprint.block.is_written is None:
            return None
        masks = [footprint.block.is_written, *(m for k, m in footprint.masks.items() if k is not Kind.READ)]
        rows = [mask.reshape(-1, access.site.size).take(access.rows, axis=0) for mask in masks]
        missing = ~np.logical_or.reduce(rows)
        return missing if missing.any() else None
