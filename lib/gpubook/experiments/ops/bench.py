"""Each op beside its peer, shape by shape. Both are checked or timed on the same arrays, in one run."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from gpubook import ops
from gpubook.experiments.ops import reference, shapes
from gpubook.gpu import device
from gpubook.gpu.arrays import poisoned, random
from gpubook.gpu.timer import time
from gpubook.gpu.timing import Timing
from gpubook.measure.measurement import UnmetNeed, measurement

ByShape = dict[str, dict[str, Timing]]
BF16 = np.dtype(ml_dtypes.bfloat16)


def pytorch() -> Any:
    import torch

    if not torch.cuda.is_available():
        raise UnmetNeed("this PyTorch cannot use the GPU")
    return torch


def in_pytorch(array: Any) -> Any:
    """The same memory. DLPack cannot carry BF16 from CuPy."""
    torch = pytorch()
    return torch.from_dlpack(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def normal(shape: tuple[int, ...], seed: int, dtype: Any = BF16) -> Any:
    return device.cupy().random.default_rng(seed).standard_normal(shape, np.float32).astype(dtype)


def operands(m: int, n: int, k: int, transposed: str = "") -> tuple[Any, Any]:
    x = normal((k, m), 1).T if "x" in transposed else normal((m, k), 1)
    return x, normal((k, n), 2).T if "w" in transposed else normal((n, k), 2)


def gemm(m: int, n: int, k: int, transposed: str = "") -> dict[str, Timing]:
    (x, w), y = operands(m, n, k, transposed), poisoned((m, n), BF16)
    reference.check_linear(x, w, ops.linear(x, w, y))
    torch, (a, b, c) = pytorch(), map(in_pytorch, (x, w, y))
    rivals = {
        "ours": lambda: ops.linear(x, w, y),
        "cuBLAS (CuPy)": lambda: x.dot(w.T, out=y),
        "cuBLAS (PyTorch)": lambda: torch.mm(a, b.T, out=c),
    }
    return time(rivals, bytes=2 * (m * k + n * k + m * n), flops=2 * m * n * k)


@measurement(arch="sm_80", memory_gb=12, packages=["torch"])
def gemm_shapes() -> ByShape:
    return {name: gemm(*shape) for name, shape in shapes.PRODUCTS.items()}


def fp8(n: int) -> dict[str, Timing]:
    torch = pytorch()
    x, w = (in_pytorch(normal((n, n), seed)).to(torch.float8_e4m3fn) for seed in (1, 2))
    y, half = poisoned((n, n), BF16), torch.full((), 0.5, device="cuda")
    out = in_pytorch(y)
    ops.linear_fp8(x, w, half, half, out)
    exact_x, exact_w = (device.cupy().from_dlpack(each.float() / 2) for each in (x, w))
    reference.check_linear(exact_x, exact_w, y, reference.FP8_ROUNDINGS)
    rivals = {
        "ours": lambda: ops.linear_fp8(x, w, half, half, out),
        "torch._scaled_mm": lambda: torch._scaled_mm(x, w.T, half, half, out_dtype=torch.bfloat16),
    }
    return time(rivals, flops=2 * n**3)


@measurement(arch="sm_90a", memory_gb=4, packages=["torch"])
def gemm_fp8() -> ByShape:
    return {f"{n}³": fp8(n) for n in (4096, 8192)}


def int4(m: int, n: int, k: int) -> dict[str, Timing]:
    codes, scales = ops.quantize_int4(normal((n, k), 2, np.float16))
    x, w, y = normal((m, k), 1, np.float16), ops.pack_int4(codes, scales), poisoned((m, n), np.float16)
    reference.check_linear(x, codes * scales.astype(np.float32).repeat(128, 1), ops.linear_int4(x, w, y))
    packed = w.words.nbytes + w.scales.nbytes
    source, copy = random(packed // 8), poisoned(packed // 8)  # half is read and half written
    rivals = {
        "ours": lambda: ops.linear_int4(x, w, y),
        "copy": lambda: copy.data.copy_from_device_async(source.data, source.nbytes),
    }
    return time(rivals, bytes=packed)


@measurement(memory_gb=10)
def gemm_int4() -> ByShape:
    return {f"batch {m}": int4(m, 28672, 8192) for m in (1, 16)}


def uneven_ends(experts: int, rows: int) -> list[int]:
    """As a router leaves them: the busiest expert has several times the mean."""
    rng = np.random.default_rng(experts)
    return rng.multinomial(rows, rng.dirichlet([2] * experts)).cumsum().tolist()


def grouped(experts: int, m: int, n: int, k: int) -> dict[str, Timing]:
    torch, ends = pytorch(), uneven_ends(experts, m)
    x, w, y = normal((m, k), 1), normal((experts, n, k), 2), poisoned((m, n), BF16)
    on_gpu = device.cupy().asarray(ends, np.int32)
    ops.grouped_linear(x, w, on_gpu, y)
    runs = [
        (e, slice(top, end)) for e, (top, end) in enumerate(zip([0, *ends], ends, strict=False)) if end > top
    ]
    for e, rows in runs:
        reference.check_linear(x[rows], w[e], y[rows])
    a, b, c, offsets = map(in_pytorch, (x, w, y, on_gpu))
    rivals: dict[str, Callable[[], object]] = {
        "ours": lambda: ops.grouped_linear(x, w, on_gpu, y),
        "torch._grouped_mm": lambda: torch._grouped_mm(a, b.transpose(1, 2), offs=offsets),
        "torch.mm for each expert": lambda: [torch.mm(a[rows], b[e].T, out=c[rows]) for e, rows in runs],
    }
    return time(rivals, flops=2 * m * n * k)


@measurement(arch="sm_90a", memory_gb=12, packages=["torch"])
def gemm_grouped() -> ByShape:
    return {name: grouped(*shape) for name, shape in shapes.EXPERTS.items()}


def attention(
    batch: int, heads: int, kv_heads: int, n: int, d: int, causal: bool, dtype: str
) -> dict[str, Timing]:
    from torch.nn.attention import SDPBackend, sdpa_kernel

    numbers = BF16 if dtype == "BF16" else np.float16
    q, k, v = (
        normal((batch, count, n, d), seed, numbers) for seed, count in enumerate((heads, kv_heads, kv_heads))
    )
    out = ops.attention(q, k, v, causal, poisoned(q.shape, numbers))
    reference.check_attention(q, k, v, out, 0 if causal else None)
    attend, tensors = pytorch().nn.functional.scaled_dot_product_attention, list(map(in_pytorch, (q, k, v)))
    rivals = {
        "ours": lambda: ops.attention(q, k, v, causal, out),
        "cuDNN": lambda: attend(*tensors, is_causal=causal, enable_gqa=heads > kv_heads),
    }
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return time(rivals, flops=batch * heads * n * n * d * (2 if causal else 4))


@measurement(arch="sm_90a", memory_gb=6, packages=["torch"])
def attention_shapes() -> ByShape:
    timings = {}
    for batch, heads, kv_heads, n, d, dtype in shapes.HEADS:
        for mask in ("full", "causal"):
            name = f"{batch} × {heads}/{kv_heads} heads × {n:,} × {d}, {mask}, {dtype}"
            timings[name] = attention(batch, heads, kv_heads, n, d, mask == "causal", dtype)
    return timings


def softmax(cols: int, dtype: Any) -> dict[str, Timing]:
    x = normal((2**26 // cols, cols), 1, dtype)
    y = ops.softmax(x, poisoned(x.shape, dtype))
    reference.check_softmax(x, y)
    torch, (a, b) = pytorch(), map(in_pytorch, (x, y))
    rivals = {"ours": lambda: ops.softmax(x, y), "PyTorch": lambda: torch.softmax(a, -1, out=b)}
    return time(rivals, bytes=2 * x.nbytes)


@measurement(memory_gb=4, packages=["torch"])
def softmax_shapes() -> ByShape:
    formats = {"FP32": np.float32, "BF16": BF16}
    return {
        f"{cols:,}, {name}": softmax(cols, dtype) for name, dtype in formats.items() for cols in shapes.ROWS
    }
