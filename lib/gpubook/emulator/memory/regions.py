"""An array as the kernel sees it, and the bytes behind it."""

import enum
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpubook.compiler.buffers import Buffer
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.ptx.syntax import Declared, Line
from gpubook.emulator.ptx.types import Array

WIDEST_ACCESS = 16


class Space(enum.StrEnum):
    GLOBAL = "global"
    SHARED = "shared"  # a copy for each block
    LOCAL = "local"  # a copy for each thread
    CONSTANT = "const"


class Kind(enum.IntEnum):
    """What an access is for, which decides what it can race with."""

    READ = 0
    PEEK = 1  # a plain read that only decides something, as before an atomicMax or in a loop of atomicCAS
    POLL = 2  # an atomic or volatile read
    WRITE = 3
    SIGNAL = 4  # an atomic or volatile write
    UPDATE = 5  # an atomic addition
    CLAIM = 6  # any other atomic operation
    COPY = 7  # a cp.async that has not been waited for


@dataclass(frozen=True, eq=False)
class Region:
    """One variable, or one group of arguments that overlap, which are then its `buffers`.

    `item` is the type of its elements in the source. Local memory `starts_undefined`, unless a call fills it.
    """

    name: str
    space: Space
    base: int
    size: int
    is_writable: bool = True
    buffers: tuple[Buffer, ...] = ()
    is_dynamic: bool = False
    is_checked: bool = True
    item: np.dtype[Any] | None = None
    declared: Declared | None = None
    starts_undefined: bool = False

    @property
    def origin(self) -> int:
        """Storage starts a little before `base`, so that an aligned address is an aligned position."""
        return self.base - self.base % WIDEST_ACCESS

    @property
    def extent(self) -> int:
        return -(-(self.base + self.size - self.origin) // WIDEST_ACCESS) * WIDEST_ACCESS

    @cached_property
    def gaps(self) -> Array | None:
        """For each byte, whether it lies between the elements of strided arguments. None if none does."""
        if not any(buffer.strides for buffer in self.buffers):
            return None
        gaps = np.ones(self.size, bool)
        for buffer in self.buffers:
            held = gaps[buffer.address + buffer.first - self.buffers[0].address :]
            if buffer.strides:
                as_strided(held, (*buffer.shape, buffer.dtype.itemsize), (*buffer.strides, 1))[...] = False
            else:
                held[: buffer.nbytes] = False
        return gaps if gaps.any() else None

    def is_in_a_gap(self, addresses: Array, size: int) -> Array:
        """For accesses of `size` bytes. What lies outside the whole region counts as its nearest byte."""
        if self.gaps is None:
            return np.zeros(1, bool)
        starts = (addresses - self.base).clip(0, self.size).astype(np.intp)
        return np.asarray(self.gaps.take(starts[:, None] + np.arange(size), mode="clip").any(axis=1))

    def buffer_at(self, address: int) -> tuple[Buffer, int]:
        """The argument that holds an address, or else the nearest, and the offset from its start."""
        host = address - self.base + self.buffers[0].address
        buffer = min(self.buffers, key=lambda b: max(b.address - host, host - b.address - b.nbytes + 1, 0))
        return buffer, host - buffer.address - buffer.first


@dataclass(frozen=True, eq=False)
class Site:
    """A load or store in the program: `count` items of `dtype`. `space` is None for a generic address.

    `counted_size` replaces the size in the counters, and with 0 hides the access from them.
    `is_overwrite` is an atomic that ignores what it finds, `is_read_only` a load through the read-only cache,
    `is_by_warp` a matrix instruction, and `is_texel` an access to a texture or a surface.
    """

    line: Line
    kind: Kind
    dtype: np.dtype[Any]
    count: int = 1
    space: Space | None = None
    is_volatile_data: bool = False
    counted_size: int | None = None
    is_matrix: bool = False
    is_overwrite: bool = False
    is_read_only: bool = False
    is_by_warp: bool = False
    is_texel: bool = False

    @property
    def size(self) -> int:
        return self.dtype.itemsize * self.count


@dataclass(eq=False, slots=True)
class Access:
    """Threads at one site, all within one region. `rows` index its storage in units of the site's size."""

    site: Site
    lanes: Lanes
    region: Region
    addresses: Array
    rows: Array
    is_remote: bool = False  # whether some reach into another block of their cluster

    @property
    def owners(self) -> Array:
        """The block of the batch whose shared memory each thread uses."""
        return self.rows * self.site.size // self.region.extent

    def address(self, index: int) -> int:
        return int(self.addresses[index % len(self.addresses)])

    def where(self, chosen: Array) -> "Access":
        lanes = self.lanes.where(chosen)
        return Access(
            self.site, lanes, self.region, self.addresses[chosen], self.rows[chosen], self.is_remote
        )
