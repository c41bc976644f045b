"""Times many plans for random products on a Hopper GPU, and fits the costs of gpubook/ops/tiling.py to them.

The benchmark's shapes are not among them. `--times FILE` keeps the times, or refits from them with no GPU.
"""

import argparse
import functools
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

import gpubook as gb
from gpubook.experiments.ops import bench
from gpubook.gpu import device
from gpubook.gpu.stopwatch import EventStopwatch
from gpubook.ops import products, tensors, tiling
from gpubook.ops.tiling import Costs, Plan, Shape, Tile, Work

SHAPES, PLANS, SAMPLES = 90, 40, 5


def random_shapes() -> list[Shape]:
    sizes = 2 ** np.random.default_rng(0).uniform([2, 3.3, 3], [13, 8.8, 8], (4 * SHAPES, 3))
    shapes = [
        Shape(m, 64 * n, slices, is_aligned=i % 6 > 0)
        for i, (m, n, slices) in enumerate(sizes.astype(int).tolist())
    ]
    return [shape for shape in shapes if shape.m * shape.n * shape.slices < 1.5e9][:SHAPES]


def candidates(shape: Shape, sms: int) -> list[Plan]:
    """The model's favourites, with and without sharing, so that a wrong cost cannot shut either kind out."""
    every = tiling.ranked(shape, tiling.every_plan(shape, sms))
    return [
        plan
        for shares in (False, True)
        for plan in [plan for plan in every if bool(plan.sharers) == shares][: PLANS // 2]
    ]


def measure() -> list[list[Any]]:
    """For each shape: the shape, and each plan with its microseconds."""
    gpu = device.require("Timing the plans")
    stopwatch, found = EventStopwatch(gpu, cold=True), []
    chosen = {shape: candidates(shape, gpu.sm_count) for shape in random_shapes()}

    def product_of(shape: Shape) -> products.Product:
        k = 64 * shape.slices - 8 * (not shape.is_aligned)
        arrays = *bench.operands(shape.m, shape.n, k), gb.poisoned(shape[:2], bench.BF16)
        x, w, out = (tensors.tensor("operand", array) for array in arrays)
        return products.Product(x, w, out)

    small = Shape(8, 8, 1)
    example = product_of(small)
    kernels = {products.hopper_kernel(example, small, plan) for plans in chosen.values() for plan in plans}
    with ThreadPoolExecutor() as pool:  # NVRTC lets other threads run
        list(pool.map(lambda kernel: (kernel.program.build(gpu.arch), kernel.program.parameters), kernels))
    for shape, plans in chosen.items():
        product = product_of(shape)
        launches = [functools.partial(products.on_hopper, product, shape, plan) for plan in plans]
        for launch in launches:
            launch()
        samples = [[stopwatch.sample(launch) or np.inf for launch in launches] for _ in range(SAMPLES)]
        found.append([shape, list(zip(plans, 1e6 * np.median(samples, axis=0), strict=True))])
    return found


def fit(times: list[list[Any]]) -> tuple[Costs, Any]:
    """The costs, and for each shape the time of the model's plan over that of the best one."""
    rows = [
        (index, microseconds, *tiling.work(Shape(*shape), Plan(Tile(*plan[0]), *plan[1:])))
        for index, (shape, plans) in enumerate(times)
        for plan, microseconds in plans
    ]
    shape_of, measured, *columns = np.array(rows, float).T
    firsts = np.flatnonzero(np.diff(shape_of, prepend=-1))
    best = np.minimum.reduceat(measured, firsts)

    def judged(values: Any) -> tuple[float, Any]:
        launch, megahertz, *costs = values
        predicted = launch + tiling.cycles(Work(*columns), Costs(*costs)) / megahertz
        regret = measured[np.lexsort((predicted, shape_of))[firsts]] / best
        return float(np.sqrt(np.mean(np.log(predicted / measured) ** 2)) + np.log(regret).mean()), regret

    rng, values = np.random.default_rng(0), np.array([4.5, 1750, *tiling.COSTS])
    least, regret = judged(values)
    for _ in range(4000):
        nudges = rng.normal(0, rng.choice([0.03, 0.3]), len(values)) * (rng.random(len(values)) < 0.25)
        loss, found = judged(tried := values * np.exp(nudges))
        if loss < least:
            values, least, regret = tried, loss, found
    print(f"A launch takes {values[0]:.1f} µs, and the clock runs at {values[1]:.0f} MHz.")
    return Costs(*(float(f"{value:.3g}") for value in values[2:])), regret


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=Path, help="a JSON file: read if it exists, and otherwise written")
    file = parser.parse_args().times
    times = json.loads(file.read_bytes()) if file and file.exists() else measure()
    if file:
        file.write_text(json.dumps(times))
    costs, regret = fit(times)
    print(
        f"The model's plan takes {regret.mean():.3f} of the best one's time, and {regret.max():.3f} at worst."
    )
    print(f"COSTS = Costs({', '.join(f'{cost:g}' for cost in costs)})")


if __name__ == "__main__":
    main()
