import numpy as np

import gpubook as gb
from gpubook.experiments.probes_hopper import copies, dpx, dsm, dsm_histogram, l2_partitions, smith_waterman


def run_time_lines():
    l2_partitions.checked_passes(["load", "atomic", "load", "atomic"], 5, 132)
    l2_partitions.checked_passes(["atomic"] * 2, 5, 132, blocks=3)


def run_add_max():
    for form in dpx.FORMS:
        dpx.checked_chain(dpx.add_max.with_constants(FORM=form), form, warps=3, rounds=2, blocks=2)


def run_fetch():
    data = gb.array(copies.scrambled(np.arange(3 * 5 * 8192)))
    for way in copies.WAYS:
        for size in (16, 2048, 32768):
            kernel, expected = copies.fetch.with_constants(WAY=way), copies.fetched_sums(3, size, 5)
            copies.checked_fetch(kernel, data, size, 5, expected, cold=False)


def run_tiles(kernel):
    return lambda: [copies.checked_tiles([kernel], tile, 3, [2], 3 * tile) for tile in (8, 16)]


def run_ring():
    for cluster in (1, 4):
        for stores in (False, True):
            dsm.checked_ring(dsm.ring.with_constants(CLUSTER=cluster), cluster, 3 * cluster, stores, 24)


def run_histogram():
    values, expected = dsm_histogram.values_and_counts(4 * 1001)
    for cluster, send in ((4, True), (2, False)):
        kernel, counts = (
            dsm_histogram.histogram.with_constants(CLUSTER=cluster, SEND=send),
            np.zeros(256, np.int32),
        )
        kernel[2 * cluster, 96, 1024 // cluster](values, 1001, counts, 256, dsm.blank_laps(2 * cluster))
        gb.check(counts, expected.reshape(-1, 256).sum(axis=0))


def run_chase():
    timed, sms = np.full((4, 4, 2), -1, np.int32), np.full(4, -1, np.int32)
    dsm.chase_neighbour.with_constants(CLUSTER=4)[4, 1, dsm.SHARED_BYTES](37, timed, sms)
    gb.check(timed[..., 1], np.tile(100 * np.arange(4) + 37 % dsm.LINKS, (4, 1)))


RUNS = {
    f"probes_hopper/{name}.cu": run
    for name, run in {
        "time_lines": run_time_lines,
        "add_max": run_add_max,
        "smith_waterman": lambda: smith_waterman.checked_alignments(67, 37, copies=2),
        "fetch": run_fetch,
        "tiles_by_loads": run_tiles(copies.tiles_by_loads),
        "tiles_by_cp_async": run_tiles(copies.tiles_by_cp_async),
        "tiles_by_tma": run_tiles(copies.tiles_by_tma),
        "chase_neighbour": run_chase,
        "ring": run_ring,
        "histogram": run_histogram,
        "histogram_in_l2": lambda: dsm_histogram.checked_in_l2(*dsm_histogram.values_and_counts(4004), 64),
    }.items()
}
