"""The library where Clang stands in for NVRTC."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gpubook as gb
from gpubook import doctor
from gpubook.compiler import choice, control, toolkit
from gpubook.compiler.clang import runner
from gpubook.compiler.confinement import Refused, confined
from gpubook.compiler.front_ends.cuda import CudaProgram
from gpubook.compiler.source import Source
from gpubook.errors import Mark, NeedsNVRTC, NotInstalled
from gpubook.show import code

ROOT = Path(__file__).parents[2]
SCALE = "__global__ void scale(float* x, int n) {\n    if (threadIdx.x < n) x[threadIdx.x] *= 3;\n}\n"


@pytest.fixture(autouse=True)
def with_clang(monkeypatch):
    monkeypatch.setenv("GPUBOOK_COMPILER", "clang")


def value_of(expression, preamble="", **options):
    out = np.zeros(1, np.float32)
    gb.Kernel(f"{preamble}\n__global__ void k(float* out) {{ *out = {expression}; }}", **options)[1, 1].trace(
        out
    )
    return out[0]


def in_python(script, *arguments, **environment):
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "lib"), **environment}
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_kernel_runs_with_numpy_alone_and_never_loads_nvrtc():
    script = f"""
import sys, numpy as np
old = set(sys.modules)
import gpubook.compiler.front_ends.cuda, gpubook.emulator
print(*{{name.split(".")[0] for name in set(sys.modules) - old}} - sys.stdlib_module_names - {{"numpy"}})
import gpubook as gb
x = np.ones(2, np.float32)
gb.Kernel({SCALE!r})[1, 2](x, 1)
print(*x, "cuda.bindings" in sys.modules)
"""
    assert in_python(script).stdout.splitlines() == ["gpubook", "3.0 1.0 False"]


@pytest.mark.parametrize(
    ("setting", "has_nvrtc", "has_clang", "is_clang"),
    [
        ("", True, True, False),
        ("", False, True, True),
        ("", False, False, False),
        ("nvrtc", False, True, False),
    ],
)
def test_clang_is_the_default_only_where_there_is_no_nvrtc(
    monkeypatch, setting, has_nvrtc, has_clang, is_clang
):
    monkeypatch.setenv("GPUBOOK_COMPILER", setting)
    monkeypatch.setattr(choice, "_has_nvrtc", lambda: has_nvrtc)
    monkeypatch.setattr(runner, "is_available", lambda: has_clang)
    assert choice.is_clang() == is_clang


def test_a_wrong_setting_and_a_missing_clang_are_explained(monkeypatch):
    monkeypatch.setattr(runner, "_zig", lambda: None)
    with pytest.raises(NotInstalled, match=r"pip install '\.\[clang\]'"):
        gb.Kernel("__global__ void never_compiled() {}")
    monkeypatch.setenv("GPUBOOK_COMPILER", "gcc")
    with pytest.raises(gb.Error, match="auto, nvrtc or clang"):
        gb.Kernel(SCALE)


def test_another_clang_can_be_put_in_and_its_crash_is_not_the_authors_fault():
    runner.use(lambda arguments, files: runner.Finished(139, "", f"Out of memory in {arguments[0]}"))
    try:
        with pytest.raises(Refused, match=r"Clang stopped .* Out of memory in -cc1"):
            gb.Kernel("__global__ void never_compiled() {}")
    finally:
        runner.use(None)


def test_parameters_and_keys_are_those_with_nvrtc(monkeypatch):
    text = """#include <cuda_bf16.h>
    struct Body { double mass; char kind; }; enum Mode : char { A }; typedef float real;
    namespace outer { template <class T, int N> __global__ void k(const T* __restrict__ a,
        real b[][N], half2* c, nv_bfloat16 d, Body e, const Body* f, Mode g, size_t h,
        int64_t i, bool j, uchar4 l, dim3 m, void* n, float** o, volatile unsigned* p, const char* q) {} }"""
    found = []
    for compiler in ("clang", "nvrtc"):
        monkeypatch.setenv("GPUBOOK_COMPILER", compiler)
        kernel = gb.Kernel(text, name="outer::k<half, 3>")
        found.append((kernel.program.parameters, kernel.identity(repr)))
    assert found[0] == found[1] and len(found[0][0]) == 16


def test_arguments_are_checked():
    with pytest.raises(gb.LaunchError, match=r"`x` is declared float\*, but the array holds float64"):
        gb.Kernel(SCALE)[1, 1](np.ones(1), 1)


def test_variables_and_templates():
    text = """__constant__ float weights[2]; __device__ int count = 5;
    template <int N> static __global__ void k(float* out) { *out = weights[1] * N; count++; }"""
    kernel, out = gb.Kernel(text, name="k<4>"), np.zeros(1, np.float32)
    with pytest.raises(gb.LaunchError, match="nothing has filled"):
        kernel[1, 1].trace(out)
    kernel.variables["weights"] = [1, 2.5]
    kernel[1, 1].trace(out)
    assert (out[0], kernel.variables["count"], sorted(kernel.variables)) == (10, 6, ["count", "weights"])
    with pytest.raises(gb.CompileError, match="in the kernel's name: error"):
        gb.Kernel(text, name="k<float>")


@pytest.mark.parametrize(
    ("options", "preamble", "expression", "value"),
    [
        ("-DT=2 -D x -Dn=3 -Un", "", "T + make_int2(1, 4).y * x", 6),
        ("-DNDEBUG", "", "(assert(*out), 1)", 1),
        ("--std=c++20 -lineinfo --maxrregcount=32", "", "__cplusplus / 100", 2020),
        ("-default-device", "float two() { return 2; }", "two()", 2),
        ("", "", "expf(*out - 100) > 0", 1),
        ("--use_fast_math", "", "expf(*out - 100) > 0", 0),
        ("--ftz=true", "", "(*out + 1e-30f) * 1e-10f > 0", 0),
        ("", "", "(*out + 4097) * (*out + 4097) - 16785408", 1),
        ("--fmad=false", "", "(*out + 4097) * (*out + 4097) - 16785408", 0),
    ],
)
def test_options(options, preamble, expression, value):
    assert value_of(expression, preamble, options=options) == value


def test_own_headers_are_found_as_with_nvrtc(tmp_path):
    (tmp_path / "my headers").mkdir()
    (tmp_path / "my headers/two.h").write_text('#pragma once\n#include "../one.h"\n#define TWO (2 * ONE)')
    (tmp_path / "one.h").write_text("#pragma once\nconstexpr int ONE = 1;")
    options = [f"-I{tmp_path}/my headers", f"--pre-include={tmp_path}/one.h"]
    assert value_of("TWO + ONE", '#include <two.h>\n#include "ptx/ex2.cuh"', options=options) == 3
    (tmp_path / "one.h").write_text("\nint int ONE;")
    with pytest.raises(gb.CompileError, match=r"one\.h, line 2, column 5: error"):
        value_of("1", options=options)


def test_an_error_has_its_line_and_column():
    with pytest.raises(gb.CompileError) as raised:
        gb.Kernel("#include <math.h>\r\n__global__ void k() {\r\n\t/* é */ x = 1;\r\n}")
    assert str(raised.value).splitlines() == [
        "kernel.cu does not compile.",
        "line 3, column 10: error: use of undeclared identifier 'x'",
        "  /* é */ x = 1;",
        "          ^",
    ]
    assert raised.value.marks == (Mark(3, 10, "use of undeclared identifier 'x'"),)


@pytest.mark.parametrize(
    ("preamble", "expression", "words"),
    [
        ("", "half(1)", "`half` needs `#include <cuda_fp16.h>`"),
        ("float f() { return 1; }", "f()", "Mark a function `__device__`"),
        ("int g;", "g", "only if that is `constexpr`"),
        ("", "max(*out, 0)", "Give its arguments one type"),
        ("#include <cuda_fp16.h>", "half(1) * 2.0f", "Convert one side"),
        ("", "atomicMax(out, 1.0f)", "Only atomicAdd and atomicExch take floats"),
        ("", "threadIdx.w", "the members x, y and z"),
        ("", "__syncthread()", "undeclared identifier '__syncthread'"),
        (
            "#include <mma.h>\nusing namespace nvcuda::wmma;",
            "fragment<accumulator, 8, 8, 8, float>().x[0]",
            "line 3, column .*WMMA has the shapes",
        ),
    ],
)
def test_mistakes_get_advice(preamble, expression, words):
    with pytest.raises(gb.CompileError, match=words) as raised:
        value_of(expression, preamble)
    assert not isinstance(raised.value, Refused)


@pytest.mark.parametrize(
    ("preamble", "expression", "options", "words"),
    [
        ("#include <cub/cub.cuh>", "cub::LaneId()", "", "lack <cub/cub.cuh>"),
        ("", "j0f(1)", "", "lack `j0f`"),
        (
            "#include <cooperative_groups.h>",
            "cooperative_groups::this_cluster()",
            "",
            "lack `.*this_cluster`",
        ),
        ("", "1", "--relocatable-device-code=true", "'--relocatable-device-code=true' is not known"),
        ("", "1", "-load=plugin.so", "'-load=plugin.so' is not known"),
    ],
)
def test_what_is_missing_is_refused_by_name(preamble, expression, options, words):
    with pytest.raises(Refused, match=words):
        value_of(expression, preamble, options=options)


@pytest.mark.parametrize(
    "text",
    [
        '#include "FILE"',
        '#include "../..FILE"',
        "#define NAME <FILE>\n#include NAME",
        '#define JOIN(a, b) a##b\n#if JOIN(__has_, include)("FILE")\n#error swordfish\n#endif\n#error none',
        'const char c[] = {\n#embed "FILE"\n};',
    ],
)
def test_clang_sees_no_file_that_it_was_not_handed(tmp_path, text):
    (tmp_path / "secret.h").write_text("#error swordfish")
    unscreened = Source(text.replace("FILE", str(tmp_path / "secret.h")))
    with pytest.raises(gb.CompileError, match=r"file not found|error: none") as raised:
        CudaProgram(unscreened, None).build(None)
    assert "error: swordfish" not in str(raised.value)


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("(size_t)malloc(4)", "malloc"),
    ],
)
def test_what_the_emulator_lacks_compiles_and_is_refused_when_it_is_reached(expression, words):
    with pytest.raises(gb.NeedsGPU, match=f"{words}.* at line 2"):
        value_of(expression)
    assert value_of(f"*out ? {expression} : 7") == 7


def test_a_submission_includes_only_what_is_allowed():
    def compiled(includes):
        return CudaProgram(confined(includes + SCALE, "a.cu", (), own), None).build(None)

    def own(asker, name):
        return ("mine.h", "#include <mma.h>") if name == "mine.h" else None

    assert compiled('#include "mine.h"\n#include <cmath>\n#include "ptx/mma.cuh"\n').name == "scale"
    with pytest.raises(Refused, match=r"line 2, .*may include only"):
        compiled('\n#include "add/wide.cu"\n')


def test_check_marks_a_whole_program_and_says_whose_mark_counts(tmp_path):
    (solution,) = ROOT.glob("assignments/1-*/private/solution.cu")
    host = "\n#include <vector>\nint main() { float* p; cudaMalloc(&p, 4); }\n"
    (tmp_path / "mine.cu").write_text(solution.read_text() + host)
    script = "import sys, gpubook.cli; sys.exit(gpubook.cli.main(sys.argv[1:]))"
    done = in_python(script, "check", "1", tmp_path / "mine.cu")
    assert done.returncode == 0 and "The mark of record" in done.stdout, done.stdout + done.stderr


def test_doctor_names_the_compiler():
    found = {finding.name: finding for finding in doctor.findings()}
    assert found["Compiler"].detail.startswith("Clang 22") and found["Emulator"].works
    assert not found["Disassembler"].works and not found["GPU"].works


def test_listings_are_recorded_with_nvrtc_and_last_until_the_code_is_edited(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUBOOK_LISTINGS", str(tmp_path))
    monkeypatch.setenv("GPUBOOK_COMPILER", "nvrtc")
    live, origin = gb.Kernel(SCALE), "recorded from NVRTC {}.{}".format(*toolkit.version())
    sass, ptx, used = live.sass(), live.ptx(), live.resources()
    monkeypatch.setenv("GPUBOOK_COMPILER", "clang")
    same, commented = gb.Kernel(SCALE), gb.Kernel("// Triples.\n\n" + SCALE)
    assert (same.sass().instructions, same.ptx().instructions) == (sass.instructions, ptx.instructions)
    assert same.resources() == used and control.decode(same.sass()[2:]) == control.decode(sass[2:])
    assert str(commented.sass().of("*= 3")) == str(sass.of("*= 3")) != ""
    assert origin in code.present_listing(same.sass()).html and origin not in code.present_listing(sass).html
    assert origin in code.present_resources(same.resources()).html
    for edited in (SCALE.replace("3", "4"), SCALE.replace("n) x", "n)\n x")):
        with pytest.raises(NeedsNVRTC, match="no recorded listing"):
            gb.Kernel(edited).sass()
    with pytest.raises(NeedsNVRTC, match="sm_80"):
        same.resources(arch="sm_80")
