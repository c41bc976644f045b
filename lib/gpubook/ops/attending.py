"""`attention`: checks the arguments, chooses tiles and an order of jobs, and launches."""

import functools
import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpubook.errors import LaunchError
from gpubook.ops import layouts, target, tensors
from gpubook.ops.target import Target, ceil_div, kernel, round_up
from gpubook.ops.tensors import Tensor

_WIDEST_HEAD = 256
_KEYS_IN_L2_BYTES = 24 << 20  # half of it, since each partition keeps its own copy
_JOB_IN_TILES = 1  # what it costs to start and end a job
# A tile's time with so many warpgroups. Three have the registers only at a head dimension of 64.
_TILE_TIMES = {2: 1.0, 3: 1.28, 1: 0.7}


class Heads(NamedTuple):
    """A query sees the keys up to `lead` places after its own."""

    q: Tensor
    k: Tensor
    v: Tensor
    out: Tensor
    lead: int
    scale: float  # times log2(e)


def attention(
    q: Any, k: Any, v: Any, causal: bool | str = False, out: Any = None, *, scale: float | None = None
) -> Any:
    """softmax(q @ k.T × scale) @ v, on (batch, heads, tokens, dimension). k and v may have fewer heads.

    With fewer queries than keys, `causal` says where they stand: "lower_right" at the end, or "upper_left".
    """
    inputs = [tensors.tensor(name, value) for name, value in zip("qkv", (q, k, v), strict=True)]
    tensors.same_dtype(*inputs)
    _check_shapes(*(given.shape for given in inputs))
    shape = inputs[0].shape
    lead = _lead(causal, shape[2], inputs[1].shape[2])
    if scale is not None and not (isinstance(scale, numbers.Real) and 0 < scale < math.inf):
        raise LaunchError(f"scale= is a positive number, not {scale!r}.")
    y, gpu = tensors.output(out, shape, inputs[0].dtype, inputs), target.current()
    if math.prod(shape):
        on_tensor_cores = gpu.has_tensor_cores_for(y.dtype)
        a, b, c = map(layouts.with_whole_chunks if on_tensor_cores else layouts.with_rows, inputs)
        heads = Heads(a, b, c, y, lead, (scale or shape[3] ** -0.5) * math.log2(math.e))
        if on_tensor_cores and gpu.has_wgmma:
            on_hopper(heads, plan_for(heads, gpu.sms))
        else:
            _on_any_gpu(heads, gpu)
    return tensors.result(y, out, q)


class Plan(NamedTuple):
    """`section` heads at a time go through the blocks, as in the kernel's `for_each_job`."""

    consumers: int
    keys: int
    blocks: int
    section: int


@functools.lru_cache(maxsize=1024)
def choose(all_heads: int, heads_per_kv: int, queries: int, keys: int, d: int, lead: int, sms: int) -> Plan:
    """The plan that leaves the busiest block least to do."""
    tile, times = 128 if d <= 128 else 64, {}
    fit = min(max(1, _KEYS_IN_L2_BYTES // (4 * keys * d)) * heads_per_kv, all_heads)
    for consumers, tile_time in _TILE_TIMES.items():
        rows = 64 * consumers
        seen = np.minimum(np.minimum(np.arange(rows, queries + rows, rows), queries) + lead, keys)
        costs, blocks = -(-seen // tile) + _JOB_IN_TILES, min(sms, all_heads * len(seen))
        sections = {ceil_div(fit, part) for part in range(1, 9)} if costs[0] < costs[-1] else {1}
        for section in sorted(sections) if consumers < 3 or d <= 64 else ():
            times[Plan(consumers, tile, blocks, section)] = tile_time * busiest(
                costs, all_heads, section, blocks
            )
    return min(times, key=times.__getitem__)


def busiest(costs: NDArray[Any], all_heads: int, section: int, blocks: int) -> int:
    """The most that a block gets, where `costs` are those of one head's jobs."""
    widths = [min(section, all_heads - first) for first in range(0, all_heads, section)]
    jobs = np.concatenate(
        [costs[:: -1 if (len(widths) - i) % 2 else 1].repeat(w) for i, w in enumerate(widths)]
    )
    there, back = np.pad(jobs, (0, -len(jobs) % (2 * blocks))).reshape(-1, 2, blocks).sum(axis=0)
    return int((there + back[::-1]).max())


def plan_for(heads: Heads, sms: int) -> Plan:
    (batch, count, queries, d), (_, kv_heads, keys, _) = heads.q.shape, heads.k.shape
    return choose(batch * count, count // kv_heads, queries, keys, d, heads.lead, sms)


def on_hopper(heads: Heads, plan: Plan) -> None:
    q, k, v, out, lead, scale = heads
    (batch, count, queries, d), (_, kv_heads, keys, _) = q.shape, k.shape
    rows = 64 * plan.consumers
    maps = [
        layouts.for_tma(x, (1, 1, height, 64)) for x, height in ((q, rows), (k, plan.keys), (v, plan.keys))
    ]
    launch = kernel(
        "ops/attention_wgmma.cu",
        q.dtype,
        D=round_up(d, 64),
        CONSUMERS=plan.consumers,
        KEYS=plan.keys,
        STAGES=3 if d <= 64 else 2,
        Q_STAGES=2 if d <= 128 else 1,
        ALIGNED=layouts.has_whole_chunks(out),
    )[plan.blocks, 2 * rows + 128, target.H100.shared_bytes]
    sizes = batch, count, count // kv_heads, queries, keys, d, lead
    launch(*maps, out.memory, out.strides[:3], *sizes, scale, plan.section)


def _on_any_gpu(heads: Heads, gpu: Target) -> None:
    (batch, count, queries, d), (_, kv_heads, keys, _) = heads.q.shape, heads.k.shape
    if gpu.has_tensor_cores_for(heads.q.dtype):
        width, rows, tile = round_up(d, 16), 64, 64 if d <= 128 else 16
        chosen = kernel("ops/attention_mma.cu", heads.q.dtype, D=width, KEYS=tile)
        shared = (rows + 2 * tile) * (width + 8) * 2
    else:
        width, rows = round_up(d, 32), 16
        chosen, shared = (
            kernel("ops/attention_cores.cu", heads.q.dtype, D=width),
            (rows + 32) * (width + 4) * 4,
        )
    arrays = [part for x in heads[:4] for part in (x.memory, x.strides[:3])]
    launch = chosen[batch * count * ceil_div(queries, rows), 128, shared]
    launch(*arrays, count, count // kv_heads, queries, keys, d, heads.lead, heads.scale)


def _check_shapes(q: tuple[int, ...], k: tuple[int, ...], v: tuple[int, ...]) -> None:
    shapes = f"q is {q}, k is {k} and v is {v}"
    if {len(q), len(k), len(v)} != {4}:
        raise LaunchError(f"Attention takes arrays of (batch, heads, tokens, dimension), but {shapes}.")
    if k != v or (q[0], q[3]) != (k[0], k[3]):
        raise LaunchError(f"k and v must have one shape, with q's batch and dimension, but {shapes}.")
    if not k[1] or q[1] % k[1]:
        raise LaunchError(f"The {q[1]} heads of q cannot be shared evenly among the {k[1]} of k and v.")
    if q[3] > _WIDEST_HEAD:
        raise LaunchError(f"The head dimension is {q[3]}, and can be at most {_WIDEST_HEAD}.")
    if q[2] and not k[2]:
        raise LaunchError("k has no tokens, so there is nothing to attend to.")


def _lead(causal: bool | str, queries: int, keys: int) -> int:
    if causal not in (False, True, "upper_left", "lower_right"):
        raise LaunchError(f'causal= is True, False, "lower_right" or "upper_left", not {causal!r}.')
    if not causal:
        return keys
    if not isinstance(causal, str) and queries != keys:
        raise LaunchError(
            f'With {queries} queries and {keys} keys, causal=True has two meanings. Say causal="lower_right" '
            'if the queries are the last tokens, as with a KV cache, or "upper_left" for what PyTorch does.'
        )
    if causal == "lower_right" and queries > keys:
        raise LaunchError(f"The {queries} queries cannot be the last of {keys} tokens.")
    return 0 if causal == "upper_left" else keys - queries
