"""Stops a script whose Python does not end, and names its line.

Time in a call of the library is mostly free, since the emulator has a budget of its own, and a slow phone
must be able to finish a long launch. It counts in a `while` loop, which may launch for ever.
"""

import ast
import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from types import FrameType

from gpubook.paths import PACKAGE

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
