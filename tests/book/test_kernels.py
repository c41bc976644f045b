"""Every kernel compiles for each architecture that it claims, and kernels/ is right at ragged sizes."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import gpubook as gb
from gpubook.compiler import architecture
from gpubook.compiler.nvrtc import compile_source
from gpubook.compiler.source import Source
from gpubook.gpu import device
from gpubook.paths import KERNELS

ARCHITECTURES = ("sm_75", "sm_80", "sm_89", "sm_90", "sm_120")
FILES = sorted(path.relative_to(KERNELS).as_posix() for path in KERNELS.rglob("*.cu"))


def topic(name):
    """`RUNS` has for each file a function that raises if it is wrong. `INSTANCES` is for templates."""
    return runpy.run_path(str(Path(__file__).with_name("ragged_runs") / f"{Path(name).parent}.py"))


def assert_compiles(text, instances=(None,)):
    needs = architecture.declared(text)
    for arch in {architecture.target(arch, needs) for arch in ARCHITECTURES}:
        for instance in instances:
            assert b".text." in compile_source(Source.from_text(text), arch, instance).cubin, arch


@pytest.mark.parametrize("name", FILES)
def test_a_file_compiles(name):
    assert_compiles((KERNELS / name).read_text(), topic(name).get("INSTANCES", {}).get(name, [None]))


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_right_at_ragged_sizes(name, monkeypatch):
    needs, gpu = architecture.declared((KERNELS / name).read_text()), device.current()
    assert name in topic(name)["RUNS"]
    if architecture.is_emulated(needs):
        monkeypatch.setenv("GPUBOOK_MODE", "replay")
    elif not (gpu and architecture.satisfies(gpu.arch, needs)):
        pytest.skip(f"needs an {needs} GPU")
    topic(name)["RUNS"][name]()


def test_a_chapters_kernels_compile(chapter):
    assert chapter.kernels or chapter.is_short_version or chapter.path.name.startswith("C")
    for text in chapter.kernels + chapter.answers:
        assert architecture.declared(text) == "sm_75"
        assert_compiles(text)


@pytest.mark.parametrize("arch", ARCHITECTURES)
def test_numba_compiles(arch):
    from numba import cuda

    @gb.Kernel
    @cuda.jit
    def double(x):
        x[cuda.grid(1)] *= 2

    assert "STG" in str(double.sass(np.ones(1, np.float32), arch=arch))
