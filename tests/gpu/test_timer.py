"""The timer's logic, on a clock and a stopwatch that the tests control."""

from types import SimpleNamespace

import pytest

import gpubook as gb
from gpubook.gpu import streams, timer


def test_the_median_and_spread_discard_nothing():
    assert timer.summarise([1, 2, 4, 6, 1000]) == (4, 1.0, 5)


@pytest.mark.parametrize(("cost", "rounds"), [(1e-5, 100), (1e-3, 40), (1e-2, 15), (0.11, 4), (5, 3)])
def test_rivals_alternate_and_slow_work_gets_few_samples(monkeypatch, cost, rounds):
    order = []
    monkeypatch.setattr(timer.clocks, "perf_counter", lambda: len(order) * cost * 1.001)
    timer._in_turn({"a": None, "b": None}, lambda name: order.append(name) or cost)
    assert order == ["a", "b"] * rounds


def batch(microseconds, here=False, is_whole=True):
    return SimpleNamespace(
        seconds=microseconds * 1e-6, seconds_here=1e-6, is_on_current_stream=here, is_whole=is_whole
    )


class Stopwatch:
    """Each piece of work is the list of batches that it queues. An empty pair of events takes 1.5 µs."""

    sees_all_streams = True
    relies_on_held_streams = False

    def survey(self, work, lasts=None, for_seconds=0):
        return work() or [batch(1.5)]

    def sample(self, work, lasts):
        return max(b.seconds for b in work()) if len(work()) == 1 or lasts else None

    def sample_with_pauses(self, work):
        return 1.0


def by_events(batches):
    samples, methods = timer._by_events({"x": lambda: batches}, {"x": 1}, Stopwatch(), "cold")
    return set(samples["x"]), methods["x"]


@pytest.mark.parametrize(
    ("batches", "seconds", "method"),
    [
        ([batch(1.6, here=True)], 1.6e-6, "cold"),
        ([batch(4)], 4e-6, "cold"),
        ([batch(1.6), batch(285), batch(1.5)], 285e-6, "cold"),
        ([batch(50), batch(50)], 1, "cold, with the CPU's pauses"),
        ([batch(1.5, is_whole=False), batch(1.5)], 1, "cold, with the CPU's pauses"),
    ],
    ids=["tiny", "on another stream", "waits around it", "waits between", "cannot be held"],
)
def test_work_is_timed_without_pauses_if_it_is_one_batch(batches, seconds, method):
    (sample,), label = by_events(batches)
    assert (sample, label) == (pytest.approx(seconds), method)


@pytest.mark.parametrize("batches", [[batch(1.7)], [batch(1.5), batch(1.6)]])
def test_a_callable_that_gives_the_gpu_nothing_is_refused(batches):
    with pytest.raises(gb.Error, match="The callable 'x' gave the GPU no work"):
        by_events(batches)


@pytest.mark.parametrize(("lingers", "batches"), [(True, [batch(9, here=True)]), (False, [batch(1.5)])])
def test_an_old_driver_refuses_what_it_cannot_see(monkeypatch, lingers, batches):
    monkeypatch.setattr(timer, "uses_another_stream", lambda work: lingers)
    monkeypatch.setattr(Stopwatch, "sees_all_streams", False)
    with pytest.raises(gb.Error, match=r"a driver for CUDA 12\.5"):
        by_events(batches)


def test_counts_make_a_roofline_point(monkeypatch):
    monkeypatch.setattr(timer, "wall_sample", lambda work: 2.0)
    timing = gb.time(print, bytes=4e9, flops=8e12, clock="wall")
    assert (timing.gb_per_s, timing.tflops, timing.intensity) == (2, 4, 2000)
    with pytest.raises(gb.Error, match="no count of flops"):
        _ = gb.time(print, clock="wall").tflops


@pytest.mark.parametrize(
    ("work", "options", "message"),
    [
        (None, {}, "something to call"),
        ({}, {}, "something to call"),
        (print, {"bytes": -1}, "bytes="),
        (print, {"flops": "2"}, "flops="),
        (print, {"cache": "hot"}, "cache="),
        (print, {"clock": "cpu"}, "clock="),
        (print, {}, "needs a GPU"),
    ],
)
def test_refusals(monkeypatch, work, options, message):
    monkeypatch.setenv("GPUBOOK_MODE", "replay")
    with pytest.raises(gb.Error, match=message):
        gb.time(work, **options)


@pytest.mark.parametrize(
    ("elsewhere", "second_wait", "expected"), [(0, 0, False), (100e-6, 0, True), (0, 40e-6, False)]
)
def test_a_slow_second_wait_is_not_taken_for_another_stream(monkeypatch, elsewhere, second_wait, expected):
    gpu = SimpleNamespace(now=0.0, here=0.0, all=0.0, tidying=0.0)

    def work():
        gpu.here, gpu.all = gpu.now + 50e-6, gpu.now + 50e-6 + elsewhere

    def wait_for_stream():
        gpu.now, gpu.tidying = max(gpu.now, gpu.here), second_wait

    def wait_for_all():
        gpu.now, gpu.tidying = max(gpu.now, gpu.all) + gpu.tidying, 0.0

    runtime = SimpleNamespace(deviceSynchronize=wait_for_all)
    monkeypatch.setattr(
        streams.device, "cupy", lambda: SimpleNamespace(cuda=SimpleNamespace(runtime=runtime))
    )
    monkeypatch.setattr(
        streams.launcher, "current_stream", lambda: SimpleNamespace(synchronize=wait_for_stream)
    )
    monkeypatch.setattr(streams, "time", SimpleNamespace(perf_counter=lambda: gpu.now))
    assert streams.uses_another_stream(work) is expected
