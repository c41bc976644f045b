"""The book's best kernels, for any shape. They take NumPy, CuPy or PyTorch arrays, and call no library."""

from gpubook.ops.attending import attention
from gpubook.ops.fp8 import linear_fp8
from gpubook.ops.int4 import Int4Weights, linear_int4, pack_int4, quantize_int4
from gpubook.ops.products import grouped_linear, linear
from gpubook.ops.rows import softmax

__all__ = [
    "Int4Weights",
    "attention",
    "grouped_linear",
    "linear",
    "linear_fp8",
    "linear_int4",
    "pack_int4",
    "quantize_int4",
    "softmax",
]
