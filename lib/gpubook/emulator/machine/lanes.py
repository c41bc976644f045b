"""Sets of threads.

Some blocks of the grid run side by side, and each of their threads is a lane of an array.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpubook.compiler.geometry import Dim3, Geometry
from gpubook.emulator.ptx.types import Array

WARP = 32
WARPGROUP = 4 * WARP
FULL_MASK = 0xFFFFFFFF


def lanes_per_block(geometry: Geometry) -> int:
    """A block takes whole warps, even if the last has too few threads."""
    return -(-math.prod(geometry.block) // WARP) * WARP


@dataclass(frozen=True)
class Layout:
    """Which blocks of the grid a batch holds. They are numbered cluster by cluster."""

    geometry: Geometry
    first_block: int
    blocks: int

    @cached_property
    def block_lanes(self) -> int:
        return lanes_per_block(self.geometry)

    @cached_property
    def size(self) -> int:
        return self.blocks * self.block_lanes

    @cached_property
    def first_thread(self) -> int:
        return self.first_block * self.block_lanes

    @cached_property
    def cluster_blocks(self) -> int:
        return math.prod(self.geometry.cluster)

    @cached_property
    def cluster_lanes(self) -> int:
        return self.cluster_blocks * self.block_lanes

    @cached_property
    def clusters(self) -> Dim3:
        """How many the grid has along each axis."""
        x, y, z = (a // b for a, b in zip(self.geometry.grid, self.geometry.cluster, strict=True))
        return x, y, z

    def block_index(self, blocks: Array, axis: int) -> Array:
        """The blockIdx of blocks of the grid."""
        clusters, ranks = np.divmod(blocks, self.cluster_blocks)
        shape = self.geometry.cluster
        return coordinate(clusters, self.clusters, axis) * shape[axis] + coordinate(ranks, shape, axis)

    def everyone(self) -> "Lanes":
        threads = np.arange(math.prod(self.geometry.block))
        return Lanes(self, (np.arange(self.blocks)[:, None] * self.block_lanes + threads).ravel())

    def describe(self, thread: int) -> str:
        """Names a thread of the grid by its threadIdx and blockIdx."""
        block, within = divmod(int(thread), self.block_lanes)
        x, y, z = (int(self.block_index(np.array(block), axis)) for axis in range(3))
        block = (z * self.geometry.grid[1] + y) * self.geometry.grid[0] + x
        return f"thread {place(within, self.geometry.block)} of block {place(block, self.geometry.grid)}"

    def described_in(self, text: str) -> list[int]:
        """The inverse of `describe`, for each thread that a sentence names."""

        def number(indices: Iterable[int], shape: Dim3) -> int:
            return sum(index * math.prod(shape[:axis]) for axis, index in enumerate(indices))

        def block_number(indices: Iterable[int]) -> int:
            clusters, ranks = zip(*map(divmod, indices, self.geometry.cluster), strict=True)
            return number(clusters, self.clusters) * self.cluster_blocks + number(
                ranks, self.geometry.cluster
            )

        return [
            block_number(map(int, re.findall(r"\d+", block))) * self.block_lanes
            + number(map(int, re.findall(r"\d+", thread)), self.geometry.block)
            for thread, block in re.findall(r"thread (\d+|\([\d, ]+\)) of block (\d+|\([\d, ]+\))", text)
        ]


class Lanes:
    """Threads of one batch, in rising order. A set never changes, so what follows from it is kept."""

    def __init__(self, layout: Layout, ids: Array) -> None:
        self.layout = layout
        self.ids = ids
        self.count = len(ids)
        self.is_whole_batch = self.count == layout.size

    def where(self, chosen: Array) -> "Lanes":
        return Lanes(self.layout, self.ids[chosen])

    def by_value(self, values: Array) -> list[tuple[int, "Lanes"]]:
        """Each different value, with the threads that hold it."""
        if len(values) == 1 or (values == values[0]).all():
            return [(int(values[0]), self)]
        return [(value, self.where(values == value)) for value in np.unique(values).tolist()]

    @staticmethod
    def union(parts: list["Lanes"]) -> "Lanes":
        if len(parts) == 1:
            return parts[0]
        return Lanes(parts[0].layout, np.sort(np.concatenate([part.ids for part in parts]), kind="stable"))

    @cached_property
    def threads(self) -> Array:
        """Numbers that are unique in the whole grid."""
        return self.ids.astype(np.int64, copy=False) + self.layout.first_thread

    @cached_property
    def blocks(self) -> Array:
        return self.ids // self.layout.block_lanes

    @cached_property
    def ranks(self) -> Array:
        """Of their blocks, each in its cluster."""
        return self.blocks % self.layout.cluster_blocks

    @cached_property
    def warps(self) -> Array:
        return self.ids >> 5

    @cached_property
    def in_warp(self) -> Array:
        return self.ids & (WARP - 1)

    @cached_property
    def bits(self) -> Array:
        """Each thread's own bit in a warp's mask."""
        return np.uint32(1) << self.in_warp.astype(np.uint32)

    @cached_property
    def warp_starts(self) -> Array:
        """Where in `ids` each warp that has a thread here begins."""
        return np.flatnonzero(np.diff(self.warps, prepend=-1))

    @cached_property
    def block_starts(self) -> Array:
        return np.flatnonzero(np.diff(self.blocks, prepend=-1))

    @cached_property
    def warp_count(self) -> int:
        return self.count // WARP if self.is_whole_batch else len(self.warp_starts)

    @cached_property
    def masks(self) -> Array:
        """For every warp of the batch, which of its threads are here."""
        masks = np.zeros(self.layout.size // WARP, np.uint32)
        masks[self.warps[self.warp_starts]] = np.bitwise_or.reduceat(self.bits, self.warp_starts)
        return masks

    @cached_property
    def per_block(self) -> Array:
        return np.bincount(self.blocks, minlength=self.layout.blocks)

    def by_warp(self, values: Array, absent: int) -> Array:
        """A row of 32 values for each warp that has a thread here."""
        if self.count == self.warp_count * WARP:
            return values.reshape(-1, WARP)
        rows = np.full(self.warp_count * WARP, absent, values.dtype)
        rows[self._packed] = values
        return rows.reshape(-1, WARP)

    def teams(self, masks: Array) -> Array:
        """A number for each thread, equal for those of one warp that have the same mask."""
        return self.warps.astype(np.int64, copy=False) << WARP | masks

    def describe(self, index: int = 0) -> str:
        return self.layout.describe(self.threads[index])

    @cached_property
    def _packed(self) -> Array:
        return (np.cumsum(np.diff(self.warps, prepend=-1) > 0) - 1) * WARP + self.in_warp


def coordinate(numbers: Array, shape: Dim3, axis: int) -> Array:
    """x varies fastest."""
    return numbers // math.prod(shape[:axis]) % shape[axis]


def place(number: int, shape: Dim3) -> str:
    """A threadIdx or blockIdx, with as many coordinates as the launch has."""
    axes = 3 if shape[2] > 1 else 2 if shape[1] > 1 else 1
    indices = tuple(int(coordinate(np.array(number), shape, axis)) for axis in range(axes))
    return str(indices if axes > 1 else number)
