"""Words faults for a Triton kernel, whose author knows of programs, blocks and masks, and not of threads."""

import re

import numpy as np

from gpubook.emulator.faults.report import Earlier, Reporter
from gpubook.emulator.faults.source import SourceText
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.machine.lanes import Lanes, Layout
from gpubook.emulator.memory.regions import Access, Kind
from gpubook.emulator.ptx.syntax import Line
from gpubook.errors import KernelFault

_THREAD = re.compile(r"thread (?:\d+|\([\d, ]+\)) of block ")
_MASK = "Check the offsets, and give the access a `mask=` that is false where the block passes the edge."
_STRIDES = "Strides count elements: NumPy's and CuPy's `strides` count bytes, so divide those by `itemsize`."
_BETWEEN_PROGRAMS = (
    "Programs run in any order. Give each its own elements, with offsets that depend on `tl.program_id`, "
    "or use `tl.atomic_add`, or launch twice."
)
_BY_A_LOCK = (
    "The lock or flag can be seen before the data. Put `tl.debug_barrier()` between the data and the atomic "
    'that signals it, and leave that atomic\'s `sem` at "acq_rel" and its `scope` at "gpu".'
)
_IN_A_PROGRAM = (
    "Triton shares a block's elements among threads as it likes, and does not order their loads and stores. "
    "Put `tl.debug_barrier()` between the two."
)
_IN_ONE_STORE = "Two elements of one block have the same pointer. Mask all but one, or use `tl.atomic_add`."


class TritonReporter(Reporter):
    def __init__(self, source: SourceText, layout: Layout, faults: dict[object, KernelFault] | None) -> None:
        super().__init__(source, layout, faults)
        self._masked: set[int] = set()

    def masked_out(self, line: Line) -> int:
        source = f"an element that the mask leaves out of the load at line {self.here(line)}"
        advice = (
            "Triton leaves such an element undefined. Give the load an `other=` that does no harm: "
            '0 for a sum or a dot product, -float("inf") for a maximum. Or mask this store too.'
        )
        self._masked.add(origin := self._origin(source, advice))
        return origin

    def use(self, taint: Taint, line: Line, lanes: Lanes, deed: str) -> None:
        """The compiler's code, as for `asin`, branches on every element, even one that is masked later."""
        if not deed.startswith(("stores", "makes an atomic")):
            taint = Taint(taint.bits, taint.origins * ~np.isin(taint.origins, list(self._masked)))
        super().use(taint, line, lanes, deed)

    def _rephrased(self, what: str) -> str:
        return _THREAD.sub("program ", what)

    def out_of_bounds(self, access: Access, index: int) -> KernelFault:
        region = access.region
        if not region.buffers:
            return super().out_of_bounds(access, index)
        buffer, offset = region.buffer_at(access.address(index))
        advice = _MASK
        if buffer.strides:
            advice += " It is not contiguous, so the offsets must use its strides."
        if (buffer.strides or len(buffer.shape) > 1) and not hasattr(buffer.owner, "stride"):
            advice += f" {_STRIDES}"
        if offset < -(2**30):
            advice = "An offset of 32 bits may have overflowed. Compute it with `.to(tl.int64)`."
        return self.fault("Out-of-bounds access", access.site.line, self._beyond(access, index), advice)

    def misaligned(self, access: Access, index: int) -> KernelFault:
        size = access.site.size
        what = f"{self._deed(access, index)}, {size} bytes at once, from an address that is not aligned"
        advice = "Check each `tl.multiple_of` and `tl.max_contiguous`, and each cast of a pointer."
        return self.fault("Misaligned access", access.site.line, what, advice)

    def read_only(self, access: Access) -> KernelFault:
        what = f"{self._deed(access, 0)}, but the array is read-only"
        return self.fault("Write to read-only memory", access.site.line, what, "Pass a copy.")

    def failed_assert(self, line: Line, lanes: Lanes, message: str) -> KernelFault:
        return self.fault(
            "Failed assert", line, f"in {lanes.describe()}, {message or 'the condition is false'}"
        )

    def race(self, access: Access, index: int, line: Line, other: Earlier, lacks_fence: bool) -> KernelFault:
        block_lanes = self._layout.block_lanes
        who = self._layout.describe(other.thread)
        if access.lanes.threads[index] // block_lanes == other.thread // block_lanes:
            is_one_store = line == other.line and access.site.kind is other.kind is Kind.WRITE
            who, advice = "another of its threads", _IN_ONE_STORE if is_one_store else _IN_A_PROGRAM
        else:
            advice = _BY_A_LOCK if lacks_fence else _BETWEEN_PROGRAMS
        what = f"{self._deed(access, index)}, and {who} {self._also(other, line)}"
        return self._worded(f"Data race in {access.region.space} memory", line, what, advice)
