"""Triton kernels in a notebook: lines count from the cell's top, and keys follow edits."""

import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell

import gpubook as gb
from gpubook.measure.key import key
from gpubook.show import notebook

pytest.importorskip("triton")

CELLS = [
    "import numpy as np, triton, triton.language as tl, gpubook as gb\nSHIFT = tl.constexpr(1)",
    "@triton.jit\ndef scaled(x):\n    return 2 * x + SHIFT",
    "CONFIGS = [triton.Config({'BLOCK': 32}, num_warps=1)]",
    "RULES = {'A': lambda m: 0, 'B': lambda m: m['n'] > 9}",
    """@triton.autotune(CONFIGS, key=[])
@triton.heuristics(RULES)
@triton.jit
def scale(x, n, BLOCK: tl.constexpr, A: tl.constexpr, B: tl.constexpr):
    i = tl.arange(0, BLOCK)  # one block
    tl.store(x + i, scaled(tl.load(x + i)))
kernel = gb.Kernel(scale)""",
    "def measured():\n    return gb.time(lambda: kernel[1,](gb.random(32), 32))",
    "def native():\n    return gb.time(lambda: scale[1,](gb.random(32), 32))",
]


def run(*cells, shell=None):
    shell = shell or InteractiveShell(user_ns={})
    for cell in cells:
        shell.run_cell(cell).raise_error()
    return shell


def test_lines_count_from_the_top_of_the_cell():
    names = run(*CELLS).user_ns
    with pytest.raises(gb.KernelFault, match=r"at line 6: program 0 .*\n    tl.store\(x \+ i, scaled"):
        names["kernel"][1,].trace(gb.random(31), 31)
    assert names["kernel"][1,].trace(gb.random(32), 32).lines[6].flops == 64  # a helper's, from another cell


def test_a_helper_or_constant_that_is_defined_again_is_compiled_again():
    launch = "x = np.ones(32, np.float32); kernel[1,](x, 32)"
    shell = run(*CELLS)
    for cell, expected in ("", 3), (CELLS[1].replace("2 *", "5 *"), 6), ("SHIFT = tl.constexpr(2)", 7):
        assert run(cell, launch, shell=shell).user_ns["x"][0] == expected


def keys(old="", new=""):
    assert any(old in cell for cell in CELLS)
    names = run(*(cell.replace(old, new) for cell in CELLS)).user_ns
    return key(names["measured"], {}), key(names["native"], {})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2 * x", "3 * x"),
        ("constexpr(1)", "constexpr(2)"),
        ("num_warps=1", "num_warps=2"),
        ("> 9", "> 8"),
        ("m: 0", "m: 1"),
        ("x, n,", "x, n: tl.constexpr,"),
    ],
)
def test_every_edit_that_matters_changes_the_key(old, new):
    assert all(before != after for before, after in zip(keys(), keys(old, new), strict=True))


def test_a_comment_does_not():
    assert keys() == keys("# one block", "\n    # all of it")


def test_a_notebook_goes_on_where_there_is_no_triton(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "triton", None)
    notebook.install(shell := InteractiveShell(user_ns={}))
    assert shell.run_cell("import triton").success and "only for Linux" in capsys.readouterr().out
    assert not shell.run_cell("import something_else").success
