"""Products at ragged sizes, on each GPU's path, against FP64."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn

from gpubook import ops
from gpubook.experiments.ops.reference import check_close, check_linear
from gpubook.ops import fp8, tiling
from gpubook.ops.tiling import Plan, Tile


def normal(*shape, dtype=bfloat16, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


@pytest.mark.parametrize(
    ("gpu", "dtype", "m", "n", "k"),
    [
        ("ampere", bfloat16, 130, 265, 72),
        ("ampere", np.float16, 3, 70, 1003),
        ("ampere", np.float32, 33, 70, 531),
        ("t4", np.float16, 40, 70, 100),
        ("t4", bfloat16, 130, 260, 19),
        ("hopper", bfloat16, 1, 1, 1),
        ("hopper", np.float16, 70, 131, 203),
    ],
)
def test_a_product_of_any_size(plan_for, gpu, dtype, m, n, k):
    plan_for(gpu)
    x, w = normal(m, k, dtype=dtype), normal(n, k, dtype=dtype, seed=1)
    y = ops.linear(x, w)
    assert (type(y), y.dtype, y.shape) == (np.ndarray, dtype, (m, n))
    check_linear(x, w, y)


@pytest.mark.parametrize(
    ("plan", "m", "n", "k", "transposed"),
    [
        (Plan(Tile(128, 256, 2, False), 1, 2, 0), 140, 264, 328, ""),
        (Plan(Tile(128, 96, 1, False), 3, 3, 3), 130, 152, 456, ""),
        (Plan(Tile(192, 48, 1, False), 2, 4, 0), 200, 56, 72, ""),
        (Plan(Tile(64, 16, 1, True), 6, 0, 6), 5, 72, 1000, ""),
        (Plan(Tile(64, 80, 2, True), 5, 0, 5), 110, 131, 520, ""),
        (Plan(Tile(128, 128, 2, False), 2, 2, 0), 136, 136, 100, "xw"),
        (Plan(Tile(64, 32, 2, True), 2, 2, 0), 20, 136, 136, "w"),
    ],
    ids=[
        "persistent",
        "stream-K",
        "three warpgroups",
        "split-K",
        "swapped and unaligned",
        "a weight's gradient",
        "an input's",
    ],
)
def test_each_kind_of_plan_on_hopper(plan_for, monkeypatch, plan, m, n, k, transposed):
    plan_for("hopper")
    monkeypatch.setattr(tiling, "choose", lambda shape, sms: plan)
    x = normal(k, m).T if "x" in transposed else normal(m, k)
    w = normal(k, n, seed=1).T if "w" in transposed else normal(n, k, seed=1)
    check_linear(x, w, ops.linear(x, w))


@pytest.mark.parametrize(("gpu", "m", "k"), [("ampere", 20, 40), ("ampere", 4, 520), ("hopper", 20, 40)])
def test_the_epilogue_adds_the_bias_and_applies_gelu(plan_for, gpu, m, k):
    plan_for(gpu)
    x, w, bias = normal(m, k), (normal(50, k, seed=1) / k**0.5).astype(bfloat16), normal(50)
    h = x.astype(float) @ w.astype(float).T + bias.astype(float)
    expected = 0.5 * h * (1 + np.tanh((2 / np.pi) ** 0.5 * (h + 0.044715 * h**3)))
    check_close(ops.linear(x, w, bias=bias, activation="gelu_tanh"), expected, 0.01)


@pytest.mark.parametrize(("gpu", "dtype"), [("ampere", bfloat16), ("t4", np.float32), ("hopper", bfloat16)])
def test_each_expert_multiplies_its_own_rows(plan_for, gpu, dtype):
    plan_for(gpu)
    loads = [0, 70, 1, 0, 29, 0]
    x, w = normal(100, 72, dtype=dtype), normal(6, 40, 72, dtype=dtype)
    expected = np.einsum("mk,mnk->mn", x.astype(float), np.repeat(w.astype(float), loads, axis=0))
    check_close(ops.grouped_linear(x, w, np.cumsum(loads)), expected, 4)


@pytest.mark.parametrize("scales", ["one", "blocks"])
@pytest.mark.parametrize("gpu", ["ampere", "hopper"])
def test_fp8_is_multiplied_with_its_scales(plan_for, monkeypatch, gpu, scales):
    plan_for(gpu)
    plan = (
        Plan(Tile(128, 256, 2, False), 1, 2, 0) if scales == "one" else Plan(Tile(64, 128, 1, False), 4, 4, 3)
    )
    monkeypatch.setattr(fp8, "choose", lambda shape, sms: plan)
    x, w = normal(70, 400, dtype=float8_e4m3fn), normal(264, 400, dtype=float8_e4m3fn)
    of_x, of_w = (2.0 ** normal(rows, 4, dtype=np.float32).round() for rows in (70, 3))
    if scales == "one":
        of_x[:], of_w[:] = 0.5, 4
    y = ops.linear_fp8(x, w, *((0.5, 4) if scales == "one" else (of_x, of_w)))
    exact_w = w.astype(float) * of_w.repeat(128, 0).repeat(128, 1)[:264, :400]
    check_linear(x.astype(float) * of_x.repeat(128, 1)[:, :400], exact_w, y, roundings=2)


@pytest.mark.parametrize(("dtype", "m", "n", "k"), [(np.float16, 1, 40, 1152), (bfloat16, 19, 263, 256)])
def test_four_bit_weights(plan_for, dtype, m, n, k):
    plan_for("ampere")
    codes = np.random.default_rng(0).integers(-8, 8, (n, k), np.int8)
    x, scales = normal(m, k, dtype=dtype), normal(n, k // 128, dtype=dtype)
    y = ops.linear_int4(x, ops.pack_int4(codes, scales))
    check_linear(x, codes * scales.astype(float).repeat(128, 1), y)


def test_quantizing_moves_a_weight_by_half_a_step_at_most():
    w = normal(3, 256, dtype=np.float16)
    w[1, :128] = 0
    codes, scales = (np.asarray(getattr(part, "get", part.copy)()) for part in ops.quantize_int4(w))
    steps = scales.astype(float).repeat(128, 1)
    assert (abs(codes * steps - w) <= 0.501 * steps).all() and abs(codes).max() == 7


@pytest.mark.parametrize("sms", [6, 114, 132])
def test_every_plan_covers_its_tiles_with_workers_that_exist(sms):
    rng = np.random.default_rng(sms)
    for m, n, steps in (2 ** rng.uniform(0, [15, 17, 9], (40, 3))).astype(int).tolist():
        shape = tiling.Shape(m, n, steps)
        plan = tiling.choose(shape, sms)
        shared = plan.tile.count(shape) - plan.whole
        assert 0 <= plan.sharers <= plan.workers <= sms // plan.tile.cluster
        assert 0 < shared < plan.sharers <= shared * steps if plan.sharers else shared == 0


def test_every_tile_has_a_stage_for_each_of_its_producers():
    for tile in tiling.tiles(tiling.Shape(999, 999, 9)):
        stage = (tile.height + tile.width) * tile.slices * tiling.SLICE_BYTES
        assert (226 - tile.height // 8) * 1024 // stage >= max(tile.producers, 3), tile
