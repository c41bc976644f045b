"""`softmax`: gives each row as many threads as keep it in registers."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpubook.errors import LaunchError
from gpubook.ops import layouts, target, tensors
from gpubook.ops.target import Target, ceil_div, kernel, round_up
from gpubook.ops.tensors import Tensor

_THREADS = 256
_MOST_VALUES = 32  # for each thread


class Team(NamedTuple):
    """The threads of one row: `cluster` blocks of `threads`, or a part of a warp."""

    threads: int
    loads: int
    cluster: int = 1


def softmax(x: Any, out: Any = None) -> Any:
    """Along the last axis, computed in FP32."""
    given = tensors.tensor("x", x)
    if not given.shape:
        raise LaunchError("`x` is one number, and softmax needs an axis.")
    y = tensors.output(out, given.shape, given.dtype, [given])
    if math.prod(given.shape):
        source, rows = layouts.with_rows(layouts.matrix(given)), layouts.output_matrix(y)
        launch(source, rows, choose(source, _is_aligned(source, rows), target.current()))
    return tensors.result(y, out, x)


def choose(x: Tensor, is_aligned: bool, gpu: Target) -> Team | None:
    """At least 32 bytes in flight for each thread, and as few blocks as can be. None if none will do."""
    packs, per_pack = _packs(x), 16 // x.dtype.itemsize
    most = _MOST_VALUES // per_pack
    if packs <= 2 * 32:
        lanes = 1 << (ceil_div(packs, 2) - 1).bit_length()
        lanes = lanes if is_aligned else max(lanes, 2 * per_pack)  # one for each number at the edges
        return Team(lanes, ceil_div(packs, lanes))
    teams = [(2, 1, 128), (4, 1, 512), (most, 1, 1024)]
    teams += [(most, 4, 512), (most, 8, 1024)] if gpu.has_wgmma else []
    for loads, cluster, most_threads in teams:
        if (threads := round_up(ceil_div(packs, cluster * loads), 32)) <= most_threads:
            return Team(threads, loads, cluster)
    return None


def launch(x: Tensor, y: Tensor, team: Team | None) -> None:
    (rows, cols), aligned = x.shape, _is_aligned(x, y)
    arrays = x.memory, x.strides[0], y.memory, y.strides[0]
    if team is None:
        pieces = ceil_div(_packs(x), 4 * _THREADS)
        scratch = tensors.empty(x, (rows, pieces, 2), np.dtype(np.float32)).memory
        start = kernel("ops/softmax_two_passes.cu", x.dtype, ALIGNED=aligned)[rows * pieces, _THREADS]
        for is_second in (False, True):
            start(*arrays, scratch, cols, pieces, is_second)
    elif team.cluster > 1:
        chosen = kernel(
            "ops/softmax_cluster.cu", x.dtype, CLUSTER=team.cluster, LOADS=team.loads, ALIGNED=aligned
        )
        chosen[rows * team.cluster, team.threads](*arrays, cols)
    else:
        lanes = team.threads if team.threads <= 32 else 0
        chosen = kernel("ops/softmax_on_chip.cu", x.dtype, LANES=lanes, LOADS=team.loads, ALIGNED=aligned)
        grid = (ceil_div(rows * lanes, _THREADS), _THREADS) if lanes else (rows, team.threads)
        chosen[grid](*arrays, rows, cols)


def _is_aligned(x: Tensor, y: Tensor) -> bool:
    return layouts.has_whole_chunks(x) and layouts.has_whole_chunks(y)


def _packs(x: Tensor) -> int:
    return max(x.shape[1] * x.dtype.itemsize // 16, 1)
