"""Events that stand for every stream of the process, whichever library made it."""

import functools
import gc
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from gpubook.errors import DeviceError
from gpubook.gpu import device, launcher

_FIRST_DRIVER = 12050
_LINGERING_SECONDS = 15e-6
_NOISE = 1.2
_LIBRARIES = ("cupy", "torch.cuda", "numba.cuda", "cuda.core")


class AllStreams:
    """A driver before CUDA 12.5 has no such events, and the streams that Python holds then stand for all."""

    def __init__(self) -> None:
        from cuda.bindings import driver

        self._driver = driver
        self.are_known = device.cupy().cuda.runtime.driverGetVersion() >= _FIRST_DRIVER
        self._context = driver.cuCtxGetCurrent()[1]
        self.current = launcher.current_stream()
        self.of_jax = jax_stream() if self.are_known else None
        self.held = held_streams(self.current) if self.of_jax or not self.are_known else []

    def wait_for(self, event: Any) -> None:
        """Nothing that is queued from now on starts before the event."""
        if self.are_known:
            self._call(self._driver.cuCtxWaitEvent, event)
        else:
            for other in self.held:
                other.wait_event(event)

    def join(self, stream: Any) -> None:
        """Makes one stream wait for all that is queued by now."""
        # An event for all streams has a time too, but it may be that of one which ended long before.
        if self.are_known:
            event = device.cupy().cuda.Event(disable_timing=True)
            self._call(self._driver.cuCtxRecordEvent, event)
            stream.wait_event(event)
        else:
            for other in self.held:
                stream.wait_event(other.record())

    def _call(self, function: Any, event: Any) -> None:
        (status,) = function(self._context, event.ptr)
        if status:
            raise DeviceError(f"The driver refused {function.__name__} with {status.name}.")


def held_streams(current: Any) -> list[Any]:
    """Every other stream that has an object in Python. No library keeps a list."""
    found = {}
    everything = gc.get_objects()
    kinds = set(filter(_is_stream, set(map(type, everything))))
    for held in everything:
        if type(held) in kinds:
            handle = (
                getattr(held, "cuda_stream", None) or getattr(held, "ptr", None) or getattr(held, "handle", 0)
            )
            found[int(getattr(handle, "value", handle) or 0)] = held
    return [
        launcher.external_stream(handle, held)
        for handle, held in found.items()
        if handle not in (0, current.ptr)
    ]


def _is_stream(kind: type) -> bool:
    return any(
        base.__name__.endswith("Stream") and str(base.__module__).startswith(_LIBRARIES)
        for base in kind.__mro__
    )


def makes_a_stream(work: Callable[[], object]) -> bool:
    """Whether each call takes a new stream, which no list of streams can hold."""
    runtime = device.cupy().cuda.runtime

    def of_driver() -> list[int]:
        from cuda.bindings import driver

        stream = device.cupy().cuda.Stream()
        return [int(driver.cuStreamGetId(stream.ptr)[1])]

    def of_pytorch() -> list[int]:
        """It deals streams out of a pool for each priority, and the driver hears nothing of it."""
        torch = sys.modules.get("torch")
        if not (torch and torch.cuda.is_initialized()):
            return []
        lowest, highest = torch.cuda.Stream.priority_range()
        return [torch.cuda.Stream(priority=rank).stream_id for rank in range(highest, lowest + 1)]

    def skips_a_number(next_numbers: Callable[[], list[int]]) -> bool:
        first, second = next_numbers(), next_numbers()
        if first:
            work()
            runtime.deviceSynchronize()
        return any(c - b != b - a for a, b, c in zip(first, second, next_numbers(), strict=True))

    # Three times, since a pool wraps around and another thread may make a stream.
    return any(all(skips_a_number(numbers) for _ in range(3)) for numbers in (of_driver, of_pytorch))


def jax_stream() -> Any:
    """That of JAX's kernels, if it is using the GPU. To ask must not start it, since it takes most memory."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    is_in_use = bridge and bridge.backends_are_initialized() and bridge.default_backend() == "gpu"
    return _ask_jax() if is_in_use and find_spec("jax.experimental.buffer_callback") else None


@functools.cache
def _ask_jax() -> Any:
    found: list[int] = []
    call = import_module("jax.experimental.buffer_callback").buffer_callback(
        lambda context, _: found.append(context.stream), sys.modules["jax"].ShapeDtypeStruct((1,), "int32")
    )
    call().block_until_ready()
    return launcher.external_stream(found[0])


def uses_another_stream(work: Callable[[], object]) -> bool:
    """Whether the GPU is still busy once the current stream has finished, which events there would miss."""
    wait = device.cupy().cuda.runtime.deviceSynchronize

    def waited() -> float:
        start = time.perf_counter()
        wait()
        return time.perf_counter() - start

    def lingers() -> bool:
        idle = min(waited(), waited())
        work()
        launcher.current_stream().synchronize()
        return waited() > idle + _LINGERING_SECONDS

    def until(finish: Callable[[], object]) -> float:
        wait()
        start = time.perf_counter()
        work()
        finish()
        return time.perf_counter() - start

    if not all(lingers() for _ in range(3)):  # so that one hiccup of the CPU is not taken for it
        return False
    # On a busy machine a second wait is slow in itself, so confirm it with one wait of each kind.
    pairs = [(until(wait), until(launcher.current_stream().synchronize)) for _ in range(3)]
    everything, this_stream = map(min, zip(*pairs, strict=True))
    return everything > _NOISE * this_stream + _LINGERING_SECONDS
