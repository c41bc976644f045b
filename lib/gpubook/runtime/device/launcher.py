"""Runs a launch on the emulator, and puts what went wrong in a whole program's terms."""

import contextlib
import io
import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from gpubook import emulator
from gpubook.compiler.buffers import Value
from gpubook.compiler.geometry import Dim3, Geometry
from gpubook.compiler.texture_layout import Layout
from gpubook.emulator import Trace, budget
from gpubook.errors import KernelFault, LaunchError, NeedsGPU
from gpubook.runtime.device import ranges
from gpubook.runtime.device.allocation import Allocation
from gpubook.runtime.device.failures import Code, CudaError, plural
from gpubook.runtime.device.heap import LaunchHeap
from gpubook.runtime.device.memory import Memory
from gpubook.runtime.device.modules import Kernel
from gpubook.runtime.device.repeats import Outcome, Repeats
from gpubook.runtime.device.streams import Order, Work
from gpubook.runtime.host.places import Site
from gpubook.runtime.host.process import Process

# Of all launches together, in the units of the budget.
PROGRAM_LIMIT = 3 * budget.LAUNCH_LIMIT
NO_TIMES = "Timers mean nothing on the emulator: any time or speed that the program prints is no GPU's."


@dataclass(frozen=True)
class Launch:
    kernel: Kernel
    geometry: Geometry
    values: tuple[Value, ...]

    def __str__(self) -> str:
        geometry = self.geometry
        sizes = [
            _dim3(geometry.grid),
            _dim3(geometry.block),
            *[str(geometry.shared_bytes)] * bool(geometry.shared_bytes),
        ]
        return f"{self.kernel.name}<<<{', '.join(sizes)}>>>"

    @property
    def threads(self) -> int:
        return math.prod(self.geometry.grid) * math.prod(self.geometry.block)


@dataclass
class Traced:
    """A kernel's launch with the most threads, of so many in all."""

    launch: Launch
    site: Site
    trace: Trace
    launches: int = 0


class Launcher:
    def __init__(
        self, memory: Memory, order: Order, process: Process, note: Callable[[str], None], traced: bool
    ) -> None:
        self._memory, self._order, self._process, self._note, self._is_traced = (
            memory,
            order,
            process,
            note,
            traced,
        )
        self._repeats = Repeats()
        self._spent, self._count = 0.0, 0
        self.traces: dict[Kernel, Traced] = {}
        self.printed: list[str] = []
        self.textures: dict[int, tuple[Layout, int]] = {}

    def flush(self) -> None:
        """What kernels print waits, as on a GPU, until the host has waited for them."""
        if self.printed:
            self._process.print("".join(self.printed))
            self.printed.clear()

    def run(self, launch: Launch, work: Work) -> None:
        repeated = self._repeats.recall((launch, *self.textures))
        is_settled = bool(repeated and repeated.is_settled)
        is_repeat = is_settled or bool(repeated and repeated.changes_nothing())
        outcome = repeated or self._emulate(launch, work.site)
        self.printed += [outcome.printed] * bool(outcome.printed)
        if launch.kernel in self.traces:
            self.traces[launch.kernel].launches += 1
        for effect in outcome.effects:
            for kind, used in effect.uses:
                self._order.use(
                    work, effect.allocation, kind, used, is_repeat, not launch.kernel.talks_to_host
                )
            if not is_settled and effect.changed is not None:
                effect.commit()
                effect.allocation.last_writer = work.site
        if is_repeat:
            outcome.settle()

    def _emulate(self, launch: Launch, site: Site) -> Outcome:
        kernel, largest = launch.kernel, self.traces.get(launch.kernel)
        self._require_budget(launch, site)
        if kernel.reads_clock:
            self._note(f"The kernel {kernel.name} reads a clock. {NO_TIMES}")
        counted = self._is_traced and (not largest or launch.threads > largest.launch.threads)
        heap, printed = LaunchHeap(self._memory, self._process, kernel, launch.values), io.StringIO()
        heap.textures = self.textures
        with heap.held():
            try:
                with contextlib.redirect_stdout(printed):
                    trace = _run(launch, counted, heap)
            except KernelFault as fault:
                self.printed.append(printed.getvalue())
                raise _too_long(fault, launch, site, heap) or _in_context(fault, launch, site, heap) from None
            except NeedsGPU as error:
                raise NeedsGPU(f"{_with_file(str(error), kernel)}\n{_where(launch, site)}") from None
            except LaunchError as error:
                raise _refusal(error, launch, site) from None
            outcome = self._repeats.remember((launch, *self.textures), heap, printed.getvalue())
        self._spent, self._count = self._spent + trace._steps, self._count + 1
        if counted:
            self.traces[kernel] = Traced(launch, site, trace, largest.launches if largest else 0)
        return outcome

    def _require_budget(self, launch: Launch, site: Site) -> None:
        if self._spent > PROGRAM_LIMIT:
            raise LaunchError(
                f"The program is too large to emulate: its first {self._count:,} launches have used up the "
                "budget. Half as many of that size would do: use a smaller problem or fewer rounds here, "
                f"and run the full size on a GPU.\n{_where(launch, site)}"
            )


def _run(launch: Launch, counted: bool, heap: LaunchHeap) -> Trace:
    """CUB's own code orders its tiles by a flag with no fence, which is not the reader's fault."""
    (build, unoptimized), is_librarys = launch.kernel.builds, not launch.kernel.own_file
    trace = emulator.run(build, launch.geometry, launch.values, counted, unoptimized, {}, is_librarys, heap)
    for fault in trace.faults:
        if fault.line or "can be seen before the data" not in str(fault):
            raise fault
    return replace(trace, faults=())


def _dim3(sizes: Dim3) -> str:
    return str(sizes[0]) if sizes[1:] == (1, 1) else f"dim3{sizes if sizes[2] > 1 else sizes[:2]}"


def _where(launch: Launch, site: Site) -> str:
    return f"In the kernel {launch}, launched at {site.place.words}:{site.quoted()}"


def _with_file(text: str, kernel: Kernel) -> str:
    """The emulator's lines are those of one file, which a program of several must name."""
    text = text.replace("kernel[grid, block, shared_bytes]", "kernel<<<grid, block, shared_bytes>>>")
    if len(kernel.module.executable.texts) == 1:
        return text
    return re.sub(r"\bline \d+", lambda line: f"{line[0]} of {kernel.file.name}", text, count=1)


def _in_context(fault: KernelFault, launch: Launch, site: Site, heap: LaunchHeap) -> KernelFault:
    text = _with_file(str(fault), launch.kernel)
    text = text.replace("in an included file", f"in a library's code, called at {site.place.words}", 1)
    lines = [text, _where(launch, site)]
    for allocation in heap.reached:
        if re.search(rf"{re.escape(allocation.name)}(?!\d| \(allocation)", str(fault).partition("\n")[0]):
            names = [launch.values[number].name for number in heap.parameters_into(allocation)]
            passed = [f"`{name}`" for name in names if name.isidentifier() and f"`{name}`" != allocation.name]
            lines.append(f"{allocation}" + f" The kernel gets it as {' and '.join(passed)}." * bool(passed))
            lines[-1] += written_part(allocation) * ("unwritten" in fault.kind)
    return KernelFault("\n".join(lines), fault.kind, fault.line)


def written_part(allocation: Allocation) -> str:
    """A sentence, since a size in elements and not in bytes is the usual cause."""
    _, is_written = allocation.load(allocation.base, allocation.size)
    if is_written is None:
        return ""
    parts = ranges.of_mask(is_written, 0)
    if not len(parts):
        return " Nothing has been written to it."
    by = f", last by {allocation.last_writer}" if allocation.last_writer else ""
    if len(parts) == 1 and parts[0, 0] == 0:
        return f" Only the first {plural(int(parts[0, 1]), 'byte')} had been written{by}."
    return f" Only {int(is_written.sum()):,} of them had been written{by}."


def _too_long(fault: KernelFault, launch: Launch, site: Site, heap: LaunchHeap) -> LaunchError | None:
    """A loop that was still on its way through an allocation when the budget ran out would have ended."""
    moving = [part for part in heap.footprints.values() if part.grew_at > 0.9 * heap.accesses]
    if fault.kind != "Loop that never ends" or not moving:
        return None
    part = max(moving, key=lambda part: part.block.size)
    done = max(int(mask[part.low : part.high].sum()) for mask in part.masks.values())
    share = 2 ** math.ceil(math.log2(2 * part.block.size / done))
    return LaunchError(
        f"{launch.kernel.name} is too large to emulate: the budget for its first threads ran out in the "
        f"loop at line {fault.line}, after {plural(done, 'byte')} of {part.block.name}. A problem "
        f"1/{share:,} the size ({plural(part.block.size // share, 'byte')} in {part.block.name}) would do: "
        f"use that here, and run the full size on a GPU.\n{_where(launch, site)}"
    )


def _refusal(error: LaunchError, launch: Launch, site: Site) -> Exception:
    if "too large to emulate" in str(error):
        return LaunchError(f"{error}\n{_where(launch, site)}")
    return CudaError(Code.INVALID_CLUSTER_SIZE if "cluster" in str(error) else Code.INVALID_VALUE, str(error))
