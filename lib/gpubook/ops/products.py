"""`linear` and `grouped_linear`: check the arguments, and launch the kernel that this GPU has."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpubook.errors import LaunchError
from gpubook.kernel import Kernel
from gpubook.ops import layouts, sharing, target, tensors, tiling
from gpubook.ops.target import Target, ceil_div, kernel
from gpubook.ops.tensors import Tensor


class Product(NamedTuple):
    """Matrices all. With `ends`, w is the experts' matrices one below another."""

    x: Tensor
    w: Tensor
    out: Tensor
    bias: Any = None
    gelu: bool = False
    ends: Any = None
    experts: int = 1

    @property
    def epilogue(self) -> dict[str, int]:
        return {"BIAS": self.bias is not None, "GELU": self.gelu}


def linear(x: Any, w: Any, out: Any = None, *, bias: Any = None, activation: str | None = None) -> Any:
    """x @ w.T, where x is (..., k) and w is (n, k). Then it adds `bias`, and applies "gelu_tanh" if asked."""
    left, right = tensors.tensor("x", x), tensors.tensor("w", w)
    shifts = [] if bias is None else [tensors.tensor("bias", bias)]
    tensors.same_dtype(left, right, *shifts)
    shape = product_shape(left, right)
    if shifts and shifts[0].shape != shape[-1:]:
        raise LaunchError(f"`bias` has the shape {shifts[0].shape}, and must have {shape[-1:]}.")
    if activation not in (None, "gelu_tanh"):
        raise LaunchError(f'activation= is None or "gelu_tanh", not {activation!r}.')
    y = tensors.output(out, shape, left.dtype, [left, right, *shifts])
    if math.prod(shape):
        bias = layouts.with_rows(shifts[0]).memory if shifts else None
        multiply(Product(layouts.matrix(left), right, layouts.output_matrix(y), bias, bool(activation)))
    return tensors.result(y, out, x)


def grouped_linear(x: Any, w: Any, ends: Any, out: Any = None) -> Any:
    """A mixture of experts: rows ends[e - 1] to ends[e] of x (m, k) are multiplied by w[e].T."""
    left, right = tensors.tensor("x", x), tensors.tensor("w", w)
    tensors.same_dtype(left, right)
    if len(left.shape) != 2 or len(right.shape) != 3 or left.shape[1] != right.shape[2]:
        raise LaunchError(f"x is (m, k) and w is (experts, n, k), not {left.shape} and {right.shape}.")
    m, (experts, n, _) = left.shape[0], right.shape
    if isinstance(ends, list | tuple | np.ndarray) or getattr(ends, "is_cpu", False):
        ends = _checked_ends(np.asarray(ends), m)
    limits = tensors.tensor("ends", ends, ["int32"])
    if limits.shape != (experts,) or not experts:
        raise LaunchError(f"`ends` has the shape {limits.shape}, and w has {experts} experts.")
    y = tensors.output(out, (m, n), left.dtype, [left, right, limits])
    if m * n:
        ends = layouts.with_rows(limits).memory
        multiply(Product(left, layouts.matrix(right), y, ends=ends, experts=experts))
    return tensors.result(y, out, x)


def product_shape(x: Tensor, w: Tensor) -> tuple[int, ...]:
    if len(w.shape) != 2 or x.shape[-1:] != w.shape[1:]:
        raise LaunchError(
            f"x @ w.T needs x of the shape (..., k) and w of (n, k), not {x.shape} and {w.shape}."
        )
    return (*x.shape[:-1], w.shape[0])


def multiply(product: Product) -> None:
    gpu = target.current()
    if not gpu.has_tensor_cores_for(product.x.dtype):
        _on_any_gpu(product._replace(x=layouts.with_rows(product.x), w=layouts.with_rows(product.w)), gpu)
    elif gpu.has_wgmma and product.x.shape[1]:
        product, shape = readable_by_tma(product)
        on_hopper(product, shape, tiling.choose(shape, gpu.sms))
    else:
        x, w = map(layouts.with_whole_chunks, (product.x, product.w))
        _on_any_gpu(product._replace(x=x, w=w), gpu)


def readable_by_tma(product: Product) -> tuple[Product, tiling.Shape]:
    """The TMA reads a transposed operand as it lies, which is what the gradients of a layer need."""
    operands, transposed = [], []
    for operand in (product.x, product.w):
        # An expert's rows may start anywhere, but a box must start at a multiple of 16 bytes.
        lies_across = product.ends is None and not operand.has_aligned_rows and operand.T.has_aligned_rows
        operands.append(operand if lies_across or operand.has_aligned_rows else layouts.repacked(operand))
        transposed.append(lies_across)
    slices = ceil_div(product.x.shape[1] * product.x.dtype.itemsize, tiling.SLICE_BYTES)
    m, n = product.out.shape
    is_aligned = all(max(operand.strides) * operand.dtype.itemsize % 128 == 0 for operand in operands)
    shape = tiling.Shape(m, n, slices, product.experts, (transposed[0], transposed[1]), is_aligned)
    return product._replace(x=operands[0], w=operands[1]), shape


def hopper_kernel(product: Product, shape: tiling.Shape, plan: tiling.Plan) -> Kernel:
    tile = plan.tile
    transposed_a, transposed_b = shape.transposed[:: -1 if tile.swap else 1]
    return kernel(
        "ops/linear_wgmma.cu",
        product.out.dtype,
        TILE_M=tile.height,
        TILE_N=tile.width,
        CLUSTER=tile.cluster,
        SLICES=tile.slices,
        PRODUCERS=tile.producers,
        SWAP=tile.swap,
        TRANSPOSED_A=transposed_a,
        TRANSPOSED_B=transposed_b,
        SHARED=plan.sharers > 0,
        GROUPED=product.ends is not None,
        ALIGNED=layouts.has_whole_chunks(product.out),
        **product.epilogue,
    )


def on_hopper(product: Product, shape: tiling.Shape, plan: tiling.Plan) -> None:
    tile, out, order = plan.tile, product.out, -1 if plan.tile.swap else 1
    (a, b), (transposed_a, transposed_b) = (product.x, product.w)[::order], shape.transposed[::order]
    a, a_rows = (a.T, 64) if transposed_a else (a, tile.height)
    b, b_rows = (b.T, 64) if transposed_b else (b, tile.width)
    maps = layouts.for_tma(a, (a_rows, 64)), layouts.for_tma(b, (b_rows // tile.cluster, 64))
    geometry = plan.workers * tile.cluster, 2 * tile.height + 128, target.H100.shared_bytes
    launch = hopper_kernel(product, shape, plan)[geometry]
    sizes = product.experts, shape.m, shape.n, 64 * shape.slices, out.strides[0], plan.whole, plan.sharers
    launch(*maps, out.memory, product.bias, product.ends, *sharing.sums_and_flags(out, plan), *sizes)


def _on_any_gpu(product: Product, gpu: Target) -> None:
    """The largest tile that leaves a block for each SM, and as many shares of k as then fill the GPU."""
    x, w, out, bias, _, ends, experts = product
    (m, n), k = out.shape, x.shape[1]
    height = next(size for size in (16, 32, 64, 128) if size >= min(m / experts, 128))
    down = ceil_div(m, height) + experts - 1
    width = 128 if down * ceil_div(n, 128) >= gpu.sms else 64
    blocks = down * ceil_div(n, width)
    splits = max(1, min(2 * gpu.sms // blocks, k // 256))
    sums = tensors.empty(out, (splits, m, n), np.dtype(np.float32)).memory if splits > 1 else None
    constants = {"TILE_M": height, "TILE_N": width, **product.epilogue}
    if gpu.has_tensor_cores_for(x.dtype):
        depth, warps_m = 32 if height > 32 else 64, 2 if height > 32 else 1
        stage = (height + width) * (depth + 8) * 2
        stages = min(4, gpu.shared_bytes // 2 // stage) if gpu.arch != "sm_75" else 2
        constants |= {"TILE_K": depth, "WARPS_M": warps_m, "WARPS_N": 4 // warps_m, "STAGES": max(stages, 2)}
        launch = kernel("ops/linear_mma.cu", x.dtype, **constants)[
            (blocks, splits), 128, max(stages, 2) * stage
        ]
    else:
        launch = kernel("ops/linear_cores.cu", x.dtype, **constants)[(blocks, splits), 256]
    operands = x.memory, x.strides[0], w.memory, w.strides[0]
    launch(*operands, out.memory, bias, ends, sums, experts, m, n, k, out.strides[0], down)
    if splits > 1:
        add = kernel("ops/add_splits.cu", x.dtype, **product.epilogue)[ceil_div(m * n, 256), 256]
        add(sums, out.memory, bias, splits, m, n, out.strides[0])


def _checked_ends(ends: np.ndarray[Any, Any], m: int) -> np.ndarray[Any, Any]:
    if ends.dtype.kind not in "iu" or ends.ndim != 1 or not ends.size:
        raise LaunchError("`ends` is one whole number for each expert.")
    if (np.diff(ends.astype(np.int64), prepend=0) < 0).any() or ends[-1] != m:
        raise LaunchError(
            f"`ends` must rise from 0 to the {m} rows of x. It is the cumulative sum of the experts' loads."
        )
    return ends.astype(np.int32)
