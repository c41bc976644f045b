"""`linear_int4`: a product with 4-bit weights, and the order in which its kernel wants them."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpubook.errors import LaunchError
from gpubook.gpu import arrays
from gpubook.ops import layouts, products, target, tensors
from gpubook.ops.target import Target, ceil_div, kernel, round_up
from gpubook.ops.tensors import Tensor

GROUP = 128
_PIECES = 2, 1  # for each warp, with up to 8 tokens and with more
_HALVES = ["float16", "bfloat16"]


class Int4Weights(NamedTuple):
    """An n × k matrix, shuffled for kernels/ops/linear_int4.cu, and on the GPU if there is one."""

    words: Any
    scales: Any
    shape: tuple[int, int]


def quantize_int4(w: Any) -> tuple[Any, Any]:
    """Codes from -7 to 7, and a scale for each 128 of a row, rounded to nearest. Takes FP16 or BF16."""
    values = _as_array("w", w, _HALVES)
    groups = values.astype(np.float32).reshape(len(values), _groups(values.shape), GROUP)
    scales = (abs(groups).max(axis=2) / 7).astype(values.dtype)
    steps = scales.astype(np.float32)[..., None]
    codes = (groups / (steps + (steps == 0))).round().clip(-7, 7)
    return codes.astype(np.int8).reshape(values.shape), scales


def pack_int4(codes: Any, scales: Any) -> Int4Weights:
    """The weights codes[i, j] × scales[i, j // 128], from INT8 codes between -8 and 7."""
    codes, scales = _as_array("codes", codes, ["int8"]), _as_array("scales", scales, _HALVES)
    groups, (n, k) = _groups(codes.shape), codes.shape
    if scales.shape != (n, groups):
        raise LaunchError(f"`scales` has the shape {scales.shape}, and must have {(n, groups)}.")
    if codes.min() < -8 or codes.max() > 7:
        raise LaunchError(f"4-bit codes run from -8 to 7, and these from {codes.min()} to {codes.max()}.")
    rows = arrays.array(np.minimum(np.arange(round_up(n, 16)), n - 1))
    # Axes: piece, its half, row; group, word, pair, lane of the quad, place in the pair.
    nibbles = (codes[rows] + 8).astype(np.uint8).reshape(-1, 2, 8, groups, 4, 4, 4, 2)
    ordered = nibbles.transpose(0, 3, 1, 2, 6, 4, 7, 5).reshape(-1, 2)
    by_lane = scales.view(np.uint16)[rows].reshape(-1, 2, 8, groups).transpose(0, 3, 2, 1)
    words = (ordered[:, 0] | ordered[:, 1] << 4).view(np.uint32)
    return Int4Weights(words, by_lane.ravel().view(scales.dtype), (n, k))


def linear_int4(x: Any, w: Int4Weights, out: Any = None) -> Any:
    """x @ w.T, for the few tokens of a decoding step. It reads w once for each 16 tokens."""
    if not isinstance(w, Int4Weights):
        raise LaunchError("`w` must be packed first: ops.pack_int4(*ops.quantize_int4(w)).")
    left, scales, gpu = tensors.tensor("x", x, _HALVES), tensors.tensor("w", w.scales), target.current()
    tensors.same_dtype(left, scales)
    if not gpu.has_tensor_cores_for(left.dtype):
        raise LaunchError(f"The tensor cores of {gpu.arch} have no bfloat16. Use float16 with 4-bit weights.")
    shape = products.product_shape(left, scales._replace(shape=w.shape))
    y = tensors.output(out, shape, left.dtype, [left, scales])
    if math.prod(shape):
        rows = layouts.output_matrix(y)
        launch(
            layouts.with_whole_chunks(layouts.matrix(left)),
            w,
            rows,
            choose(rows.shape[0], rows.shape[1], gpu),
        )
    return tensors.result(y, out, x)


class Block(NamedTuple):
    """The kernel's constants."""

    tokens: int
    pieces: int
    warps_n: int
    warps_k: int
    stages: int

    @property
    def height(self) -> int:
        return 16 * self.pieces * self.warps_n

    @property
    def stage_bytes(self) -> int:
        return 2 * self.tokens * (self.warps_k * GROUP + 8) + self.warps_k * self.height * (GROUP // 2 + 2)


def choose(m: int, n: int, gpu: Target) -> Block:
    """One wave of equal blocks if it can be, since each block reads all of x."""
    waves = ceil_div(n, 256 * gpu.sms)
    rows = ceil_div(n, 16 * waves * gpu.sms)
    pieces = min(rows, _PIECES[m > 8])
    warps_n = ceil_div(rows, pieces)
    block = Block(8 if m <= 8 else 16, pieces, warps_n, min(32 // (pieces * warps_n), 8), 2)
    while 3 * block.stage_bytes > gpu.shared_bytes and block.warps_k > 1:
        block = block._replace(warps_k=block.warps_k // 2)
    return block._replace(stages=min(gpu.shared_bytes // block.stage_bytes, 4))


def launch(x: Tensor, w: Int4Weights, out: Tensor, block: Block) -> None:
    m, n = out.shape
    chosen = kernel(
        "ops/linear_int4.cu", x.dtype, **{name.upper(): size for name, size in block._asdict().items()}
    )
    blocks, threads = (
        ceil_div(m, block.tokens) * ceil_div(n, block.height),
        32 * block.warps_n * block.warps_k,
    )
    start = chosen[blocks, threads, block.stages * block.stage_bytes]
    start(x.memory, x.strides[0], w.words, w.scales, out.memory, m, *w.shape, out.strides[0])


def _groups(shape: tuple[int, ...]) -> int:
    if len(shape) != 2 or not all(shape) or shape[1] % GROUP:
        raise LaunchError(f"4-bit weights are a matrix whose rows are whole groups of {GROUP}, not {shape}.")
    return shape[1] // GROUP


def _as_array(name: str, value: Any, dtypes: list[str]) -> Any:
    """As CuPy's array, or with no GPU as NumPy's."""
    return tensors.as_array(tensors.tensor(name, value, dtypes))
