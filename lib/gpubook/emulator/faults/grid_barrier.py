"""The barrier across a cooperative launch: who has come to it, and which accesses it has ordered."""

from functools import cached_property

import numpy as np

from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.ptx.types import Array

# A block can arrive for the next phase while another has not yet seen the last one open.
_PHASES_KEPT = 3


class GridBarrier:
    """Thread 0 stands for its block. Blocks are numbered in the whole grid. It has `opened` so many times."""

    def __init__(self, blocks: int) -> None:
        self.opened = 0
        self._blocks = blocks

    def arrive(self, blocks: Array, times: Array) -> None:
        """What each block did before its time will be ordered before all that follows the barrier."""
        self._arrivals[blocks] += 1
        self._times[self._arrivals[blocks] % _PHASES_KEPT, blocks] = times
        self.opened = int(self._arrivals.min())

    def look(self, blocks: Array) -> Array:
        """Which of these blocks must go on waiting."""
        self._passed[blocks] = self.opened
        return np.asarray(self._arrivals[blocks] > self.opened)

    def leave(self, lanes: Lanes) -> None:
        firsts = lanes.threads[lanes.ids % lanes.layout.block_lanes == 0]
        self._has_left[firsts // lanes.layout.block_lanes] = True

    def never_coming(self) -> Array:
        return np.flatnonzero(self._has_left & (self._arrivals <= self.opened))

    def met(self, earlier: Array, later: Array) -> Array:
        """For pairs of blocks: the time before which the first one's accesses are ordered for the second."""
        return np.asarray(self._times[self._passed[later] % _PHASES_KEPT, earlier])

    @cached_property
    def _arrivals(self) -> Array:
        return np.zeros(self._blocks, np.int64)

    @cached_property
    def _passed(self) -> Array:
        return np.zeros(self._blocks, np.int64)

    @cached_property
    def _has_left(self) -> Array:
        return np.zeros(self._blocks, bool)

    @cached_property
    def _times(self) -> Array:
        return np.zeros((_PHASES_KEPT, self._blocks), np.int32)
