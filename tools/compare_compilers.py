"""Runs the book's kernels on the emulator as NVRTC and as Clang compile them, and lists what differs.

    python tools/compare_compilers.py                  the hardware suite, the exercises and the assignments
    python tools/compare_compilers.py exercise/disc    those whose names start so

It fails if a verdict differs. Other counts, and other words for the same verdict, are only listed.
"""

import argparse
import dataclasses
import html
import json
import os
import re
import subprocess
import sys
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests" / "emulator"))

from hardware_suite.case import Case  # noqa: E402
from hardware_suite.compare import differences  # noqa: E402
from hardware_suite.correct import CORRECT  # noqa: E402
from hardware_suite.planted import PLANTED  # noqa: E402
from hardware_suite.requests import REQUESTS  # noqa: E402

import gpubook as gb  # noqa: E402
from gpubook import emulator  # noqa: E402
from gpubook.course import catalogue  # noqa: E402
from gpubook.course.marking import mark  # noqa: E402
from gpubook.course.result import Result  # noqa: E402

COUNTS = [
    f"{space}_{access}_{what}"
    for space, cost in (("global", "sectors"), ("shared", "conflicts"))
    for access in ("load", "store")
    for what in ("requests", cost)
]
NEAR = 0.15
# Gives a verdict, and the words that go with it.
Judge = Callable[[], tuple[object, str]]


def hardware_suite() -> Iterator[tuple[str, Judge]]:
    def judge(case: Case, is_recorded: bool) -> tuple[object, str]:
        case.kernel[case.launch].trace(*(arguments := case.arguments()))
        return differences(case, arguments) if is_recorded else "ran", ""

    for case in (*CORRECT, *REQUESTS, *(planted.case for planted in PLANTED)):
        if isinstance(case.source, tuple) and not case.name.startswith("cub_"):
            yield f"suite/{case.name}", partial(judge, case, case in CORRECT)


def exercise_sources() -> Iterator[tuple[str, str, str]]:
    """A label, the exercise's name, and a starter, an answer or a known mistake."""
    for chapter in sorted((ROOT / "chapters").glob("*.md")):
        text = chapter.read_text(encoding="utf-8")
        for name, kernel in re.findall(r'gb\.exercise\("([\w-]+)", (\w+)\)', text):
            starter, answer = (
                next(code for code in re.findall(pattern, text, re.S) if f"void {kernel}(" in code)
                for pattern in (r"%%cuda[^\n]*\n(.*?)```", r"```cuda\n(.*?)```")
            )
            sources = {"starter": starter, "answer": answer}
            for number, mistake in enumerate(mistakes(ROOT / "tests/book/mistakes" / f"{name}.toml"), 1):
                sources[f"mistake {number}"] = answer.replace(mistake["right"], mistake["wrong"])
            for label, source in sources.items():
                yield f"exercise/{name}/{label}", name, source


def assignment_sources() -> Iterator[tuple[str, str, str, str | None]]:
    """A label, the assignment's name, a kernel, and for a known mistake the test that is there to find it."""
    for name, folder in catalogue.built_in().items():
        for path in sorted(folder.rglob("*.cu")):
            yield f"assignment/{path.relative_to(catalogue.FOLDER)}", name, path.read_text("utf-8"), None
    for mistake in mistakes(ROOT / "tests/course/mistakes.toml"):
        path = mistake["kernel"]
        source = (catalogue.FOLDER / path).read_text(encoding="utf-8")
        for right, wrong in mistake["edits"]:
            source = source.replace(right, wrong)
        yield f"assignment/{path}/{mistake['name']}", path.split("/")[0], source, mistake["test"]


def exercise_verdict(feedback: str) -> tuple[object, str]:
    """From its HTML: the summary, and the kind and line of any fault."""
    words = html.unescape(re.sub(r"<svg.*?</svg>|<[^>]*>", "", feedback, flags=re.S))
    summary = html.unescape(re.sub(r"<[^>]*>", "", feedback.partition("<span")[0]))
    return [summary, *re.findall(r"\. ([^.]*? at line \d+)", words)[:1]], words


def assignment_verdict(result: Result) -> tuple[object, str]:
    verdict = [result.status, *([part.score, part.case, part.line] for part in result.parts)]
    return verdict, "\n".join(part.feedback for part in result.parts)


def exercises() -> Iterator[tuple[str, Judge]]:
    def judge(name: str, source: str) -> tuple[object, str]:
        return exercise_verdict(gb.exercise(name, source).html)

    for label, name, source in exercise_sources():
        yield label, partial(judge, name, source)


def assignments() -> Iterator[tuple[str, Judge]]:
    def judge(name: str, source: str, only: str | None) -> tuple[object, str]:
        assignment = catalogue.find(name)
        if only:
            tests = [test for test in assignment.tests if test.name == only]
            assignment = dataclasses.replace(assignment, tests=tests, goals=[])
        return assignment_verdict(mark(assignment, gb.Kernel(source), 1, "skip"))

    for label, name, source, only in assignment_sources():
        yield label, partial(judge, name, source, only)


def mistakes(path: Path) -> list[dict[str, Any]]:
    return tomllib.loads(path.read_text(encoding="utf-8"))["mistake"]


def observe(judge: Judge) -> dict[str, Any]:
    """The counts are added up over all the launches that it makes. `lanes` are those of the last."""
    counts, run, lanes = Counter[str](), emulator.run, [0.0]

    def counted(*arguments: Any, **options: Any) -> emulator.Trace:
        trace = run(*arguments, **options)
        lanes.append(trace.active_lanes)
        counts.update({name: getattr(trace, name) for name in COUNTS})
        return trace

    with mock.patch.object(emulator, "run", counted):
        try:
            verdict, words = judge()
        except gb.Error as error:
            verdict, words = getattr(error, "place", type(error).__name__), str(error)
    return {"verdict": verdict, "words": words, "counts": counts, "lanes": lanes[-1]}


def observations(compiler: str, starts: list[str]) -> dict[str, Any]:
    command = [sys.executable, __file__, "--observe", *starts]
    printed = subprocess.check_output(command, env={**os.environ, "GPUBOOK_COMPILER": compiler}, text=True)
    return dict(json.loads(line) for line in printed.splitlines() if line.startswith('["'))


def report(nvrtc: dict[str, Any], clang: dict[str, Any]) -> int:
    """Returns how many verdicts differ."""
    differing = Counter[str]()
    for name, ours in clang.items():
        theirs = nvrtc[name]
        differing.update(key for key in ours if ours[key] != theirs[key])
        for key in ("verdict", "words"):
            if ours[key] != theirs[key]:
                print(f"{name}: other {key}\n  NVRTC: {theirs[key]}\n  Clang: {ours[key]}")
        for count in COUNTS:
            if (pair := [side["counts"].get(count, 0) for side in (theirs, ours)])[0] != pair[1]:
                print(f"{name}: {count} {pair[0]:,} with NVRTC, {pair[1]:,} with Clang")
        differing["far"] += (is_far := abs(ours["lanes"] - theirs["lanes"]) > NEAR * theirs["lanes"])
        if is_far:
            print(f"{name}: active lanes {theirs['lanes']:.1f} with NVRTC, {ours['lanes']:.1f} with Clang")
    print(f"Active lanes within {NEAR:.0%}: {len(clang) - differing['far']} of {len(clang)}")
    for key in ("verdict", "words", "counts"):
        print(f"Same {key}: {len(clang) - differing[key]} of {len(clang)}")
    return differing["verdict"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("starts", nargs="*", default=[""])
    parser.add_argument("--observe", action="store_true", help="print what one compiler gives, as JSON")
    options = parser.parse_args()
    if not options.observe:
        sys.exit(bool(report(*(observations(compiler, options.starts) for compiler in ("nvrtc", "clang")))))
    for name, judge in (*hardware_suite(), *exercises(), *assignments()):
        if name.startswith(tuple(options.starts)):
            print(json.dumps([name, observe(judge)]), flush=True)


if __name__ == "__main__":
    main()
