"""A warp's recorded steps, for a trace and for a fault."""

import json
import pickle

import numpy as np
import pytest
import test_faults
from hardware_suite import expected
from hardware_suite.planted import PLANTED
from hardware_suite.requests import REQUESTS
from numba import cuda

import gpubook as gb
from gpubook.emulator.watch import inputs, recorder

TRANSPOSE = """__global__ void transpose(const float* in, float* out, int n) {
    __shared__ float tile[32][32];
    int y = threadIdx.y, x = threadIdx.x, top = blockIdx.y * 32, left = blockIdx.x * 32;
    tile[y][x] = in[(top + y) * n + left + x];
    __syncthreads();
    out[(left + y) * n + top + x] = tile[x][y];
}"""
LOOP = """__global__ void k(int* out, int rounds) {
    for (int i = 0; i < rounds; i++)
        out[threadIdx.x + i / 700] = i;
}"""


@pytest.fixture(params=["nvrtc", "clang"])
def compiler(request, monkeypatch):
    monkeypatch.setenv("GPUBOOK_COMPILER", request.param)


def transposed(source=TRANSPOSE):
    return gb.Kernel(source)[(2, 2), (32, 32)].trace(gb.random((64, 64)), np.zeros(4096, np.float32), 64)


def fault_of(launch, *arguments):
    with pytest.raises(gb.KernelFault) as raised:
        launch(*arguments)
    return raised.value


def element(watch, step, lane):
    access = step.access
    return watch.arrays[access.arrays[lane]].element(access.offsets[lane], access.size)


def blamed(watch):
    """For each party: its block and thread, its line, and what it does to which element."""
    for party in watch.parties:
        warp = watch.warps[party.warp]
        step = warp.steps[party.step]
        deed = (step.access.operation, element(watch, step, party.lane)) if step.access else (step.event,)
        yield warp.block, warp.threads[party.lane], step.line, *deed


def test_any_warp_of_any_block(compiler):
    trace = transposed()
    watch = trace.watch(block=(1, 0), warp=3, line=6)
    assert [
        (s.line, s.event or (s.access and (element(watch, s, 2), s.access.cost))) for s in watch.steps
    ] == [
        (3, None),
        (4, ("in[226]", 4)),
        (4, ("tile[3][2]", 0)),
        (5, "barrier"),
        (6, ("tile[2][3]", 31)),
        (6, ("out[2242]", 4)),
        (7, "end"),
    ]
    assert watch.steps[watch.step].access.passes == tuple(range(32))
    assert not watch.warps[0].is_cut and not watch.is_optimized
    assert repr(watch) == "transpose: the steps of warp 3 of block (1, 0), emulated"
    assert watch == trace.watch(1, 3) and trace.watch(line=4).step == 1
    assert json.loads(json.dumps(watch.state())) == watch.state()


def test_branches_calls_loops_and_a_ragged_warp(compiler, emulate):
    source = """__device__ float twice(float v) {
        return 2 * v;
    } struct Point { float x, y; };
    __global__ void k(const Point* points, float* out) {
        float v = 0;
        if (threadIdx.x % 2) {
            v = twice(points[threadIdx.x].y);
        } else {
            for (int i = 0; i < 9; i++) v += i;
        }
        out[threadIdx.x] = v;
    }"""
    watch = emulate(source, (1, 40), np.zeros(40, "f4,f4"), np.zeros(40, np.float32)).watch(warp=1)
    lines = [(5, 0xFF), (6, 0xFF), (7, 0xAA), (2, 0xAA), (7, 0xAA), (9, 0x55), (11, 0xFF), (12, 0xFF)]
    assert [(step.line, step.mask) for step in watch.steps] == lines
    assert watch.steps[5].rounds == 9 and watch.step == 2
    assert element(watch, watch.steps[2], 1) == "points[33].y"
    assert watch.warps[0].threads == tuple(map(str, range(32, 40)))


@pytest.mark.parametrize("case", REQUESTS[::4], ids=lambda case: case.name)
def test_sectors_and_conflicts_are_the_h100s(case):
    trace = case.kernel[case.launch].trace(*case.arguments())
    accesses = [step.access for step in trace.watch().steps if step.access]
    for name, count in expected.counters(case.name).items():
        space, operation, what = name.split("_")
        alike = [access for access in accesses if (access.space, access.operation) == (space, operation)]
        assert what == "requests" or sum(access.cost for access in alike) == count
    for access in (access for access in accesses if access.space == "shared" and access.operation != "copy"):
        words = {}
        for offset, number in zip(access.offsets, access.passes, strict=True):
            for word in range(offset // 4, (offset + access.size + 3) // 4) if offset is not None else ():
                assert words.setdefault((number, word % 32), word) == word  # one word per bank and pass
        assert 1 <= len(set(access.passes) - {None}) - access.cost <= max(access.size // 4, 1)


def test_it_neither_needs_nor_changes_the_arrays_and_variables(capsys):
    source = """__device__ int base = 3;
    __global__ void k(int* index, int* same) {
        int i = index[threadIdx.x];
        same[i] = base + 100 * i;
        __syncthreads();
        if (threadIdx.x == 0) { printf("ran"); base++; index[base + same[7] / 100] = 0; }
    }"""
    kernel, data = gb.Kernel(source), np.arange(64, dtype=np.int32)
    trace = kernel[1, 32].trace(data[32:], data)
    data[:] = -1
    for watch in trace.watch(), pickle.loads(pickle.dumps(trace)).watch():
        stores = [step for step in watch.steps if step.access and step.access.operation == "store"]
        assert element(watch, stores[0], 5) == "same[37]"
        assert "same[36]" in [element(watch, step, 0) for step in stores]
    assert (data == -1).all() and kernel.variables["base"] == 4
    assert capsys.readouterr().out == "ran"


def test_a_block_sees_what_earlier_blocks_did_by_atomics(emulate):
    source = "__global__ void k(int* next, int* out) { out[atomicAdd(next, 1)] = 1; }"
    watch = emulate(source, (5, 1), np.zeros(1, np.int32), np.zeros(5, np.int32)).watch(block=4)
    assert [element(watch, step, 0) for step in watch.steps if step.access] == ["next[0]", "out[4]"]


def test_a_launch_that_is_not_traced_keeps_nothing(monkeypatch):
    monkeypatch.setattr("gpubook.gpu.device.current", lambda: None)
    monkeypatch.setattr(inputs.Inputs, "before", None)
    gb.Kernel(LOOP)[1, 32](out := np.zeros(32, np.int32), 3)
    assert (out == 2).all()


def test_a_long_run_is_cut_and_a_late_fault_is_kept(emulate):
    warp = emulate(LOOP, (1, 1), np.zeros(1, np.int32), 700).watch().warps[0]
    assert warp.is_cut and len(warp.steps) == recorder.MOST_STEPS
    watch = fault_of(emulate, LOOP, (1, 1), np.zeros(1, np.int32), 900).watch()
    assert len(watch.steps) == recorder.MOST_STEPS and not watch.warps[0].is_cut
    assert (watch.steps[0].number, watch.steps[watch.step].number) == (1, 1402)
    assert list(blamed(watch)) == [("0", "0", 3, "store", "out[1]")]


def test_a_race_shows_both_accesses(compiler):
    fault = fault_of(transposed, TRANSPOSE.replace("__syncthreads();", ""))
    assert fault.lines == (6, 4)
    assert list(blamed(fault.watch())) == [
        ("(0, 0)", "(1, 0)", 6, "load", "tile[1][0]"),
        ("(0, 0)", "(0, 1)", 4, "store", "tile[1][0]"),
    ]
    assert [warp.warp for warp in fault.watch(warp=5).warps] == [5, 0, 1]


def test_of_a_loops_rounds_it_shows_the_two_that_race(emulate):
    source = """__global__ void k(int* out) {
        __shared__ int s[64];
        for (int i = 0; i < 5; i++) {
            s[threadIdx.x] = i;
            __syncthreads();
            out[threadIdx.x] += s[63 - threadIdx.x];
            if (i != 2) __syncthreads();
        }
    }"""
    watch = fault_of(emulate, source, (1, 64), np.zeros(64, np.int32)).watch()
    barriers = [[step.event for step in watch.warps[p.warp].steps].count("barrier") for p in watch.parties]
    assert barriers == [5, 5]
    (*_, wrote, stored), (*_, read, loaded) = blamed(watch)
    assert (wrote, read) == ("store", "load") and stored == loaded


def test_a_race_between_blocks_and_a_fault_in_the_last(emulate):
    source = "__global__ void k(int* out, int n) { out[blockIdx.x % n] = blockIdx.x; }"
    race = fault_of(emulate, source, (600, 1), np.zeros(599, np.int32), 599)
    assert sorted(blamed(race.watch())) == [(block, "0", 1, "store", "out[0]") for block in ("0", "599")]
    outside = fault_of(emulate, source, (600, 1), np.zeros(599, np.int32), 600)
    assert list(blamed(outside.watch())) == [("599", "0", 1, "store", "out[599]")]


def test_a_skipped_barrier_shows_who_waits_and_who_has_gone(emulate):
    source = (
        "__global__ void k(int* out) {\n if (threadIdx.x < 32) __syncthreads();\n out[threadIdx.x] = 1;\n}"
    )
    watch = fault_of(emulate, source, (1, 64), np.zeros(64, np.int32)).watch()
    assert list(blamed(watch)) == [("0", "0", 2, "barrier"), ("0", "32", 4, "end")]


def stops_at_its_step(fault):
    watch = fault.watch()
    assert watch.fault == str(fault) and len(watch.parties) == len(fault.suspects) > 0
    assert watch.steps[watch.step].line == fault.line
    for party in watch.parties:
        warp = watch.warps[party.warp]
        assert f"thread {warp.threads[party.lane]} of block {warp.block}" in str(fault)
        assert warp.steps[party.step].mask >> party.lane & 1
    for index, warp in enumerate(watch.warps):
        assert max(party.step for party in watch.parties if party.warp == index) == len(warp.steps) - 1


@pytest.mark.parametrize("planted", PLANTED, ids=lambda planted: planted.case.name)
def test_a_planted_fault_stops_at_its_step(planted, small_budget):
    case = planted.case
    stops_at_its_step(fault_of(case.kernel[case.launch].trace, *case.arguments()))


@pytest.mark.parametrize("name", test_faults.MISTAKES)
def test_a_mistake_stops_at_its_step(emulate, small_budget, name):
    source = test_faults.HEAD + test_faults.MISTAKES[name][0] + "\n}"
    stops_at_its_step(fault_of(emulate, source, (1, 64), np.arange(64, dtype="i4"), np.zeros(128, "i4")))


def test_an_endless_loop_is_not_waited_for_again(emulate, small_budget):
    source = """__global__ void k(int* out) {
        for (int i = 0; i < 99; i++) out[0] = i;
        do {
            out[1]++;
        } while (out[0]);
    }"""
    watch = fault_of(emulate, source, (1, 1), np.zeros(2, np.int32)).watch()
    assert watch.warps[0].is_cut and watch.steps[watch.step].line in (4, 5) and len(watch.steps) < 300


def test_each_of_all_faults():
    source = "__global__ void k(int* out) {\n out[threadIdx.x + 1] = 1;\n out[0] = threadIdx.x;\n}"
    trace = gb.Kernel(source)[1, 32].trace(np.zeros(32, np.int32), all_faults=True)
    assert [fault.line for fault in trace.faults] == [2, 3]
    for fault in trace.faults:
        stops_at_its_step(fault)
    assert trace.watch().steps[-1].event == "end"


def test_numba(emulate):
    @cuda.jit
    def flip(matrix, out):
        x, y = cuda.grid(2)
        out[x, y] = matrix[y, x]

    watch = emulate(flip, (1, (8, 4)), np.zeros((4, 8), np.float32), np.zeros((8, 4), np.float32)).watch()
    assert [element(watch, step, 10) for step in watch.steps if step.access] == ["matrix[1, 2]", "out[2, 1]"]
    assert "matrix[y, x]" in dict(watch.source)[next(step.line for step in watch.steps if step.access)]


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"warp": 32}, "warp must be a whole number from 0 to 31, not 32"),
        ({"block": 4}, "block must be a whole number from 0 to 3"),
        ({"block": (0, 2)}, "The block's y must be a whole number from 0 to 1"),
        ({"block": "1"}, "block must be"),
        ({"line": 2}, "no step at line 2. Its steps are at lines 3, 4, 5, 6, 7"),
    ],
)
def test_a_bad_choice_is_refused(choice, cause):
    with pytest.raises(gb.Error, match=cause):
        transposed().watch(**choice)


def test_what_cannot_be_watched_says_why(monkeypatch):
    monkeypatch.setattr(inputs, "MOST_BYTES", 1000)
    with pytest.raises(gb.Error, match="too much to keep"):
        transposed().watch()
    with pytest.raises(gb.Error, match="that the emulator found"):
        gb.KernelFault("elsewhere").watch()
