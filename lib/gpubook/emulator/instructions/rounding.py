"""IEEE 754 arithmetic that NumPy lacks: a fused multiply-add, and rounding in a chosen direction.

Each operation gives a double and the error that is left, of which only the sign matters. Those two are enough
to round the exact result to any format in any mode.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from gpubook.emulator.ptx.types import Array, Type, as_bits

MODES = ("rn", "rz", "rm", "rp")

Exact = tuple[Array, Array]
NO_ERROR = np.zeros(1)


def round_to(exact: Exact, dtype: np.dtype[Any], mode: str) -> Array:
    value, error = exact
    if mode == "rn":
        if dtype == np.float64:
            return value
        return _to_odd(value, error).astype(dtype)
    near = value.astype(dtype)
    shortfall = value - near.astype(np.float64)
    shortfall = np.where(np.abs(shortfall) > 0, shortfall, error)
    towards = {"rz": 0.0, "rm": -np.inf, "rp": np.inf}[mode]
    wrong_side = np.sign(shortfall) * np.sign(towards or -near.astype(np.float64)) > 0
    return np.where(wrong_side, np.nextafter(near, np.array(towards, dtype)), near)


def round_as(exact: Exact, type_: Type, mode: str) -> Array:
    """The `numbers` of a type."""
    if not type_.is_bf16:
        return round_to(exact, type_.element, mode)
    if mode == "rn":
        double = _to_odd(*exact)
        single = double.astype(np.float32)
        return type_.numbers(type_.elements(_to_odd(single, double - single)))
    single = round_to(exact, np.dtype(np.float32), mode)  # rounding twice in one direction does no harm
    is_outwards = {"rz": np.zeros(1, bool), "rm": single < 0, "rp": single > 0}[mode]
    rounded = (as_bits(single) + is_outwards * np.uint32(0xFFFF) & 0xFFFF0000).view(np.float32)
    return np.where(np.isnan(single), single, rounded)


def add(a: Array, b: Array) -> Exact:
    """Knuth's two-sum."""
    total = a + b
    from_b = total - a
    return _with_overflow(total, (a - (total - from_b)) + (b - from_b), a, b)


def multiply(a: Array, b: Array) -> Exact:
    return fused(a, b, np.array([-0.0]))


def divide(a: Array, b: Array) -> Exact:
    """The remainder is taken between significands, where it cannot underflow."""
    quotient = a / b
    (x, x_exponent), (y, y_exponent) = np.frexp(a), np.frexp(b)
    remainder = fused(-np.ldexp(quotient, y_exponent - x_exponent), y, x)[0]
    return _with_overflow(quotient, remainder * np.sign(b), a, np.where(b == 0, np.inf, b))


def square_root(a: Array) -> Exact:
    root = np.sqrt(a)
    significand, exponent = np.frexp(root)
    return root, fused(-significand, significand, np.ldexp(a, -2 * exponent))[0]


def fused(a: Array, b: Array, c: Array) -> Exact:
    """a × b + c for doubles, after Boldo and Melquiond: an exact product, and one sum rounded to odd."""
    product = a * b
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    product_error = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, total_error = add(product, c)
    tail = _to_odd(*add(total_error, product_error))
    value, error = add(total, tail)
    value = np.where(np.abs(tail) > 0, value, total)  # keeps infinities, and the sign of a zero
    is_ordinary = (
        np.isfinite(tail) & np.isfinite(value) & ((np.abs(product) > 2.0**-900) | (a == 0) | (b == 0))
    )
    if not is_ordinary.all():
        a, b, c = np.broadcast_arrays(a, b, c)
        is_finite = np.isfinite(a) & np.isfinite(b)
        value = np.where(is_finite & np.isinf(c), c, value)
        for index in np.flatnonzero(~is_ordinary & is_finite & np.isfinite(c)):
            value[index], error[index] = _fused_in_fractions(a[index], b[index], c[index])
    return value, error


def fused_single(a: Array, b: Array, c: Array) -> Array:
    """The commonest instruction of all. Rounding twice is wrong only if the double lands exactly on a tie."""
    product = np.multiply(a, b, dtype=np.float64)
    total = product + c
    if (total.view(np.uint64).astype(np.uint32) << 3 == 1 << 31).any():
        ties = np.flatnonzero(total.view(np.uint64) & 0x1FFFFFFF == 0x10000000)
        product, addend = np.broadcast_arrays(product, c)
        total[ties] = _to_odd(*add(product[ties], addend[ties].astype(np.float64)))
    return total.astype(np.float32)


def flush_subnormals(values: Array) -> Array:
    is_tiny = np.abs(values) < np.finfo(values.dtype).smallest_normal
    return np.where(is_tiny, values * values.dtype.type(0), values) if is_tiny.any() else values


def _to_odd(value: Array, error: Array) -> Array:
    """Makes the last bit of an inexact value 1, after which rounding to a narrower format is correct."""
    moves = (np.abs(error) > 0) & (as_bits(value) & 1 == 0)
    if not moves.any():
        return value
    return np.where(moves, np.nextafter(value, np.copysign(np.inf, error).astype(value.dtype)), value)


def _halves(values: Array) -> Exact:
    """Veltkamp's split into two parts of 26 bits, whose products are exact."""
    scaled = values * (2.0**27 + 1)
    high = scaled - (scaled - values)
    return high, values - high


def _with_overflow(value: Array, error: Array, a: Array, b: Array) -> Exact:
    if np.isfinite(value).all():
        return value, error
    return value, np.where(np.isinf(value) & np.isfinite(a) & np.isfinite(b), -value, error)


def _fused_in_fractions(a: float, b: float, c: float) -> tuple[float, float]:
    """For the ends of the range, where the parts of a product overflow or vanish."""
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        value = float(exact) if exact else a * b + c
    except OverflowError:
        return (math.inf, -1.0) if exact > 0 else (-math.inf, 1.0)
    return value, (exact > Fraction(value)) - (exact < Fraction(value))
