"""`time`: warm up, take samples in turn until there are enough, and report the median."""

import numbers
import time as clocks
from collections.abc import Callable, Mapping
from typing import Any, overload

import numpy as np

from gpubook import progress
from gpubook.errors import Error
from gpubook.facts.chips import short_name
from gpubook.gpu import device, nvml
from gpubook.gpu.stopwatch import EventStopwatch, Work, wall_sample
from gpubook.gpu.streams import makes_a_stream, uses_another_stream
from gpubook.gpu.timing import Timing

# Part of every recording's key. Raise it when a change to gpu/ or to `check` can change a result.
METHOD_VERSION = 1

_WARM_UP_SECONDS = 0.02
_LONG_SURVEY_SECONDS = 4.0
# Half of what the least work adds to an empty pair of events: on the current stream, and on another.
_LEAST_WORK_SECONDS = 0.4e-6, 1e-6
_OLD_DRIVER = 'To time other streams takes a driver for CUDA 12.5 or later. Until then, use clock="wall".'


@overload
def time(
    fn: Work, bytes: float | None = ..., flops: float | None = ..., *, cache: str = ..., clock: str = ...
) -> Timing: ...
@overload
def time(
    fn: Mapping[Any, Work],
    bytes: float | None = ...,
    flops: float | None = ...,
    *,
    cache: str = ...,
    clock: str = ...,
) -> dict[Any, Timing]: ...
def time(
    fn: Work | Mapping[Any, Work],
    bytes: float | None = None,
    flops: float | None = None,
    *,
    cache: str = "cold",
    clock: str = "gpu",
) -> Timing | dict[Any, Timing]:
    """Time any callable that gives the GPU work. A dict of callables is timed in turn, and gives a dict.

    `bytes` and `flops` are your counts for one call. L2 is emptied before each sample, unless `cache` is
    "warm". With `clock="wall"` the CPU's clock is used, which also sees launches, copies and CPU code.
    """
    works = dict(fn) if isinstance(fn, Mapping) else {None: fn}
    _validate(works, {"bytes": bytes, "flops": flops}, cache, clock)
    gpu = device.current() if clock == "wall" else device.require("Timing by the GPU's clock")
    with device.explained(), progress.shown("Timing"):
        lasts = {name: _warm_up(work) for name, work in works.items()}
        if gpu and clock == "gpu":
            samples, methods = _by_events(works, lasts, EventStopwatch(gpu, cold=cache == "cold"), cache)
        else:
            samples = _in_turn(works, lambda name: wall_sample(works[name]))
            methods = dict.fromkeys(works, "wall")
    mhz, throttles = nvml.clock_state(gpu.pci_address) if gpu and clock == "gpu" else (None, set())
    counts = [None if count is None else float(count) for count in (bytes, flops)]
    origin = f"live on this {short_name(gpu.name) if gpu else 'CPU'}"
    timings = {
        name: Timing(
            *summarise(values), methods[name], counts[0], counts[1], mhz, ", ".join(sorted(throttles)), origin
        )
        for name, values in samples.items()
    }
    return timings if isinstance(fn, Mapping) else timings[None]


def enough(rounds: int, seconds_each: float) -> bool:
    """The stopping rule: many samples of quick work, few of slow work, never fewer than three."""
    return rounds >= 100 or (rounds >= 15 and seconds_each >= 0.04) or (rounds >= 3 and seconds_each >= 0.4)


def summarise(samples: list[float]) -> tuple[float, float, int]:
    """The median, the spread of the middle half relative to it, and the count. No sample is discarded."""
    low, median, high = (float(value) for value in np.percentile(samples, [25, 50, 75]))
    return float(f"{median:.6g}"), round((high - low) / median, 4) if median > 0 else 0.0, len(samples)


def _warm_up(work: Work) -> float:
    """The first call compiles and loads; further ones bring the clocks up. Returns how long the last took."""
    lasts = wall_sample(work)
    if lasts < 10 * _WARM_UP_SECONDS:
        start = clocks.perf_counter()
        while clocks.perf_counter() - start < _WARM_UP_SECONDS:
            lasts = wall_sample(work)
    return lasts


def _in_turn(works: Mapping[Any, Work], sample: Callable[[Any], float]) -> dict[Any, list[float]]:
    """Rivals alternate, so that a drifting clock or temperature treats them alike."""
    samples: dict[Any, list[float]] = {name: [] for name in works}
    start, rounds = clocks.perf_counter(), 0
    while not enough(rounds, (clocks.perf_counter() - start) / len(works)):
        for name in works:
            samples[name].append(sample(name))
        rounds += 1
        progress.step()
    return samples


def _by_events(
    works: Mapping[Any, Work], lasts: Mapping[Any, float], stopwatch: EventStopwatch, cache: str
) -> tuple[dict[Any, list[float]], dict[Any, str]]:
    waits: dict[Any, float] = {}
    pauses: set[Any] = set()
    for name, work in works.items():
        busy, batches = _survey(name, work, lasts[name], stopwatch)
        if busy > 1:
            pauses.add(name)
        elif batches > 1:
            waits[name] = min(lasts[name], wall_sample(work))

    def sample(name: Any) -> float:
        # Two tries, so that one hiccup of the CPU is not taken for code that waits.
        for _ in range(0 if name in pauses else 2):
            if (seconds := stopwatch.sample(works[name], waits.get(name))) is not None:
                return seconds
        pauses.add(name)
        return stopwatch.sample_with_pauses(works[name])

    samples = _in_turn(works, sample)
    return samples, {name: cache + ", with the CPU's pauses" * (name in pauses) for name in works}


def _survey(name: object, work: Work, lasts: float, stopwatch: EventStopwatch) -> tuple[float, int]:
    """How many of its batches hold work, and how many there are. Each wait for the GPU ends one."""
    subject = "The callable" if name is None else f"The callable {name!r}"
    if not stopwatch.sees_all_streams and uses_another_stream(work):
        raise Error(f"{subject} uses another stream than the current one. {_OLD_DRIVER}")
    if stopwatch.relies_on_held_streams and makes_a_stream(work):
        raise Error(
            f"{subject} makes a new stream each time, which the timer cannot follow once JAX has the GPU or "
            "with a driver before CUDA 12.5. Make the stream once, outside the callable."
        )
    least = _LEAST_WORK_SECONDS[stopwatch.sees_all_streams]
    found: list[tuple[float, int]] = []
    longer = 0.0
    while len(found) < 3:  # so that one hiccup decides nothing
        batches = stopwatch.survey(work, lasts, longer)
        is_whole = all(batch.is_whole for batch in batches)
        if len(batches) == 1 and is_whole and batches[0].is_on_current_stream:
            return 1, 1
        nothing = [stopwatch.survey(lambda: None)[0] for _ in range(5)]
        empty, empty_here = np.median([(b.seconds, b.seconds_here) for b in nothing], axis=0)
        # To join other streams takes time, in which a short kernel on this one can hide.
        busy = sum(
            b.is_whole
            and (b.is_on_current_stream or max(b.seconds - empty, b.seconds_here - empty_here) > least)
            for b in batches
        )
        if busy > 3:
            return busy, len(batches)
        if not (is_whole or busy or longer):  # it may do nothing but wait, many times over
            longer = _LONG_SURVEY_SECONDS
        else:
            found.append((busy if is_whole else np.inf, len(batches)))
    usual = sorted(found)[1]
    if usual[0] == 0:
        if not stopwatch.sees_all_streams:
            raise Error(f"{subject} gave the current stream no work. {_OLD_DRIVER}")
        raise Error(
            f"{subject} gave the GPU no work, so there is nothing for its clock to time. Check that the "
            'arrays are on the GPU. To time code on the CPU, use clock="wall".'
        )
    return usual


def _validate(works: Mapping[Any, object], counts: Mapping[str, Any], cache: str, clock: str) -> None:
    if not works or not all(callable(work) for work in works.values()):
        raise Error("gb.time takes something to call, as in gb.time(lambda: kernel[grid, block](a, b)).")
    for name, count in counts.items():
        if count is not None and not (isinstance(count, numbers.Real) and 0 <= float(count) < np.inf):
            raise Error(f"{name}= is a count for one call, so it cannot be {count!r}.")
    if cache not in ("cold", "warm"):
        raise Error(f'cache= is "cold" or "warm", not {cache!r}.')
    if clock not in ("gpu", "wall"):
        raise Error(f'clock= is "gpu" or "wall", not {clock!r}.')
