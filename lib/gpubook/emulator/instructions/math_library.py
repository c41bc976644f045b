"""`math.exp.f32` and its kin, which no GPU has. The headers for Clang use them in place of a math library.

Each is computed in double precision, and counts as what NVIDIA's library would run.
"""

import math
import statistics
from collections.abc import Callable

import numpy as np

from gpubook.emulator.instructions import rounding
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx import math_costs
from gpubook.emulator.ptx.types import Array


def _sin_pi(a: Array, quarter_turns: int = 0) -> Array:
    """The reduction is exact, so that whole and half numbers give 0 and 1."""
    a = np.fmod(a, 2)
    nearest = np.rint(2 * a)
    angle, quadrant = np.pi * (a - nearest / 2), (nearest + quarter_turns) % 4
    value = np.where(quadrant % 2 == 0, np.sin(angle), np.cos(angle))
    return np.where(quadrant < 2, value, 0 - value)


def _normal_quantile(p: float) -> float:
    return math.copysign(math.inf, p - 0.5) if p in (0, 1) else statistics.NormalDist().inv_cdf(p)


def _inverse_erfc(a: float) -> float:
    return _inverse_erf(1 - a) if abs(1 - a) < 0.5 else -_normal_quantile(a / 2) / math.sqrt(2)


def _inverse_erf(a: float) -> float:
    if not abs(a) < 0.5:
        return math.copysign(_inverse_erfc(1 - abs(a)), a)
    near = _normal_quantile((1 + a) / 2) / math.sqrt(2)
    # A step of Newton's method restores the bits that 1 + a has lost.
    return near - (math.erf(near) - a) * math.exp(near * near) * math.sqrt(math.pi) / 2


def _is_pole(a: float) -> bool:
    return a <= 0 and a.is_integer()


_ON_ARRAYS: dict[str, Callable[..., Array]] = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "log", "log2", "log10", "log1p")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "cbrt", "hypot")},
    **{name: getattr(np, name) for name in ("asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh")},
    "pow": np.power,
    "fmod": np.fmod,
    "exp10": lambda a: np.power(10.0, a),
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "rcbrt": lambda a: 1 / np.cbrt(a),
    "sinpi": _sin_pi,
    "cospi": lambda a: _sin_pi(a, 1),
    "round": lambda a: np.trunc(a) + np.copysign(np.abs(a - np.trunc(a)) >= 0.5, a),
    "logb": lambda a: np.where(np.isfinite(a) & (a != 0), np.frexp(a)[1] - 1, np.log2(np.abs(a))),
    "ldexp": lambda a, power: np.ldexp(a, power.clip(-4096, 4096).astype(np.int32)),
    "nextafter": np.nextafter,
}
_ON_NUMBERS: dict[str, Callable[..., float]] = {
    "erf": math.erf,
    "erfc": math.erfc,
    "erfinv": _inverse_erf,
    "erfcinv": _inverse_erfc,
    "normcdf": lambda a: math.erfc(-a / math.sqrt(2)) / 2,
    "normcdfinv": _normal_quantile,
    "lgamma": lambda a: math.inf if _is_pole(a) else math.lgamma(a),
    "tgamma": lambda a: math.gamma(a) if a else math.copysign(math.inf, a),
    "remainder": math.remainder,
}
_OF_TWO = ("hypot", "atan2", "pow", "fmod", "ldexp", "nextafter", "remainder")


@handles("math", floats=True)
def library_function(decoder: Decoder) -> Step:
    name, flushes, type_ = decoder.require(*_ON_ARRAYS, *_ON_NUMBERS), decoder.take("ftz"), decoder.type()
    function = _ON_ARRAYS.get(name) or _one_by_one(_ON_NUMBERS[name])
    precision = type_.dtype if name == "nextafter" else np.float64
    flush = rounding.flush_subnormals if flushes else lambda values: values
    decoder.effort, decoder.effort_per_thread = 20, 300 * (name in _ON_NUMBERS)
    decoder.flops = math_costs.of(decoder.instruction).flops

    def compute(*values: Array) -> Array:
        return flush(function(*(flush(one).astype(precision) for one in values)).astype(type_.dtype))

    return decoder.compute(compute, type_, *[type_] * (1 + (name in _OF_TWO)))


def _one_by_one(function: Callable[..., float]) -> Callable[..., Array]:
    """Python raises an error where C gives NaN or infinity."""

    def as_in_c(*values: float) -> float:
        try:
            return math.nan if any(map(math.isnan, values)) else function(*values)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.inf

    return np.vectorize(as_in_c, otypes=[np.float64])
