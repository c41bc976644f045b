"""Arguments with more to them than an address: structs that hold arrays, and strided views."""

from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest

import gpubook as gb

SOURCE = """
struct Shape { short width; int height; };
struct Matrix : Shape { const float* elements; };
struct Job { Matrix in[2]; float* out; float2 scale; union { int i; float f; } bias; Job* next; };
__global__ void k(Job job, int extra) {
    int i = threadIdx.x;
    if (i < job.in[0].width * job.in[0].height + extra)
        job.out[i] = job.scale.x * job.in[0].elements[i] + job.scale.y * job.in[1].elements[i] + job.bias.f;
}"""
Matrix = namedtuple("Matrix", "elements width height")


@dataclass
class Scale:
    x: float
    y: float


@pytest.fixture(params=["nvrtc", "clang"])
def kernel(request, monkeypatch):
    if request.param == "clang":
        monkeypatch.setenv("GPUBOOK_COMPILER", "clang")
    return gb.Kernel(SOURCE)


def job(**changes):
    a = np.arange(6, dtype=np.float32)
    a.flags.writeable = False
    matrices = [(3, 2, a), Matrix(gb.array(a * a), 3, 2)]
    found = {"in": matrices, "out": gb.poisoned(6), "scale": Scale(2, 10), "bias": {"f": 0.5}, "next": None}
    return found | changes


def test_a_struct_holds_arrays(kernel):
    on_device = job()
    on_device["in"][0] = on_device["in"][1]._replace(elements=gb.array(np.arange(6, dtype=np.float32)))
    for run in (kernel[1, 8], kernel[1, 8].trace):
        for given in (job(), on_device, on_device | {"out": gb.poisoned(6)}):
            run(given, 0)
            gb.check(given["out"], [2 * i + 10 * i * i + 0.5 for i in range(6)])


def test_a_fault_names_the_member(kernel):
    with pytest.raises(gb.KernelFault, match=r"line 8.*element 6 of `job.in\[0\].elements`"):
        kernel[1, 8].trace(job(), 1)


def test_a_race_through_a_member_is_found(kernel):
    given, both = job(), np.zeros(7, np.float32)
    given["in"][0], given["out"] = (3, 2, both[1:]), both[:6]
    with pytest.raises(gb.KernelFault, match="Data race"):
        kernel[1, 8].trace(given, 0)


@pytest.mark.parametrize(
    ("given", "phrase"),
    [
        (job(out=np.zeros(6)), "`job.out` is declared a pointer to float32, but the array holds float64"),
        (job(out=np.frombuffer(bytes(24), np.float32)), "`job.out` is read-only"),
        (job(out=np.zeros(12, np.float32)[::2]), "`job.out` is a strided"),
        (job(scale=(1, 2, 3)), "`job.scale` is a struct with the members x, y"),
        (job(scale={"x": 1}), "Missing: y"),
        (job(size=1), "has no 'size'"),
        (job(bias={"i": 1, "f": 2}), "only one of i and f"),
        (job(**{"in": [(1, 1, None)]}), "an array of 2"),
        (job(**{"in": [(1 << 20, 1, None)] * 2}), r"`job.in\[0\].width`.*does not fit"),
        (7, "Give a dict"),
    ],
)
def test_wrong_members_are_named(given, phrase):
    with pytest.raises(gb.LaunchError, match=phrase):
        gb.Kernel(SOURCE)[1, 8](given, 0)


VIEWS = [lambda a: a.T, lambda a: a[1::2, :5], lambda a: a[::-1, ::-3], lambda a: a[2:4, 1:3]]


@pytest.mark.parametrize("view", VIEWS)
def test_a_torch_accessor_takes_an_array(view):
    source = """template <class T> __global__ void k(torch::PackedTensorAccessor32<T, 2> a) {
        a[blockIdx.x][threadIdx.x] += 10 * blockIdx.x + threadIdx.x;
    }"""
    ours, wanted = np.ones((2, 6, 7), np.float16)
    rows, columns = view(ours).shape
    gb.Kernel(source, name="k<at::Half>")[rows, columns](view(ours))
    view(wanted)[...] += 10 * np.arange(rows)[:, None] + np.arange(columns)
    assert (ours == wanted).all()


@pytest.fixture(scope="module")
def add_in_python():
    from numba import cuda

    @cuda.jit
    def add(a, b):
        row, column = cuda.blockIdx.x, cuda.threadIdx.x
        a[row, column] += b[row, column]

    return gb.Kernel(add)


@pytest.mark.parametrize("view", VIEWS)
def test_numba_takes_strided_arrays(add_in_python, view):
    ours, wanted = np.ones((2, 6, 7), np.float32)
    rows, columns = view(ours).shape
    addend = np.broadcast_to(np.arange(columns, dtype=np.float32), (rows, columns))
    add_in_python[rows, columns](view(ours), addend)
    view(wanted)[...] += addend
    assert (ours == wanted).all()
    with pytest.raises(gb.KernelFault, match=f"Out-of-bounds.*thread {columns} of block 0"):
        add_in_python[rows, columns + 1].trace(view(ours), addend)
