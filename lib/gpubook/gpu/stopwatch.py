"""Takes one sample: how long one call runs, by the GPU's clock or by the CPU's."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from gpubook.compiler.front_ends.cuda import CudaProgram
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.source import Source
from gpubook.compiler.text import read_text
from gpubook.gpu import device, launcher
from gpubook.gpu.streams import AllStreams
from gpubook.paths import KERNELS

Work = Callable[[], object]

_FLUSH_IN_L2_SIZES = 4
_PATIENCE_SECONDS = 0.1
_LONGEST_HOLD_SECONDS = 0.5  # a GPU that drives a screen ends any kernel after about 2 s
_JITTER_SECONDS = 1e-6
_HOST_CALL_SECONDS = 500e-6
_MOST_WAITS = 8
_MOST_HOLDS = 256


def wall_sample(work: Work) -> float:
    """By the CPU's clock, from an idle GPU to an idle GPU: launches and copies count."""
    wait = device.cupy().cuda.runtime.deviceSynchronize if device.current() else lambda: None
    wait()
    start = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - start


class Flush:
    """Empties L2 of whatever the last sample left there."""

    def __init__(self, gpu: device.Device) -> None:
        cupy = device.cupy()
        self._count = _FLUSH_IN_L2_SIZES * gpu.l2_bytes // 16
        self._zeros = cupy.zeros(4 * self._count, np.int32)
        self._arch = gpu.arch

    def __call__(self) -> None:
        program = _program("flush")
        geometry = Geometry((-(-self._count // 256), 1, 1), (256, 1, 1))
        launcher.launch(
            program.build(self._arch), geometry, program.bind([self._zeros, self._zeros, self._count])
        )


class Blocker:
    """Between `hold` and `release` a stream stands still, so what is queued then runs back to back."""

    def __init__(self, gpu: device.Device) -> None:
        self._memory = device.cupy().cuda.alloc_pinned_memory(4 * _MOST_HOLDS)  # the GPU can read it
        self._released = np.frombuffer(self._memory, np.int32, _MOST_HOLDS)
        self._kernel = launcher.load(_program("blocker").build(gpu.arch))

    def hold(self, number: int, stream: Any, patience: float) -> None:
        self._released[number] = 0
        arguments = np.uint64(self._memory.ptr + 4 * number), np.uint64(patience * 1e9)
        self._kernel((1,), (1,), arguments, stream=stream)

    def release(self, number: int) -> None:
        self._released[number] = 1

    def release_all(self) -> None:
        self._released[:] = 1


class Batch:
    """What the CPU queues between two events. It `is_whole` unless the blocker gave up first."""

    def __init__(self, streams: AllStreams, stream: Any) -> None:
        self._streams, self._stream = streams, stream
        self._start = stream.record()
        streams.wait_for(self._start)
        self.is_whole = self.is_on_current_stream = False

    def close(self) -> None:
        current = self._streams.current
        self.is_on_current_stream = self._stream is not current and not current.done
        self._end_here = self._stream.record()
        self._end_of_jax = self._streams.of_jax.record() if self._streams.of_jax else self._start
        self._ends_of_held = [other.record() for other in self._streams.held if self._streams.of_jax]
        self._streams.join(self._stream)
        self._end = self._stream.record()
        self.is_whole = not self._start.done

    @property
    def seconds(self) -> float:
        """Until every stream has ended."""
        return self._until(self._end)

    @property
    def seconds_here(self) -> float:
        """Until the stream with the events has ended."""
        return self._until(self._end_here)

    @property
    def seconds_of_jax(self) -> float:
        return self._until(self._end_of_jax)

    @property
    def seconds_of_held(self) -> float:
        return max(map(self._until, self._ends_of_held), default=0)

    def _until(self, event: Any) -> float:
        self._end.synchronize()
        return float(device.cupy().cuda.get_elapsed_time(self._start, event) / 1e3)


class EventStopwatch:
    """Times with pairs of events, which the GPU stamps with its own clock as it reaches them."""

    def __init__(self, gpu: device.Device, cold: bool) -> None:
        self._cuda = device.cupy().cuda
        self._flush = Flush(gpu) if cold else lambda: None
        self._blocker = Blocker(gpu)
        self._streams = AllStreams()
        self._aside = self._cuda.Stream(non_blocking=True)
        self.sees_all_streams = self._streams.are_known
        self.relies_on_held_streams = not self.sees_all_streams or bool(self._streams.of_jax)
        self._flush()  # compiles it, before the stopping rule starts its clock
        empty = [self._in_batches(lambda: None, self._streams.current, None)[0] for _ in range(9)]
        self._to_join = float(np.median([batch.seconds - batch.seconds_here for batch in empty]))
        self._idle_jax = float(np.median([batch.seconds_of_jax for batch in empty]))

    def sample(self, work: Work, lasts: float | None = None) -> float | None:
        """None if `work` could not be queued whole. If it waits for the GPU, say how long it `lasts`."""
        self._flush()
        batches = self._in_batches(work, self._streams.current, lasts)
        longest = max(map(self._seconds, batches))
        return longest if all(batch.is_whole for batch in batches) else None

    def sample_with_pauses(self, work: Work) -> float:
        self._flush()
        batch = Batch(self._streams, self._streams.current)
        work()
        batch.close()
        return self._seconds(batch)

    def survey(self, work: Work, lasts: float | None = None, for_seconds: float = 0) -> list[Batch]:
        """The blocker stands aside if it can, so that only `work` makes the current stream busy.

        It follows the first few waits, and as many more as fit `for_seconds`.
        """
        self._cuda.runtime.deviceSynchronize()
        stream = self._aside if self.sees_all_streams else self._streams.current
        return self._in_batches(work, stream, lasts, for_seconds)

    def _seconds(self, batch: Batch) -> float:
        """To join the streams takes a moment, which counts only if another one was still at work."""
        here, everywhere, of_jax = batch.seconds_here, batch.seconds, batch.seconds_of_jax
        if everywhere - here < self._to_join + _JITTER_SECONDS:
            return here
        # JAX follows its kernels with a call to the CPU, on yet another stream. That is not the GPU's work.
        is_jaxs = of_jax > self._idle_jax + _JITTER_SECONDS and everywhere - of_jax < _HOST_CALL_SECONDS
        return max(here, of_jax, batch.seconds_of_held) if is_jaxs else everywhere

    def _in_batches(
        self, work: Work, stream: Any, lasts: float | None, for_seconds: float = 0
    ) -> list[Batch]:
        """When `work` takes much longer than it `lasts`, it is waiting, and another thread lets it go on."""
        period = min(2 * (lasts or 0) + 2e-3, _LONGEST_HOLD_SECONDS)
        patience = _PATIENCE_SECONDS + 2 * period
        most = min(_MOST_WAITS + int(((lasts or 0) + for_seconds) / period), _MOST_HOLDS)
        batches: list[Batch] = []
        has_returned, gpu = threading.Event(), self._cuda.Device()

        def begin() -> None:
            self._blocker.hold(len(batches), stream, patience)
            batches.append(Batch(self._streams, stream))

        def let_go_on() -> None:
            gpu.use()
            while len(batches) < most and not has_returned.wait(period):
                batches[-1].close()
                begin()
                self._blocker.release(len(batches) - 2)

        helper = threading.Thread(target=let_go_on) if lasts is not None else None
        try:
            begin()
            if helper:
                helper.start()
            try:
                work()
            finally:
                has_returned.set()
                if helper:
                    helper.join()
            batches[-1].close()
        finally:
            self._blocker.release_all()
        self._cuda.runtime.deviceSynchronize()  # or the next hold could catch a blocker before it has left
        return batches


@functools.cache
def _program(name: str) -> CudaProgram:
    return CudaProgram(Source.from_text(read_text(KERNELS / "timing" / f"{name}.cu"), f"{name}.cu"), None)
