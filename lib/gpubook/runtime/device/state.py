"""All that a call can see or change."""

from collections.abc import Callable
from typing import TypeVar

from gpubook.runtime.builder.executable import Executable
from gpubook.runtime.builder.toolchain import Toolchain
from gpubook.runtime.device.allocation import Allocation
from gpubook.runtime.device.failures import Code, CudaError, Mistake
from gpubook.runtime.device.graphs import Capture, Graph, Job
from gpubook.runtime.device.launcher import Launcher
from gpubook.runtime.device.memory import Memory
from gpubook.runtime.device.modules import Kernel, Module
from gpubook.runtime.device.streams import Clock, Order, Stream, merged
from gpubook.runtime.host.places import Places, Site
from gpubook.runtime.host.process import Process

Held = TypeVar("Held")
_DEFAULT_STREAMS, _PER_THREAD_STREAM = (0, 1), 2
_FIRST_HANDLE = 0x2F00_0000_0000


class Device:
    """`site` and `thread` are those of the call that is being served.

    `note` tells the reader something once, and `call_back` runs a function of the program's. After a kernel
    has faulted the device is `broken`, which the host `has_heard` once it has waited.
    """

    def __init__(
        self,
        tools: Toolchain,
        executable: Executable,
        process: Process,
        note: Callable[[str], None],
        call_back: Callable[..., None],
        traced: bool,
    ) -> None:
        self.tools, self.executable, self.process = tools, executable, process
        self.note, self.call_back = note, call_back
        self.places = Places(executable)
        self.site, self.thread = Site("", (), self.places), 0
        self.image_base = self.encoder = 0  # the addresses of the executable, and of cuTensorMapEncodeTiled
        self.memory = Memory(process)
        self.order = Order()
        self.launcher = Launcher(self.memory, self.order, process, note, traced)
        self.modules: list[Module] = []
        self.kernels: dict[int, Kernel] = {}
        self.symbols: dict[int, tuple[Module, str]] = {}
        self.captures: dict[Stream, Capture] = {}
        self.arrays: dict[int, object] = {}
        self.short_copies: dict[Allocation, tuple[Site, int]] = {}
        self.settings: dict[object, int] = {}
        self.launch_sites: dict[int, list[Site]] = {}
        self.last_errors: dict[int, Code] = {}
        self.unchecked: dict[int, tuple[Site, str]] = {}
        self.broken, self.has_heard = Code.SUCCESS, False
        self._handles: dict[int, object] = {}
        self._handed_out = 0
        self._own_streams: dict[int, Stream] = {}

    def add(self, held: object) -> int:
        self._handed_out += 1
        handle = _FIRST_HANDLE + 16 * self._handed_out
        self._handles[handle] = held
        return handle

    def get(self, kind: type[Held], handle: int) -> Held:
        if isinstance(held := self._handles.get(handle), kind):
            return held
        noun = kind.__name__.lower()
        if not handle:
            raise CudaError(Code.INVALID_RESOURCE_HANDLE, f"the {noun} is null")
        was_made = held is None and 0 < handle - _FIRST_HANDLE <= 16 * self._handed_out
        title, state = (
            ("Use after free", "been destroyed") if was_made else ("Bad handle", "not been created")
        )
        what = f"the {noun} given to {self.site.call} has {state}"
        raise Mistake(title, what, code=Code.INVALID_RESOURCE_HANDLE)

    def remove(self, kind: type[Held], handle: int) -> Held:
        held = self.get(kind, handle)
        del self._handles[handle]
        return held

    def forget_handles(self) -> None:
        self._handles.clear()

    def stream(self, handle: int) -> Stream:
        if handle == _PER_THREAD_STREAM:
            return self._own_streams.setdefault(self.thread, Stream(is_blocking=True))
        return self.order.default if handle in _DEFAULT_STREAMS else self.get(Stream, handle)

    def submit(self, stream: Stream, job: Job | Graph | None) -> None:
        """Does it, or during a capture records it."""
        if capture := self.captures.get(stream):
            if not capture.is_valid:
                raise CudaError(Code.CAPTURE_INVALIDATED, "an earlier call has spoiled the capture")
            capture.tails[stream] = [capture.graph.add(job, self.site, capture.tails[stream])]
            return
        if stream is self.order.default:
            blocking = [captured for captured in self.captures if captured.is_blocking]
            self._refuse_in_capture(blocking, Code.CAPTURE_IMPLICIT, "it uses the default stream")
        self._do(stream, job, self.site)

    def wait(self, stream: Stream | None) -> None:
        """For one stream, or with None for all."""
        captured = [one for one in self.captures if stream in (None, one)]
        self._refuse_in_capture(captured, Code.CAPTURE_UNSUPPORTED, "it waits for a stream")
        self.wait_until(self.order.begin(stream, self.site).clock if stream else None)

    def require_no_capture(self) -> None:
        """For an allocation that is in no stream, and so could not be part of a graph."""
        strict = [stream for stream, capture in self.captures.items() if capture.thread == self.thread]
        self._refuse_in_capture(strict, Code.CAPTURE_UNSUPPORTED, "it allocates")

    def wait_until(self, clock: Clock | None) -> None:
        self.order.wait(clock)
        self.launcher.flush()
        if self.broken:
            self.has_heard = True
            raise CudaError(self.broken)

    def _do(self, stream: Stream, job: Job | Graph | None, site: Site) -> None:
        work = self.order.begin(stream, site)
        if isinstance(job, Graph):
            for node in job.in_order():
                node.stream.clock = merged(work.clock, *(n.stream.clock for n in job.dependencies[node]))
                self._do(node.stream, node.job, node.site)
            stream.clock = merged(work.clock, *(node.stream.clock for node in job.dependencies))
            self.order.begin(stream, site)
        elif job and not self.broken:
            self.site = site
            job(work)

    def _refuse_in_capture(self, streams: list[Stream], code: Code, why: str) -> None:
        for stream in streams:
            self.captures[stream].is_valid = False
        if streams:
            raise CudaError(code, f"{why} while a graph is being captured")
