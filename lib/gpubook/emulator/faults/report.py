"""Words each fault: where it is, which thread did what, and how such a mistake is usually fixed."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gpubook.emulator.faults.source import SourceText
from gpubook.emulator.faults.undefined import Causes, Taint, Use
from gpubook.emulator.machine.lanes import FULL_MASK, WARP, Lanes, Layout
from gpubook.emulator.memory.regions import Access, Kind, Site, Space
from gpubook.emulator.ptx.syntax import NO_LINE, Declared, Line
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault, NeedsGPU, Suspect

_VERBS = {
    **dict.fromkeys((Kind.READ, Kind.PEEK, Kind.POLL), "reads"),
    **dict.fromkeys((Kind.WRITE, Kind.SIGNAL), "writes"),
    **dict.fromkeys((Kind.UPDATE, Kind.CLAIM), "atomically updates"),
    Kind.COPY: "copies into",
}
_OTHER_CURES = "give each thread its own element, or use an atomic."
_NEAR_NULL = 1 << 23
_MOST_CALLERS = 4
_UNDEFINED = "Use of an undefined value"
_START_IT = "A variable does not start at zero. Give it a starting value, as in `float sum = 0;`."


class Standing(Protocol):
    """Threads that stand at one place in the program."""

    @property
    def lanes(self) -> Lanes: ...
    @property
    def line(self) -> Line: ...
    @property
    def place(self) -> tuple[int, ...]: ...


@dataclass(frozen=True)
class Earlier:
    """The other access of a pair."""

    thread: int
    line: Line
    kind: Kind
    time: int


class Reporter:
    """`index` always picks the thread to blame from the lanes of an access or a task.

    The methods that return a number give the origin of an undefined value, whose fault is worded at its use.
    """

    def __init__(self, source: SourceText, layout: Layout, faults: dict[object, KernelFault] | None) -> None:
        self.source = source
        self.call_line = NO_LINE
        self.causes = Causes()
        self.has_bulk_loads = False
        self._layout = layout
        self._faults = faults

    def note(self, fault: KernelFault) -> None:
        """For a fault after which a run can go on, if it was asked to."""
        if self._faults is None:
            raise fault
        self._faults.setdefault(fault.place, fault)

    def use(self, taint: Taint, line: Line, lanes: Lanes, deed: str) -> None:
        use = Use(self.here(line), lanes, deed)
        for fault in self.causes.faults(taint.origins, use):
            self.note(fault)

    def here(self, line: Line) -> Line:
        """A line of the running function, with the calls that led to that."""
        return line.called_from(self.call_line)

    def fault(self, title: str, line: Line, what: str, advice: str = "") -> KernelFault:
        return self._worded(title, self.here(line), what, advice)

    def worded(self, title: str, line: Line, what: str, advice: str = "") -> KernelFault:
        """For a line that already has its callers."""
        return self._worded(title, line, what, advice)

    def deed(self, access: Access, index: int) -> str:
        return self._deed(access, index)

    def _worded(self, title: str, line: Line, what: str, advice: str = "") -> KernelFault:
        parts = [f"{title} {_at(line)}: {self._rephrased(what)}.", self._quoted(line)]
        for caller in [number for number in dict.fromkeys(line.callers) if number != line][:_MOST_CALLERS]:
            parts += [f"Called from line {caller}:", self._quoted(caller)]
        fault = KernelFault("\n".join(filter(None, [*parts, advice])), title, int(line) or None)
        fault.suspects = tuple(Suspect(thread, fault.line) for thread in self._layout.described_in(what)[:1])
        return fault

    def _rephrased(self, what: str) -> str:
        return what

    def _quoted(self, line: int) -> str:
        return f"    {self.source.line(line)}" if self.source.line(line) else ""

    def unset(self, declared: Declared | None, first_use: Line = NO_LINE) -> int:
        advice = _START_IT
        if declared and declared.line:
            source = f"`{declared.name}`, which is declared at line {declared.line} with no starting value"
            if declared.dtype.shape or declared.dtype.names:
                source = f"a part of `{declared.name}` (line {declared.line}) that nothing has written"
                advice = "An array or struct does not start at zero. Write each element first, or add `= {}`."
            if "fragment" in self.source.line(declared.line):
                advice = "A fragment does not start at zero. Call fill_fragment, or load it, first."
        elif first_use:
            source = f"a variable that is read at line {self.here(first_use)} before it is given a value"
        else:
            source = "a local array or struct that nothing has written"
            advice = "Local memory does not start at zero. Write each element before you read it."
        return self._origin(source, advice)

    def no_result(self, line: Line) -> int:
        source = f"the function {_at(self.here(line))}, which ends without a `return`"
        return self._origin(source, "Return a value on every path.")

    def division_by_zero(self, line: Line) -> int:
        source = f"an integer division by zero {_at(self.here(line))}"
        return self._origin(source, "A GPU does not stop at one, so check the divisor.")

    def overflow(self, line: Line) -> int:
        source = f"arithmetic {_at(self.here(line))} whose result is too large for an `int`"
        return self._origin(source, "Use `long long`, or `unsigned` if it is meant to wrap around.")

    def long_shift(self, line: Line, bits: int) -> int:
        source = f"the shift {_at(self.here(line))}, whose distance is not from 0 to {bits - 1}"
        return self._origin(source, "Shift a wider type, as in `1ull << n`, or treat that case apart.")

    def odd_width(self, line: Line) -> int:
        source = f"the shuffle {_at(self.here(line))}, whose width is not a power of two"
        return self._origin(source, "The width must be 1, 2, 4, 8, 16 or 32.")

    def absent_lanes(self, line: Line, lanes: Lanes, sources: Array) -> Array:
        """An origin for each thread of a shuffle, should the lane that it reads have taken no part."""
        line = self.here(line)

        def explain(use: Use, threads: Array, readers: Array) -> KernelFault:
            source = (
                f"the shuffle {_at(line)}, where {lanes.describe(readers[0])} reads lane "
                f"{sources[readers[0]]}, which is not active"
            )
            advice = (
                "A lane that does not exist, has returned, or is not in the mask gives no value. "
                "Keep all 32 lanes running, and give the idle ones a neutral value."
            )
            return self._undefined(use, threads[0], source, advice)

        return self.causes.add(explain, lanes.count) + np.arange(lanes.count, dtype=np.int32)

    def _origin(self, source: str, advice: str) -> int:
        return self.causes.once(
            source, lambda use, threads, _: self._undefined(use, threads[0], source, advice)
        )

    def _undefined(self, use: Use, index: int, source: str, advice: str) -> KernelFault:
        what = f"{use.lanes.describe(index)} {use.deed} a value that comes from {source}"
        return self._worded(_UNDEFINED, use.line, what, advice)

    def kept_pointer(self, site: Site) -> NeedsGPU:
        return NeedsGPU(
            f"The kernel follows a pointer {_at(self.here(site.line))} into an array that is not one of this "
            "launch's arguments. The emulator sees only those, so pass that array too."
        )

    def unsupported(self, line: int, what: str) -> NeedsGPU:
        return NeedsGPU(
            f"The kernel uses {what} {_at(line or self.call_line)}, which the emulator does not model. "
            "It needs a GPU."
        )

    def out_of_bounds(self, access: Access, index: int) -> KernelFault:
        region = access.region
        advice = "Check the index, and guard it where the grid has more threads than there is work."
        if region.is_dynamic:
            advice = "Dynamic shared memory gets its size from the launch: kernel[grid, block, shared_bytes]."
        elif region.space is not Space.GLOBAL or region.declared:
            advice = "Check the index against the size of the array."
        return self.fault("Out-of-bounds access", access.site.line, self._beyond(access, index), advice)

    def _beyond(self, access: Access, index: int) -> str:
        region, address = access.region, access.address(index)
        if region.buffers:
            buffer, _ = region.buffer_at(address)
            limit = f"`{buffer.name}` has {_plural(math.prod(buffer.shape), 'element')}"
            if len(buffer.shape) > 1:
                limit += f" ({' × '.join(map(str, buffer.shape))})"
        else:
            limit = f"it has {_plural(region.size // _item_bytes(access), 'element')}"
            if region.declared and len(region.declared.dtype.shape) > 1:
                limit += f" ({' × '.join(map(str, region.declared.dtype.shape))})"
        if region.is_dynamic:
            limit = f"the launch gave it {_plural(region.size, 'byte')}"
        if region.base <= address < region.base + region.size:
            limit = f"takes {access.site.size} bytes from there, and {limit}"
        if region.buffers and (view := region.buffer_at(address)[0]).strides:
            shape, steps = " × ".join(map(str, view.shape)), [s // view.dtype.itemsize for s in view.strides]
            limit = f"that is no part of this view, which is {shape} with strides of {tuple(steps)} elements"
        return f"{self._deed(access, index)}, but {limit}"

    def bad_subscript(
        self, line: Line, lanes: Lanes, index: int, array: Declared, axis: int, subscript: int
    ) -> KernelFault:
        shape = array.dtype.shape
        given = "".join(f"[{subscript if place == axis else '…'}]" for place in range(len(shape)))
        declared = "".join(f"[{length}]" for length in shape)
        what = (
            f"{lanes.describe(index)} uses `{array.name}{given}`, but the array is `{array.name}{declared}`"
        )
        advice = "Each index must lie within its own dimension. Past its end lies another row."
        return self.fault("Out-of-bounds access", line, what, advice)

    def bad_index(
        self, line: Line, lanes: Lanes, index: int, axis: int, subscript: int, length: int
    ) -> KernelFault:
        what = f"{lanes.describe(index)} uses index {subscript} where axis {axis} has length {length}"
        return self.fault("Out-of-bounds access", line, what, "Each index must lie within its own dimension.")

    def too_few_to_print(self, line: Line, lanes: Lanes, index: int) -> KernelFault:
        what = f"{lanes.describe(index)} calls printf with fewer values than its format asks for"
        return self.fault(_UNDEFINED, line, what, "Give one value of the right type for each %.")

    def misaligned(self, access: Access, index: int) -> KernelFault:
        size = access.site.size
        return self.fault(
            "Misaligned access",
            access.site.line,
            f"{self._deed(access, index)}, {size} bytes at once, "
            f"from an address that is not a multiple of {size}",
            "A vector type such as float4 must start at a multiple of its size. "
            "Check the offset, the length of a row, and whether the array is a slice.",
        )

    def misaligned_matrix(self, line: Line, lanes: Lanes, index: int) -> KernelFault:
        what = f"{lanes.describe(index)} moves a matrix whose rows do not start at multiples of 16 bytes"
        advice = "WMMA needs an aligned pointer, and a stride of a multiple of 8 halves or 4 floats."
        return self.fault("Misaligned access", line, what, advice)

    def wild_pointer(
        self, site: Site, lanes: Lanes, address: int, stray: tuple[str, str, str] | None = None
    ) -> KernelFault:
        """`stray` is what a whole program's heap knows of the address: a title, the pointer, and advice."""
        target = (
            "a null pointer" if 0 <= address < _NEAR_NULL else "a pointer that is far outside every array"
        )
        usual = "Out-of-bounds access", target, "Check where the pointer or its index comes from."
        title, target, advice = stray or usual
        what = f"{lanes.describe()} {_VERBS[site.kind]} through {target}"
        return self.fault(title, site.line, what, advice)

    def read_only(self, access: Access) -> KernelFault:
        what = f"{self._deed(access, 0)}, but it is const or read-only"
        return self.fault("Write to read-only memory", access.site.line, what, "Do not cast `const` away.")

    def stale(self, access: Access, index: int, line: Line) -> KernelFault:
        if access.site.is_texel:
            what = f"{self._deed(access, index)} as a texel, but this launch has written it"
            advice = "The texture cache does not see a kernel's own writes. Write to another array."
            return self._worded("Stale read", line, what, advice)
        return self._worded(
            "Stale read",
            line,
            f"{self._deed(access, index)} through the read-only cache, but this launch has written it",
            "`__ldg` and `const __restrict__` promise that nothing writes the array while the kernel runs. "
            "Use a separate output, or drop the promise.",
        )

    def unwritten(self, access: Access, index: int, line: Line) -> KernelFault:
        return self._worded(
            "Read of unwritten shared memory",
            line,
            f"{self._deed(access, index)}, which no thread has written yet",
            "Shared memory is uninitialized: it starts with whatever was there before. "
            "Write every element that is read (zero, past the edge of the data), "
            f"with {self._syncthreads} between the write and the read."
            + " If the TMA is to write it, wait on that copy's mbarrier first."
            * self.has_bulk_loads,
        )

    def unwritten_global(self, access: Access, is_spoiled: Array) -> Array:
        """An origin for each row of the access."""
        line = self.here(access.site.line)

        def explain(use: Use, threads: Array, readers: Array) -> KernelFault:
            return self._worded(
                "Read of unwritten global memory",
                line,
                f"{self._deed(access, int(readers[0]))}, which nothing has written",
                "An allocation is uninitialized. Copy the input into it first, with its size in bytes, "
                "or clear it with cudaMemset.",
            )

        count = len(is_spoiled)
        return (self.causes.add(explain, count) + np.arange(count, dtype=np.int32)) * is_spoiled

    def unfinished_copy(self, access: Access, index: int, copy: Earlier) -> KernelFault:
        advice = "Commit the copy and wait for its group. "
        if access.region.space is Space.GLOBAL:
            advice += "`wait_group.read` says only that shared memory has been read, so leave `.read` out. "
        return self.fault(
            "Unfinished cp.async",
            access.site.line,
            f"{self._deed(access, index)}, while the copy that {self._layout.describe(copy.thread)} began "
            f"{_at(copy.line)} may still be in flight",
            advice + "If another thread reads it, a barrier must follow the wait.",
        )

    def race(self, access: Access, index: int, line: Line, other: Earlier, lacks_fence: bool) -> KernelFault:
        thread, block_lanes = int(access.lanes.threads[index]), self._layout.block_lanes
        is_one_block = thread // block_lanes == other.thread // block_lanes
        is_one_warp = thread // WARP == other.thread // WARP
        barrier = self._call("syncwarp") if is_one_warp else self._syncthreads
        barrier += f" ({self._syncthreads} if other warps take part)" * (is_one_warp and block_lanes > WARP)
        verbs = {_VERBS[access.site.kind], _VERBS[other.kind]}
        if access.region.space is Space.SHARED and not is_one_block:
            advice = "__syncthreads() orders only one block, and a relaxed cluster barrier orders no memory. "
            advice += f"Put cluster.sync() between the two, {_OTHER_CURES}"
        elif lacks_fence and not is_one_block:
            advice = "The flag or counter can be seen before the data. Put "
            advice += f"{self._call('threadfence')} between the data and the write that signals it."
        elif not is_one_block:
            advice = "Blocks run in any order. Give each its own elements, use an atomic, or launch twice."
        elif line == other.line and verbs == {"reads", "writes"}:
            advice = "This line reads what other threads write. "
            advice += f"Read into a temporary, call {barrier}, then write."
        else:
            advice = f"Put {barrier} between the two, {_OTHER_CURES}"
        if is_one_warp:
            advice = f"Being in one warp is not enough: its threads need not run in lockstep. {advice}"
            advice += " A shuffle or a vote orders no memory." * (
                "_sync" in self.source.text.replace("__sync", "")
            )
        if lacks_fence and is_one_block:
            fence = self._call("threadfence_block")
            advice += f" If a flag or lock is to order them, put {fence} before its write."
        return self._worded(
            f"Data race in {access.region.space} memory",
            line,
            f"{self._deed(access, index)}, and {self._layout.describe(other.thread)} "
            + self._also(other, line),
            advice,
        )

    def _also(self, other: Earlier, line: Line) -> str:
        called = "".join(f" (called from line {n})" for n in other.line.callers[:1] if n not in line.callers)
        return f"{_VERBS[other.kind]} it {_at(other.line)}{called}, with nothing to order the two"

    def failed_assert(self, line: Line, lanes: Lanes, message: str) -> KernelFault:
        return self.fault("Failed assert", line, f"`{message}` is false in {lanes.describe()}")

    def barrier_skipped(self, waiting: Standing, absent: Lanes) -> KernelFault:
        what = f"{self._neighbour(waiting, absent)} waits here, but {absent.describe()} never comes"
        return self._barrier(waiting.line, what)

    def barriers_differ(self, waiting: Standing, astray: Standing) -> KernelFault:
        return self._barrier(
            waiting.line,
            f"{self._neighbour(waiting, astray.lanes)} waits here, but {astray.lanes.describe()} waits at "
            f"another barrier, {_at(astray.line)}",
        )

    def barrier_never_opens(self, waiting: Standing, arrived: int, expected: int) -> KernelFault:
        what = f"{waiting.lanes.describe()} waits here for {expected} threads, but only {arrived} come"
        return self._barrier(waiting.line, what)

    def not_in_mask(self, task: Standing, name: str, index: int, mask: int) -> KernelFault:
        what = f"{task.lanes.describe(index)} calls {name} with the mask {mask:#010x}, which leaves it out"
        return self._worded(
            "Wrong mask", task.line, what, "The mask must name exactly the lanes that make the call."
        )

    def warp_never_meets(
        self, task: Standing, name: str, mask: int, elsewhere: tuple[str, Line] | None
    ) -> KernelFault:
        if elsewhere:
            return self._worded(
                "Wrong mask",
                task.line,
                f"{task.lanes.describe()} waits at {name} for the lanes {mask:#010x}, but some of them "
                f"wait at {elsewhere[0]} {_at(elsewhere[1])}",
                "A warp instruction waits for the same instruction in every lane that its mask names. "
                "Move it out of the branch, or name only the lanes that make the call.",
            )
        return self._worded(
            "Warp barrier that not all threads reach",
            task.line,
            f"{task.lanes.describe()} waits at {name} for the lanes {mask:#010x}, "
            "but some of them never come",
            "Every lane that the mask names must make the call, with the same mask. "
            "Move it out of the branch.",
        )

    def partial_warp(self, line: Line, lanes: Lanes, name: str) -> KernelFault:
        index = int((lanes.masks[lanes.warps] != FULL_MASK).argmax())
        what = f"{lanes.describe(index)} runs {name} without the rest of its warp"
        return self.fault(
            "Incomplete warp", line, what, "All 32 threads must run a matrix instruction together."
        )

    def endless_loop(self, task: Standing) -> KernelFault:
        return self._worded(
            "Loop that never ends",
            Line(self.source.loop_around(task.line), task.line.callers),
            f"{task.lanes.describe()} is still in this loop when the emulator's step budget runs out",
            "Check that its condition can become false. If the loop is only very long, "
            "emulate a smaller size.",
        )

    def stack_overflow(self, line: Line, lanes: Lanes, depth: int) -> KernelFault:
        what = f"{lanes.describe()} is {depth} calls deep"
        return self._worded(
            "Stack overflow", line, what, "Check that the recursion ends: a thread's stack is small."
        )

    def wild_call(self, line: Line, lanes: Lanes) -> KernelFault:
        return self._worded(
            "Bad call", line, f"{lanes.describe()} calls through a pointer that is not a function"
        )

    @property
    def _syncthreads(self) -> str:
        return self._call("syncthreads")

    def _call(self, name: str) -> str:
        return f"cuda.{name}()" if self.source.is_python else f"__{name}()"

    def _barrier(self, line: Line, what: str) -> KernelFault:
        advice = f"Every thread of a block must reach the same {self._syncthreads}. "
        advice += "Move it out of the branch, or make the loop run equally often in all threads."
        fault = self._worded("Barrier that not all threads reach", line, what, advice)
        fault.suspects += tuple(Suspect(thread, None) for thread in self._layout.described_in(what)[1:])
        return fault

    def _neighbour(self, task: Standing, others: Lanes) -> str:
        """A thread of the task from the same block as the first of the others."""
        return task.lanes.describe(int(np.searchsorted(task.lanes.blocks, others.blocks[0])))

    def _deed(self, access: Access, index: int) -> str:
        return f"{access.lanes.describe(index)} {_VERBS[access.site.kind]} {_element(access, index)}"


def _element(access: Access, index: int) -> str:
    region, address = access.region, access.address(index)
    if region.buffers:
        buffer, offset = region.buffer_at(address)
        name, item_bytes = f"`{buffer.name}`", buffer.dtype.itemsize
    else:
        name, offset, item_bytes = region.name, address - region.base, _item_bytes(access)
        if region.space is Space.SHARED and name.startswith("`"):
            name = f"the shared array {name}"
        offset -= offset % item_bytes * (offset % access.site.dtype.itemsize == 0)  # a member of a struct
    return f"byte {offset} of {name}" if offset % item_bytes else f"element {offset // item_bytes} of {name}"


def _item_bytes(access: Access) -> int:
    """As declared, unless the array is raw storage that is used as something else."""
    declared, used = access.region.declared, access.site.dtype.itemsize
    return max(declared.dtype.base.itemsize, used) if declared and declared.dtype.shape else used


def _at(line: int) -> str:
    return f"at line {line}" if line else "in an included file"


def _plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
