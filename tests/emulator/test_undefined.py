"""Undefined behaviour is never called right, and what is only held or thrown away raises no alarm."""

import numpy as np
import pytest
from numba import cuda

import gpubook as gb
from gpubook.compiler.front_ends.numba import assume_device
from gpubook.errors import KernelFault, NeedsGPU

pytestmark = pytest.mark.usefixtures("small_budget")

WMMA = (
    "using namespace nvcuda::wmma; __shared__ half h[256]; for (int i = t; i < 256; i += 32) h[i] = 1;"
    "__syncwarp(); fragment<matrix_a, 16, 16, 16, half, row_major> a; load_matrix_sync(a, h, 16);"
    "fragment<matrix_b, 16, 16, 16, half, row_major> b; load_matrix_sync(b, h, 16);\n"
    "fragment<accumulator, 16, 16, 16, float> c; {}\n"
    "mma_sync(c, a, b, c); store_matrix_sync(out, c, 16, mem_row_major);"
)
HELPERS = (
    "struct Pair { float a, b; }; "
    "__device__ float positive(float x) { if (x > 0) return x; } "
    "__device__ void fill(float* p, int n) { for (int i = 0; i < n; i++) p[i] = i; } "
    "__device__ void if_positive(float x, float& y) { if (x > 0) y = x; } "
)

# Each body starts on line 2, and runs in 32 threads unless it says otherwise. `in` holds -1, -2 and so on.
WRONG = {
    "a product that overflows": (
        "int row = t * 9000;\n long long at = row * row;\n out[t] = at;",
        "at line 4: thread 6 of block 0 stores in `out` a value that comes from arithmetic at line 3 whose",
    ),
    "infinity plus a step": (
        "int far = 2147483647;\n if (far + n < 5) out[threadIdx.x] = 1;",
        "for an `int`",
    ),
    "a mask of all 32 lanes": ("unsigned below = (1u << (t + 1)) - 1; out[t] = below;", "not from 0 to 31"),
    "a negative shift": ("out[t] = 256ll >> (t - 1);", "not from 0 to 63"),
    "a sum with no start": (
        "float sum;\n for (int k = 0; k < n; k++) sum += in[k];\n out[t] = sum;",
        "at line 4: thread 0 of block 0 stores in `out` a value that comes from `sum`, "
        "which is declared at line 2",
    ),
    "an integer sum": ("int sum;\n for (int k = 0; k < 4; k++) sum += in[k];\n out[t] = sum;", "`sum`"),
    "a maximum with no start": (
        "float m; for (int k = 0; k < n; k++) m = fmaxf(m, in[k]); out[t] = m;",
        "`m`",
    ),
    "a value set on one path": ("float v; if (t < n) v = in[t]; out[t] = v;", "thread 8 of block 0 stores"),
    "set on one path by a call": ("float y; if_positive(in[t], y); out[t] = y;", "`y`"),
    "a branch": ("bool found; if (in[t] > 0) found = true;\n if (found) out[t] = 1;", "branches on"),
    "an index": ("int i; if (t < n) i = t; out[i] = 1;", "computes an address from"),
    "a loop counter": ("for (int k; k < n; k++) out[t] += 1;", "`k`"),
    "an atomic": ("float v; if (t < n) v = 1; atomicAdd(out, v);", "`v`"),
    "a local array": ("float acc[4]; for (int r = 0; r < 4; r++) acc[r] += in[r]; out[t] = acc[1];", "`acc`"),
    "part of a local array": ("float acc[4]; fill(acc, 3); out[t] = acc[t % 4];", "thread 3 of block 0"),
    "a member": ("Pair p; p.a = 1; ((Pair*)out)[t] = p;", "a part of `p`"),
    "a vector's component": ("float4 v; v.x = v.y = v.z = 1; ((float4*)out)[t] = v;", "a part of `v`"),
    "through shared memory": ("float v; if (t) v = 1; s[t] = v; __syncthreads(); out[t] = s[31 - t];", "`v`"),
    "through a shuffle": ("float v; if (t) v = 1; out[t] = __shfl_sync(~0u, v, 0);", "`v`"),
    "times zero": ("float old; out[t] = in[t] + 0.f * old;", "`old`"),
    "a fragment": (WMMA.format(""), "Call fill_fragment"),
    "no return": ("out[t] = positive(in[t]);", "ends without a `return`"),
    "a division by zero": ("out[t] = 8 / (t % n);", "an integer division by zero at line 2"),
    "lanes that do not exist": (
        "float m = in[t];\n for (int d = 16; d; d /= 2) m = fmaxf(m, __shfl_down_sync(~0u, m, d));\n"
        "if (t == 0) *out = m;",
        "the shuffle at line 3",
        17,
    ),
    "lanes that have returned": (
        "if (t >= n) return; out[t] = __shfl_down_sync(~0u, in[t], 4);",
        "not active",
    ),
    "a shuffle of odd width": ("out[t] = __shfl_sync(~0u, in[t], 0, 12);", "not a power of two"),
    "a local array too small": (
        "float acc[2] = {0};\n for (int r = 0; r < 8; r++) acc[r] += in[r];\n out[t] = acc[0];",
        "at line 3: thread 0 of block 0 reads element 2 of `acc`, but it has 2 elements",
    ),
    "one local array into the next": (
        "float a[2] = {}, b[2] = {}; a[n / 4] = 1; out[t] = a[0] + b[0];",
        "`a`",
    ),
    "past a row": (
        "__shared__ float m[4][8]; m[t / 8][t % 8] = t; __syncthreads(); out[t] = m[0][t];",
        "uses `m[…][8]`, but the array is `m[4][8]`",
    ),
    "past an array of structs": (
        "__shared__ Pair q[8]; if (t < 8) q[t] = {1, 2}; __syncthreads(); Pair p = q[t]; out[t] = p.a + p.b;",
        "element 8 of the shared array `q`, but it has 8 elements",
    ),
    "past a member, into padding": (
        "struct alignas(16) S { float at[3]; } v = ((const S*)in)[1];\n out[t] = v.at[t % 4];",
        "thread 3 of block 0 uses index 3 where axis 0 has length 3",
    ),
    "past a member, into the next": (
        "struct { int tag; float a[2], b[2]; } v[2] = {};\n v[t % 2].a[t % 3] = 1; out[t] = v[0].b[0];",
        "uses index 2 where axis 0 has length 2",
    ),
    "past a member, by reference": (
        "struct alignas(16) S { float at[3]; } v = {};\n if_positive(1, v.at[t % 4]);\n out[t] = v.at[0];",
        "at line 3: thread 3 of block 0 uses index 3",
    ),
    "a vote as a barrier": ("s[t] = t; if (__any_sync(~0u, t)) out[t] = s[t ^ 1];", "Data race in shared"),
    "a shuffle as a barrier": ("s[t] = t; out[t] = __shfl_sync(~0u, t, 0); out[t] += s[t ^ 1];", "Data race"),
    "a match as a barrier": ("s[t] = t; if (__match_any_sync(~0u, n)) out[t] = s[t ^ 1];", "Data race"),
    "a reduction as a barrier": ("s[t] = t; if (__reduce_add_sync(~0u, t)) out[t] = s[t ^ 1];", "Data race"),
    "a shuffle that meets __syncwarp": (
        "int v = t; if (t < 16) v += __shfl_down_sync(~0u, v, 8);\n __syncwarp(); out[t] = v;",
        "Wrong mask at line 2",
    ),
    "a shuffle that meets a vote": (
        "out[t] = t < 16 ? __shfl_sync(~0u, t, 0) : __ballot_sync(~0u, 1);",
        "Wrong mask",
    ),
    "a scan in place": (
        "s[t] = t; for (int d = 1; d < 64; d *= 2) { __syncthreads(); if (t >= d) s[t] += s[t - d]; }"
        "out[t] = s[t];",
        "Read into a temporary, call __syncthreads(), then write.",
        64,
    ),
}

RIGHT = {
    "a hash that keeps only low bits": ("int h = t * 1103515245 + 12345;\n out[t] = (h & 255) < 256;", 1),
    "unsigned numbers wrap": (
        "unsigned h = t + 9;\n h = h * 1664525 * 99999 + 5;\n int a = t * 2654435761u;\n"
        "int b = (unsigned)t * 2000000000;\n int c = threadIdx.x * 2000000000;\n int d = 2000000000 *\n"
        "unsigned(t);\n out[t] = h + a != 0.5 && b == c && c == d;",
        1,
    ),
    "an overflow that is thrown away": ("int big = t * 2000000000;\n out[t] = t > 1 || big >= 0;", 1),
    "a long shift that is guarded": ("int k = t + 1; out[t] = (k < 32 ? 1u << k : 2u) > 1;", 1),
    "never used": ("float unused; out[t] = 1;", 1),
    "used only where it was set": ("float v; if (t < n) v = 1; out[t] = t < n ? v : 1;", 1),
    "copied and thrown away": (
        "float v[4], w[4]; v[0] = 1; for (int i = 0; i < 4; i++) w[i] = v[i]; out[t] = w[0];",
        1,
    ),
    "masked away": ("unsigned w; ((char*)&w)[0] = 1; out[t] = w & 0xFF;", 1),
    "a fragment that was filled": (WMMA.format("fill_fragment(c, 0);"), 16),
    "lanes whose values are dropped": (
        "if (t >= n) { out[t] = 1; return; } float v = __shfl_down_sync(~0u, 1.f, 4);out[t] = t < 4 ? v : 1;",
        1,
    ),
    "unwritten shared memory, dropped": (
        "if (t < n) s[t] = 1; __syncthreads(); float v = s[t]; out[t] = t < n ? v : 1;",
        1,
    ),
    "a racing read, dropped": ("float v = out[min(t + 31, 31)]; out[t] = t == 31 ? v + 1 : 1;", 1),
    "a pointer that walks every row": (
        "__shared__ float m[4][8]; float* p = &m[0][0]; p[t] = 1; __syncthreads(); out[t] = m[t % 4][t / 4];",
        1,
    ),
    "rows that start at zero": ("float m[8][8] = {}; m[t % 8][t / 8] = 1; out[t] = m[t % 8][t / 8];", 1),
    "members and unions": (
        "struct { char c[3]; float a[2], b[5]; } v[2] = {}; union { float few[2], all[4]; } u;"
        "v[t % 2].b[t % 5] = u.all[t % 4] = 1; out[t] = v[t % 2].b[t % 5] * u.all[t % 4] + v[1].c[t % 3];",
        1,
    ),
    "the end of a member, as a pointer": (
        "struct { float a[2], b; } v = {}; fill(&v.a[n / 4], 0);\n fill(v.a + n / 4, 0); out[t] = 1 + v.b;",
        1,
    ),
    "a 64-bit index": (
        "__shared__ float m[4][8]; size_t r = t / 8, c = t % 8; m[r][c] = 1; __syncthreads();"
        "out[t] = m[3 - r][c];",
        1,
    ),
    "a pointer one past the end": (
        "float a[3]; fill(a, 3); for (float* p = a; p != a + 3; p++) out[t] += *p;",
        3,
    ),
    "a division that is guarded": ("int d = t % n; out[t] = d ? d / d : 1;", 1),
    "a named barrier counts whole warps": ('asm volatile("bar.sync 1, 64;"); out[t] = 1;', 1, 48),
}


def run(body, threads=32, **options):
    source = f"{HELPERS}__global__ void k(const float* in, float* out, int n) {{ int t = threadIdx.x; "
    source += f"__shared__ float s[64];\n{body} }}"
    out = np.zeros(256, np.float32)
    trace = gb.Kernel(source, options=["--pre-include=mma.h"] * ("wmma" in body))[1, threads].trace(
        -np.arange(1, 65, dtype=np.float32), out, 8, **options
    )
    return trace, out[:threads]


@pytest.mark.parametrize("name", WRONG)
def test_wrong(name):
    body, phrase, *threads = WRONG[name]
    with pytest.raises(KernelFault) as raised:
        run(body, *threads)
    assert phrase in str(raised.value)


@pytest.mark.parametrize("name", RIGHT)
def test_right(name):
    body, value, *threads = RIGHT[name]
    assert (run(body, *threads)[1] == value).all()


def test_a_structs_padding_may_be_stored_but_not_its_members(emulate):
    source = """struct Gappy {{ char tag; double value; }};
    __global__ void k(Gappy* out) {{ Gappy g; g.tag = 1; {} *out = g; }}"""
    out = np.zeros(1, np.dtype("i1,f8", align=True))
    emulate(source.format("g.value = 2;"), (1, 1), out)
    assert out.tolist() == [(1, 2)]
    with pytest.raises(KernelFault, match="a part of `g`"):
        emulate(source.format(""), (1, 1), out)


def test_numba_indices_are_checked_against_their_own_axes(emulate):
    @cuda.jit
    def too_small(values, out):
        sums = cuda.local.array(2, np.float32)
        for r in range(8):
            sums[r] = values[0, r]
        out[0] = sums[0] + sums[1]

    @cuda.jit
    def past_a_row(values, out):
        out[0] = values[-1, -1] + values[0, len(out)]

    values = np.arange(16, dtype=np.float32).reshape(2, 8)
    with pytest.raises(KernelFault, match="uses index 2 where axis 0 has length 2"):
        emulate(too_small, (1, 1), values, np.zeros(1, np.float32))
    with pytest.raises(KernelFault, match="uses index 8 where axis 1 has length 8"):
        emulate(past_a_row, (1, 1), values, np.zeros(8, np.float32))
    emulate(past_a_row, (1, 1), values, out := np.zeros(7, np.float32))
    assert out[0] == 22


def test_numba_indices_are_checked_inside_device_functions(emulate):
    def first_row(values, column):
        return values[0, column]

    with assume_device("sm_80"):
        element = cuda.jit("float32(float32[:, :], int32)", device=True)(first_row)

    @cuda.jit(device=True)
    def twice(values, column):
        return 2 * element(values, column + 0.5)

    @cuda.jit
    def kernel(values, out):
        out[0] = twice(values, len(out))

    values = np.arange(16, dtype=np.float32).reshape(2, 8)
    with pytest.raises(KernelFault, match="uses index 8 where axis 1 has length 8"):
        emulate(kernel, (1, 1), values, np.zeros(8, np.float32))
    emulate(kernel, (1, 1), values, out := np.zeros(7, np.float32))
    assert out[0] == 14
    assert "within" not in str(gb.Kernel(kernel).ptx(values, out))


CHAIN = """__global__ void k(int* data, volatile int* flags, int waits_for, int reads, int late) {
    __shared__ int near[8];
    int me = THE_NUMBER;
    if (IN_ONE_BLOCK) {
        if (threadIdx.x < 8) near[threadIdx.x] = 0;
        __syncthreads();
        flags = near;
    }
    if (threadIdx.x % 32) return;
    if (me < 2) {
        data[me] = 1;
        __threadfence();
        flags[me] = 1;
        if (late) { data[me] = 2; __threadfence(); flags[me + 4] = 1; }
    } else if (me == 2) {
        while (!flags[0]);
        __threadfence();
        flags[2] = 1;
    } else {
        while (!flags[waits_for]);
        data[3] = data[reads];
    }
}"""


@pytest.mark.parametrize("launch", [(4, 32), (1, 128)])
def test_a_flag_orders_only_what_it_tells_of(emulate, launch):
    source = CHAIN.replace("THE_NUMBER", "blockIdx.x + threadIdx.x / 32").replace(
        "IN_ONE_BLOCK", "gridDim.x == 1"
    )

    def read(waits_for, reads, late=0):
        emulate(source, launch, data := np.zeros(4, np.int32), np.zeros(8, np.int32), waits_for, reads, late)
        return data[3]

    assert [read(0, 0), read(1, 1), read(2, 0), read(4, 0, late=1)] == [1, 1, 1, 2]
    for wrong in ((0, 1), (2, 1), (0, 0, 1)):
        with pytest.raises(KernelFault, match="Data race in global memory"):
            read(*wrong)


def test_a_128_bit_integer_may_be_shifted_by_more_than_64(emulate):
    source = "__global__ void k(long long* x, int n) { __int128 v = *x; v = v << n; *x = v >> (n - 1); }"
    emulate(source, (1, 1), x := np.array([3]), 70, options=["--device-int128"])
    assert x[0] == 6


@pytest.mark.parametrize("by", [0, 1, 63, 64, 70, 127, 128, -1])
def test_a_128_bit_shift_is_judged_by_its_own_width(emulate, by):
    source = """typedef __int128 big;
    __global__ void k(unsigned long long* words, int n) { big* x = (big*)words;
        x[0] <<= n; x[1] >>= n; x[2] = (unsigned __int128)x[2] >> n;
    }"""
    start = -(3**79)
    x = np.frombuffer(bytearray(3 * start.to_bytes(16, "little", signed=True)), np.uint64)
    if 0 <= by < 128:
        emulate(source, (1, 1), x, by, options=["--device-int128"])
        results = start << by, start >> by, start % 2**128 >> by
        assert x.tobytes() == b"".join((result % 2**128).to_bytes(16, "little") for result in results)
    else:
        with pytest.raises(KernelFault, match="at line 3, whose distance is not from 0 to 127"):
            emulate(source, (1, 1), x, by, options=["--device-int128"])


def test_a_128_bit_integer_excuses_no_other_shift(emulate):
    source = "__global__ void k(long long* x, int n) { __int128 v = *x; *x = (v << n) + (*x << n); }"
    with pytest.raises(KernelFault, match="not from 0 to 63"):
        emulate(source, (1, 1), np.array([3]), 70, options=["--device-int128"])


def test_counts_are_those_of_the_optimized_build():
    trace, out = run("for (int i = 0; i < 4; i++) s[t] = in[t]; out[t] = 1;")
    assert (trace.global_load_requests, trace.shared_store_requests) == (0, 0) and out.all()


def test_a_trace_lists_every_fault_on_request_and_goes_on():
    body = "float v;\n out[64 + t] = v;\n s[t + 33] = 1;\n out[128] = t;\n out[t] = 7;"
    trace, out = run(body, all_faults=True)
    assert [fault.place for fault in trace.faults] == [
        ("Use of an undefined value", 3),
        ("Out-of-bounds access", 4),
        ("Data race in global memory", 5),
    ]
    assert (out == 7).all() and "3 faults" in repr(trace)
    assert run("out[t] = 1;", all_faults=True)[0].faults == ()


def test_the_last_block_is_told_of_the_fence(emulate):
    source = """__global__ void k(float* part, unsigned* done, float* out) {
        part[blockIdx.x] = 1;
        if (atomicInc(done, gridDim.x) == gridDim.x - 1) *out = part[0] + part[1] + part[2] + part[3];
    }"""
    with pytest.raises(KernelFault, match=r"Put __threadfence\(\) between"):
        emulate(source, (4, 1), np.zeros(4, np.float32), np.zeros(1, np.uint32), np.zeros(1, np.float32))


def test_only_a_global_float_atomic_flushes_subnormals(emulate):
    source = """__global__ void k(float* out, float tiny) {
        __shared__ float s;
        s = 0;
        atomicAdd(out, tiny);
        atomicAdd(&s, tiny);
        out[1] = s;
    }"""
    out = np.zeros(2, np.float32)
    emulate(source, (1, 1), out, 1e-40)
    assert out.tolist() == [0, np.float32(1e-40)]


def test_an_unknown_barrier_needs_a_gpu():
    with pytest.raises(NeedsGPU, match="line 2"):
        run('asm volatile("barrier.galaxy.arrive;"); out[t] = 1;')
