"""Arguments and launch shapes are checked before either back end sees them."""

import ml_dtypes
import numpy as np
import pytest
from numba import cuda

import gpubook as gb
from gpubook.errors import LaunchError

SCALE = """__global__ void scale(const float* in, float* out, int n, float factor) {
    if (threadIdx.x < n) out[threadIdx.x] = in[threadIdx.x] * factor;
}"""


@cuda.jit
def scale_in_python(values, out, n, factor):
    if cuda.threadIdx.x < n:
        out[cuda.threadIdx.x] = values[cuda.threadIdx.x] * factor


def ones(shape=8):
    return np.ones(shape, np.float32)


def arguments(**changes):
    return {"values": ones(), "out": ones(), "n": 8, "factor": 2.5, **changes}.values()


@pytest.mark.parametrize("source", [SCALE, scale_in_python], ids=["CUDA C++", "Numba"])
@pytest.mark.parametrize(
    ("n", "factor"), [(8, 2.5), (8.0, 3), (np.int64(8), np.float64(0.5)), (np.uint8(8), True)]
)
def test_numbers_take_the_parameter_s_type(source, n, factor):
    out = ones()
    gb.Kernel(source)[1, 8](*arguments(out=out, n=n, factor=factor))
    assert out.tolist() == [float(factor)] * 8


@pytest.mark.parametrize(
    ("c_type", "value", "expression", "result"),
    [
        ("bool", True, "x", 1),
        ("signed char", -128, "x", -128),
        ("unsigned short", 65535, "x", 65535),
        ("size_t", 2**63, "x", 2**63),
        ("double", 0.1, "x", 0.1),
        ("__half", 1.5, "__half2float(x)", 1.5),
        ("__nv_bfloat16", ml_dtypes.bfloat16(3), "__bfloat162float(x)", 3),
        ("float2", (1, 2.5), "x.y", 2.5),
        ("dim3", (4, 5, 6), "x.z", 6),
        ("Colour", 1, "x == GREEN", 1),
        ("Pair", np.array((3, 0.5), "i4,f4"), "x.count * x.size", 1.5),
        ("const bool*", np.array([False, True]), "x[1]", 1),
        ("const char*", np.frombuffer(b"ab", np.uint8), "x[1]", ord("b")),
        ("const float2*", np.array([1 + 2j], np.complex64), "x->y", 2),
        ("const float*", None, "x == nullptr", 1),
    ],
)
def test_every_kind_of_parameter(c_type, value, expression, result):
    header = "#include <cuda_bf16.h>\n" * c_type.startswith("__")
    types = "enum Colour { RED, GREEN }; struct Pair { int count; float size; };"
    out = np.zeros(1)
    gb.Kernel(f"{header}{types} __global__ void k(double* out, {c_type} x) {{ *out = {expression}; }}")[1, 1](
        out, value
    )
    assert out[0] == result


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n": 2**31}, "`n` .* does not fit"),
        ({"n": 10**5000}, "`n` .* does not fit"),
        ({"n": 2.5}, "`n` .* not a whole number"),
        ({"n": float("nan")}, "`n` .* not a whole number"),
        ({"n": "8"}, "`n` .* not a number"),
        ({"n": ones()}, "`n` .* not a number"),
        ({"factor": 1e39}, "`factor` .* too large"),
        ({"factor": 1j}, "`factor` .* not a number"),
        ({"values": np.ones(8)}, "`in` .* holds float64"),
        ({"values": ones().astype(">f4")}, "`in` .* holds >f4"),
        ({"values": [1.0] * 8}, "`in` .* given a list"),
        ({"values": ones(16)[::2]}, "`in` is a strided"),
        ({"values": ones()[::-1]}, "`in` is a strided"),
        ({"out": ones((2, 4)).T}, "`out` is a strided or transposed"),
        ({"values": np.broadcast_to(ones(1), 8)}, "`in` is a broadcast"),
        ({"out": np.frombuffer(bytes(32), np.float32)}, "`out` is read-only"),
        ({"extra": 1}, "takes 4 arguments, but was given 5"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_arguments_are_refused_by_name(change, message):
    launch = gb.Kernel(SCALE)[1, 8]
    for run in launch, launch.trace:
        with pytest.raises(LaunchError, match=message):
            run(*arguments(**change))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"n": 2**70}, "`n`"), ({"values": [1.0]}, "`values`")],
)
def test_wrong_arguments_for_numba(change, message):
    with pytest.raises(LaunchError, match=message):
        gb.Kernel(scale_in_python)[1, 8](*arguments(**change))


def test_missing_arguments_are_named():
    with pytest.raises(LaunchError, match="Missing: int n, float factor"):
        gb.Kernel(SCALE)[1, 8](ones(), ones())


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((0, 8), "grid is empty"),
        ((1, (8, 0)), "block is empty"),
        ((1, 1025), "block's x size is 1,025"),
        ((1, (32, 33)), "1056 threads"),
        ((1, (1, 1, 65)), "block's z size"),
        (((1, 65536), 8), "grid's y size"),
        ((2**31, 8), "grid's x size"),
        ((8 / 4, 8), "Divide with //"),
        (((1, 1, 1, 1), 8), "one to three whole numbers"),
        ((1, 8, -1), "whole number of bytes"),
        (8, r"kernel\[grid, block\]"),
    ],
)
def test_wrong_shapes_are_refused(shape, message):
    with pytest.raises(LaunchError, match=message):
        gb.Kernel(SCALE)[shape]


def test_a_launch_needs_a_shape():
    with pytest.raises(LaunchError, match=r"scale\[grid, block\]"):
        gb.Kernel(SCALE)(*arguments())


@pytest.mark.parametrize(
    ("declared", "given", "advice"),
    [
        ("__nv_fp8_storage_t", ml_dtypes.float8_e4m3fn, r"its values, use \.view\(np.uint8\)\.$"),
        ("__nv_fp8x4_storage_t", ml_dtypes.float8_e5m2, r"its values, use \.view\(np.uint32\)\.$"),
        ("unsigned short", np.float16, r"its values, use \.view\(np.uint16\)\.$"),
        ("__nv_fp8_storage_t", np.float32, r"round to that type and use \.view\(np.uint8\)"),
        ("__nv_fp8_e4m3", np.uint8, r"its bits, use \.view\(ml_dtypes.float8_e4m3fn\)"),
        ("__nv_fp8_e4m3", np.float32, r"Make it float8_e4m3fn, for example with \.astype"),
    ],
)
def test_advice_on_a_narrow_float_keeps_its_value(declared, given, advice):
    kernel = gb.Kernel(f"#include <cuda_fp8.h>\n__global__ void k(const {declared}* x) {{}}")
    with pytest.raises(gb.LaunchError, match=advice):
        kernel[1, 1](np.full(4, 3, given))
