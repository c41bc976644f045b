"""Source as people write, paste and save it."""

import numpy as np
import pytest

import gpubook as gb
from gpubook.compiler import toolkit
from gpubook.errors import CompileError

PLAIN = "// Zwölf minus zehn\n__global__ void k(float* out) {\n    *out = 12 - 10;\n}\n"


def result(kernel):
    out = np.zeros(1, np.float32)
    kernel[1, 1](out)
    return out[0]


@pytest.mark.parametrize(
    "source",
    [
        "\ufeff" + PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(" ", "\u00a0"),
        PLAIN.replace("-", "\u2212"),
        PLAIN.replace("-", "\u2013"),
        PLAIN.replace("12 - 10", "‘c’ - “xa”[1]"),
        PLAIN.replace("void", "vo\u200bid"),
        PLAIN.replace("ö", "\udcf6"),
        'extern "C" ' + PLAIN.split("\n", 1)[1],
        f'extern "C" {{\n{PLAIN}}}',
        f"namespace outer {{ namespace {{\n{PLAIN}}} }}",
        PLAIN.replace("float* out", "float out[]"),
        PLAIN.replace("void k(float* out", "__launch_bounds__(32) void k(volatile float* __restrict__ out"),
        "#define T float\n#define I 2\n#define size 1\n__global__ void k(T* out) { *out = I * size; }",
    ],
    ids=range(15),
)
def test_text_that_means_the_same(source):
    assert result(gb.Kernel(source)) == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_save_them(tmp_path, encoding):
    path = tmp_path / "my kernel.cu"
    path.write_bytes(PLAIN.replace("\n", "\r\n").encode(encoding))
    assert result(gb.Kernel.load(path)) == 2


@pytest.mark.parametrize(
    ("header", "expression"),
    [
        ("<cstdint>", "std::uint8_t(258) + (UINT32_MAX < 1)"),
        ("<stdint.h>", "int64_t(2)"),
        ("<math.h>", "floor(M_PI - M_PI_4) + (HUGE_VALF < INFINITY)"),
        ("<cmath>", "std::sqrt(4.0f) * std::expf(0)"),
        ("<cfloat>", "2 * (FLT_MAX < INFINITY)"),
        ("<stdio.h>", '2 + printf("")'),
        ("<cuda_runtime.h>", "fminf(INFINITY, 2)"),
        ('"device_launch_parameters.h"', "2 + threadIdx.x"),
        ("<algorithm>", "std::max(1, 2)"),
        ("<limits>", "std::numeric_limits<float>::radix"),
        ("<iostream>", "2"),
    ],
)
def test_usual_headers(header, expression):
    assert (
        result(gb.Kernel(f"#include {header}\n__global__ void k(float* out) {{ *out = {expression}; }}")) == 2
    )


def test_a_header_beside_the_file(tmp_path):
    (tmp_path / "two.cuh").write_text("__device__ float two() { return 2; }")
    (tmp_path / "k.cu").write_text('#include "two.cuh"\n__global__ void k(float* out) { *out = two(); }')
    assert result(gb.Kernel.load(tmp_path / "k.cu")) == 2


def test_templates_and_several_kernels_are_picked_by_name():
    template = "template <class T, int N> __global__ void fill(T* out) { *out = N; }"
    several = PLAIN + PLAIN.replace("void k", "void other").replace("10", "9")
    assert result(gb.Kernel(template, name="fill<float, 7>")) == 7
    assert result(gb.Kernel(several, name="other")) == 3
    with pytest.raises(CompileError, match=r'name="fill<\.\.\.>"'):
        gb.Kernel(template)
    with pytest.raises(CompileError, match="several kernels: k, other"):
        gb.Kernel(several)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "\ufeff#include <math.h>\r\n\r\n__global__ void k() {\r\n  x = 1;\r\n}",
            'line 4: error: identifier "x"',
        ),
        ("__device__ int f() { return 1; }", "holds no kernel"),
        ("vector_add.cu", r"Kernel\.load"),
        ("\0\1\2", "binary data"),
    ],
)
def test_errors_point_at_the_cause(source, message):
    with pytest.raises(CompileError, match=message):
        gb.Kernel(source)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(CompileError, match=r"Cannot read .*absent\.cu"):
        gb.Kernel.load(tmp_path / "absent.cu")


def test_without_a_compiler_the_message_says_where_to_go():
    assert all(place in str(toolkit.no_compiler("darwin")) for place in ("dev container", "Colab"))
    assert "pip install" in str(toolkit.no_compiler("linux"))


@pytest.mark.parametrize("name", ["ballot", "norm", "max", "exp", "any"])
def test_a_kernel_may_be_named_like_a_built_in(name):
    x = np.zeros(1, np.float32)
    gb.Kernel(f"__global__ void {name}(float* x, int n) {{ *x = n; }}")[1, 1](x, 7)
    assert x[0] == 7
