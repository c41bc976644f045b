"""A `switch` becomes a binary search, as with NVIDIA's compiler, so that its lanes part in the same steps."""

from gpubook.compiler.clang.lowering.numbers import Numbers
from gpubook.compiler.clang.lowering.types import Type

_LONGEST_CHAIN = 3


def search(numbers: Numbers, type_: Type, value: str, cases: list[tuple[str, str]], otherwise: str) -> None:
    """Each case is a literal and a label. Of the threads that match none, some come out at the end."""
    writer = numbers.writer
    cases = sorted(cases, key=lambda case: int(case[0]) % (1 << type_.bits))
    if len(cases) > _LONGEST_CHAIN:
        lower, cases, upper = cases[: len(cases) // 2], cases[len(cases) // 2 :], writer.label()
        writer.emit(f"@{numbers.compare('uge', type_, value, cases[0][0])} bra", upper)
        search(numbers, type_, value, lower, otherwise)
        writer.emit("bra.uni", otherwise)
        writer.place(upper)
        search(numbers, type_, value, cases, otherwise)
        return
    for number, label in cases:
        writer.emit(f"@{numbers.compare('eq', type_, value, number)} bra", label)
