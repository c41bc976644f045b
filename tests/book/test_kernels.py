"""Every kernel compiles for each architecture that it claims, and kernels/ is right at ragged sizes."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import gpubook as gb
from gpubook import emulator
from gpubook.compiler import architecture, whole_file
from gpubook.compiler.front_ends.cuda import kernel_names
from gpubook.compiler.nvrtc import compile_source
from gpubook.compiler.source import Source
from gpubook.compiler.text import only_code
from gpubook.gpu import device
from gpubook.paths import KERNELS

ARCHITECTURES = ("sm_75", "sm_80", "sm_89", "sm_90", "sm_120")
NOT_EMULATED = {"wgmma/blackwell.cu"}
FILES = sorted(path.relative_to(KERNELS).as_posix() for path in KERNELS.rglob("*.cu"))


def topic(name):
    """`RUNS` has for each file a function that raises if it is wrong. `INSTANCES` is for templates."""
    return runpy.run_path(str(Path(__file__).with_name("ragged_runs") / f"{Path(name).parent}.py"))


def kernels_in(text):
    source = Source.from_text(text)
    return {*kernel_names(source), *whole_file.templates(source)}


def emulated_by(run, filename, monkeypatch):
    """The kernels of this file that it launches."""
    builds, launch = [], emulator.run
    monkeypatch.setattr(emulator, "run", lambda build, *rest: builds.append(build) or launch(build, *rest))
    run()
    return {build.name.partition("<")[0] for build in builds if build.filename == filename}


def assert_compiles(text, instances=(None,)):
    needs = architecture.declared(text)
    for arch in {architecture.target(arch, needs) for arch in ARCHITECTURES}:
        for instance in instances:
            assert b".text." in compile_source(Source.from_text(text), arch, instance).cubin, arch


@pytest.mark.parametrize("name", FILES)
def test_a_file_compiles(name):
    assert_compiles((KERNELS / name).read_text(), topic(name).get("INSTANCES", {}).get(name, [None]))


@pytest.mark.parametrize("name", FILES)
def test_every_kernel_of_a_file_is_right_at_ragged_sizes(name, monkeypatch):
    text, run = (KERNELS / name).read_text(), topic(name)["RUNS"][name]
    needs, gpu = architecture.declared(text), device.current()
    if name not in NOT_EMULATED:
        monkeypatch.setenv("GPUBOOK_MODE", "replay")
        assert not kernels_in(text) - emulated_by(run, Path(name).name, monkeypatch), "never launched"
    elif gpu and architecture.satisfies(gpu.arch, needs):
        run()
    else:
        pytest.skip(f"needs an {needs} GPU")


def test_no_kernel_hides_in_a_header():
    assert not [path.name for path in KERNELS.rglob("*.cuh") if "__global__" in only_code(path.read_text())]


def test_a_chapters_kernels_compile(chapter):
    assert chapter.kernels or chapter.is_short_version or chapter.path.name.startswith("C")
    for text in chapter.kernels + chapter.answers:
        assert architecture.declared(text) == "sm_75" or chapter.path.name.startswith("16b")
        assert_compiles(text)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_numba_compiles(arch):
    from numba import cuda

    @gb.Kernel
    @cuda.jit
    def double(x):
        x[cuda.grid(1)] *= 2

    assert "STG" in str(double.sass(np.ones(1, np.float32), arch=arch))
