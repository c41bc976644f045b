"""Prints the table in lib/gpubook/emulator/ptx/math_costs.py: what NVIDIA's math library costs.

    python tools/math_costs.py

Each function runs on the emulator for arguments of many sizes, and the blocks that each takes are added up.
"""

import itertools
from collections import defaultdict
from typing import Any
from unittest import mock

import numpy as np

import gpubook as gb
from gpubook.emulator.counters.tally import Tally
from gpubook.emulator.ptx.math_costs import COSTS

SIZES = 2.0 ** (np.arange(-96, 321) / 16 + 1 / 32)  # from 1/64 to a million
TYPICAL = (SIZES > 0.25) & (SIZES < 1)
SECOND = {"ldexp": ", 5", **dict.fromkeys(("hypot", "atan2", "pow", "fmod", "nextafter", "remainder"), ", b")}
SHORTEST_PATH, MOST_PATHS = 4, 5


def visits(expression: str, c_type: str) -> tuple[Any, Any, Any]:
    """How often each argument runs each block, and the blocks' lengths and FLOPs."""
    counts: dict[Any, Any] = defaultdict(lambda: np.zeros(len(SIZES)))

    def visit(_: Tally, work: Any, lanes: Any, call_line: int) -> None:
        counts[work][lanes.threads // 32] += 1

    source = f"""__global__ void k({c_type}* x, {c_type} b) {{
        {c_type} a = x[blockIdx.x];
        x[blockIdx.x] = {expression};
    }}"""
    dtype = np.float32 if c_type == "float" else np.float64
    with mock.patch.object(Tally, "visit", visit):
        gb.Kernel(source)[len(SIZES), 1].trace(SIZES.astype(dtype), 1.3)
    flops = [sum(each for _, each in work.instructions) for work in counts]
    return np.array(list(counts.values())).T, np.array([work.issued for work in counts]), np.array(flops)


def cost(name: str, c_type: str) -> tuple[Any, ...]:
    counts, lengths, flops = visits(f"{name}{'f' * (c_type == 'float')}(a{SECOND.get(name, '')})", c_type)
    bare, bare_lengths, _ = visits("-a", c_type)
    around = bare[0] @ bare_lengths - 1
    typical_flops = round(float((counts[TYPICAL] @ flops).mean()))
    if name in SECOND:  # its paths depend on both arguments
        return typical_flops, round(float((counts[TYPICAL] @ lengths).mean() - around))
    common = counts.min(axis=0)
    paths = []
    for _, run in itertools.groupby(range(len(SIZES)), lambda index: tuple(counts[index] > common)):
        indices = list(run)
        start = float(f"{SIZES[indices[0]] / 2 ** (1 / 32):.2g}") if indices[0] else 0
        paths.append((start, round(float(((counts[indices] - common) @ lengths).mean()))))
    # What differs only in a few instructions, or from one argument to the next, is not told apart.
    paths = [next(alike) for _, alike in itertools.groupby(paths, lambda path: path[1] // SHORTEST_PATH)]
    if not 1 < len(paths) <= MOST_PATHS:
        return typical_flops, round(float((counts[SIZES < 16] @ lengths).mean() - around))
    return typical_flops, round(float(common @ lengths - around)), *paths


if __name__ == "__main__":
    for function in COSTS:
        print(f'    "{function}": ({cost(function, "float")}, {cost(function, "double")}),', flush=True)
