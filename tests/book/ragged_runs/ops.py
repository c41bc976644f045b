"""Each kernel once, by the call that reaches it. tests/ops has the rest."""

from unittest import mock

import numpy as np
from ml_dtypes import bfloat16, float8_e4m3fn

from gpubook import ops
from gpubook.experiments.ops import reference
from gpubook.ops import target, tiling
from gpubook.ops.tiling import Plan, Tile

HOPPER = target.H100._replace(sms=6)


def normal(*shape, dtype=bfloat16):
    return np.random.default_rng(shape).normal(size=shape).astype(dtype)


def on(gpu, run, *arguments, **options):
    def planned():
        with mock.patch.object(target, "current", lambda: gpu):
            run(*arguments, **options)

    return planned


def linear(m, n, k, dtype=bfloat16):
    x, w = normal(m, k, dtype=dtype), normal(n, k, dtype=dtype)
    with mock.patch.object(tiling, "choose", lambda *_: Plan(Tile(64, 32, 2, True), 3, 0, 3)):
        reference.check_linear(x, w, ops.linear(x, w))


def fp8():
    x, w = normal(5, 130, dtype=float8_e4m3fn), normal(20, 130, dtype=float8_e4m3fn)
    reference.check_linear(x, w, ops.linear_fp8(x, w, 0.5, 2), roundings=2)


def int4():
    x, (codes, scales) = (
        normal(3, 384, dtype=np.float16),
        (normal(21, 384, dtype=np.int8), normal(21, 3, dtype=np.float16)),
    )
    reference.check_linear(
        x, codes * scales.astype(float).repeat(128, 1), ops.linear_int4(x, ops.pack_int4(codes, scales))
    )


def attention(tokens, dtype=bfloat16):
    q, k = normal(1, 2, tokens, 40, dtype=dtype), normal(1, 1, tokens, 40, dtype=dtype)
    reference.check_attention(q, k, k, ops.attention(q, k, k, causal=True), 0)


def softmax(rows, cols):
    x = normal(rows, cols)
    reference.check_softmax(x, ops.softmax(x))


RUNS = {
    "ops/linear_wgmma.cu": on(HOPPER, linear, 19, 131, 523),
    "ops/linear_mma.cu": on(target.EMULATED, linear, 3, 70, 523),
    "ops/add_splits.cu": on(target.EMULATED, linear, 3, 70, 523),
    "ops/repack.cu": on(target.EMULATED, linear, 3, 70, 523),
    "ops/linear_cores.cu": on(target.EMULATED, linear, 3, 70, 19, np.float32),
    "ops/linear_fp8.cu": on(HOPPER, fp8),
    "ops/dequantize_fp8.cu": on(target.EMULATED, fp8),
    "ops/linear_int4.cu": on(target.EMULATED, int4),
    "ops/attention_wgmma.cu": on(HOPPER, attention, 131),
    "ops/attention_mma.cu": on(target.EMULATED, attention, 70),
    "ops/attention_cores.cu": on(target.EMULATED, attention, 35, np.float32),
    "ops/softmax_on_chip.cu": on(target.EMULATED, softmax, 3, 1003),
    "ops/softmax_cluster.cu": on(HOPPER, softmax, 2, 33001),
    "ops/softmax_two_passes.cu": on(target.EMULATED, softmax, 2, 33001),
}
