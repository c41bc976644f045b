"""Reports an endless loop within 10 s, with its line: by steps in a kernel, and by the clock in Python.

Time in a call of the library is mostly free, so that a slow phone can finish a long launch. It counts in a
`while` loop, which may launch for ever.
"""

import ast
import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from types import FrameType

import numpy as np

from gpubook.emulator import Trace, budget
from gpubook.experiments.problem import Case
from gpubook.kernel import Kernel
from gpubook.paths import PACKAGE

STEPS = 1e9  # a fifth of the usual, since the emulator is slower here
_SLACK = 4
SECONDS = 6
_MOST_FOR_A_CALL = 0.2
_MOST_FOR_A_TICK = 4  # after a longer gap, the computer may have slept


class Overdue(BaseException):
    """Not an Exception, so that `except Exception` lets it through."""

    def __str__(self) -> str:
        return (
            f"Loop that never ends: Python was still running after {SECONDS} s, and was stopped. Check that "
            "the loop's condition can become false. If it is only very long, give it less to do."
        )


def paced(kernel: Kernel) -> Callable[[Case], Trace]:
    """Runs an exercise's cases. A kernel that is slow on the small ones gets more steps for the large."""
    most_for_an_element = 0.0

    def run(case: Case) -> Trace:
        nonlocal most_for_an_element
        elements = sum(value.size for value in case.arguments if isinstance(value, np.ndarray))
        with budget.at_most(max(STEPS, _SLACK * most_for_an_element * elements)):
            trace = kernel[case.launch].trace(*case.arguments)
        most_for_an_element = max(most_for_an_element, trace._steps / elements)
        return trace

    return run


@contextlib.contextmanager
def limited(script: ast.Module, filename: str, tell: Callable[[str], None]) -> Iterator[None]:
    """The page ends a worker that it does not hear from, as in one endless call of NumPy."""
    loops = (node for node in ast.walk(script) if isinstance(node, ast.While))
    in_while = {line for loop in loops for line in range(loop.lineno, (loop.end_lineno or 0) + 1)}
    last, spent, spent_in_call = time.monotonic(), 0.0, 0.0
    latest_call: FrameType | None = None

    def tick(_: int, frame: FrameType | None) -> None:
        nonlocal last, spent, spent_in_call, latest_call
        passed, last = min(time.monotonic() - last, _MOST_FOR_A_TICK), time.monotonic()
        lines, call = _whereabouts(frame, filename)
        if not lines:
            tell("running")
            return
        if call and not lines & in_while:
            before = spent_in_call if call is latest_call else 0
            spent_in_call, latest_call = min(before + passed, _MOST_FOR_A_CALL), call
            passed = spent_in_call - before
        spent += passed
        tell("overdue" if spent > SECONDS else "running")
        if spent > SECONDS:
            raise Overdue

    usual = signal.signal(signal.SIGINT, tick)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def _whereabouts(frame: FrameType | None, filename: str) -> tuple[set[int], FrameType | None]:
    """The script's lines that are running, and the call of the library that the innermost has made."""
    lines: set[int] = set()
    call = None
    while frame:
        file = frame.f_code.co_filename
        if file == filename:
            lines.add(frame.f_lineno)
        elif not lines and file.startswith(str(PACKAGE)) and not file.startswith(f"{PACKAGE}/browser/"):
            call = frame
        frame = frame.f_back
    return lines, call
