"""The layouts that the ops take, and what they refuse."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from ml_dtypes import bfloat16

import gpubook as gb
from gpubook import ops
from gpubook.experiments.ops import reference
from gpubook.measure import op_sources
from gpubook.measure.key import key
from gpubook.paths import KERNELS

X, W, Q = (
    np.random.default_rng(0).normal(size=shape).astype(np.float16)
    for shape in ((4, 6, 16), (10, 16), (1, 2, 3, 8))
)
VIEWS = {
    "a vector": X[0, 0],
    "a batch": X,
    "axes swapped": X.transpose(1, 0, 2),
    "every other row": X[0, ::2],
    "reversed": X[0, ::-1, ::-1],
    "columns first": np.asfortranarray(X[0]),
    "unaligned": X.ravel()[3:51].reshape(3, 16),
    "broadcast": np.broadcast_to(X[0, 0], (3, 16)),
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_gives_what_its_copy_would(view):
    x = VIEWS[view]
    reference.check_close(ops.linear(x, W), x.astype(float) @ W.astype(float).T, 1)
    reference.check_close(ops.softmax(x), reference.softmax(x), 2**-14)


def test_out_is_filled_and_its_surroundings_are_kept():
    around = np.full((6, 13), 7, np.float16)
    out = around[:, 1:11]
    assert ops.linear(X[0], W, out) is out
    reference.check_linear(X[0], W, out)
    assert (around[:, [0, 11, 12]] == 7).all()


@pytest.mark.parametrize("dtype", [np.float32, bfloat16])
def test_empty_axes(dtype):
    assert ops.linear(np.ones((0, 8), dtype), np.ones((3, 8), dtype)).shape == (0, 3)
    assert ops.linear(np.ones((2, 0), dtype), np.ones((3, 0), dtype)).tolist() == [[0] * 3] * 2
    assert ops.softmax(np.ones((2, 0), dtype)).shape == (2, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.linear(X.astype(float), W), "`x` holds float64"),
        (lambda: ops.linear(X, W.astype(np.float32)), "`x` holds float16 and `w` holds float32"),
        (lambda: ops.linear(X.tolist(), W), "`x` is a list"),
        (lambda: ops.linear(X, W.T), r"not \(4, 6, 16\) and \(16, 10\)"),
        (lambda: ops.linear(X, W, out=X), "`out` has the shape"),
        (lambda: ops.linear(X, W, bias=W[0]), "`bias` has the shape"),
        (lambda: ops.linear(X, W, activation="relu"), "not 'relu'"),
        (lambda: ops.grouped_linear(W, X, [1, 2, 3, 4]), "cumulative sum"),
        (lambda: ops.grouped_linear(W, X, [5, 10]), "w has 4 experts"),
        (lambda: ops.linear_fp8(X, W), "only float8_e4m3fn"),
        (lambda: ops.linear_int4(X, W), "packed first"),
        (lambda: ops.quantize_int4(W), "whole groups of 128"),
        (lambda: ops.pack_int4(np.full((1, 128), 8, np.int8), W[:1, :1]), "from -8 to 7"),
        (lambda: ops.attention(Q[0], Q[0], Q[0]), "batch, heads, tokens, dimension"),
        (lambda: ops.attention(Q[:, :1], Q, Q), "cannot be shared evenly"),
        (lambda: ops.attention(Q[:, :, :1], Q, Q, causal=True), "two meanings"),
        (lambda: ops.attention(Q, Q[:, :, :0], Q[:, :, :0]), "no tokens"),
        (lambda: ops.softmax(X.astype(">f2")), "`x` holds >f2"),
    ],
)
def test_what_an_op_cannot_take_is_refused_by_name(call, message):
    with pytest.raises(gb.Error, match=message):
        call()


def test_a_measurements_key_follows_the_kernels_of_its_op_alone(monkeypatch, tmp_path):
    def keys():
        op_sources.identity.cache_clear()
        return [key(function, {}) for function in (multiplies, normalizes)]

    before = keys()
    monkeypatch.setattr(
        op_sources, "KERNELS", Path(shutil.copytree(KERNELS / "ops", tmp_path / "ops")).parent
    )
    assert keys() == before
    edited = tmp_path / "ops" / "linear_mma.cu"
    edited.write_text(edited.read_text().replace("STAGES - 2", "0"))
    after = keys()
    op_sources.identity.cache_clear()
    assert after[0] != before[0] and after[1] == before[1]


def multiplies():
    return gb.ops.linear(gb.random((2, 2)), gb.random((2, 2)))


def normalizes():
    return ops.softmax(gb.random(2))
