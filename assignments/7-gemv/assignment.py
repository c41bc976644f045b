"""A matrix of 4-bit weights, with a scale for each group of 64, times a vector."""

import numpy as np

from gpubook.course import limits
from gpubook.course.assignment import (
    Assignment,
    Case,
    Goal,
    Question,
    Speed,
    Test,
    blank,
    blocks,
    combinations,
    uniform,
)

MATRIX = 'chapter 10, "One matrix"'
BITS = 'chapter 10, "Quantized weights"'
GROUP = 64


def product(codes, scales, x):
    """A few rows at a time, since the whole matrix in floats would be eight times the size."""
    x, pieces = x.astype(np.float32).reshape(-1, GROUP), []
    for start in range(0, len(codes), 64):
        pairs = codes[start : start + 64].astype("<u4").view(np.uint8).reshape(-1, len(x), GROUP // 2)
        sums = np.einsum("rgi,gi->rg", (pairs & 15) - np.float32(8), x[:, 0::2])
        sums += np.einsum("rgi,gi->rg", (pairs >> 4) - np.float32(8), x[:, 1::2])
        pieces.append((sums * scales[start : start + 64].astype(np.float64)).sum(axis=1))
    return np.concatenate(pieces)


def case(rng, rows, cols, even_scales=False, precise=False, scale=0.1):
    """Only a `precise` case minds the rounding of 16-bit products. `scale` bounds the scales."""
    codes = rng.integers(2**32, size=(rows, cols // 8), dtype=np.uint32)
    codes[1::3, 1::5], codes[2::3, 2::5] = 0, 2**32 - 1  # words like any other
    scales = rng.uniform(0.1, 1, (1, 1) if even_scales else (rows, cols // GROUP)) * scale
    scales = np.broadcast_to(scales, (rows, cols // GROUP)).astype(np.float16, order="C")
    x, y = uniform(rng, cols).astype(np.float16), blank(rows)
    # Errors add up as a random walk. At each step, floats lose about 1e-7 of a scale and halves 1e-3.
    walk = abs(scale) * cols**0.5
    stored = codes.nbytes + scales.nbytes + x.nbytes
    return Case(
        f"{rows} × {cols} weights"
        + ", with every scale the same" * even_scales
        + f", with scales up to {scale:,g}" * (scale != 0.1),
        (blocks(rows, 32), (32, 8)),
        (codes, scales, x, y, rows, cols),
        y,
        product(codes, scales, x),
        tolerance=walk * (1e-4 if precise else 1e-2),
        needs={
            "input sectors": stored / 32,
            "bytes": stored + y.nbytes,
            "flops": 2 * rows * cols,
        },
        near_miss=walk / 10,
    )


COUNTED = {"rows": range(256, 321, 32), "cols": 2048}

ASSIGNMENT = Assignment(
    format=1,
    title="Assignment 7, Four bits per weight",
    kernel="gemv4",
    case=case,
    tests=[
        Test(
            "Unpacking",
            10,
            [
                {"rows": 32, "cols": 256, "even_scales": True},
                {"rows": 64, "cols": 1024, "even_scales": True},
            ],
            "A word's lowest four bits are its first weight, and a code of 8 means zero. Note that 3u - 8 is "
            "huge.",
            BITS,
        ),
        Test(
            "A scale for each group",
            10,
            [{"rows": 32, "cols": 256}, {"rows": 64, "cols": 3072}],
            "A row has cols / 64 scales of its own, and each serves eight words.",
            'chapter 9, "Scaling by block"',
        ),
        Test(
            "Ragged matrices",
            10,
            [
                {"rows": 1, "cols": 64},
                {"rows": 5, "cols": 192},
                *combinations({"rows": [2, 31, 32, 33, 70], "cols": [64, 128, 320, 1088]}),
                {"rows": 39, "cols": 2240},
                {"rows": 3, "cols": 4160},
            ],
            "A lane with no word left must still join the shuffles, and a warp may own fewer than four rows.",
            MATRIX,
            # More of x than fits in shared memory, even as halves.
            large=[{"rows": 1027, "cols": 64}, {"rows": 3, "cols": 24_896}],
        ),
        Test(
            "The precision of floats",
            5,
            [
                {"rows": 64, "cols": 256, "precise": True},
                {"rows": 64, "cols": 256, "precise": True, "scale": 0.0001},
                {"rows": 64, "cols": 256, "precise": True, "scale": 30_000},
                {"rows": 96, "cols": 1024, "precise": True},
            ],
            "FP16 keeps only three digits, and overflows above 65,504. Convert to float before you multiply.",
            'chapter 9, "Small numbers"',
        ),
    ],
    goals=[
        Goal(
            "Coalesced, vectorized loads",
            15,
            COUNTED,
            [
                limits.sectors_loaded(
                    6,
                    "Give neighbouring lanes neighbouring words, and load a word's eight halves of x at "
                    "once.",
                ),
            ],
            MATRIX,
        ),
        Goal(
            "One read of x for several rows",
            20,
            COUNTED,
            [
                limits.sectors_loaded(
                    3.5, "x has four times the bytes of a row. Use what you load of it for several rows."
                ),
            ],
            'chapter 7, "Register tiling"',
        ),
    ],
    conditions=[limits.EVEN_SHARES],
    speed=Speed({"rows": 28672, "cols": 8192}, share=0.3),
    questions=[
        Question(
            "How many bits does a weight take in this format, with its share of the scale? A model reads 8 "
            "billion such weights per token. Predict the most tokens per second for one request on an "
            "H100 (3.35 TB/s) and on a T4 (320 GB/s), and compare each with 16-bit weights.",
            10,
        ),
        Question(
            "The same model has a KV cache of 128 KiB per token of context, and reads all of it at every "
            "decode step. Predict the H100's tokens per second at a context of 32,768, with 4-bit and with "
            "16-bit weights. At what context does the cache take as long to read as the 4-bit weights?",
            10,
        ),
        Question(
            "The H100 can issue 33 trillion instructions per second, counting each thread's separately. How "
            "many can a kernel spend per weight and still keep up with memory? Count what yours spends, from "
            "`gemv4.sass()` or by hand, and revise your prediction in question 1 if you need to.",
            10,
        ),
    ],
)
