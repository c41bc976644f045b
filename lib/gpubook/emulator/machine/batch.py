"""The state of the blocks that run side by side: all that an instruction can see or change."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gpubook.emulator.budget import Budget
from gpubook.emulator.counters.tally import Tally
from gpubook.emulator.faults.async_report import AsyncReporter
from gpubook.emulator.faults.ordering import Ordering, Timeline
from gpubook.emulator.faults.races import RaceDetector
from gpubook.emulator.faults.report import Reporter
from gpubook.emulator.faults.triton_report import TritonReporter
from gpubook.emulator.faults.undefined import Taint, union
from gpubook.emulator.image import Image
from gpubook.emulator.machine.clusters import Clusters
from gpubook.emulator.machine.groups import BulkStores, Warpgroups
from gpubook.emulator.machine.lanes import Lanes, Layout
from gpubook.emulator.machine.mbarriers import MBarriers
from gpubook.emulator.machine.registers import Registers
from gpubook.emulator.memory import windows
from gpubook.emulator.memory.address_space import AddressSpace
from gpubook.emulator.memory.async_copies import AsyncCopies
from gpubook.emulator.memory.async_proxy import AsyncProxy
from gpubook.emulator.memory.memory import Memory
from gpubook.emulator.memory.regions import Access, Site, Space
from gpubook.emulator.ptx.syntax import Function, Line, Operand, Register, registers_in
from gpubook.emulator.ptx.types import Array, spread
from gpubook.errors import KernelFault

# A wait that changes memory as it spins does not look like one, so any long run of polls gives way too.
_POLLS_A_TURN = 2048
# How often a value that decides no branch may be seen again before that counts as waiting.
_PATIENCE = 64


@dataclass(frozen=True)
class Context:
    """What all the batches of a run share.

    Unless it `is_checked`, only faults that keep it from going on are found. `faults` collects those that are
    not to stop it, by their kind and place. A `last_resort` is reported if there is no other fault.
    `on_access` hears of every access before it is checked.
    """

    program: Image
    addresses: AddressSpace
    timeline: Timeline
    budget: Budget
    tally: Tally | None
    printed: list[str]
    is_checked: bool
    faults: dict[object, KernelFault] | None
    last_resort: list[KernelFault] = field(default_factory=list)
    on_access: Callable[["Batch", Site, Lanes, Array], None] | None = None


class Batch:
    """`lanes` are the threads that are running now, `depth` calls deep, and `registers` are theirs."""

    context: Context
    layout: Layout
    lanes: Lanes
    depth: int
    registers: Registers

    def __init__(self, context: Context, layout: Layout) -> None:
        self.context = context
        self.layout = layout
        self.lanes = layout.everyone()
        is_triton = context.program.is_triton
        self.report = (TritonReporter if is_triton else Reporter)(
            context.program.source, layout, context.faults
        )
        self.report.has_bulk_loads = context.program.has_bulk_loads
        self.ordering = Ordering(context.timeline, layout, is_in_lockstep=is_triton)
        races = (
            RaceDetector(self.ordering, self.report, context.budget.search) if context.is_checked else None
        )
        self.memory = Memory(context.addresses, layout, races, self.report, context.tally)
        if context.on_access:
            self.memory.listener = functools.partial(context.on_access, self)
        self.copies = AsyncCopies(self.memory, layout)
        if context.is_checked and context.program.maps_addresses:
            self.memory.watchers.append(self._visit)
        self.is_living = np.zeros(layout.size, bool)
        self.is_living[self.lanes.ids] = True
        self.carry = np.zeros(layout.size, bool)
        self.is_spinning = False
        self.may_need_other_blocks = False
        self._register_files: dict[tuple[Function, int], Registers] = {}
        self._last_polls: dict[Site, tuple[bytes, int]] = {}
        self._polls = 0

    # Few kernels need these, so they are made on first use.

    @cached_property
    def async_report(self) -> AsyncReporter:
        return AsyncReporter(self.report, self.layout)

    @cached_property
    def mbarriers(self) -> MBarriers:
        return MBarriers(self.ordering, self.async_report, self.context.is_checked)

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters(self.ordering, self.async_report, self.is_living, self.context.is_checked)

    @cached_property
    def warpgroups(self) -> Warpgroups:
        return Warpgroups(self.ordering, self.context.is_checked)

    @cached_property
    def bulk_stores(self) -> BulkStores:
        return BulkStores(self.ordering)

    @cached_property
    def bulk_writes(self) -> AsyncCopies:
        return AsyncCopies(self.memory, self.layout)

    @cached_property
    def proxy(self) -> AsyncProxy:
        proxy = AsyncProxy(self.memory, self.ordering, self.mbarriers, self.report)
        self.memory.watchers.insert(0, proxy.check)
        return proxy

    def leave(self, lanes: Lanes) -> None:
        """These threads end. With the last of a block, its shared memory goes."""
        self.is_living[lanes.ids] = False
        if self.context.is_checked and (
            users := [vars(self)[n] for n in ("clusters", "proxy") if n in vars(self)]
        ):
            ids = np.arange(self.layout.size).reshape(self.layout.blocks, -1)
            for block in lanes.blocks[lanes.block_starts].tolist():
                for user in () if self.is_living[ids[block]].any() else users:
                    user.end(block, self.ordering.knowledge(ids[block]))

    def focus(self, function: Function, depth: int, call_line: Line, lanes: Lanes) -> None:
        key = (function, depth)
        if key not in self._register_files:
            self._register_files[key] = Registers(function.register_bits, lanes)
        self.depth, self.lanes, self.registers = depth, lanes, self._register_files[key]
        self.registers.focus(lanes)
        self.report.call_line = call_line

    def taint(self, *operands: Operand) -> Taint | None:
        """What is undefined in these operands, in the running threads."""
        if undefined := self.registers.undefined:
            return union(undefined.read(number, self.lanes) for number in registers_in(*operands))
        return None

    def mark(self, result: Operand, taint: Taint | None) -> None:
        """Says what is undefined in a result, in the running threads."""
        if isinstance(result, Register) and (taint or result.number in self.registers.undefined):
            taint = taint and taint.narrowed(taint.bits & np.uint64(2**result.bits - 1))
            self.registers.undefined.write(result.number, self.lanes, taint)

    def words(self, site: Site, addresses: Array) -> Array:
        """A row for each thread, of numbers for the 4-byte words that it touches. Any may be a flag."""
        words = spread(addresses, self.lanes.count) >> 2
        # Each block has its own shared memory, at the same addresses.
        if self.context.addresses.space_at(int(addresses[0])) is Space.SHARED:
            blocks = self.lanes.blocks.astype(np.int64) + self.layout.first_block
            if self.context.program.maps_addresses:
                own, ranks = windows.split(words << 2)
                words, blocks = own >> 2, blocks + (ranks - self.lanes.ranks) * (ranks >= 0)
            words = words % 2**32 - (blocks + 1) * 2**32
        return np.asarray(words[:, None] + np.arange(-(-site.size // 4)))

    def poll(self, site: Site, addresses: Array, values: Array, decides: bool) -> None:
        """Notes a look at memory that others may change. Threads that see nothing new should give way."""
        seen = addresses.tobytes() + values.tobytes()
        before, repeats = self._last_polls.get(site, (b"", 0))
        repeats = repeats + 1 if seen == before else 0
        self._last_polls[site] = seen, repeats
        self._polls += 1
        is_stale = repeats >= (1 if decides else _PATIENCE)
        self.is_spinning |= is_stale or self._polls % _POLLS_A_TURN == 0
        self.may_need_other_blocks |= is_stale and site.space is not Space.SHARED

    def _visit(self, access: Access) -> None:
        if access.is_remote:
            self.clusters.visit(access.lanes.ids, access.owners, self.report.here(access.site.line))
