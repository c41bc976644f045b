"""Gives every argument and variable an address.

Regions lie very far apart, so that an index that is out of bounds lands in no other array, and the address
still tells which array was meant. Shared variables lie below 2³², since their addresses must fit 32 bits.
All spaces share these addresses, so a generic pointer needs no conversion. An array or a `__device__`
variable keeps its address from launch to launch, since a kernel may store a pointer for the next one.
"""

import ctypes
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpubook.compiler.buffers import Argument, Buffer, Value, buffers_in, received
from gpubook.compiler.texture_layout import Layout
from gpubook.emulator.faults.shadow import Shadow
from gpubook.emulator.image import Image
from gpubook.emulator.memory import windows
from gpubook.emulator.memory.heap import HOST_ADDRESSES, Block, Heap
from gpubook.emulator.memory.initializers import initial_bytes
from gpubook.emulator.memory.regions import Region, Space
from gpubook.emulator.ptx.syntax import Variable
from gpubook.emulator.ptx.types import Array
from gpubook.errors import LaunchError, NeedsGPU

MOST_SHARED_BYTES = 227 * 1024  # a block's, on an H100
_MOST_STATIC_SHARED_BYTES = 48 * 1024
_RESERVED_SHARED_BYTES = 1024
_SHARED_SPACING, _SPACING = 1 << 24, 1 << 40
_SHARED_END = 1 << 32
_FIRST_HANDLE = 0x7E0001
_NEAR = 1 << 20
_WINDOW = 1 << windows.OFFSET_BITS
_LASTING_SLOTS = range(1 << 14, (1 << 14) + (1 << 11))

# The slots of the arrays and variables that were used last, by what tells each from the others.
_lasting: OrderedDict[object, int] = OrderedDict()


def slot(address: Array | int) -> Array | int:
    """Equal for all addresses in and around one region."""
    is_shared = (address >= 0) & (address < _SHARED_END)
    return address // _SPACING * _SPACING + is_shared * (address // _SHARED_SPACING)


def wrapped(addresses: Array) -> Array:
    """An index into shared memory wraps at 32 bits on a GPU, but unoptimized code adds it in 64."""
    return np.where((addresses >= 0) & (addresses < _SPACING), addresses % _SHARED_END, addresses)


def _lasting_base(key: object) -> int:
    if key not in _lasting:
        is_full = len(_lasting) == len(_LASTING_SLOTS)
        _lasting[key] = _lasting.popitem(last=False)[1] if is_full else _LASTING_SLOTS[len(_lasting)]
    _lasting.move_to_end(key)
    return _lasting[key] * _SPACING + _SPACING // 2


class AddressSpace:
    """`variables` has the bytes of the source's `__device__` and `__constant__` variables, by symbol.

    `textures` has the layout and the address of each texture and surface object, by its handle.
    """

    def __init__(
        self,
        program: Image,
        arguments: Sequence[Argument],
        dynamic_bytes: int,
        variables: dict[str, Array],
        heap: Heap | None = None,
    ) -> None:
        self._program = program
        self.heap = heap
        self._by_block: dict[Block, Region] = {}
        self.structs = program.structs
        self.has_windows = program.maps_addresses
        self._by_slot: dict[Array | int, Region] = {}
        self._by_variable: dict[tuple[Variable, int], Region] = {}
        self._reached: list[Region] = []
        self._shared_count = 0
        self._backups: dict[Region, Array] = {}
        self.data: dict[Region, Array] = {}
        self.shadows: dict[Region, Shadow] = {}
        self.textures: dict[int, tuple[Layout, int]] = heap.textures if heap else {}
        self.dynamic_bytes: int = dynamic_bytes
        self.private_bytes = sum(v.size or 0 for v in program.variables if v.space in ("local", "param"))
        self._place_globals(variables)
        self._place_shared()
        self._place_arguments(arguments)

    def find(self, address: int) -> Region | None:
        if self.heap and address in HOST_ADDRESSES:
            block = self.heap.block_near(address)
            return self._open(self.heap, block) if block else None
        return self._by_slot.get(slot(address))

    def slots(self, addresses: Array) -> Array:
        slots = np.asarray(slot(addresses))
        if not self.heap:
            return slots
        is_hosts = (addresses >= HOST_ADDRESSES.start) & (addresses < HOST_ADDRESSES.stop)
        return np.where(is_hosts, HOST_ADDRESSES.start + self.heap.numbers(addresses), slots)

    def translated(self, addresses: Array) -> Array:
        """Turns real addresses in or near the arrays that a kernel finds by those into the emulator's."""
        if not self._reached:
            return addresses
        homes, sizes, bases = np.array(
            [(r.buffers[0].home, r.size, r.base) for r in self._reached], np.int64
        ).T
        offsets = addresses[:, None] - homes
        distances = np.maximum(np.maximum(-offsets, offsets - sizes + 1), 0)
        nearest = distances.argmin(axis=1)
        return np.where(distances.min(axis=1) < _NEAR, addresses - homes[nearest] + bases[nearest], addresses)

    def space_at(self, address: int) -> Space | None:
        return region.space if (region := self.find(address)) else None

    def shared_window(self, offset: int) -> int | None:
        """A descriptor keeps only 18 bits of an address. Gives the rest, for the array that lies there."""
        shared = (r for r in self._by_slot.values() if r.space is Space.SHARED and r is not self.reserved)
        return next(
            (r.base - r.base % _WINDOW for r in shared if 0 <= offset - r.base % _WINDOW < r.size), None
        )

    def relocated(self, address: int) -> int | None:
        """A tensor map inside a struct or an array holds its array's address outside the emulator."""
        for region in self.data:
            for buffer in (buffer for buffer in region.buffers if 0 <= address - buffer.home < buffer.nbytes):
                return region.base + buffer.address - region.buffers[0].address + address - buffer.home
        return address if self.heap or self.space_at(address) is Space.GLOBAL else None

    def is_of_another_launch(self, address: int) -> bool:
        return address // _SPACING in _lasting.values()

    def region_of(self, variable: Variable, depth: int) -> Region:
        """A function's own variables exist once for each depth of call."""
        key = (variable, depth if variable.space in ("local", "param") else 0)
        if key not in self._by_variable:
            declared = variable.declared
            name = f"`{declared.name}`" if declared and declared.line else "a local array"
            is_narrow = self._program.is_triton and variable.space == "local"  # its pointers have 32 bits
            base = self._next_shared_base() if is_narrow else self._next_base()
            self._place(key, name, Space.LOCAL, base, starts_undefined=variable.space == "local")
        return self._by_variable[key]

    def prepare_to_write(self, region: Region) -> None:
        if region not in self._backups:
            self.shadows.setdefault(region, Shadow(region.extent))
            self._backups[region] = self._contents(region).copy()

    def original(self, region: Region) -> Array:
        """A copy of what a region of global or constant memory held before the launch."""
        return self._backups[region] if region in self._backups else self._contents(region).copy()

    def undo(self, keeps_arguments: bool = False) -> None:
        """Puts back what global memory held before the launch."""
        for region, contents in self._backups.items():
            if not (keeps_arguments and region.buffers):
                self._contents(region)[:] = contents

    def _place(self, key: tuple[Variable, int], name: str, space: Space, base: int, **more: Any) -> Region:
        declared, size = key[0].declared, self.dynamic_bytes if key[0].size is None else key[0].size
        item = declared.dtype.base if declared else None
        region = Region(name, space, base, size, item=item, declared=declared, **more)
        self._by_variable[key] = self._add(region)
        return region

    def _contents(self, region: Region) -> Array:
        return self.data[region][region.base - region.origin :][: region.size]

    def _next_base(self) -> int:
        first = HOST_ADDRESSES.stop if self.heap else 0
        return first + (len(self._by_slot) + 1) * _SPACING + _SPACING // 2

    def _open(self, heap: Heap, block: Block) -> Region:
        if block not in self._by_block:
            region = self._by_block[block] = heap.open(block)
            self.data[region] = block.data
            if region.is_writable and not heap.is_only_read(block, self._program.stored_through):
                self.shadows[region] = Shadow(region.extent)
        return self._by_block[block]

    def _add(self, region: Region) -> Region:
        self._by_slot[slot(region.base)] = region
        return region

    def _place_globals(self, kept: dict[str, Array]) -> None:
        program = self._program
        variables = [variable for variable in program.variables if variable.space in ("global", "const")]
        variables += [
            v for name, v in program.module.variables.items() if name in kept and v not in variables
        ]
        if self.heap:
            for variable in filter(is_the_sources, variables):
                block = self.heap.variable(variable.name)
                block.declared = variable.declared
                self._by_variable[variable, 0] = self._open(self.heap, block)
            variables = [variable for variable in variables if not is_the_sources(variable)]
        for variable in variables:
            name, space = program.source.name_of(variable, program.variables), Space(variable.space)
            base = _lasting_base(variable.name) if is_the_sources(variable) else self._next_base()
            self._place((variable, 0), name, space, base, is_writable=space is Space.GLOBAL)
        for variable in variables:
            region = self.region_of(variable, 0)
            store = kept if is_the_sources(variable) else program.constants
            if variable.name not in store:
                store[variable.name] = initial_bytes(variable, self._address_of)
            self.data[region] = store[variable.name]
            if region.is_writable:
                self.shadows[region] = Shadow(region.extent)

    def _address_of(self, symbol: str) -> int:
        if variable := self._program.module.variables.get(symbol):
            return self.region_of(variable, 0).base
        return self._program.function_addresses.get(symbol, 0)

    def _place_shared(self) -> None:
        """Offsets within a slot are those of the GPU's own layout, which decides the banks."""
        program = self._program
        variables = [variable for variable in program.variables if variable.space == "shared"]
        # Code that makes a descriptor may count on an address of 18 bits, so the largest array gets one.
        largest = max(variables, key=lambda v: self.dynamic_bytes if v.size is None else v.size, default=None)
        first = _RESERVED_SHARED_BYTES * program.has_descriptors

        def window(*names: Variable) -> int:
            return first + (0 if first and largest in names else self._next_shared_base())

        offset = 0
        for variable in variables:
            if variable.size is not None:
                offset += -offset % variable.alignment
                name = program.source.name_of(variable, variables)
                self._place((variable, 0), name, Space.SHARED, window(variable) + offset)
                offset += variable.size
        self.shared_bytes: int = offset + self.dynamic_bytes
        _require_shared_memory(static=offset, total=self.shared_bytes)
        if dynamic := [variable for variable in variables if variable.size is None]:
            offset += -offset % max(16, *(variable.alignment for variable in dynamic))
            name, base = program.source.name_of(dynamic[0], variables), window(*dynamic) + offset
            is_checked = not program.is_triton  # whose shared memory is the compiler's business
            region = self._place(
                (dynamic[0], 0), name, Space.SHARED, base, is_dynamic=True, is_checked=is_checked
            )
            self._by_variable.update({(variable, 0): region for variable in dynamic})
        # Cooperative groups keep their scratch space here.
        name, base = "the shared memory that CUDA reserves", self._next_shared_base()
        self.reserved: Region = self._add(
            Region(name, Space.SHARED, base, _RESERVED_SHARED_BYTES, is_checked=False)
        )

    def _next_shared_base(self) -> int:
        self._shared_count += 1
        if self._shared_count * _SHARED_SPACING >= _SHARED_END:
            raise NeedsGPU(f"{self._program.name} has more shared variables than the emulator can hold.")
        return self._shared_count * _SHARED_SPACING + _SHARED_SPACING // 2

    def _place_arguments(self, arguments: Sequence[Argument]) -> None:
        """Any buffers after the kernel's own arguments are those that it finds by their real addresses."""
        count = len(self._program.entry.parameters)
        pairs = list(zip(self._program.entry.parameters, arguments[:count], strict=True))
        # A struct is often copied before its pointers are used, and nothing follows them there.
        stored_through = set(
            buffers_in(a for p, a in pairs if p.name in self._program.stored_through or isinstance(a, Value))
        )
        pointers: dict[Buffer, int] = {}
        for group in _overlapping(buffers_in(arguments)):
            region = self._place_buffers(group)
            pointers |= {b: region.base + b.address + b.first - group[0].address for b in group}
            if is_reached := not set(arguments[count:]).isdisjoint(group):
                self._reached.append(region)
            if region.is_writable and (is_reached or stored_through.intersection(group)):
                self.shadows[region] = Shadow(region.extent)
        for handle, (buffer, address) in enumerate(pointers.items(), _FIRST_HANDLE):
            if buffer.texture:
                self.textures[handle], pointers[buffer] = (buffer.texture, address), handle
        for parameter, argument in pairs:
            data = received(argument, pointers.__getitem__)
            size = parameter.size or 0
            is_narrow = self._program.is_triton and size > 8  # it points to a tensor map with 32 bits
            base = self._next_shared_base() if is_narrow else self._next_base()
            region = self._add(Region(f"`{argument.name}`", Space.CONSTANT, base, size, False))
            self._by_variable[parameter, 0] = region
            self.data[region] = np.frombuffer(data.ljust(region.extent, b"\0"), np.uint8)

    def _place_buffers(self, group: list[Buffer]) -> Region:
        first = group[0]
        size = max(buffer.address + buffer.nbytes for buffer in group) - first.address
        is_writable = any(buffer.written for buffer in group)
        base = (_lasting_base(first.home) if size else self._next_base()) + first.offset
        item = first.dtype if first.dtype.names else self._program.pointees.get(first.name, first.dtype)
        region = Region(f"`{first.name}`", Space.GLOBAL, base, size, is_writable, tuple(group), item=item)
        self._add(region)
        # The view is padded at both ends. Bounds are checked first, so the padding is never touched.
        start = first.address - (region.base - region.origin)
        self.data[region] = np.frombuffer(
            memoryview((ctypes.c_uint8 * region.extent).from_address(start)), np.uint8
        )
        return region


def is_the_sources(variable: Variable) -> bool:
    """The compiler's own variables, such as string literals, have other contents in every build."""
    return "$" not in variable.name and not variable.name.startswith("__")


def _overlapping(buffers: list[Buffer]) -> list[list[Buffer]]:
    """Groups in address order, themselves in the order of the arguments, which is the same in every run."""
    groups: list[list[Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: buffer.address):
        if groups and buffer.nbytes and any(buffer.address < b.address + b.nbytes for b in groups[-1]):
            groups[-1].append(buffer)
        else:
            groups.insert(len(groups) if buffer.nbytes else 0, [buffer])
    return sorted(groups, key=lambda group: min(map(buffers.index, group)))


def _require_shared_memory(static: int, total: int) -> None:
    if static > _MOST_STATIC_SHARED_BYTES:
        raise LaunchError(
            f"The kernel declares {static:,} bytes of shared memory; "
            f"the limit is {_MOST_STATIC_SHARED_BYTES:,}. "
            "For more, use `extern __shared__` and launch as kernel[grid, block, shared_bytes]."
        )
    if total > MOST_SHARED_BYTES:
        raise LaunchError(
            f"A block asks for {total:,} bytes of shared memory; the emulator allows {MOST_SHARED_BYTES:,}, "
            "as an H100 does."
        )
