"""Streams, events and callbacks."""

import time
from dataclasses import dataclass, field

from gpubook.runtime.api.calls import accepts, serves
from gpubook.runtime.device.failures import Code, CudaError
from gpubook.runtime.device.graphs import Capture, Job, Node
from gpubook.runtime.device.launcher import NO_TIMES
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.streams import Clock, Stream, Work, merged

_NON_BLOCKING, _DISABLE_TIMING = 1, 2
_LEAST_PRIORITY, _GREATEST_PRIORITY = 0, -5

accepts(cudaStreamSetAttribute=3, cudaStreamCopyAttributes=2)


@dataclass
class Event:
    """During a capture it stands for `nodes` of that, and not for a `clock`."""

    flags: int
    clock: Clock = field(default_factory=dict)
    recorded_at: float | None = None
    capture: Capture | None = None
    nodes: list[Node] = field(default_factory=list)


@serves("cudaStreamCreate/1", "cudaStreamCreateWithFlags/2", "cudaStreamCreateWithPriority")
def create(device: Device, answer: int, flags: int = 0, priority: int = 0) -> None:
    stream = Stream(not flags & _NON_BLOCKING, min(max(priority, _GREATEST_PRIORITY), _LEAST_PRIORITY))
    device.process.put(answer, "Q", device.add(stream))


@serves("cudaStreamDestroy")
def destroy(device: Device, stream: int) -> None:
    device.remove(Stream, stream)


@serves("cudaStreamSynchronize", "cudaStreamQuery")
def synchronize(device: Device, stream: int) -> None:
    device.wait(device.stream(stream))


@serves("cudaDeviceGetStreamPriorityRange")
def get_priorities(device: Device, least: int, greatest: int) -> None:
    for answer, priority in (least, _LEAST_PRIORITY), (greatest, _GREATEST_PRIORITY):
        if answer:
            device.process.put(answer, "i", priority)


@serves("cudaStreamGetPriority")
def get_priority(device: Device, stream: int, answer: int) -> None:
    device.process.put(answer, "i", device.stream(stream).priority)


@serves("cudaStreamGetFlags")
def get_flags(device: Device, stream: int, answer: int) -> None:
    device.process.put(answer, "i", not device.stream(stream).is_blocking)


@serves("cudaStreamGetId")
def get_id(device: Device, stream: int, answer: int) -> None:
    device.process.put(answer, "Q", device.stream(stream).number + 1)


@serves("cudaStreamGetDevice")
def get_device(device: Device, stream: int, answer: int) -> None:
    device.stream(stream)
    device.process.put(answer, "i", 0)


def callback(device: Device, function: int, *arguments: int) -> Job:
    def job(work: Work) -> None:
        device.wait_until(work.clock)
        device.call_back(function, *arguments)

    return job


@serves("cudaLaunchHostFunc")
def launch_on_host(device: Device, stream: int, function: int, data: int) -> None:
    device.submit(device.stream(stream), callback(device, function, data))


@serves("cudaStreamAddCallback")
def add_callback(device: Device, stream: int, function: int, data: int, _: int) -> None:
    device.submit(device.stream(stream), callback(device, function, stream, Code.SUCCESS, data))


@serves("cudaEventCreate/1", "cudaEventCreateWithFlags")
def create_event(device: Device, answer: int, flags: int = 0) -> None:
    device.process.put(answer, "Q", device.add(Event(flags)))


@serves("cudaEventDestroy")
def destroy_event(device: Device, event: int) -> None:
    device.remove(Event, event)


@serves("cudaEventRecord/2", "cudaEventRecordWithFlags")
def record(device: Device, handle: int, stream: int, _: int = 0) -> None:
    event, queue = device.get(Event, handle), device.stream(stream)
    event.capture = device.captures.get(queue)
    if event.capture:
        event.nodes = event.capture.tails[queue]
    else:
        device.submit(queue, None)
        event.clock, event.recorded_at = queue.clock, time.perf_counter()


@serves("cudaStreamWaitEvent")
def wait_for_event(device: Device, stream: int, handle: int, _: int) -> None:
    event, queue = device.get(Event, handle), device.stream(stream)
    if event.capture and event.capture in device.captures.values():
        device.captures[queue] = event.capture
        event.capture.tails[queue] = list(dict.fromkeys(event.capture.tails.get(queue, []) + event.nodes))
    elif queue not in device.captures:
        queue.clock = merged(queue.clock, event.clock)
        device.submit(queue, None)


@serves("cudaEventSynchronize", "cudaEventQuery")
def synchronize_event(device: Device, event: int) -> None:
    device.wait_until(device.get(Event, event).clock)


@serves("cudaEventElapsedTime")
def elapsed_time(device: Device, answer: int, first: int, last: int) -> None:
    start, end = device.get(Event, first), device.get(Event, last)
    if start.recorded_at is None or end.recorded_at is None:
        raise CudaError(Code.INVALID_RESOURCE_HANDLE, "one of its events has not been recorded")
    if (start.flags | end.flags) & _DISABLE_TIMING:
        raise CudaError(
            Code.INVALID_RESOURCE_HANDLE, "one of its events was made with cudaEventDisableTiming"
        )
    read_timer(device, "cudaEventElapsedTime")
    if not device.order.has_waited_for(merged(start.clock, end.clock)):
        raise CudaError(Code.NOT_READY, "nothing has waited for its events: call cudaEventSynchronize first")
    device.process.put(answer, "f", 1000 * (end.recorded_at - start.recorded_at))


def read_timer(device: Device, name: str) -> None:
    device.note(f"The program reads a timer ({name}) at {device.site.place.words}. {NO_TIMES}")
