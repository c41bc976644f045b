"""`exercise`: runs a reader's kernel on the emulator, and says what is still wrong with it."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape
from typing import Any

from gpubook.course import output_map
from gpubook.emulator import Trace, Watch
from gpubook.errors import Error, KernelFault, LaunchError, WrongResult
from gpubook.experiments.problem import Case, Problem
from gpubook.kernel import Kernel
from gpubook.measure.checks import check
from gpubook.paths import PACKAGE
from gpubook.show import markup
from gpubook.show.markup import Output


@dataclass(frozen=True, repr=False)
class Feedback(Output):
    """`watch()` steps through the launch that fell short, or is None if nothing ran."""

    passed: bool = False
    watch: Callable[[], Watch] | None = field(default=None, compare=False)
    detail: str = ""


def all_problems() -> dict[str, Problem]:
    topics = [file.parent.name for file in PACKAGE.glob("experiments/*/exercise.py")]
    modules = [importlib.import_module(f"gpubook.experiments.{topic}.exercise") for topic in topics]
    return dict(sorted(entry for module in modules for entry in module.PROBLEMS.items()))


def exercise(name: str, kernel: Any) -> Feedback:
    """Always on the emulator, which finds a missing guard or barrier even if the answer is right."""
    _problem(name)  # a wrong name is told before any compiler error
    kernel = kernel if isinstance(kernel, Kernel) else Kernel(kernel)
    return judge(name, lambda case: kernel[case.launch].trace(*case.arguments))


def judge(name: str, run: Callable[[Case], Trace]) -> Feedback:
    problem = _problem(name)
    for case in problem.cases():
        try:
            trace = run(case)
            check(case.output, case.expected, case.tolerance)
        except (KernelFault, LaunchError) as fault:
            watch = fault.watch if isinstance(fault, KernelFault) else None
            return _feedback(False, f"It fails for {case.label}.", str(fault), watch=watch)
        except WrongResult as wrong:
            return _feedback(
                False, f"The output is wrong for {case.label}.", str(wrong), _map(case), trace.watch
            )
    counts = [(limit, limit.figure(trace, case)) for limit in problem.limits]
    for limit, count in counts:
        if count > limit.at_most:
            return _feedback(
                False,
                "The output is right, but the kernel is wasteful.",
                limit.complaint(count),
                watch=trace.watch,
            )
    detail = " ".join(f"It has {count:.3g} {limit.what}." for limit, count in counts)
    return _feedback(True, "Every case is right, with no faults.", detail, _map(case))


def _problem(name: str) -> Problem:
    problems = all_problems()
    if name not in problems:
        raise Error(f"There is no exercise called {name!r}. There are: {', '.join(problems)}.")
    return problems[name]


def _feedback(
    passed: bool, summary: str, detail: str, picture: str = "", watch: Callable[[], Watch] | None = None
) -> Feedback:
    label, tone = ("Solved.", "green") if passed else ("Not yet.", "gold")
    body = f'{escape(summary)} <span style="white-space:pre-wrap">{escape(detail)}</span>{picture}'
    html = markup.callout(label, body + markup.footnote("Run on the emulator."), tone)
    return Feedback(f"{label} {summary}", html, passed, watch, detail)


def _map(case: Case) -> str:
    return output_map.draw(output_map.states(case))
