"""What can be known of the Hopper ladder without a Hopper: its machine code, its check and its refusals."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import gpubook as gb
from gpubook.compiler import architecture
from gpubook.errors import LaunchError, WrongResult
from gpubook.experiments import wgmma
from gpubook.experiments.wgmma import listings
from gpubook.paths import KERNELS

RUNGS = sorted((KERNELS / "wgmma").glob("[0-9]*.cu"))


@pytest.fixture(autouse=True)
def without_a_gpu(monkeypatch):
    monkeypatch.setenv("GPUBOOK_MODE", "replay")


@pytest.mark.parametrize("path", RUNGS, ids=lambda path: path.stem)
def test_a_rung_keeps_its_products_asynchronous(path):
    kernel = gb.Kernel.load(path)
    sass, resources = kernel.sass(), kernel.resources()
    products = [line for line in str(sass).splitlines() if "HGMMA.64x256x16" in line]
    # Only the last of a batch signals. Where the compiler has to serialise them, every one does.
    assert len(products) == 4 * sum("gsb0" in line for line in products) > 0
    assert resources.local_bytes == 0
    if "grow_registers" in kernel.source:
        # With fewer to share out, the consumers would wait for ever.
        assert "USETMAXREG" in str(sass)
        assert 3 * resources.registers >= 2 * 232 + 40


def test_a_listing_has_each_instruction_once_and_shortens_its_registers():
    html = listings.ptx(gb.Kernel.load(RUNGS[0]), "wgmma.mma_async", "mbarrier.try_wait").html
    assert html.count("wgmma.mma_async.sync") == html.count("mbarrier.try_wait.parity") == 1
    assert html.count("%f") == 2
    with pytest.raises(gb.Error, match="no instruction that starts with tcgen05"):
        listings.ptx(gb.Kernel.load(RUNGS[0]), "wgmma", "tcgen05")


def test_a_compiler_without_blackwell_changes_only_the_html(monkeypatch):
    def outputs():
        kernel = gb.Kernel.load("wgmma/blackwell.cu")
        return listings.source(kernel), listings.ptx(kernel, "tcgen05"), listings.sass(kernel, "UTCHMMA")

    new = outputs()
    assert "tcgen05.dealloc" in new[1].html
    assert "tmem[" in new[2].html
    monkeypatch.setattr(architecture, "compilable", lambda arch: None)
    monkeypatch.setattr("gpubook.compiler.front_ends.cuda.compile_source", None)  # nothing may compile
    old = outputs()
    assert [output.text for output in old] == [output.text for output in new]
    assert "too old for sm_100a" in old[1].html


def test_the_check_notices_one_missing_term():
    a, b, _ = wgmma.operands(9, 16, 4096)
    exact = a.astype(float) @ b.astype(float).T
    wgmma.check_product(a, b, exact.astype(bfloat16))
    with pytest.raises(WrongResult):
        wgmma.check_product(a, b, (a[:, 1:].astype(float) @ b[:, 1:].astype(float).T).astype(bfloat16))


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda a, b, c: (a[:, :12].copy(), b[:, :12].copy(), c), "k = 12"),
        (lambda a, b, c: (a, b[:7], c[:, :7].copy()), "n = 7"),
        (lambda a, b, c: (a, b, c[:2]), "cannot have"),
        (lambda a, b, c: (a.astype(np.float16), b, c), "bfloat16"),
    ],
)
def test_a_launch_refuses_what_the_tma_cannot_do(change, says):
    with pytest.raises(LaunchError, match=says):
        wgmma.launcher(wgmma.best, *change(*wgmma.operands(3, 8, 16)))


@pytest.mark.parametrize(
    ("matrix", "box_rows", "says"),
    [
        (np.ones((4, 8), np.float32), 8, "16-bit"),
        (np.ones(8, np.float16), 8, "a matrix"),
        (np.ones((0, 8), np.float16), 8, "at least one row"),
        (np.ones((4, 12), np.float16), 8, "multiple of 8"),
        (np.ones(33, np.float16)[1:].reshape(4, 8), 8, "starts at byte 2"),
        (np.ones((4, 16), np.float16)[:, ::2], 8, "strided"),
        (np.ones((4, 8), np.float16), 257, "1 to 256"),
    ],
)
def test_a_tensor_map_refuses_by_name(matrix, box_rows, says):
    with pytest.raises(LaunchError, match=says):
        wgmma.tensor_map(matrix, box_rows)
