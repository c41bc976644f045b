"""gb.time and Kernel beside PyTorch, Triton and CuPy, whichever stream those are using."""

import contextlib
import time

import numpy as np
import pytest

import gpubook as gb
from gpubook.gpu import device, streams

pytestmark = pytest.mark.skipif(device.current() is None, reason="needs a GPU")

COUNT = 2**26
# No GPU reads and writes this many floats sooner, and a pair of events on the wrong stream is far quicker.
LEAST_SECONDS = 8 * COUNT / 20e12

DOUBLE = """
__global__ void twice(float* x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] *= 2;
}
"""


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def torch_work():
    return pytest.importorskip("torch").ones(COUNT, device="cuda").neg_


def cupy_work():
    cupy = device.cupy()
    x = cupy.ones(COUNT, "float32")
    return lambda: cupy.negative(x, out=x)


def triton_work():
    x = pytest.importorskip("torch").ones(COUNT, device="cuda")
    triton, tl = pytest.importorskip("triton"), pytest.importorskip("triton.language")
    globals()["tl"] = tl  # Triton looks for a kernel's names among the globals

    @triton.jit
    def negate(x):
        at = x + tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(at, -tl.load(at))

    return lambda: negate[(COUNT // 1024,)](x)


def our_work():
    x, kernel = gb.random(COUNT), gb.Kernel(DOUBLE)
    return lambda: kernel[COUNT // 256, 256](x, COUNT)


def side_stream(library):
    """A function that enters a new stream, of the kind that does not wait for the default one."""
    if library == "cupy":
        stream = device.cupy().cuda.Stream(non_blocking=True)
        return lambda: stream
    torch = pytest.importorskip("torch")
    stream = torch.cuda.Stream()
    return lambda: torch.cuda.stream(stream)


WORKS = {"torch": torch_work, "triton": triton_work, "cupy": cupy_work, "ours": our_work}
PAIRS = [("torch", "torch"), ("triton", "torch"), ("cupy", "cupy"), ("ours", "torch"), ("ours", "cupy")]


@pytest.mark.parametrize("work", WORKS)
def test_work_on_the_default_stream_is_timed(work):
    timing = gb.time(WORKS[work]())
    assert timing.seconds > LEAST_SECONDS
    assert timing.method == "cold"


@pytest.mark.parametrize(("work", "library"), PAIRS)
def test_work_on_the_stream_that_the_caller_chose_is_timed(work, library):
    fn = WORKS[work]()
    usual = gb.time(fn).seconds
    with side_stream(library)():
        assert gb.time(fn).seconds == pytest.approx(usual, rel=0.3)


@pytest.mark.parametrize(("work", "library"), [("cupy", "torch"), ("torch", "cupy")])
def test_work_that_ignores_the_other_librarys_stream_is_timed(work, library):
    fn = WORKS[work]()
    usual = gb.time(fn).seconds
    with side_stream(library)():
        assert gb.time(fn).seconds == pytest.approx(usual, rel=0.5)


@pytest.mark.parametrize(("work", "library"), PAIRS)
def test_work_that_switches_stream_by_itself_is_timed(work, library):
    fn, entered = WORKS[work](), side_stream(library)

    def elsewhere():
        with entered():
            fn()

    assert gb.time(elsewhere).seconds == pytest.approx(gb.time(fn).seconds, rel=0.5)


@pytest.mark.parametrize("count", [1, 2**20, 2**22])
def test_short_work_on_another_stream_is_timed(torch, count):
    x, stream = torch.ones(count, device="cuda"), torch.cuda.Stream()

    def elsewhere():
        with torch.cuda.stream(stream):
            x.add_(1)

    timings = gb.time({"here": lambda: x.add_(1), "elsewhere": elsewhere})
    assert timings["elsewhere"].method == "cold"
    assert -1e-6 < timings["elsewhere"].seconds - timings["here"].seconds < 5e-6


@pytest.mark.parametrize("wait", ["device", "stream", "item"])
def test_work_that_waits_at_its_end_is_timed_without_the_wait(torch, wait):
    x = torch.ones(COUNT, device="cuda")
    waits = {"device": torch.cuda.synchronize, "stream": torch.cuda.current_stream().synchronize}
    timings = gb.time({"queues": x.neg_, "waits": lambda: (x.neg_(), waits.get(wait, x[0].item)())})
    assert timings["waits"].method == "cold"
    assert timings["waits"].seconds == pytest.approx(timings["queues"].seconds, rel=0.1)


def test_work_that_waits_in_its_middle_is_timed_whole_and_says_so(torch):
    x = torch.ones(COUNT, device="cuda")
    timing = gb.time(lambda: (x.neg_(), torch.cuda.synchronize(), time.sleep(1e-3), x.neg_()))
    assert timing.method == "cold, with the CPU's pauses" and timing.seconds > 1e-3


@pytest.mark.parametrize("waits", [False, True])
@pytest.mark.parametrize("seconds", [0, 1e-3, 0.7])
def test_code_that_never_touches_the_gpu_is_refused(seconds, waits):
    wait = device.cupy().cuda.runtime.deviceSynchronize if waits else lambda: None
    with pytest.raises(gb.Error, match="gave the GPU no work"):
        gb.time(lambda: (np.ones(100).sum(), time.sleep(seconds), wait()))


def test_code_that_only_waits_again_and_again_is_refused():
    with pytest.raises(gb.Error, match="gave the GPU no work"):
        gb.time(lambda: [device.cupy().cuda.runtime.deviceSynchronize() for _ in range(20)])


def test_an_old_driver_times_the_current_stream_and_refuses_the_rest(monkeypatch):
    fn, entered = cupy_work(), side_stream("cupy")
    usual = gb.time(fn).seconds
    monkeypatch.setattr(streams, "_FIRST_DRIVER", 10**9)
    assert gb.time(fn).seconds == pytest.approx(usual, rel=0.05)
    x, short = device.cupy().ones(1), device.cupy().ones(2**21, "float32")

    def elsewhere(work):
        x.fill(2)
        with entered():
            work()

    alone = gb.time(lambda: short.fill(2)).seconds
    assert gb.time(lambda: elsewhere(lambda: short.fill(2))).seconds >= 0.9 * alone
    with pytest.raises(gb.Error, match="a driver for CUDA 12"):
        gb.time(lambda: elsewhere(fn))


@pytest.mark.parametrize("aside", [False, True])
def test_a_kernel_takes_its_turn_among_pytorchs(torch, aside):
    kernel = gb.Kernel(DOUBLE)
    kernel[1, 1](torch.ones(1, device="cuda"), 1)  # compiles, so that the launch below is prompt
    with side_stream("torch")() if aside else contextlib.nullcontext():
        x = torch.zeros(COUNT, device="cuda")
        for _ in range(20):
            x += 1
        kernel[COUNT // 256, 256](x, COUNT)
        x += 1
        assert (x == 41).all()


def test_a_kernel_is_given_the_tensors_own_memory(torch):
    kernel = gb.Kernel("__global__ void where(long long* x) { *x = (long long)x; }")
    x = torch.zeros(8, dtype=torch.int64, device="cuda")[3:]
    kernel[1, 1](x)
    assert x[0].item() == x.data_ptr()


def test_jax_is_timed_without_its_call_to_the_cpu(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x, negate = jax.numpy.ones(COUNT), jax.jit(lambda x: -x)
    works = {"queues": lambda: negate(x), "waits": lambda: negate(x).block_until_ready()}
    timings = gb.time(works | {"torch": torch_work()})
    for name in works:
        assert timings[name].seconds == pytest.approx(timings["torch"].seconds, rel=0.3)
    fn, entered, tiny = torch_work(), side_stream("torch"), x[:8]

    def mixed():
        negate(tiny)
        with entered():
            fn()

    assert gb.time(mixed).seconds == pytest.approx(timings["torch"].seconds, rel=0.3)


def new_streams(torch):
    cuda = device.cupy().cuda
    return {
        "cupy": lambda: cuda.Stream(non_blocking=True),
        "torch": lambda: torch.cuda.stream(torch.cuda.Stream()),
        "torch, urgent": lambda: torch.cuda.stream(torch.cuda.Stream(priority=-1)),
    }


@pytest.fixture(params=["beside JAX", "with an old driver"])
def tiny_work(request, monkeypatch):
    """Work beside which the timer must go by the streams that Python holds."""
    if request.param == "with an old driver":
        monkeypatch.setattr(streams, "_FIRST_DRIVER", 10**9)
        x = device.cupy().ones(1)
        return lambda: x.fill(2)
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    x, negate = jax.numpy.ones(8), jax.jit(lambda x: -x)
    return lambda: negate(x)


@pytest.mark.parametrize("kind", ["cupy", "torch", "torch, urgent"])
def test_short_work_on_a_stream_made_by_the_callable_is_timed_or_refused(torch, tiny_work, kind):
    kernel, x, entered = gb.Kernel(DOUBLE), gb.random(2**21), new_streams(torch)[kind]

    def elsewhere():
        with entered():
            kernel[2**13, 256](x, 2**21)

    with pytest.raises(gb.Error, match=r"makes a new stream|another stream"):
        gb.time(lambda: (tiny_work(), elsewhere()))
    assert gb.time(tiny_work).seconds < 20e-6


@pytest.mark.parametrize("kind", ["cupy", "torch"])
def test_a_stream_made_by_the_callable_is_timed_where_all_streams_are_seen(torch, monkeypatch, kind):
    monkeypatch.setattr(streams, "jax_stream", lambda: None)  # an earlier test may have started JAX
    fn, entered = our_work(), new_streams(torch)[kind]

    def elsewhere():
        with entered():
            fn()

    assert gb.time(elsewhere).seconds == pytest.approx(gb.time(fn).seconds, rel=0.1)


@pytest.mark.parametrize("kind", ["cupy", "torch"])
def test_a_wrapped_handle_is_among_the_streams_that_python_holds(torch, kind):
    cuda = device.cupy().cuda
    handle = cuda.runtime.streamCreate()
    wrapped = (cuda.ExternalStream if kind == "cupy" else torch.cuda.ExternalStream)(handle)
    assert handle in [stream.ptr for stream in streams.held_streams(cuda.Stream.null)], wrapped
