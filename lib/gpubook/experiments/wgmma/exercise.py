"""The kernel exercises of chapter 16b."""

import numpy as np
from numpy.random import Generator

from gpubook.compiler.small_floats import encode
from gpubook.experiments.problem import Case, Limit, Problem, blank, uniform
from gpubook.gpu.tensor_map import tensor_map

_ROWS, _COLUMNS = 32, 64
# The matrix's shape, and the box's corner. The last box lies wholly inside, so its loads can be counted.
_CASES = (
    (32, 64, 0, 0),
    (45, 128, 32, 64),
    (40, 88, 3, 64),
    (5, 8, 0, 0),
    (33, 72, 2, 16),
    (9, 80, 8, 72),
    (70, 192, 21, 64),
)


def _box(rng: Generator, rows: int, columns: int, top: int, left: int) -> Case:
    matrix, box = (
        uniform(rng, rows, columns).astype(np.float16),
        blank(_ROWS, _COLUMNS).astype(np.float16),
    )
    plain = np.pad(matrix, ((0, _ROWS), (0, _COLUMNS)))[top : top + _ROWS, left : left + _COLUMNS]
    y, x = np.indices(plain.shape)
    return Case(
        f"the box at ({top}, {left}) of a {rows} × {columns} matrix",
        (1, 256),
        (matrix, box, rows, columns, top, left),
        box,
        plain[y, x ^ (y % 8 * 8)],
        tolerance=0,
    )


def _streamed(rng: Generator, m: int) -> Case:
    """Small whole numbers are exact in BF16, and so are their sums in FP32."""
    a, b = (rng.integers(-8, 9, (rows, _COLUMNS)).astype(np.float32) for rows in (m, 256))
    maps, c = (tensor_map(encode(a, "bfloat16"), 64), tensor_map(encode(b, "bfloat16"), 256)), blank(m, 256)
    needs = {"bytes": 2 * (a.size + b.size)}
    return Case(f"{m} rows of A", (1, 160, 49 * 1024), (*maps, c, m), c, a @ b.T, tolerance=0, needs=needs)


PROBLEMS = {
    # The last size takes each stage through three phases, and leaves one row for its last tile.
    "resident-operand": Problem(
        _streamed,
        ((64,), (321,)),
        (
            Limit(
                "bytes loaded per byte of A and B",
                lambda t: t.global_load_bytes,
                1,
                "Load B once, before the loop, on an mbarrier of its own.",
                per="bytes",
            ),
        ),
    ),
    "swizzled-box": Problem(
        _box,
        _CASES,
        (
            Limit(
                "load requests per warp",
                lambda t: t.global_load_requests / 8,
                1,
                "The swizzle keeps 16 bytes together, so let each thread move one uint4.",
            ),
            Limit(
                "bytes fetched per byte of the box",
                lambda t: t.global_load_sectors * 32 / (2 * _ROWS * _COLUMNS),
                1,
                "Give neighbouring lanes neighbouring chunks of a row.",
            ),
        ),
    ),
}
