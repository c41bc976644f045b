"""The ops in FP64, and how far from that a right answer may be."""

from typing import Any

import numpy as np

from gpubook.measure.checks import check

# Half a unit in the last place, and for FP32 the error of a long sum.
ROUNDING = {"float32": 2**-18, "float16": 2**-11, "bfloat16": 2**-8}
FP8_ROUNDINGS = 2  # the tensor cores add up each 128 products of FP8 with fewer bits than FP32 has


def check_close(got: Any, expected: Any, floor: float, roundings: float = 1) -> None:
    """Each value is within so many roundings. One near zero has the errors of terms of the size `floor`."""
    scale = abs(expected) + floor
    check(got.astype(float) / scale, expected / scale, 1.03 * roundings * ROUNDING[got.dtype.name])


def check_linear(x: Any, w: Any, got: Any, roundings: float = 1) -> None:
    exact_w = w.astype(float).T
    for top in range(0, len(x), 2048):
        expected = x[top : top + 2048].astype(float) @ exact_w
        check_close(got[top : top + 2048], expected, float((expected**2).mean()) ** 0.5 / 2 or 1, roundings)


def softmax(x: Any) -> Any:
    exact = x.astype(float)
    powers = np.exp(exact - exact.max(axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def check_softmax(x: Any, got: Any) -> None:
    step = max(1, 2**24 // x.shape[-1])
    for top in range(0, len(x), step):
        check_close(got[top : top + step], softmax(x[top : top + step]), 2**-14)


def check_attention(q: Any, k: Any, v: Any, got: Any, lead: int | None) -> None:
    """A query sees the keys up to `lead` places after its own, or with None all of them."""
    for b, head in np.ndindex(*q.shape[:2]):
        keys, values = (x[b, head * k.shape[1] // q.shape[1]].astype(float) for x in (k, v))
        for top in range(0, q.shape[2], 2048):
            scores = q[b, head, top : top + 2048].astype(float) @ keys.T / q.shape[3] ** 0.5
            if lead is not None:
                scores[np.triu(np.ones_like(scores, bool), top + lead + 1)] = -np.inf
            p = softmax(scores)
            # The probabilities are rounded too, and their errors add up as a root of squares.
            check_close(got[b, head, top : top + 2048], p @ values, (p**2 @ values**2) ** 0.5, 4)
