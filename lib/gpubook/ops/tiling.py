"""Chooses a product's tiles and its split of k on Hopper, by the cycles that a model gives each choice."""

import functools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from gpubook.ops.target import ceil_div, round_up

SLICE_BYTES = 128  # of each row of an operand: 64 numbers of k in BF16
_FMAS_PER_CYCLE, _SHARED_BYTES_PER_CYCLE = 2048, 128  # of one SM
_MOST_ROWS_FOR_TWO_SLICES, _PRODUCERS = 160, 2  # of a small tile
_SPLITS = (2, 3, 4, 6, 8, 12, 16, 24, 32)


class Costs(NamedTuple):
    """Rates are in bytes per cycle, and the rest in cycles. tools/fit_tiling.py finds them."""

    l2_rate: float
    dram_rate: float
    handover_rate: float  # of one SM
    store_rate: float  # of one SM
    step: float  # the shortest
    zero_row: float  # that the TMA makes up
    handover: float
    cluster: float
    per_l2_megabyte: float  # its power, which slows the clock
    out_of_step: float  # the share by which workers at different places in k are slower
    unaligned: float  # the share by which L2 has more to do if rows do not start at multiples of 128 bytes


COSTS = Costs(5770, 1600, 63, 23.4, 317, 1.57, 2460, 375, 48, 0.357, 0.471)


class Shape(NamedTuple):
    """x is m × k and w is n × k. Several experts share out the m rows, and each has its own w."""

    m: int
    n: int
    slices: int  # of k
    experts: int = 1
    transposed: tuple[bool, bool] = (False, False)  # x and w
    is_aligned: bool = True  # whether their rows start at multiples of 128 bytes


class Tile(NamedTuple):
    """`height` rows of the operand A by `width` of B. A is x, or if `swap`, w."""

    height: int
    width: int
    cluster: int = 1
    swap: bool = False

    @property
    def slices(self) -> int:
        """In one step."""
        return 2 if self.height + self.width <= _MOST_ROWS_FOR_TWO_SLICES else 1

    @property
    def producers(self) -> int:
        return _PRODUCERS if self.height * self.width <= 128 * 128 else 1

    def count(self, shape: Shape) -> int:
        """Tiles of a cluster. An expert's last one is half empty, on average."""
        tokens, features = (self.cluster * self.height, self.width)[:: -1 if self.swap else 1]
        down = ceil_div(shape.m, tokens) if shape.experts == 1 else shape.m / tokens + shape.experts / 2
        return int(max(down, min(shape.experts, shape.m)) * ceil_div(shape.n, features))


class Plan(NamedTuple):
    """Workers take the first `whole` tiles in turn, and `sharers` of them share the steps of the rest."""

    tile: Tile
    workers: int
    whole: int
    sharers: int


class Work(NamedTuple):
    """What a plan asks of the GPU, or with arrays, what many plans do. The first five are for one slice."""

    tensor_cycles: Any
    shared_cycles: Any
    l2_bytes: Any  # for all workers
    zero_rows: Any
    steps: Any
    slices: Any  # of the busiest worker
    all_l2_bytes: Any
    dram_bytes: Any
    handover_bytes: Any
    store_bytes: Any  # that no mainloop hides
    in_clusters: Any
    out_of_step: Any  # the share of the tiles
    is_unaligned: Any


def tiles(shape: Shape) -> Iterator[Tile]:
    if shape.experts > 1:  # their loads are unknown here, so only tiles that suit a wide range of them
        yield from (Tile(height, min(256, round_up(shape.n, 16))) for height in (128, 64))
        yield from (Tile(128, width, swap=True) for width in (32, 64))
        return
    for swap in (False, True):
        unit = 64 if shape.transposed[not swap] else 16
        for height, widest in ((192, 192), (128, 256), (64, 256)):
            for width in range(unit, min(widest, (shape.m if swap else shape.n) + unit - 1) + 1, unit):
                yield from (Tile(height, width, cluster, swap) for cluster in (2, 1))


def plans(shape: Shape, tile: Tile, sms: int) -> Iterator[Plan]:
    """First the plan that shares no tile, and then those that do, by rising number of sharers."""
    count, available = tile.count(shape), sms // tile.cluster
    if shape.experts > 1:
        yield Plan(tile, available, 2**31 - 1, 0)
        return
    # The fewest workers that need no more waves. An idle SM leaves its power to the rest.
    yield Plan(tile, ceil_div(count, ceil_div(count, available)), count, 0)
    rest = count % available
    steps = rest * ceil_div(shape.slices, tile.slices)
    for sharers in sorted({*(rest * splits for splits in _SPLITS), available}):
        if rest < sharers <= min(available, steps // 2) and steps * sharers < 2**31:
            yield Plan(tile, available if count > rest else sharers, count - rest, sharers)


def work(shape: Shape, plan: Plan) -> Work:
    (height, width, cluster, swap), count = plan.tile, plan.tile.count(shape)
    whole = min(plan.whole, count)
    waves, rest, sharers = ceil_div(whole, plan.workers), count - whole, plan.sharers
    # The TMA makes up the rows past the last token.
    rows = height + min(width, shape.m) / cluster if swap else min(height, shape.m) + width / cluster
    shared_rows = height // 64 * (64 + width)  # each warpgroup reads its own rows of A, and all of B
    return Work(
        tensor_cycles=height * width * 64 / _FMAS_PER_CYCLE,
        shared_cycles=shared_rows * SLICE_BYTES / _SHARED_BYTES_PER_CYCLE,
        l2_bytes=rows * SLICE_BYTES * cluster * plan.workers,
        zero_rows=height + width / cluster - rows,
        steps=1 / plan.tile.slices,
        slices=waves * shape.slices + (sharers and ceil_div(rest * shape.slices, sharers)),
        all_l2_bytes=rows * SLICE_BYTES * cluster * count * shape.slices,
        dram_bytes=(shape.m + shape.experts * shape.n) * shape.slices * SLICE_BYTES,
        handover_bytes=sharers and ceil_div(sharers, rest) * 4 * height * width,
        store_bytes=2 * height * width * (max(waves, 1) if height > 128 else 1),
        in_clusters=cluster > 1,
        out_of_step=rest / count if sharers and sharers % rest else 0,
        is_unaligned=not shape.is_aligned,
    )


def cycles(asked: Work, costs: Costs = COSTS) -> Any:
    """All but the launch, which is the same for every plan."""
    on_chip = np.maximum(asked.tensor_cycles, asked.shared_cycles)
    waste = 1 + costs.unaligned * asked.is_unaligned
    to_issue = asked.steps * costs.step + asked.zero_rows * costs.zero_row
    to_load = np.maximum(waste * asked.l2_bytes / costs.l2_rate, to_issue)
    mainloop = asked.slices * np.maximum(on_chip, to_load)
    mainloop *= 1 + costs.out_of_step * asked.out_of_step
    mainloop += waste * asked.all_l2_bytes / 1e6 * costs.per_l2_megabyte
    # A soft maximum: two limits that are close cost more than either.
    overlapped = (mainloop**6 + (asked.dram_bytes / costs.dram_rate) ** 6) ** (1 / 6)
    handover = (asked.handover_bytes > 0) * costs.handover + asked.handover_bytes / costs.handover_rate
    return overlapped + handover + asked.store_bytes / costs.store_rate + asked.in_clusters * costs.cluster


def ranked(shape: Shape, candidates: Iterable[Plan]) -> list[Plan]:
    """The quickest first."""
    every = list(candidates)
    columns = np.array([work(shape, plan) for plan in every], float).T
    return [every[i] for i in np.argsort(cycles(Work(*columns)), kind="stable")]


def every_plan(shape: Shape, sms: int) -> Iterator[Plan]:
    return (plan for tile in tiles(shape) for plan in plans(shape, tile, sms))


@functools.lru_cache(maxsize=4096)
def choose(shape: Shape, sms: int) -> Plan:
    return ranked(shape, every_plan(shape, sms))[0]
