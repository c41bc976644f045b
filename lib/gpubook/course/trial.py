"""Runs one case on the emulator, and words what went wrong."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubook.course import output_map
from gpubook.emulator import Trace, budget
from gpubook.errors import KernelFault, LaunchError, NeedsGPU, WrongResult
from gpubook.experiments.problem import Case
from gpubook.kernel import Kernel
from gpubook.measure.checks import check

NO_OUTPUT = "No output"
IMPRECISE = "Too little precision"

_BARRIERS = 'chapter 6, "Transpose, in four steps"'
_INDICES = 'chapter 3, "Threads, blocks and the grid"'
_FORMATS = 'chapter 9, "Small numbers"'
_TILES = 'chapter 7, "Tiles"'

# By how the emulator's report starts. For anything else, the test itself knows best what to reread.
_SECTIONS = {
    "Out-of-bounds access": _INDICES,
    "Data race in global memory": _INDICES,
    "Data race in shared memory": _BARRIERS,
    "Read of unwritten shared memory": _BARRIERS,
    "Barrier that not all threads reach": _TILES,
    "Misaligned access": 'chapter 5, "Bytes, not threads"',
}

# A NaN that no arithmetic makes, to tell an untouched value from one that was computed to be NaN.
_UNTOUCHED = np.uint32(0x7FC0_BEEF)


@dataclass(frozen=True)
class Failure:
    """`cause` is empty for wrong values, where two failures need not be one mistake."""

    case: str
    message: str
    cause: str
    line: int | None = None
    reread: str = ""
    picture: tuple[str, ...] = ()
    steps: float = 0

    @property
    def is_endless(self) -> bool:
        return self.message.startswith("Loop that never ends")


def run(kernel: Kernel, case: Case, most_steps: float) -> Trace | Failure:
    """Raises NeedsGPU if the emulator cannot judge the kernel, and another Error if it cannot be launched.

    A loop that is still going after `most_steps` is reported as endless.
    """
    if case.output.dtype == np.float32:
        case.output.view(np.uint32)[np.isnan(case.output)] = _UNTOUCHED
    try:
        with budget.at_most(most_steps):
            trace = kernel[case.launch].trace(*case.arguments)
    except KernelFault as fault:
        message, line = str(fault), re.search(r"at line (\d+)", str(fault))
        reread = next((section for start, section in _SECTIONS.items() if message.startswith(start)), "")
        return Failure(case.label, message, message.split(":")[0], int(line[1]) if line else None, reread)
    except LaunchError as error:
        if "too large to emulate" in str(error):
            raise NeedsGPU(f"The kernel does too much work to be emulated for {case.label}.") from None
        raise
    try:
        check(case.output, case.expected, case.tolerance)
    except WrongResult as wrong:
        return replace(_wrong_output(case, trace, str(wrong).split(" A NaN")[0]), steps=trace._steps)
    return trace


def has_a_right_value(case: Case) -> bool:
    return bool(np.isclose(case.output, case.expected, rtol=0, atol=case.tolerance).any())


def quote(trace: Trace, line: int) -> str:
    """A line by its number, and then its text where that is known."""
    lines, index = trace._record.text.splitlines(), line - trace._record.first_line
    return f"line {line}:\n    {lines[index].strip()}" if 0 <= index < len(lines) else f"line {line}."


def _wrong_output(case: Case, trace: Trace, message: str) -> Failure:
    untouched = _untouched(case.output)
    picture = output_map.states(case, untouched)
    stores = [line for line, counts in trace.lines.items() if counts.global_store_requests]
    if untouched.all() and not stores:
        return Failure(case.label, "The kernel never writes its output.", NO_OUTPUT)
    cause = reread = ""
    if np.isclose(case.output, case.expected, rtol=0, atol=case.near_miss).all():
        cause, reread = IMPRECISE, _FORMATS
        message += _precision_advice(case)
    if count := int(untouched.sum()):
        message += (
            f" {count:,} still hold the NaN that the output starts with: never written, or only added to."
        )
    if count := int((np.isnan(case.output) & ~untouched).sum()):
        message += f" The kernel itself computed NaN for {count:,} of them, as from 0 / 0 or ∞ − ∞."
    line = max(stores, key=lambda line: trace.lines[line].global_store_bytes, default=0)
    if line:
        message += f" The output is stored at {quote(trace, line)}"
    return Failure(case.label, message, cause, line or None, reread, picture)


def _precision_advice(case: Case) -> str:
    differs = case.output != case.expected
    worst = np.abs(case.output[differs].astype(np.float64) - case.expected[differs]).max()
    allowed = f"{case.tolerance:g} is allowed" if case.tolerance else "they must be exact"
    return (
        f" They are all close: the largest error is {worst:.2g}, and {allowed}. That points to lost "
        "precision. FP16 keeps only three digits, so convert to float before you multiply, add or store."
    )


def _untouched(output: NDArray[Any]) -> NDArray[np.bool_]:
    return output.view(np.uint32) == _UNTOUCHED if output.dtype == np.float32 else np.isnan(output)
