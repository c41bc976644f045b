"""The command and the cell magic: their input, output, exit status and refusals."""

import os
import shutil
import subprocess
import sys

import pytest

import gpubook as gb
from gpubook import paths
from gpubook.runtime import magic
from gpubook.runtime.api.calls import HANDLERS
from gpubook.runtime.builder import toolchain


def test_arguments_input_and_status_are_the_programs_own():
    command = [sys.executable, "-m", "gpubook", "run", "mistakes.cu", "--", "echo", "-I", "a b", "--"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, input=b"\xff\0\r\n", capture_output=True, env=environment)
    assert (done.returncode, done.stdout) == (7, b"before\n[-I][a b][--]\xff\0\r\n")


def test_input_can_be_a_file(mistake, tmp_path):
    (tmp_path / "input").write_text("1 2 3")
    assert mistake("echo", "--input", tmp_path / "input").out == "before\n1 2 3"


def test_a_signal_gives_the_status_that_a_shell_would(mistake):
    ran = mistake("abort")
    assert ran.status == 134 and "Aborted" in ran.err


def test_the_trace_has_each_kernels_largest_launch_or_the_fault(mistake, tmp_path):
    assert mistake("traced", "--trace", tmp_path).status == 0
    page = (tmp_path / "mistakes-trace.html").read_text()
    for part in "twice&lt;&lt;&lt;4, 256&gt;&gt;&gt;", "largest of 3 launches", "32 requests, 125 sectors":
        assert part in page
    assert mistake("no-barrier", "--trace", tmp_path / "page.html").status == 1
    assert "Data race in shared memory" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "Name the program's files"),
        (["absent.cu"], "There is no file absent.cu"),
        (["tour.cu", "1000"], "arguments follow `--`"),
        (["tour.cu", "-D1=2"], "defines no macro"),
        (["tour.cu", "-arch=hopper"], "not an architecture"),
        (["tour.cu", "-arch=sm_120"], "sm_90a and earlier"),
        (["tour.cu", "--trace", "tour.txt"], "name it NAME.html"),
        (["tour.cu", "--trace", "absent/page.html"], "its folder is missing"),
        (["tour.cu", "--input", "absent"], "cannot be read"),
    ],
)
def test_bad_input_is_named(run, words, cause):
    ran = run(*words)
    assert (ran.status, ran.out) == (2, "") and cause in ran.err


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.cu", "int main() {\n  return x;\n}", 'a.cu, line 2: error: identifier "x" is undefined'),
        ("a.cpp", '#include "absent.h"', "name its folder with -I"),
        (
            "a.c",
            "#include <cublasLt.h>\nint main() {\ncublasHandle_t h; cublasCreate(&h);\ncublasSscal(h); }",
            "lacks:\n    cublasSscal (line 4 of a.c)\n",
        ),
        ("a.c", "i\0n\0t\0", "Save it as UTF-8"),
        ("a.cpp", "int helper() { return 1; }", "has no `main`"),
        (
            "a.cpp",
            "#include <cuda_runtime.h>\n#include <cstdio>\n"
            'int main() {\nputs("ran");\ncudaIpcCloseMemHandle(0);}',
            "cudaIpcCloseMemHandle (line 5 of a.cpp)",
        ),
    ],
)
def test_a_program_that_cannot_run_is_refused_before_it_starts(run, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    ran = run(tmp_path / name)
    assert (ran.status, ran.out) == (2, "") and cause in ran.err


def test_an_edited_header_is_rebuilt_and_a_files_name_reaches_no_shell(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "a $(touch b), `touch b` é"
    folder.mkdir()
    (folder / "main.c").write_text('#include "status.h"\nint main() { return STATUS; }')
    for status in 3, 4:
        (folder / "status.h").write_text(f"#define STATUS {status}")
        assert run(folder / "main.c", "-I", folder).status == status
    assert not (tmp_path / "b").exists()


def test_every_check_works_on_a_file_as_windows_saved_it(run, tmp_path):
    file = tmp_path / "向量 1.cu"
    kernel = b"\xef\xbb\xbf// \xb2\xe2\r\n__global__ void k(int* x) {\r\nint unset; *x = unset & 1; }\r\n"
    file.write_bytes(kernel + b"int main() { int* x; cudaMalloc(&x, 4);\r\nk<<<1, 1>>>(x); }")
    (tmp_path / "链接.cu").symlink_to(file)
    ran = run(tmp_path / "链接.cu")
    assert ran.status == 1 and "undefined value at line 3" in ran.err and "launched at line 5" in ran.err


def test_a_missing_gxx_is_named(run, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name, **more: None if name == "g++" else which(name, **more))
    ran = run("tour.cu")
    assert ran.status == 2 and "apt install g++" in ran.err


def test_an_older_driver_gets_no_newer_nvcc(monkeypatch):
    wheel = toolchain.find(None).nvcc
    monkeypatch.setattr(toolchain.toolkit, "programs", lambda name: [wheel])
    assert toolchain.find(toolchain.GPU("T4", "sm_75", 13)).nvcc == wheel
    with pytest.raises(gb.Error, match="runs CUDA 12"):
        toolchain.find(toolchain.GPU("T4", "sm_75", 12))


def test_the_magic_prints_the_programs_output_and_raises_its_fault(capsys):
    cell = """#include <cstdio>
    int main(int argc, char** argv) {
        int* x;
        cudaMalloc(&x, 4);
        printf("%s é\\n", argv[1]);
        return argc == 2 ? 0 : argc == 3 ? 5 : *x;
    }"""
    magic.cuda_run("-- 'one word'", cell)
    assert capsys.readouterr().out == "one word é\n"
    with pytest.raises(gb.Error, match="exit status 5"):
        magic.cuda_run("-- a b", cell)
    with pytest.raises(gb.KernelFault, match="Device pointer on the host at line 7") as caught:
        magic.cuda_run("-- a b c", cell)
    assert caught.value.line == 7
    with pytest.raises(gb.Error, match="unrecognized"):
        magic.cuda_run("--fast", cell)


def test_the_manual_lists_every_call():
    text = (paths.CHECKOUT / "docs" / "programs.md").read_text(encoding="utf-8")
    names = {name.removeprefix("cuda").removesuffix("Async") for name in HANDLERS if name[0] != "_"}
    assert sorted(name for name in names if f"`{name}`" not in text and f"`{name}Async`" not in text) == []
