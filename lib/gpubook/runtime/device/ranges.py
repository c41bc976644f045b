"""Sets of bytes, as sorted rows of a start and an end address."""

import numpy as np

from gpubook.emulator.ptx.types import Array


def of_mask(mask: Array, address: int) -> Array:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges.reshape(-1, 2) + address


def of_rows(starts: Array, width: int) -> Array:
    return np.stack([starts, starts + width], axis=1)


def first_shared(ours: Array, theirs: Array) -> int | None:
    """The lowest address that is in both."""
    following = np.searchsorted(theirs[:, 1], ours[:, 0], side="right")
    starts = np.append(theirs[:, 0], np.iinfo(np.int64).max)[following]
    hits = np.flatnonzero(starts < ours[:, 1])
    return int(max(starts[hits[0]], ours[hits[0], 0])) if len(hits) else None


def whole(address: int, size: int) -> Array:
    return np.array([[address, address + size]])
