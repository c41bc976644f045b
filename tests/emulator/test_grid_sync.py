"""Cooperative launches, and their mistakes."""

import numpy as np
import pytest

import gpubook as gb
from gpubook import emulator
from gpubook.compiler.geometry import Geometry
from gpubook.emulator import budget

# One kernel, since NVIDIA's header takes a second to compile.
SOURCE = """#include <cooperative_groups.h>
#define WRITE if (i < n) a[i] = i;
#define READ if (i < n) b[i] = a[n - 1 - i];
#define WAIT grid.barrier_wait(static_cast<unsigned&&>(token));
__global__ void k(int* a, int* b, int n, int line) {
    auto grid = cooperative_groups::this_grid(); int i = grid.thread_rank();
    if (line == 7) { WRITE grid.sync(); READ }
    if (line == 8) { if (i >= n) return; WRITE grid.sync(); READ }
    if (line == 9) for (int j = 0; j <= blockIdx.x; j++) grid.sync();
    if (line == 10) { WRITE grid.sync(); READ if (i < n) a[i] = 0; }
    if (line == 11) while (n) grid.sync();
#ifndef __clang__
    if (line == 13) { WRITE auto token = grid.barrier_arrive(); WAIT READ }
    if (line == 14) { auto token = grid.barrier_arrive(); WRITE WAIT READ }
#endif
    if (line == 16) { if (i % 2 == 0) grid.sync(); WRITE }
}"""


@pytest.fixture(params=["nvrtc", "clang"])
def compiler(request, monkeypatch):
    if request.param == "clang":
        monkeypatch.setenv("GPUBOOK_COMPILER", "clang")


def run(line, launch=(3, 64), n=100):
    a, b = np.zeros(n, np.int32), np.zeros(n, np.int32)
    gb.Kernel(SOURCE)[launch].trace(a, b, n, line)
    return b


@pytest.mark.parametrize("launch", [(3, 64), (132, 256)])
def test_it_orders_all_blocks(compiler, launch):
    n = launch[0] * launch[1] - 5
    assert (run(7, launch, n) == np.arange(n)[::-1]).all()


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        (8, "thread 0 of block 2 has ended without"),
        (9, "thread 0 of block 0 has ended without"),
        (10, "Data race"),
        (16, "not all threads reach"),
    ],
)
def test_mistake(compiler, line, phrase):
    with pytest.raises(gb.KernelFault, match=phrase) as raised:
        run(line)
    assert raised.value.line == line


def test_what_lies_between_arriving_and_waiting_is_not_ordered():
    assert run(13)[0] == 99
    with pytest.raises(gb.KernelFault, match="Data race"):
        run(14)


def test_a_loop_of_syncs_may_never_end(small_budget, monkeypatch):
    monkeypatch.setattr(budget, "LAUNCH_LIMIT", 1e8)
    with pytest.raises(gb.KernelFault, match="never ends"):
        run(11)


def test_all_blocks_must_fit_at_once():
    with pytest.raises(gb.LaunchError, match=r"265 blocks.*at most 264"):
        run(7, (265, 1024))


def test_it_needs_a_cooperative_launch():
    program = gb.Kernel(SOURCE).program
    arguments = program.bind([np.zeros(9, np.int32), np.zeros(9, np.int32), 9, 7])
    geometry = Geometry.parse((2, 32))
    with pytest.raises(gb.KernelFault, match="without a cooperative launch at line 7"):
        emulator.run(program.build(None), geometry, arguments, False, program.unoptimized(), {}, False)


def test_numba():
    from numba import cuda

    @cuda.jit
    def reverse(a, b):
        i = cuda.grid(1)
        a[i] = i
        cuda.cg.this_grid().sync()
        b[i] = a[a.size - 1 - i]

    a, b = np.zeros(96, np.int32), np.zeros(96, np.int32)
    kernel = gb.Kernel(reverse)
    kernel[3, 32](a, b)
    assert (b == np.arange(96)[::-1]).all()
    assert kernel.resources(a, b).registers > 0
