"""The kernel exercise of chapter 24."""

import numpy as np
from numpy.random import Generator

from gpubook.experiments.problem import Case, Limit, Problem, blank, blocks, uniform


def _expert_tiles(rng: Generator, loads: tuple[int, ...], n: int, k: int) -> Case:
    experts, m = len(loads), sum(loads)
    x, w, y = uniform(rng, m, k), uniform(rng, experts, k, n), blank(m, n)
    expected = np.einsum("mk,mkn->mn", x.astype(np.float64), w.repeat(loads, axis=0))
    arguments = x, w, np.cumsum(loads, dtype=np.int32), y, experts, n, k
    launch, needs = (blocks(m, 8) + experts - 1, 64), {"multiply-adds": m * n * k / 32}
    return Case(f"loads {list(loads)}, n = {n}, k = {k}", launch, arguments, y, expected, needs=needs)


PROBLEMS = {
    "expert-tiles": Problem(
        _expert_tiles,
        (
            ((8, 8), 64, 4),
            ((3, 0, 11, 1), 37, 5),
            ((0, 0, 1), 1, 1),
            ((9, 17, 0), 63, 3),
            ((13, 8, 0, 27), 64, 16),
        ),
        (
            Limit(
                "sectors loaded per multiply-add instruction",
                lambda t: t.global_load_sectors,
                2.5,
                "Load each weight once for all eight rows of a tile, with an accumulator for each row.",
                per="multiply-adds",
            ),
        ),
    ),
}
