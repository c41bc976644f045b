"""Words the faults of mbarriers, the TMA, `wgmma` and clusters. Each blames the line that must change."""

from dataclasses import dataclass

from gpubook.emulator.faults.report import Reporter
from gpubook.emulator.machine.lanes import Layout
from gpubook.emulator.memory.regions import Region
from gpubook.emulator.ptx.syntax import Line
from gpubook.errors import KernelFault

_EARLY_READ = "Tile read before its barrier"
_EARLY_RELEASE = "Stage released before wgmma has finished"
_OVERWRITTEN = "Stage overwritten while in use"
_WAIT_FOR_IT = "Wait on the copy's mbarrier, for the phase that counts its bytes, before you read the tile."
_PARITY = (
    "To wait for phase p, counting from 0, pass p % 2. A barrier ends one phase for each use of its own "
    "stage, so flip the parity once per pass over the stages."
)
_RELEASE = (
    "Let every reader arrive at an `empty` mbarrier when it has finished, and wait for that phase before the "
    "next copy, or put __syncthreads() between the two. If one lane arrives for its warp, call __syncwarp() "
    "first."
)
_WAIT_GROUP = (
    "wgmma returns before it has read its operands. Commit it, and release the stage only after the "
    "wgmma.wait_group that covers it: `wait_group N` leaves the N newest groups running."
)
_STAY = (
    "End the kernel with a cluster barrier, so that no block exits while another may use its shared memory."
)


@dataclass(frozen=True)
class Deed:
    """What a lane of the batch did, and when."""

    lane: int
    line: Line
    time: int


@dataclass(frozen=True)
class Passed:
    """A wait that returned although no phase had ended since: for phase -1, or for one seen before."""

    line: Line
    barrier: str
    phase: int


def place(region: Region, address: int) -> str:
    return f"byte {address - region.base} of {region.name}"


def barrier_name(region: Region, address: int) -> str:
    if region.size == 8:
        return f"the mbarrier {region.name}"
    if region.item is not None and region.item.itemsize == 8 and region.name.endswith("`"):
        return f"the mbarrier {region.name[:-1]}[{(address - region.base) // 8}]`"
    return f"the mbarrier at {place(region, address)}"


class AsyncReporter:
    """`what` is a clause that says who does what, and `by` names an operation, such as "the wgmma"."""

    def __init__(self, report: Reporter, layout: Layout) -> None:
        self.note = report.note
        self._fault = report.worded
        self._layout = layout

    def thread(self, lane: int) -> str:
        return self._layout.describe(self._layout.first_thread + lane)

    def block(self, block: int) -> str:
        return self.thread(block * self._layout.block_lanes).partition(" of ")[2]

    def uninitialized(self, deed: Deed, barrier: str, why: str) -> KernelFault:
        advice = (
            "One thread runs mbarrier.init, and then all pass __syncthreads(), or a cluster barrier if other "
            "blocks use it. Nothing else may be stored in its 8 bytes."
        )
        what = f"{self.thread(deed.lane)} uses {barrier}, {why}"
        return self._fault("Uninitialized mbarrier", deed.line, what, advice)

    def wrong_bytes(self, deed: Deed, barrier: str, phase: int, announced: int, brought: int) -> KernelFault:
        outcome = (
            f"only {brought:,}, so the phase never ends"
            if brought < announced
            else f"at least {brought:,}, so the phase can end before they have all landed"
        )
        return self._fault(
            "Wrong byte count",
            deed.line,
            f"{self.thread(deed.lane)} tells phase {phase} of {barrier} to expect {announced:,} bytes, "
            f"but its copies bring {outcome}",
            "Give expect_tx the bytes of all the copies that signal this barrier in this phase, another "
            "block's multicast included. A box counts in full, even where it lies outside the array.",
        )

    def stale_wait(self, lane: int, wait: Passed, outcome: str) -> KernelFault:
        phase = (
            'for "phase -1", which is over from the start'
            if wait.phase < 0
            else f"for phase {wait.phase}, whose end it has seen already"
        )
        what = (
            f"{self.thread(lane)} waits on {wait.barrier} with parity {wait.phase % 2}. That can return at "
            f"once, {phase}, and then {outcome}"
        )
        return self._fault("Wrong phase", wait.line, what, _PARITY)

    def missed_phase(self, deed: Deed, barrier: str, phase: int) -> KernelFault:
        what = (
            f"{self.thread(deed.lane)} waits for ever on {barrier} with parity {phase % 2}, which now means "
            f"phase {phase}. The phase that has just ended, unseen by this thread, is {phase - 1}"
        )
        return self._fault("Wrong phase", deed.line, what, _PARITY)

    def never_ends(self, deed: Deed, barrier: str, phase: int, arrived: int, expected: int) -> KernelFault:
        what = (
            f"{self.thread(deed.lane)} waits for ever for phase {phase} of {barrier}, which expects "
            f"{expected} arrival{'s' * (expected != 1)} and gets {arrived or 'none'}"
        )
        if arrived:
            advice = (
                "Give mbarrier.init the number of arrivals in one phase. Each thread that arrives counts."
            )
            return self._fault("Wrong arrival count", deed.line, what, advice)
        advice = (
            "Check that some thread arrives, and check the parity. A producer's first wait for an empty "
            "stage must pass at once, so it uses parity 1, and the next pass over the stages uses 0."
        )
        return self._fault("Phase that never ends", deed.line, what, advice)

    def runs_ahead(self, deed: Deed, barrier: str, phase: int, expected: int) -> KernelFault:
        return self._fault(
            "Wrong arrival count",
            deed.line,
            f"{self.thread(deed.lane)} signals {barrier} after phase {phase} has had its {expected} "
            f"arrival{'s' * (expected != 1)}, with no wait for that phase in between",
            "Give mbarrier.init the number of arrivals in one phase: each thread that arrives counts. If "
            "that is right, a wait is missing. Consumers wait for a stage to be full, and its producer for "
            "it to be empty.",
        )

    def refills(self, deed: Deed, barrier: str, phase: int) -> KernelFault:
        what = (
            f"{self.thread(deed.lane)} announces more bytes on {barrier}, but nothing tells it that those of "
            f"phase {phase} have landed and been used"
        )
        advice = f"{_RELEASE} If they belong to one phase, announce them together, or raise its count."
        return self._fault(_OVERWRITTEN, deed.line, what, advice)

    def early_read(self, deed: Deed, what: str, copy: Deed) -> KernelFault:
        what += f", but nothing tells it that the copy {_at(copy.line)} has landed there"
        return self._fault(_EARLY_READ, deed.line, what, _WAIT_FOR_IT)

    def unwritten(self, deed: Deed, what: str, has_copies: bool) -> KernelFault:
        what += ", which nothing has written yet"
        advice = "Check the address, and a descriptor's offsets and swizzle."
        if has_copies:
            return self._fault(_EARLY_READ, deed.line, what, f"{_WAIT_FOR_IT} {advice}")
        advice = f"Write the whole tile first, then fence.proxy.async and __syncthreads(). {advice}"
        return self._fault("Read of unwritten shared memory", deed.line, what, advice)

    def early_release(self, release: Deed, product: Deed, what: str, line: Line) -> KernelFault:
        what = (
            f"{self.thread(release.lane)} releases a stage that the wgmma {_at(product.line)} may still be "
            f"reading. Then, {_at(line)}, {what}"
        )
        return self._fault(_EARLY_RELEASE, release.line, what, _WAIT_GROUP)

    def overwritten(self, deed: Deed, what: str, by: str, use: Deed, has_begun: bool) -> KernelFault:
        """`has_begun` if the writer knows that the other operation has at least been issued."""
        title, advice, doing = _OVERWRITTEN, _RELEASE, "reading"
        if by == "the wgmma" and has_begun:
            title, advice = _EARLY_RELEASE, _WAIT_GROUP
        elif by == "the bulk store":
            advice = (
                "Its thread must commit it and wait with cp.async.bulk.wait_group.read. "
                "If another thread writes next, a barrier must follow that wait."
            )
        elif by == "the copy":
            doing = "using"
        what += f", while {by} {_at(use.line)} may still be {doing} it"
        return self._fault(title, deed.line, what, advice)

    def unordered(self, deed: Deed, what: str, write: Deed) -> KernelFault:
        what += f", and {self.thread(write.lane)} writes it {_at(write.line)}, with nothing to order the two"
        advice = "Each thread that writes runs fence.proxy.async, and then all pass a barrier."
        return self._fault("Data race in shared memory", deed.line, what, advice)

    def unfinished_copy(self, deed: Deed, what: str, copy: Deed) -> KernelFault:
        what += f", while the cp.async {_at(copy.line)} may still be in flight"
        advice = "Commit the copy, wait for its group, and then pass a barrier."
        return self._fault("Unfinished cp.async", deed.line, what, advice)

    def unfenced(self, deed: Deed, what: str, write: Deed) -> KernelFault:
        return self._fault(
            "Missing proxy fence",
            deed.line,
            f"{what}, which {self.thread(write.lane)} wrote {_at(write.line)} with no fence.proxy.async "
            "since",
            "The TMA and wgmma read through the async proxy, which a barrier alone does not order. Run "
            "fence.proxy.async in each thread that writes, after its stores and before the barrier.",
        )

    def exits_during(self, block: int, by: str, copy: Deed) -> KernelFault:
        return self._fault(
            "Block exits during a copy",
            copy.line,
            f"{self.block(block)} can exit while {by} that {self.thread(copy.lane)} begins here still uses "
            "its shared memory",
            "Commit the store, and wait with cp.async.bulk.wait_group.read before the thread ends."
            if by == "the bulk store"
            else "Wait on the copy's mbarrier before the block ends, or do not begin that copy.",
        )

    def exits_early(self, block: int, visit: Deed) -> KernelFault:
        what = (
            f"{self.thread(visit.lane)} reaches into the shared memory of {self.block(block)}, "
            "and nothing keeps that block from exiting first"
        )
        return self._fault("Block exits while its shared memory is in use", visit.line, what, _STAY)

    def not_started(self, block: int, visit: Deed) -> KernelFault:
        what = (
            f"{self.thread(visit.lane)} reaches into the shared memory of {self.block(block)}, "
            "which may not have started"
        )
        advice = "Pass a cluster barrier first. __syncthreads() says nothing of other blocks."
        return self._fault("Block that may not have started", visit.line, what, advice)

    def early_accumulator(self, deed: Deed, product: Deed, is_committed: bool) -> KernelFault:
        advice = "Run wgmma.wait_group first: `wait_group N` leaves the N newest groups running, so only 0 "
        advice += (
            'waits for all. Name the accumulators as "+f" operands there, or the compiler may read early.'
        )
        return self._fault(
            "Accumulator read before wgmma has finished",
            deed.line,
            f"{self.thread(deed.lane)} uses a register that the wgmma {_at(product.line)} may still be "
            "writing",
            advice
            if is_committed
            else "Run wgmma.commit_group after it: a wait covers only committed groups.",
        )


def _at(line: int) -> str:
    return f"at line {line}" if line else "in an included file"
