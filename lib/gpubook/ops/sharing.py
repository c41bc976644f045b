"""The memory through which workers that share a tile hand over their sums."""

from typing import Any

import numpy as np

from gpubook.gpu import device, launcher
from gpubook.ops.tensors import Tensor, empty
from gpubook.ops.tiling import Plan

_FLAGS = 256 * 12  # one for each warp that multiplies
_STREAMS_PER_PAGE = 64

_spare: list[Any] = []
_of_stream: dict[int, Any] = {}


def sums_and_flags(like: Tensor, plan: Plan) -> tuple[Any, Any]:
    if not plan.sharers:
        return None, None
    size = plan.sharers * plan.tile.cluster * plan.tile.height * plan.tile.width
    return empty(like, (size,), np.dtype(np.float32)).memory, _flags()


def _flags() -> Any:
    """A kernel leaves its flags at zero. Streams run at the same time, so each has its own.

    They are made many at a time, since none can be made while a graph is being captured.
    """
    if not device.current():
        return np.zeros(_FLAGS, np.int32)
    stream = launcher.current_stream().ptr
    if stream not in _of_stream:
        if not _spare:
            _spare.extend(device.cupy().zeros((_STREAMS_PER_PAGE, _FLAGS), np.int32))
            device.cupy().cuda.runtime.deviceSynchronize()
        _of_stream[stream] = _spare.pop()
    return _of_stream[stream]
