"""What a launch did, as plain data."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gpubook.compiler.geometry import Geometry
from gpubook.emulator.counters import traffic
from gpubook.emulator.machine.lanes import WARP, lanes_per_block
from gpubook.emulator.memory.regions import Site, Space
from gpubook.emulator.ptx.types import Array
from gpubook.emulator.watch.steps import Watch
from gpubook.errors import Error, KernelFault


@dataclass(frozen=True, kw_only=True)
class Counts:
    """A request is one warp's load or store.

    Bytes are those that threads asked for. Conflicts are extra passes.
    """

    global_load_requests: int = 0
    global_load_sectors: int = 0
    global_load_bytes: int = 0
    global_store_requests: int = 0
    global_store_sectors: int = 0
    global_store_bytes: int = 0
    shared_load_requests: int = 0
    shared_load_conflicts: int = 0
    shared_load_bytes: int = 0
    shared_store_requests: int = 0
    shared_store_conflicts: int = 0
    shared_store_bytes: int = 0
    flops: int = 0
    warp_instructions: int = 0
    thread_instructions: int = 0

    @property
    def active_lanes(self) -> float:
        """The mean number of threads that take part in a warp's instruction, from 1 to 32."""
        return self.thread_instructions / self.warp_instructions if self.warp_instructions else 0.0


@dataclass(frozen=True)
class Request:
    """One load or store by a warp, of `size` bytes per thread.

    `offsets` has each lane's distance in bytes from the start of `array`, or None if it took no part. The
    array itself starts `skew` bytes into a 128-byte line. A global request has `sectors`, a shared one
    `conflicts`.
    """

    line: int
    space: str
    operation: str
    array: str
    size: int
    offsets: tuple[int | None, ...]
    skew: int
    sectors: int
    conflicts: int


@dataclass(frozen=True)
class MaskStep:
    """So many instructions of one line in a row, run by the lanes whose bits are set in `mask`."""

    line: int
    mask: int
    instructions: int


@dataclass(frozen=True)
class LoggedAccess:
    line: int
    space: Space
    operation: str
    array: str
    start: int
    site: Site
    addresses: Mapping[int, Array]

    def request(self, warp: int) -> Request:
        row = self.addresses[warp]
        is_global = self.space is Space.GLOBAL
        return Request(
            self.line,
            self.space.value,
            self.operation,
            self.array,
            self.site.size,
            offsets=tuple(None if a == traffic.ABSENT else a - self.start for a in row.tolist()),
            skew=self.start % (traffic.BANKS * traffic.BANK_BYTES),
            sectors=traffic.sectors(row[None]) if is_global else 0,
            conflicts=0 if is_global else traffic.bank_conflicts(row[None], self.site),
        )


@dataclass(frozen=True)
class LoggedVisit:
    line: int
    instructions: int
    masks: Array


@dataclass(frozen=True)
class Record:
    """The launch, its source, and the log of block 0. Internal: it is for the pictures."""

    name: str
    text: str
    first_line: int
    geometry: Geometry
    visits: tuple[LoggedVisit, ...]
    accesses: tuple[LoggedAccess, ...]
    has_every_visit: bool
    has_every_access: bool
    is_triton: bool = False


@dataclass(frozen=True, repr=False)
class WarpAccesses:
    """A warp's loads and stores in global and shared memory, in order. A very long run is cut short."""

    warp: int
    requests: tuple[Request, ...]
    is_complete: bool
    _record: Record = field(compare=False)

    def __repr__(self) -> str:
        return f"{self._record.name}: the memory accesses of warp {self.warp} of block 0, emulated"


@dataclass(frozen=True, repr=False)
class WarpMasks:
    """The lines that a warp ran, in order, and which of its lanes ran them. A very long run is cut short."""

    warp: int
    steps: tuple[MaskStep, ...]
    is_complete: bool
    _record: Record = field(compare=False)

    def __repr__(self) -> str:
        return f"{self._record.name}: the active lanes of warp {self.warp} of block 0, emulated"


@dataclass(frozen=True, kw_only=True, repr=False)
class Trace(Counts):
    """The counts of a whole launch. `lines` has the same counts for each line of the source that ran.

    `faults` has one of each kind for each line, if the trace was asked for `all_faults`. `config` is
    the configuration that an autotuned Triton kernel ran in.
    """

    lines: Mapping[int, Counts]
    faults: tuple[KernelFault, ...] = field(default=(), compare=False)
    config: str = field(default="", compare=False)
    _steps: float = field(default=0, compare=False)  # what it cost to emulate, in the units of the budget
    _replay: Callable[..., Watch] | None = field(default=None, compare=False)
    _issued_lanes: float
    _record: Record = field(compare=False)

    @property
    def active_lanes(self) -> float:
        """As Nsight Compute has it: by machine instructions, and with predicated lanes as active."""
        return self._issued_lanes

    def accesses(self, warp: int = 0) -> WarpAccesses:
        self._require_warp(warp)
        requests = tuple(logged.request(warp) for logged in self._record.accesses if warp in logged.addresses)
        return WarpAccesses(warp, requests, self._record.has_every_access, self._record)

    def masks(self, warp: int = 0) -> WarpMasks:
        self._require_warp(warp)
        visits = (visit for visit in self._record.visits if visit.masks[warp])
        steps = tuple(
            MaskStep(line, mask, sum(visit.instructions for visit in run))
            for (line, mask), run in itertools.groupby(visits, lambda v: (v.line, int(v.masks[warp])))
        )
        return WarpMasks(warp, steps, self._record.has_every_visit, self._record)

    def watch(self, block: int | tuple[int, ...] = 0, warp: int = 0, line: int | None = None) -> Watch:
        """One warp's steps through the source. `block` is a number or a blockIdx. It opens at `line`."""
        assert self._replay
        return self._replay(block, warp, line)

    def __repr__(self) -> str:
        geometry = self._record.geometry
        blocks, threads = math.prod(geometry.grid), math.prod(geometry.block)
        count = len(self.faults)
        block, thread = ("program", "warp") if self._record.is_triton else ("block", "thread")
        threads //= WARP if self._record.is_triton else 1
        return (
            f"{self._record.name}: emulated, {blocks:,} {block}{'s' * (blocks != 1)} of "
            f"{threads:,} {thread}{'s' * (threads != 1)}, {count or 'no'} fault{'s' * (count != 1)}"
        ) + "".join(f"\n\n{fault}" for fault in self.faults)

    def _require_warp(self, warp: int) -> None:
        warps = lanes_per_block(self._record.geometry) // WARP
        if warp not in range(warps):
            raise Error(f"There is no warp {warp!r}: a block of this launch has warps 0 to {warps - 1}.")
