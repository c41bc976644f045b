"""Triton's ways to launch. These run on the GPU where there is one, and otherwise on the emulator."""

import collections
import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest

import gpubook as gb
from gpubook.gpu import device
from gpubook.gpu.arrays import to_host

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")

from hardware_suite import triton_kernels as kernels  # noqa: E402
from hardware_suite.triton_cases import matrices, uniform, vectors, views, zeros  # noqa: E402

add = gb.Kernel(kernels.add)
on_a_gpu = pytest.mark.skipif(device.current() is None, reason="needs a GPU")


@pytest.mark.parametrize(
    "grid", [(4,), [4, 1, 1], 4, (np.int64(4),), lambda meta: (-(-meta["n"] // meta["BLOCK"]),)]
)
def test_grids(grid):
    x, y, out, n = vectors(500)
    add[grid](x, y, out=out, n=np.int32(n), BLOCK=128, num_warps=4)
    assert (out == x + y).all()


def test_an_empty_grid_does_nothing():
    x, y, out, n = vectors(500)
    add[0,](x, y, out, n, BLOCK=128, num_warps=4)
    assert not out.any()


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.int8, np.float64])
def test_types(dtype):
    x, y, out = (9 * uniform(101)).astype(dtype), np.ones(101, dtype), zeros(101, dtype=dtype)
    add[1,](x, y, out, 101, BLOCK=256, num_warps=1)
    assert (out == x + y).all()


def test_views_are_written_only_where_they_lie():
    source, target = np.broadcast_to(uniform(9), (7, 9)), zeros(20, 20)
    gb.Kernel(kernels.copy)[1, 1](*views(source, target[14:0:-2, 2:11]), BLOCK=16)
    assert (target[14:0:-2, 2:11] == source).all() and np.count_nonzero(target) == 63


@pytest.mark.parametrize("library", ["torch", pytest.param("cuda", marks=on_a_gpu), "cupy"])
def test_other_libraries(library):
    x = uniform(12, 40)
    if library == "cupy":
        source, out = gb.array(x)[:, 1::4].T, gb.array(zeros(10, 12))
    else:
        torch, where = pytest.importorskip("torch"), "cpu" if library == "torch" else library
        source, out = torch.tensor(x, device=where)[:, 1::4].T, torch.zeros(10, 12, device=where)
    for launch in (kernel := gb.Kernel(kernels.copy)[1, 1]), kernel.trace:
        out *= 0
        launch(source, out, 10, 12, 4, 40, 12, 1, BLOCK=16)
        assert out.tolist() == x[:, 1::4].T.tolist()


Pair = collections.namedtuple("Pair", "array scale")


@triton.jit
def doubled(x):
    return 2 * x


@triton.jit
def takes_everything(out, pair, bias, negates, step, activation: tl.constexpr, BLOCK: tl.constexpr = 32):
    i = tl.arange(0, BLOCK)
    values = activation(tl.load(pair.array + i * step) * pair.scale)
    if bias is not None:
        values += tl.load(bias)
    tl.store(out + i, tl.where(negates, -values, values))


def test_tuples_none_booleans_functions_and_defaults():
    x, out = uniform(32), zeros(32)
    gb.Kernel(takes_everything)[1,](out, Pair(x, 0.25), None, True, 1, doubled)
    assert (out == -x / 2).all()


class Tensor(np.ndarray):
    """All that Triton's TensorDescriptor asks of one."""

    def data_ptr(self):
        return self.ctypes.data


@triton.jit
def doubles_tiles(source, target):
    at = [tl.program_id(0) * 16, 0]
    target.store(at, 2 * source.load(at))


@pytest.mark.parametrize("options", ["", "-arch=sm_90"])
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_descriptors_from_the_host(options, dtype):
    from triton.tools.tensor_descriptor import TensorDescriptor

    x, out = uniform(20, 24, dtype=dtype), zeros(20, 24, dtype=dtype)
    descriptors = (TensorDescriptor(array.view(Tensor), [20, 24], [24, 1], [16, 32]) for array in (x, out))
    gb.Kernel(doubles_tiles, options=options)[2,](*descriptors)
    assert (out == 2 * x).all()


@triton.jit
def by_block_pointers(x, out, n):
    tile = tl.load(tl.make_block_ptr(x, (n, n), (n, 1), (0, 0), (16, 16), (1, 0)), boundary_check=(0, 1))
    tl.store(tl.make_block_ptr(out, (n,), (1,), (0,), (16,), (0,)), tl.sum(tile, 0), boundary_check=(0,))


def test_block_pointers():
    launch, x, out = gb.Kernel(by_block_pointers)[1,], uniform(11, 11), zeros(11)
    if tuple(map(int, triton.__version__.split(".")[:2])) >= (3, 9):
        with pytest.raises(gb.CompileError, match="Block pointers have been removed"):
            launch(x, out, 11)
    else:
        launch(x, out, 11)
        assert np.allclose(out, x.sum(0), atol=1e-6)


@triton.jit
def prints(x):
    i = tl.arange(0, 32)
    tl.device_print("x", tl.load(x + i, mask=i < 3))


def test_device_print_prints_once(capsys):
    gb.Kernel(prints)[1,].trace(np.array([5, 6, 7], np.int32), num_warps=1)
    printed = capsys.readouterr().out.splitlines()
    assert len(printed) == 32 and printed[2] == "pid (0, 0, 0) idx ( 2) x: 7"


def tuned_increment():
    configs = [
        triton.Config({"BLOCK": block}, num_warps=warps)
        for block, warps in ((8, 1), (64, 64), (128, 4), (256, 2))
    ]

    @triton.autotune(configs, key=["n", "x"])
    @triton.heuristics({"IS_EVEN": lambda meta: meta["n"] % meta["BLOCK"] == 0})
    @triton.jit
    def increment(x, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr):
        tl.static_assert(BLOCK > 8)
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        mask = None if IS_EVEN else i < n
        tl.store(x + i, tl.load(x + i, mask=mask) + 1, mask=mask)

    return gb.Kernel(increment)[lambda meta: (triton.cdiv(meta["n"], meta["BLOCK"]),)]


def test_autotuning_leaves_no_trace_in_the_arrays():
    launch = tuned_increment()
    for x in zeros(300), gb.array(zeros(512)):
        launch(x, len(x))
        launch(x, len(x))
        assert (to_host(x) == 2).all()


def test_a_trace_takes_the_first_configuration_that_fits_or_the_one_that_is_named():
    launch, x = tuned_increment(), zeros(300)
    assert launch.trace(x, 300).config.startswith("BLOCK=128, num_warps=4")
    assert "2 programs of 2 warps" in repr(launch.trace(x, 300, BLOCK=256)) and (x == 2).all()
    with pytest.raises(gb.LaunchError, match="No configuration of increment has BLOCK=7"):
        launch(x, 300, BLOCK=7)


def test_counts_and_listings_are_at_the_python_line():
    arguments = vectors(1024)
    trace = add[1,].trace(*arguments, BLOCK=1024)
    line = kernels.add.fn.__code__.co_firstlineno + 4
    assert (trace.lines[line].global_load_requests, trace.lines[line].global_load_sectors) == (16, 256)
    assert add.sass(*arguments, BLOCK=1024).of("tl.store(out + i, tl.load(x").opcodes()["LDG.E.128"] == 4
    assert add.ptx(*vectors(1023), BLOCK=1024).opcodes()["ld.global.b32"] == 16
    resources = gb.Kernel(kernels.softmax_in_place).resources(uniform(128), 128, BLOCK=128)
    assert resources.registers > 8 and resources.shared_bytes >= 16


@pytest.mark.parametrize(
    ("grid", "changes", "message"),
    [
        (((1,), (128,)), {}, "Its block comes from num_warps"),
        ((1.0,), {}, "Divide with //"),
        ((1, 70000), {}, "the limit is 65,535"),
        ((2**30,), {}, "too large to emulate with 1,073,741,824 programs"),
        ((1,), {"x": [1.0]}, "`x` is a list"),
        ((1,), {"x": np.zeros(4, np.complex64)}, "no type for argument `x`"),
        ((1,), {"n": 2**70}, "does not fit"),
        ((1,), {"BLOCK": zeros(1)}, "declared tl.constexpr"),
        ((1,), {"num_wraps": 4}, "`num_wraps` is neither"),
        ((1,), {"num_warps": 3}, "power of 2"),
        ((1,), {"BLOCK": 100}, r"at line 10: arange's range must be a power of 2\n    i = tl.program_id"),
    ],
)
def test_bad_launches_say_why(grid, changes, message):
    given = dict(zip(("x", "y", "out", "n"), vectors(500), strict=True), BLOCK=128, num_warps=4)
    with pytest.raises((gb.LaunchError, gb.CompileError), match=message):
        add[grid].trace(**given | changes)


def test_a_missing_argument_is_named():
    with pytest.raises(gb.LaunchError, match="missing a required argument: 'BLOCK'"):
        add[1,](*vectors(8))


def test_it_needs_no_pytorch(tmp_path):
    (tmp_path / "torch.py").write_text("raise ModuleNotFoundError(name='torch')")
    code = f"import sys; sys.path[:0] = {[str(tmp_path), *sys.path]!r}\n"
    code += "from hardware_suite.triton_cases import TRITON\n"
    code += "case = TRITON[4]; x, y, out, n = case.arguments(); case.kernel[case.launch](x, y, out, n)\n"
    subprocess.run([sys.executable, "-c", code + "assert (out == x + y).all()"], check=True)


@on_a_gpu
def test_the_code_is_that_of_tritons_own_launch():
    torch = pytest.importorskip("torch")
    values = [
        torch.tensor(v, device="cuda") if isinstance(v, np.ndarray) else v for v in matrices(96, 81, 144)
    ]
    theirs = kernels.matmul[2, 2](*values, BLOCK=64, DEPTH=32).asm["ptx"]
    ours = gb.Kernel(kernels.matmul).ptx(*values, BLOCK=64, DEPTH=32, arch=device.current().arch).build.ptx
    assert re.sub(r"\t\.loc\t.*\n", "", ours) == re.sub(r"\t\.loc\t.*\n", "", theirs)


@on_a_gpu
def test_autotuning_finds_the_faster_configuration():
    configs = [triton.Config({"BLOCK": 32}, num_warps=1), triton.Config({"BLOCK": 1024})]
    tuned = triton.autotune(configs, key=["n"], restore_value=["x"])(kernels.add)
    x, y = gb.random(2**24), gb.random(2**24, seed=1)
    expected = x + y
    gb.Kernel(tuned)[lambda meta: (2**24 // meta["BLOCK"],)](x, y, x, 2**24)
    assert tuned.best_config is configs[1] and (x == expected).all()


@on_a_gpu
def test_timing_agrees_with_tritons_own_launch():
    torch = pytest.importorskip("torch")
    x, y, out = (torch.rand(2**26, device="cuda") for _ in range(3))
    launches = {"ours": add[2**16,], "theirs": kernels.add[2**16,]}
    times = gb.time({name: lambda f=f: f(x, y, out, 2**26, BLOCK=1024) for name, f in launches.items()})
    assert times["ours"].seconds == pytest.approx(times["theirs"].seconds, rel=0.05)


@on_a_gpu
@pytest.mark.parametrize("option", [{"num_ctas": 2}, {"launch_pdl": True}, {"launch_cooperative_grid": True}])
def test_launch_attributes(option):
    if device.current().arch != "sm_90":
        pytest.skip("needs Hopper")
    a, b, c, *sizes = matrices(256, 256, 64)
    gb.Kernel(kernels.matmul)[2, 2](a, b, c, *sizes, BLOCK=128, DEPTH=32, **option)
    assert np.allclose(c, a.astype(float) @ b.astype(float), atol=1e-4)


@triton.jit
def convert(x, out, n):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.load(x + i, mask=i < n).to(tl.float32) * 2, mask=i < n)


def test_fp8_gets_an_architecture_that_has_it():
    x, out = uniform(101, dtype=ml_dtypes.float8_e4m3fn), zeros(101, dtype=ml_dtypes.float8_e4m3fn)
    gb.Kernel(convert)[1,].trace(x, out, 101)
    assert (out.astype(np.float32) == 2 * x.astype(np.float32)).all()


@triton.jit
def sums_some_rows(x, out, steps):
    i, total = tl.arange(0, 512), tl.zeros((512,), tl.float32)
    for step in tl.range(0, steps, num_stages=3):
        total += tl.load(x + 12 // (steps - step) * 512 + i)
    tl.store(out + i, total)


def test_a_pipeline_may_divide_by_zero_past_its_last_step():
    x, out = uniform(13, 512), zeros(512)
    gb.Kernel(sums_some_rows)[1,].trace(x, out, 4)
    assert (out == x[3] + x[4] + x[6] + x[12]).all()
