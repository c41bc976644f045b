"""The shape of a launch, checked against the limits that every supported GPU shares."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gpubook.errors import LaunchError

Dim3 = tuple[int, int, int]

MAX_THREADS = 1024
_WHOLE = (int, np.integer)
_MAX_BLOCK = (1024, 1024, 64)
_MAX_GRID = (2**31 - 1, 65535, 65535)


@dataclass(frozen=True)
class Geometry:
    """The blocks of a launch that `is_cooperative` all run at once, and so can wait for each other."""

    grid: Dim3
    block: Dim3
    shared_bytes: int = 0
    is_cooperative: bool = False
    cluster: Dim3 = field(default=(1, 1, 1), kw_only=True)

    @classmethod
    def parse(cls, config: object) -> "Geometry":
        """From what stands in the brackets of `kernel[grid, block]` or `kernel[grid, block, bytes]`."""
        if not isinstance(config, tuple) or len(config) not in (2, 3):
            raise LaunchError("Launch as kernel[grid, block](...) or kernel[grid, block, shared_bytes](...).")
        grid, block = _dim3("grid", config[0], _MAX_GRID), _dim3("block", config[1], _MAX_BLOCK)
        if math.prod(block) > MAX_THREADS:
            raise LaunchError(
                f"The block {block} has {math.prod(block)} threads; the limit is {MAX_THREADS}."
            )
        shared = config[2] if len(config) == 3 else 0
        if not isinstance(shared, _WHOLE) or shared < 0:
            raise LaunchError(f"Dynamic shared memory is a whole number of bytes, not {shared!r}.")
        return cls(grid, block, int(shared))

    def require_resident(self, kernel: str, most_blocks: int, gpu: str) -> None:
        if (blocks := math.prod(self.grid)) > most_blocks:
            raise LaunchError(
                f"The cooperative launch of {kernel} is too large. It has {blocks:,} blocks, which must all "
                f"run at once, and {gpu} holds at most {most_blocks:,} of them. Launch fewer, with a "
                "grid-stride loop."
            )


def _dim3(what: str, given: object, limits: Dim3) -> Dim3:
    if type(given) is int and 1 <= given <= limits[0]:
        return given, 1, 1
    sizes: list[Any] = list(given) if isinstance(given, tuple | list) else [given]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, _WHOLE) for size in sizes):
        hint = " Divide with // and not /." if any(isinstance(size, float) for size in sizes) else ""
        raise LaunchError(f"The {what} must be one to three whole numbers, not {given!r}.{hint}")
    x, y, z = [int(size) for size in sizes] + [1] * (3 - len(sizes))
    for axis, size, limit in zip("xyz", (x, y, z), limits, strict=True):
        if size < 1:
            raise LaunchError(f"The {what} is empty: its {axis} size is {size}. Round up when you divide.")
        if size > limit:
            raise LaunchError(f"The {what}'s {axis} size is {size:,}; the limit is {limit:,}.")
    return x, y, z
