"""One allocation, and how its bytes are read and written from outside a kernel.

Device memory is an array of ours. Managed and pinned memory is the program's own, and starts full of a
pattern, by which we can tell later what the host has not written.
"""

import contextlib
import enum
import mmap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpubook.emulator.memory.heap import Block
from gpubook.emulator.memory.regions import WIDEST_ACCESS
from gpubook.emulator.ptx.types import Array
from gpubook.runtime.device.failures import plural
from gpubook.runtime.host.places import Site
from gpubook.runtime.host.process import Process

PAGE = mmap.PAGESIZE
CLOSED, READ_ONLY, OPEN = 0, mmap.PROT_READ, mmap.PROT_READ | mmap.PROT_WRITE
# A NaN as a float and as a double, and a large negative integer.
_UNWRITTEN = 0xFFFBADD1
# In more bytes than these, real data may hold that word by chance, so it has to stand twice.
_FEW_BYTES = 1 << 16


class Sort(enum.StrEnum):
    DEVICE = "device memory"
    ARRAY = "a CUDA array"
    VARIABLE = "a variable on the device"
    MANAGED = "managed memory"
    PINNED = "pinned memory"
    REGISTERED = "registered host memory"


@dataclass(eq=False, kw_only=True)
class Allocation(Block):
    """One that `is_on_host` has `data` only during a launch. `pages` is what the host may now do to each."""

    sort: Sort
    process: Process
    made: Site | None
    freed: Site | None = None
    last_writer: Site | None = None
    pages: Array | None = None
    stores: int = 0  # how often `store` has been called
    last_fill: object = None

    @property
    def is_on_host(self) -> bool:
        return self.sort in (Sort.MANAGED, Sort.PINNED, Sort.REGISTERED)

    @property
    def end(self) -> int:
        return self.base + self.size

    @property
    def origin(self) -> int:
        return self.base - self.base % WIDEST_ACCESS

    @property
    def extent(self) -> int:
        return self.end + -self.end % WIDEST_ACCESS - self.origin

    @property
    def first_page(self) -> int:
        """Registered memory may share the pages at its ends, which are then left open."""
        return self.base + -self.base % PAGE

    def has_page_at(self, address: int) -> bool:
        return self.pages is not None and 0 <= address - self.first_page < len(self.pages) * PAGE

    def __str__(self) -> str:
        made = f", from {self.made}" if self.made else ""
        text = f"{self.name[0].upper()}{self.name[1:]} is {self.sort}: {plural(self.size, 'byte')}{made}."
        return text + (f" It was freed by {self.freed}." if self.freed else "")

    def load(self, address: int, size: int) -> tuple[Array, Array | None]:
        """The bytes, and which of them have been written, or None if all have."""
        if not self.is_on_host:
            part = slice(address - self.base, address - self.base + size)
            return self.data[part], None if self.is_written is None else self.is_written[part]
        start, end = address - address % 8, address + size + -(address + size) % 8
        with self._opened(start, end):
            data = self.process.read(start, end - start)
        is_fresh = data.view(np.uint32) == _UNWRITTEN
        part = slice(address - start, address - start + size)
        if not is_fresh.any():
            return data[part], None
        if self.size > _FEW_BYTES:
            is_fresh = (is_fresh[::2] & is_fresh[1::2]).repeat(2)
        return data[part], ~is_fresh.repeat(4)[part]

    def store(self, address: int, data: Array, is_written: Array | None) -> None:
        self.stores += 1
        if self.is_on_host:
            with self._opened(address, address + len(data)):
                self.process.write(address, marked(data, is_written, address))
            return
        part = slice(address - self.base, address - self.base + len(data))
        self.data[part] = data
        if is_written is None and len(data) == self.size:
            self.is_written = None
        elif self.is_written is not None or (is_written is not None and not is_written.all()):
            if self.is_written is None:
                self.is_written = np.ones(self.extent, bool)
            self.is_written[part] = True if is_written is None else is_written

    def set_pages(self, first: int, access: Array) -> None:
        assert self.pages is not None
        held = self.pages[first : first + len(access)]
        changes = np.flatnonzero(np.diff(np.where(held == access, -1, access), prepend=-1, append=-1))
        for start, end in zip(changes.tolist(), changes[1:].tolist(), strict=False):
            if held[start] != access[start]:
                address = self.first_page + (first + start) * PAGE
                self.process.protect(address, (end - start) * PAGE, int(access[start]))
        held[:] = access

    @contextlib.contextmanager
    def _opened(self, start: int, end: int) -> Iterator[None]:
        assert self.pages is not None
        first, last = (max(address - self.first_page, 0) // PAGE for address in (start, end - 1))
        before = self.pages[first : last + 1].copy()
        self.set_pages(first, np.full_like(before, OPEN))
        yield
        self.set_pages(first, before)


def fresh_bytes(address: int, size: int) -> Array:
    words = np.full(size // 4 + 2, _UNWRITTEN, np.uint32)
    return words.view(np.uint8)[address % 4 :][:size]


def marked(data: Array, is_written: Array | None, address: int) -> Array:
    """For the host, where an unwritten byte must not pass for a zero."""
    return data if is_written is None else np.where(is_written, data, fresh_bytes(address, len(data)))
