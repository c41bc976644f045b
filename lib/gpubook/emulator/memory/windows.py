"""Addresses in the shared memory of another block of the cluster, as `mapa` makes them.

The low 18 bits of a shared address are its place in the block's memory. The next five are zero, or say whose
memory it is. They start high, so that an index that is merely out of bounds lands in no other block.
"""

import numpy as np

from gpubook.emulator.ptx.types import Array

OFFSET_BITS = 18
MOST_BLOCKS = 16
_WINDOWS, _FIRST = 31, 14


def in_block(addresses: Array, ranks: Array) -> Array:
    """A rank that no cluster has gives a window of its own."""
    return split(addresses)[0] + (_FIRST + np.minimum(ranks, MOST_BLOCKS) << OFFSET_BITS)


def split(addresses: Array) -> tuple[Array, Array]:
    """The same place in a block's own memory, and the rank that each address names, or -1."""
    windows = addresses >> OFFSET_BITS & _WINDOWS
    is_mapped = (windows >= _FIRST) & (windows <= _FIRST + MOST_BLOCKS) & (addresses >> 32 == 0)
    return addresses - (windows * is_mapped << OFFSET_BITS), np.where(is_mapped, windows - _FIRST, -1)
