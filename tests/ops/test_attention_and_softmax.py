"""Attention and softmax at ragged sizes, on each GPU's path, against FP64."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from gpubook import ops
from gpubook.experiments.ops.reference import check_attention, check_softmax


def normal(*shape, dtype, seed=0, spread=1):
    return np.random.default_rng([seed, *shape]).normal(0, spread, shape).astype(dtype)


@pytest.mark.parametrize(
    ("gpu", "dtype", "heads", "queries", "keys", "d", "causal"),
    [
        ("ampere", bfloat16, (1, 2, 1), 70, 70, 40, True),
        ("t4", np.float16, (2, 1, 1), 5, 131, 19, False),
        ("ampere", np.float16, (1, 1, 1), 20, 50, 200, "lower_right"),
        ("ampere", np.float32, (1, 2, 2), 21, 45, 33, "lower_right"),
        ("t4", bfloat16, (1, 2, 1), 40, 20, 8, "upper_left"),
        ("hopper", bfloat16, (2, 2, 1), 270, 270, 64, True),
        ("hopper", np.float16, (1, 1, 1), 130, 400, 100, False),
        ("hopper", bfloat16, (1, 1, 1), 30, 150, 256, "lower_right"),
    ],
)
def test_attention_of_any_size(plan_for, gpu, dtype, heads, queries, keys, d, causal):
    plan_for(gpu)
    batch, count, kv_count = heads
    # Tokens before heads, as a model's projection leaves them. Later keys are larger, to move the max.
    q = normal(batch, queries, count, d, dtype=dtype, spread=3).transpose(0, 2, 1, 3)
    k = (normal(batch, kv_count, keys, d, dtype=float) * np.linspace(0.1, 2, keys)[:, None]).astype(dtype)
    v = normal(batch, kv_count, keys, d, dtype=dtype, seed=1)
    lead = {False: None, "upper_left": 0}.get(causal, keys - queries)
    check_attention(q, k, v, ops.attention(q, k, v, causal), lead)


@pytest.mark.parametrize(
    ("gpu", "dtype", "rows", "cols"),
    [
        ("ampere", np.float32, 70, 1),
        ("ampere", np.float32, 70, 32),
        ("ampere", bfloat16, 9, 203),
        ("t4", np.float16, 3, 1000),
        ("ampere", np.float32, 3, 5001),
        ("ampere", np.float32, 2, 33001),
        ("hopper", bfloat16, 2, 50257),
    ],
)
def test_softmax_of_any_row(plan_for, gpu, dtype, rows, cols):
    plan_for(gpu)
    x = normal(rows, cols, dtype=dtype, spread=3)
    x[0] += 1000
    x[1, 1:] = -np.inf
    check_softmax(x, ops.softmax(x))
