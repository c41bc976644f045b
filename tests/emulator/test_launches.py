"""What a launch can do besides arithmetic: print, keep variables, be refused."""

import math

import numpy as np
import pytest
from numba import cuda, float32

from gpubook.errors import KernelFault, LaunchError, NeedsGPU

FILL = (
    "__global__ void fill(int* out, int n) { int i = blockIdx.x * blockDim.x + threadIdx.x; "
    "if (i < n) out[i] = i; }"
)


def test_printf_formats_as_c_does(emulate, capsys):
    source = r"""__global__ void k(float x, long long big) {
        char word[3] = {'o', (char)('k' + threadIdx.x), 0};
        printf("%d|%5u|%-4x|%c|%s|%s|%.2f|%e|%g|%lld|%03hhu|%*d|100%%\n",
               -1 - threadIdx.x, 7u, 255, 'z', "text", word, x, x, 1e-5, big, 260, 3, 4);
    }"""
    emulate(source, (1, 2), 2.5, -(2**40))
    rest = "2.50|2.500000e+00|1e-05|-1099511627776|004|  4|100%"
    assert capsys.readouterr().out == f"-1|    7|ff  |z|text|ok|{rest}\n-2|    7|ff  |z|text|ol|{rest}\n"


def test_what_was_printed_before_a_fault_is_shown(emulate, capsys):
    with pytest.raises(KernelFault):
        emulate('__global__ void k() { printf("before\\n"); __trap(); }', (1, 1))
    assert capsys.readouterr().out == "before\n"


def test_every_thread_of_a_3d_launch_knows_its_place(emulate):
    source = """__global__ void k(int* out) {
        int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
        int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
        int* row = out + 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
        row[0] = blockIdx.z, row[1] = blockIdx.y, row[2] = blockIdx.x;
        row[3] = threadIdx.z, row[4] = threadIdx.y, row[5] = threadIdx.x;
    }"""
    shape = (5, 7, 9, 3, 5, 7)
    out = np.zeros((*shape, 6), np.int32)
    emulate(source, (shape[2::-1], shape[:2:-1]), out)
    assert np.array_equal(out, np.moveaxis(np.indices(shape), 0, -1))


def test_device_variables_outlive_a_launch(emulate):
    source = """__device__ int count = 10;
    __device__ int* where = &count;
    __global__ void bump(int* out) { ++*where; *out = count; }"""
    out = np.zeros(1, np.int32)
    for expected in 11, 12:
        emulate(source, (1, 1), out)
        assert out[0] == expected


def test_arguments_that_overlap_are_one_memory(emulate):
    data = np.zeros(8, np.int32)
    emulate("__global__ void k(int* a, int* b) { a[4] = 5; b[3] = b[2] + 1; }", (1, 1), data[:6], data[2:])
    assert data.tolist() == [0, 0, 0, 0, 5, 6, 0, 0]


def test_a_debug_build_runs(emulate):
    source = """struct Sum { int total = 0; __device__ virtual void add(int x) { total += x; } };
    __global__ void k(int* out) {
        __shared__ int s[64];
        s[threadIdx.x] = threadIdx.x;
        __syncthreads();
        Sum sum;
        for (int i = 0; i <= threadIdx.x; i++) sum.add(s[i]);
        out[threadIdx.x] = sum.total + __shfl_xor_sync(~0u, (int)sqrtf(threadIdx.x), 1);
    }"""
    out, t = np.zeros(64, np.int32), np.arange(64)
    emulate(source, (1, 64), out, options=["-G"])
    assert np.array_equal(out, t.cumsum() + np.sqrt(t ^ 1).astype(int))


def test_a_jump_table_and_guarded_instructions_in_assembly(emulate):
    source = r"""__global__ void k(int* out) {
        int x;
        asm("{ .reg .pred p; targets: .branchtargets zero, one, two; brx.idx %1, targets;\n"
            "zero: mov.s32 %0, 10; bra done; one: mov.s32 %0, 20; bra done; two: mov.s32 %0, 30;\n"
            "done: setp.gt.u32 p, %2, 3; @!p add.s32 %0, %0, -1; }"
            : "=r"(x) : "r"(threadIdx.x % 3), "r"(threadIdx.x));
        out[threadIdx.x] = x;
    }"""
    out = np.zeros(6, np.int32)
    emulate(source, (1, 6), out)
    assert out.tolist() == [9, 19, 29, 9, 20, 30]


def test_128_bit_division(emulate):
    source = "__global__ void k(long long* x) { x[0] = (__int128)x[0] * x[1] / x[2]; }"
    values = np.array([3**38, 7**20, 5**25])
    emulate(source, (1, 1), values, options=["--device-int128"])
    assert values[0] == 3**38 * 7**20 // 5**25


def test_numba_s_own_features(emulate, capsys):
    table = np.array([1.5, 2.5, 4.0])

    @cuda.jit
    def k(points, waves, out, scale):
        i = cuda.grid(1)
        if i >= out.size:
            return
        own = cuda.local.array(3, float32)
        weights = cuda.const.array_like(table)
        for j in range(3):
            own[j] = points[i].x * weights[j]
        cuda.syncthreads()
        out[i] = scale * own[points[i].n % 3] + abs(waves[i] * waves[i]) + math.atan2(i, 2.0)
        if i == 2:
            print("thread", i, 0.5)

    points = np.array([(x, -x) for x in range(5)], np.dtype([("x", np.float32), ("n", np.int64)], align=True))
    waves, out, i = np.arange(5) * (1 + 1j), np.zeros(5), np.arange(5)
    emulate(k, (1, 32), points, waves, out, 2.0)
    assert np.allclose(out, 2 * i * table[-i % 3] + 2 * i**2 + np.arctan2(i, 2))
    assert capsys.readouterr().out == "thread 2 0.500000\n"


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("int* p = (int*)malloc(4); *p = 1; *(int**)out = p;", "malloc"),
        ('asm("prmt.b32.f4e %0, %0, %0, %0;" : "+r"(*out));', "prmt.b32.f4e"),
        ('asm("mov.u32 %0, %%pm0;" : "=r"(*out));', "%pm0"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(emulate, body, name):
    with pytest.raises(NeedsGPU, match=f"{name}.* at line 3.*needs a GPU"):
        emulate(f"\n__global__ void k(int* out) {{\n{body} }}", (1, 1), np.zeros(2, np.int32))


def test_too_many_threads_are_refused_with_a_size_that_would_do(emulate):
    out = np.zeros(4, np.int32)
    with pytest.raises(LaunchError, match=r"too large to emulate.*131,072 blocks"):
        emulate(FILL, (2**20, 256), out, 4)
    assert not out.any()


def test_too_much_work_is_refused_and_leaves_the_arrays_alone(emulate, capsys):
    source = """__global__ void k(float* out, int n) {
        float x = threadIdx.x;
        for (int i = 0; i < n; i++) x = x * 0.5f + 1;
        if (blockIdx.x == 0) { out[threadIdx.x] = x; printf("ran"); }
    }"""
    out = np.zeros(1024, np.float32)
    with pytest.raises(LaunchError, match=r"too large to emulate.*A grid of [\d,]+ blocks"):
        emulate(source, (30_000, 1024), out, 4000)
    assert not out.any()
    assert capsys.readouterr().out == ""


def test_limits_on_a_block(emulate):
    out = np.zeros(1, np.int32)
    with pytest.raises(LaunchError, match="300,000 bytes of shared memory"):
        emulate(FILL, (1, 1, 300_000), out, 1)
    with pytest.raises(LaunchError, match="extern __shared__"):
        emulate("__global__ void k(int* o) { __shared__ int s[20000]; s[*o] = 1; *o = s[9]; }", (1, 1), out)
    with pytest.raises(LaunchError, match="__launch_bounds__ of k allow 128"):
        emulate("__global__ void __launch_bounds__(128) k() {}", (1, 129))
