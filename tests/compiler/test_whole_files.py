"""Files that were written for nvcc: their host code is ignored, and their lines keep their numbers."""

import numpy as np
import pytest

import gpubook as gb
from gpubook.show.magic import cuda

KERNEL = "__global__ void k(float* out, int n) { out[n] = %s; }"
MAIN = "int main() { float* p; cudaMalloc(&p, 4); k<<<1, 1>>>(p, 0); std::cout << '}' << \"{\"; }"


@pytest.fixture(params=["nvrtc", "clang"], autouse=True)
def compiler(request, monkeypatch):
    if request.param == "clang":
        monkeypatch.setenv("GPUBOOK_COMPILER", "clang")
    return request.param


def result(kernel):
    out = np.zeros(1, np.float32)
    kernel[1, 1](out, 0)
    return out[0]


PROGRAM = r"""
#include <iostream>
#include <vector>
#include <sys/time.h>
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <cublas_v2.h>
#include "helper_cuda.h"
#include "../common/book.h"
using namespace std;
using namespace std::chrono;
using std::vector;
#define CHECK(call) do { if (call) { exit(1); } } while (0)
#define BOTH __host__ __device__
#define LAUNCHER(name) void launch_##name() { k<<<1, 1>>>(nullptr, 0); }
const int n = atoi(getenv("N")), unused = 2;
const std::string name = "k";
const char* box = "a name that the kernel uses too";
float *out, table[4] = {1, 2, 3, 4};
const int SEED = rand();
__managed__ int managed = 2;
dim3 grid(4, 4);
struct timeval started;
constexpr int twice(int x) { return 2 * x; }
enum { ONE = 1, TWO } chosen;
typedef struct { float x; } Box;
typedef struct { FILE* file; } Log;
typedef float (*Function)(float);
class Timer { std::vector<int> laps; public: Timer() : laps{1, 2} {} };
struct __align__(8) Pair {
    float a, b;
    Pair(const std::vector<float>& v) : a{v[0]}, b(v[1]) {}
    BOTH Pair(float a, float b) : a(a), b(b) {}
    void print() const { std::cout << a; }
    friend std::ostream& operator<<(std::ostream& to, Pair p) { return to << p.a; }
    __device__ float sum() const;
};
__device__ float Pair::sum() const { return a + b; }
BOTH Pair operator+(Pair p, float x) { return {p.a + x, p.b}; }
float sum(const vector<float>& v) {
#pragma unroll
#ifdef _WIN32
    for (int i = 0; i < 1; i++) {
#else
    for (auto x : v) {
#endif
        thrust::for_each(v.begin(), v.end(), [] __device__ (float) {});
    }
}
#if !defined(__linux__) && !defined(_WIN32)
#error Unsupported system
#endif
#if 0
An unfinished { thought.
#endif
LAUNCHER(first) LAUNCHER(second)
UNKNOWN_MACRO(third)
__global__ void k(float* out, int n) {
    Box box{twice(TWO)};
    Function none = nullptr;
    int SEED = managed;
    out[n] = (Pair(box.x, ONE) + SEED).sum() + !none + __half2float(half(1));  // here
}
template <class T> void k(std::vector<T>& all) { CHECK(1); }
"""


def test_a_whole_program():
    kernel = gb.Kernel(PROGRAM + MAIN)
    assert result(kernel) == 9
    with pytest.raises(gb.KernelFault, match="// here") as raised:
        kernel[1, 1].trace(np.zeros(1, np.float32), 1)
    assert PROGRAM.split("\n")[raised.value.line - 1].endswith("// here")


def test_a_pytorch_extension():
    source = """#include <torch/extension.h>
    #include <c10/cuda/CUDAException.h>
    using namespace torch::indexing;
    inline unsigned cdiv(unsigned a, unsigned b) { return (a + b - 1) / b; }
    namespace ops { namespace {
    template <class scalar_t> __global__ void k(scalar_t* out, int64_t n) {
        CUDA_KERNEL_LOOP(i, n + 1) gpuAtomicAdd(out + i, at::acc_type<scalar_t, true>(std::max(1, 3)));
    } }
    torch::Tensor run(torch::Tensor x) {
        AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "k", ([&] { k<scalar_t><<<1, 1>>>(x.data_ptr(), 0); }));
    }
    TORCH_LIBRARY_IMPL(ops, CUDA, m) { m.impl("run", &run); }
    }
    PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &ops::run); }"""
    assert result(gb.Kernel(source, name="k<float>")) == 3
    with pytest.raises(gb.CompileError, match=r'name="k<\.\.\.>"\. Its own code uses k<scalar_t>'):
        gb.Kernel(source)


def test_a_header_with_host_code(tmp_path):
    (tmp_path / "both.h").write_text("#include <map>\nvoid check() {}\n__device__ int two() { return 2; }")
    (tmp_path / "k.cu").write_text('#include "both.h"\n' + KERNEL % "two()")
    assert result(gb.Kernel.load(tmp_path / "k.cu")) == 2


def test_the_magic_binds_a_programs_kernels():
    namespace = {}
    cuda("", f"__constant__ float c;\n{KERNEL % 'c'}\n__global__ void other() {{}}\n{MAIN}", namespace)
    namespace["other"].variables["c"] = 5
    assert result(namespace["k"]) == 5


def test_other_kernels_may_need_what_is_not_here():
    other = "#include <curand_kernel.h>\n__global__ void other(curandState* s) { curand_lacking(s); }\n"
    assert result(gb.Kernel(other + KERNEL % 2 + MAIN, name="k")) == 2


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("", "(INT_MIN < 0) + ushort(65537) * floor(M_PI / 3)"),
        ("", "std::sqrt(4.f) * (std::numeric_limits<ulong>::min() == 0)"),
        ("constexpr int M_PI = 2; typedef int ulong;\n", "ulong(M_PI)"),
        ("#include <cuda.h>\n", "2 * (CUDA_VERSION > 11000) * (sizeof(CUtensorMap) == 128)"),
        (
            "#include <type_traits>\nusing namespace std;\n",
            "is_same_v<decay_t<const int&>, int> + is_signed<common_type_t<char, float>>::value"
            " + is_convertible_v<float*, int> + (make_unsigned_t<short>(-1) != 65535)",
        ),
    ],
)
def test_what_nvcc_gives_without_asking(before, value):
    assert result(gb.Kernel(before + KERNEL % value)) == 2


def test_cub(compiler):
    source = """#include <cub/cub.cuh>
    #include <type_traits>
    __global__ void k(float* out, int n) {
        using Reduce = cub::BlockReduce<float, 64>;
        __shared__ Reduce::TempStorage storage;
        float total = Reduce(storage).Sum(threadIdx.x);
        if (threadIdx.x == 0) out[n] = total * std::is_same<float, decltype(total)>::value;
    }
    void on_the_host() { cub::DeviceReduce::Sum(nullptr); }"""
    if compiler == "clang":
        with pytest.raises(gb.CompileError, match=r"lack <cub/cub\.cuh>"):
            gb.Kernel(source)
        assert result(gb.Kernel("#include <cub/cub.cuh>\n" + KERNEL % 2 + MAIN)) == 2
    else:
        out = np.zeros(1, np.float32)
        gb.Kernel(source + MAIN)[1, 64](out, 0)
        assert out[0] == 63 * 32


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        (KERNEL % "half(1)", r"`half` needs `#include <cuda_fp16\.h>`"),
        (f"float f() {{ return 1; }}\n{KERNEL % 'f()'}{MAIN}", "`f` belongs to the host"),
        (f"float x = 1;\n{KERNEL % 'x'}", "`x` belongs to the host"),
        (f"struct S {{ int x; S(int y) : x(2 * y) {{}} }};\n{KERNEL % 'S{1}.x'}{MAIN}", "line 2"),
        (f"{MAIN}\n\n{KERNEL % 'oops'}", "line 3.*oops"),
        (f'#include "sizes.h"\n{KERNEL % "SIZE"}{MAIN}', r"left out: sizes\.h"),
        (f'#include "sizes.h"\n#ifndef SIZE\n#define SIZE 1\n#endif\n{KERNEL % "SIZE"}{MAIN}', r"sizes\.h"),
        (f"constexpr int N = 3;\nstatic_assert(N == 4);\n{KERNEL % 'N'}{MAIN}", "static assertion"),
        (KERNEL[:-1] % 1 + MAIN, "does not compile"),
        (MAIN, "holds no kernel"),
    ],
    ids=range(10),
)
def test_mistakes_stay_mistakes(source, phrase):
    with pytest.raises(gb.CompileError, match=phrase):
        gb.Kernel(source)


def test_kernels_that_macros_make():
    source = """#define BEGIN namespace made {
    #define END }
    #define KERNEL(N) __global__ void k##N(float* out, int n) { out[n] = N; }
    BEGIN KERNEL(1) KERNEL(2) END """
    assert result(gb.Kernel(source + MAIN, name="k2")) == 2


def test_any_parameter_of_a_template():
    source = """struct Opaque; enum class Way { up };
    template <template <class> class Box, Way WAY, class... T>
    static __global__ void k(float (*f)(float), volatile void* v, Opaque* o, Box<T>*... boxes) {}
    template <class T> struct Two { T a, b; };"""
    parameters = gb.Kernel(source, name="k<Two, Way::up, short>").program.parameters
    assert [parameter.item_bytes for parameter in parameters] == [1, 1, 1, 4]


def test_a_template_with_an_unknown_type():
    with pytest.raises(gb.CompileError, match="line 1"):
        gb.Kernel("template <class T> __global__ void k(mine::View<T, 2> a) { a[0][1] += 1; }", name="k<int>")
