"""The inference and the references of chapter 20b, on data whose answers are known."""

import numpy as np
import pytest

import gpubook as gb
from gpubook import show
from gpubook.experiments.probes_hopper import dpx, dsm_histogram, l2_partitions, laps, smith_waterman
from gpubook.gpu.tensor_map import square_tensor_map
from gpubook.models.curves import Unclear


def noisy(is_far, near=300, far=500):
    rng = np.random.default_rng(0)
    return np.where(is_far, far, near) + rng.normal(0, 12, np.shape(is_far))


def coins(count):
    return np.random.default_rng(1).random(count) < 0.5


def test_sides_are_found_among_noise():
    on_right = np.arange(20) % 5 < 2
    cycles = noisy(on_right[:, None] ^ coins(32))
    first, second = l2_partitions.sides(dict(enumerate(cycles)))
    assert (first, second) == (list(np.flatnonzero(on_right)), list(np.flatnonzero(~on_right)))


@pytest.mark.parametrize(
    "cycles",
    [
        noisy(np.zeros((20, 32))),
        noisy(coins((20, 32))),
        noisy(np.tile(coins(32), (20, 1))),
        noisy((np.arange(20) % 2 == 0)[:, None] ^ coins(32), near=600, far=700),
    ],
    ids=["one piece", "no pattern", "one side", "slices"],
)
def test_sides_are_not_made_up(cycles):
    with pytest.raises(Unclear):
        l2_partitions.sides(dict(enumerate(cycles)))


@pytest.mark.parametrize("stripe", [1024, 4096])
def test_the_stripe_is_found_wherever_the_array_starts(stripe):
    addresses = 512 * np.arange(512)
    cycles = noisy(coins(600)[(addresses + 1536) // stripe])
    assert l2_partitions.stripe_bytes(dict(zip(addresses, cycles, strict=True))) == stripe


@pytest.mark.parametrize("is_far", [coins(512), np.arange(512) > 200], ids=["too fine", "too wide"])
def test_a_stripe_that_the_sweep_cannot_see_is_unclear(is_far):
    with pytest.raises(Unclear):
        l2_partitions.stripe_bytes(dict(zip(512 * np.arange(512), noisy(is_far), strict=True)))


def test_a_chain_gives_its_latency_and_its_lanes():
    curve = {warps: max(6, warps) for warps in (1, 2, *range(4, 33, 4))}
    assert (dpx.latency(curve), dpx.throughput(curve)) == (6, 32)
    with pytest.raises(Unclear):
        dpx.throughput(dict.fromkeys(curve, 44))


@pytest.mark.parametrize(
    ("query", "sequence", "score"),
    [("GATTC", "CGATCA", 10), ("TGTTACGG", "GGTTGACTA", 13), ("AAA", "CCCC", 0), ("ACGT", "TTACGTTT", 12)],
)
def test_the_reference_aligns_as_on_paper(query, sequence, score):
    first, second = (np.frombuffer(text.encode(), np.uint8) for text in (query, sequence))
    assert smith_waterman.best_scores(first, second[:, None]) == [score]
    assert smith_waterman.best_scores(second, first[:, None]) == [score]


def test_a_wrong_alignment_is_caught(monkeypatch):
    wrong = gb.Kernel(smith_waterman.align.source.replace("larger(left, above)", "left"))
    monkeypatch.setattr(smith_waterman, "align", wrong)
    with pytest.raises(gb.Error, match="are wrong"):
        smith_waterman.checked_alignments(37, 41)


def test_laps_are_read_sm_by_sm():
    blocks = laps.blank_laps(3)
    blocks[:] = [(0, 100, 150, 10, 35), (1, 9000, 9070, 12, 47), (0, 155, 200, 37, 60)]
    assert laps.busiest_sm_cycles(blocks) == 100
    assert laps.nanoseconds(blocks) == 50
    assert len(laps.first_wave(blocks)) == 2


def test_a_tie_goes_to_the_smaller_cluster():
    assert dsm_histogram.best_cluster({1: {"rate": 157}, 2: {"rate": 160}, 4: {"rate": 90}}) == 1
    assert dsm_histogram.best_cluster({1: {"rate": 40}, 2: {"rate": 120}, 4: {"rate": 90}}) == 2


@pytest.mark.parametrize(
    ("shape", "dtype", "side", "says"),
    [
        ((8, 8), "float16", 8, "32-bit"),
        ((8, 6), "float32", 4, "multiple of 4"),
        ((8, 8), "float32", 6, "cannot be 6"),
    ],
)
def test_a_square_tensor_map_refuses_by_name(shape, dtype, side, says):
    with pytest.raises(gb.Error, match=says):
        square_tensor_map(np.zeros(shape, dtype), side)


def test_plots_of_samples_describe_themselves_and_refuse_what_is_empty():
    assert "hit: most are from 300" in show.spreads({"hit": [300] * 9}, x="Cycles", source="made up").html
    labels = {"x": "SM", "y": "Line", "shade": "Cycles", "source": "made up"}
    assert "from 1" in show.heat_map({0: [1, 2], 1: [3, 4]}, **labels).html
    with pytest.raises(gb.Error, match="at least one sample"):
        show.spreads({"hit": []}, x="Cycles", source="made up")
    for columns in ({}, {0: []}, {0: [1], 1: [1, 2]}):
        with pytest.raises(gb.Error, match="same length"):
            show.heat_map(columns, **labels)
