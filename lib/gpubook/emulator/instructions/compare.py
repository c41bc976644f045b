"""Comparisons and selections."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.instructions.rounding import flush_subnormals
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Reader, Step
from gpubook.emulator.ptx.types import PRED, Array, Type, pack, unpack, unsigned

# Those that end in u are also true where an operand is NaN.
_RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "eq": np.equal,
    "ne": lambda a, b: a != b if a.dtype.kind in "iu" else (a < b) | (a > b),
    **dict.fromkeys(("lt", "lo"), np.less),
    **dict.fromkeys(("le", "ls"), np.less_equal),
    **dict.fromkeys(("gt", "hi"), np.greater),
    **dict.fromkeys(("ge", "hs"), np.greater_equal),
    "equ": lambda a, b: ~((a < b) | (a > b)),
    "neu": np.not_equal,
    "ltu": lambda a, b: ~(a >= b),
    "leu": lambda a, b: ~(a > b),
    "gtu": lambda a, b: ~(a <= b),
    "geu": lambda a, b: ~(a < b),
    "num": lambda a, b: (a == a) & (b == b),
    "nan": lambda a, b: (a != a) | (b != b),
}
_COMBINATIONS = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
_PROPERTIES: dict[str, Callable[[Array], Array]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda a: a == a,
    "notanumber": np.isnan,
    "normal": lambda a: np.isfinite(a) & ~_is_subnormal(a),
    "subnormal": lambda a: _is_subnormal(a),
}


@handles("setp")
def set_predicate(decoder: Decoder) -> Step:
    """A second result is the negation, or for a pair of halves the answer for the upper one."""
    type_ = decoder.type()
    compare, combine = _comparison(decoder, type_), _combination(decoder)
    first, *others = (decoder.writer(target, PRED) for target in decoder.items(0))

    def step(batch: Batch) -> None:
        truth = compare(batch)
        lower = truth if type_.packing == 1 else truth[:, 0]
        results = [combine(batch, ~truth if type_.packing == 1 else truth[:, 1]) for _ in others]
        first(batch, combine(batch, lower))
        for write, result in zip(others, results, strict=True):
            write(batch, result)

    return step


@handles("set")
def set_value(decoder: Decoder) -> Step:
    """True is 1.0 in a float, and every bit set in an integer."""
    result, source = decoder.type(), decoder.type()
    compare, combine = _comparison(decoder, source), _combination(decoder)
    write = decoder.writer(decoder.operands[0], result)
    true = (
        result.elements(np.ones(1))
        if result.is_float
        else ~np.zeros(1, unsigned(result.bits // source.packing).dtype)
    )
    decoder.effort += 5

    def step(batch: Batch) -> None:
        columns = np.atleast_2d(compare(batch).T)
        truth = np.stack([combine(batch, column) for column in columns], axis=1)
        write(batch, pack(np.where(truth, true, np.zeros_like(true)), result.dtype))

    return step


@handles("selp")
def select(decoder: Decoder) -> Step:
    type_ = decoder.type()
    decoder.effort = 4
    return decoder.compute(_select, type_, type_, type_, PRED)


@handles("slct")
def select_by_sign(decoder: Decoder) -> Step:
    type_, deciding = decoder.type(), decoder.type()
    return decoder.compute(lambda a, b, c: _select(a, b, c >= 0), type_, type_, type_, deciding)


@handles("testp")
def test_property(decoder: Decoder) -> Step:
    return decoder.compute(_PROPERTIES[decoder.require(*_PROPERTIES)], PRED, decoder.type())


def _comparison(decoder: Decoder, type_: Type) -> Reader:
    relation, flushes = _RELATIONS[decoder.require(*_RELATIONS)], decoder.take("ftz")
    a, b = (decoder.reader(operand, type_) for operand in decoder.operands[1:3])
    if type_.packing == 1 and not (flushes or type_.is_bf16):
        return lambda batch: relation(a(batch), b(batch))
    decoder.effort = 15

    def prepare(values: Array) -> Array:
        values = type_.numbers(values if type_.packing == 1 else unpack(values, type_.element))
        return flush_subnormals(values) if flushes else values

    return lambda batch: relation(prepare(a(batch)), prepare(b(batch)))


def _combination(decoder: Decoder) -> Callable[[Batch, Array], Array]:
    if name := decoder.take(*_COMBINATIONS):
        other = decoder.reader(decoder.operands[3], PRED)
        return lambda batch, truth: _COMBINATIONS[name](truth, other(batch))
    return lambda _, truth: truth


def _select(a: Array, b: Array, condition: Array) -> Array:
    return np.where(condition, a, b)


def _is_subnormal(values: Array) -> Array:
    return (values != 0) & (np.abs(values) < np.finfo(values.dtype).smallest_normal)
