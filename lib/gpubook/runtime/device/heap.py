"""The program's memory as one launch sees it, and what the launch did to it."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpubook.compiler.buffers import Value
from gpubook.emulator.memory.heap import HOST_ADDRESSES, Block, Footprint, Heap
from gpubook.emulator.memory.regions import Access, Kind
from gpubook.emulator.ptx.types import Array
from gpubook.runtime.device import ranges
from gpubook.runtime.device.allocation import Allocation
from gpubook.runtime.device.memory import Memory
from gpubook.runtime.device.modules import Kernel
from gpubook.runtime.host.process import BadAddress, Process

USE_AFTER_FREE, HOST_POINTER = "Use after free", "Host pointer in a kernel"


@dataclass(frozen=True)
class Effect:
    """What a launch did to the bytes of an allocation from `address` on, and what they held afterwards."""

    allocation: Allocation
    address: int
    masks: dict[Kind, Array]
    after: Array

    @property
    def changed(self) -> Array | None:
        masks = [mask for kind, mask in self.masks.items() if kind is not Kind.READ]
        return np.logical_or.reduce(masks) if masks else None

    @functools.cached_property
    def uses(self) -> list[tuple[Kind, Array]]:
        return [(kind, ranges.of_mask(mask, self.address)) for kind, mask in self.masks.items()]

    def commit(self) -> None:
        if (changed := self.changed) is not None:
            data, is_written = self.allocation.load(self.address, len(changed))
            is_written = None if is_written is None else is_written | changed
            is_whole = is_written is None or is_written.all()
            self.allocation.store(
                self.address, np.where(changed, self.after, data), None if is_whole else is_written
            )


class LaunchHeap(Heap):
    """`before` has the earlier bytes of each allocation that the launch has written."""

    def __init__(self, memory: Memory, process: Process, kernel: Kernel, values: Sequence[Value]) -> None:
        super().__init__()
        self._memory, self._process, self._kernel = memory, process, kernel
        self.before: dict[Block, Array] = {}
        self.reached: dict[Allocation, None] = {}
        # Each aligned word of each argument, by the number of its parameter.
        self._words = [
            (number, int.from_bytes(value.data[at : at + 8], "little"))
            for number, value in enumerate(values)
            for at in range(0, len(value.data) - 7, 8)
        ]
        self._values = values

    def parameters_into(self, allocation: Block) -> list[int]:
        return [number for number, word in self._words if self._memory.near(word) is allocation]

    def note(self, access: Access, kind: Kind) -> None:
        footprint = self.footprints.get(access.region)
        if footprint and kind is not Kind.READ and footprint.block not in self.before:
            self.before[footprint.block] = footprint.block.data.copy()
        super().note(access, kind)

    def numbers(self, addresses: Array) -> Array:
        return self._memory.numbers(addresses)

    def block_near(self, address: int) -> Block | None:
        allocation = self._memory.near(address)
        return self._reach(allocation) if allocation and not allocation.freed else None

    def variable(self, symbol: str) -> Block:
        return self._reach(self._kernel.module.variable(symbol))

    def is_only_read(self, block: Block, stored_through: set[str]) -> bool:
        declared, numbers = self._kernel.loaded.entry.parameters, self.parameters_into(block)
        is_plain = all(declared[n].size == 8 and declared[n].name not in stored_through for n in numbers)
        return bool(numbers) and is_plain

    def stray(self, address: int) -> tuple[str, str, str] | None:
        if allocation := self._memory.near(address):
            self.reached[allocation] = None
            return USE_AFTER_FREE, f"a pointer into {allocation.name}, which has been freed", ""
        if address not in HOST_ADDRESSES:
            return None
        try:
            self._process.read(address, 1)
        except BadAddress:
            return None
        distance, number = min(((abs(address - word), n) for n, word in self._words), default=(1 << 40, 0))
        name = f"`{self._values[number].name}`, which points" if distance < 1 << 32 else "a pointer"
        advice = (
            "A kernel cannot reach what malloc, new, a std::vector or a host array holds. Allocate with "
            "cudaMalloc and copy, or use cudaMallocManaged. So too for each pointer inside a struct."
        )
        return HOST_POINTER, f"{name} to the host's memory", advice

    def effects(self) -> list[Effect]:
        return [_effect(footprint) for footprint in self.footprints.values() if footprint.masks]

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Our copies of the host's memory last only as long as this."""
        try:
            yield
        finally:
            for allocation in self.reached:
                if allocation.is_on_host:
                    allocation.data, allocation.is_written = np.zeros(0, np.uint8), None

    def _reach(self, allocation: Allocation) -> Allocation:
        if allocation not in self.reached:
            self.reached[allocation] = None
            if allocation.is_on_host:
                allocation.data, allocation.is_written = allocation.load(allocation.origin, allocation.extent)
            declared = (self._kernel.parameters[number] for number in self.parameters_into(allocation))
            pointees = (d.pointee for d in declared if d and d.pointee is not None and d.pointee.itemsize)
            allocation.item = next(pointees, allocation.item)
        return allocation


def _effect(footprint: Footprint) -> Effect:
    allocation, part = footprint.block, slice(footprint.low, footprint.high)
    assert isinstance(allocation, Allocation)
    masks = {kind: mask[part] for kind, mask in footprint.masks.items()}
    return Effect(allocation, allocation.origin + footprint.low, masks, allocation.data[part])
