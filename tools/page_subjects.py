"""What the page is held to. A subject runs one thing there, and says how it differs from a reference."""

import base64
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import compare_compilers as native  # which also puts the hardware suite on the path
import numpy as np
from hardware_suite import exceptions, expected
from hardware_suite.case import KERNELS, Case
from hardware_suite.compare import differences
from hardware_suite.correct import CORRECT
from hardware_suite.planted import PLANTED, Planted
from hardware_suite.requests import REQUESTS
from test_with_clang import counts_with_nvrtc

import gpubook as gb
from gpubook.compiler.small_floats import BITS
from gpubook.course.result import Result

Run = Callable[..., dict[str, Any]]
_SEED = 1
# Rebuilds the arguments on the same bytes, so that slices and aliases stay what they are.
_LAUNCH = """
import ast, base64
from gpubook.compiler.small_floats import SmallFloats
text, name, options, launch, stores, arguments, counts = ast.literal_eval({given!r})
stores = [np.frombuffer(base64.b64decode(store), np.uint8).copy() for store in stores]
def built(store, offset, shape, layout, small, is_scalar):
    array = np.ndarray(shape, np.lib.format.descr_to_dtype(layout), stores[store], offset)
    return SmallFloats(array, small) if small else array[()] if is_scalar else array
values = [built(**value) if isinstance(value, dict) else value for value in arguments]
trace = gb.Kernel(text, name, options)[launch].trace(*values)
after = [base64.b64encode(store).decode() for store in stores]
from gpubook.browser.outputs import Shown
Shown({{"type": "note", "text": "", "stores": after, "counts": {{n: getattr(trace, n) for n in counts}}}})
"""


@dataclass
class Finding:
    """Only what is `wrong` fails. `notes` has other words for the same verdict, and other counts."""

    wrong: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


Subject = Callable[[Run], Finding]


def subjects() -> dict[str, Subject]:
    return dict([*_exercises(), *_hardware_suite(), *_cells(), *_assignments()])


def _compared(theirs: tuple[object, str], ours: tuple[object, str]) -> Finding:
    verdicts, words = ([f"NVRTC: {a}\n  page: {b}"] * (a != b) for a, b in zip(theirs, ours, strict=True))
    return Finding(verdicts, words)


def _exercises() -> Iterator[tuple[str, Subject]]:
    def subject(name: str, source: str, run: Run) -> Finding:
        reply, feedback = run(kind="exercise", name=name, source=source), gb.exercise(name, source)
        if "html" not in reply.get("outputs", [{}])[0] or reply["passed"] != feedback.passed:
            return Finding([f"NVRTC: {feedback}\n  page: {_said(reply)}"])
        return _compared(*map(native.exercise_verdict, (feedback.html, reply["outputs"][0]["html"])))

    for label, name, source in native.exercise_sources():
        yield label, partial(subject, name, source)


def _assignments() -> Iterator[tuple[str, Subject]]:
    def subject(name: str, source: str, run: Run) -> Finding:
        reply = run(kind="assignment", name=name, source=source, seed=_SEED)
        if "result" not in reply:
            return Finding([_said(reply)])
        results = gb.assignment(name).check(source, _SEED).result, Result.from_data(reply["result"])
        return _compared(*map(native.assignment_verdict, results))

    for label, name, source, _ in native.assignment_sources():
        yield label, partial(subject, name, source)


def _cells() -> Iterator[tuple[str, Subject]]:
    def subject(cell: str, run: Run) -> Finding:
        python = "[value.program.parameters for value in globals().values() if isinstance(value, gb.Kernel)]"
        reply = run(kind="script", source=cell, python=f"assert {python}")
        return Finding([] if reply.get("passed") else [_said(reply)])

    for chapter in sorted((native.ROOT / "chapters").glob("*.md")):
        for number, cell in enumerate(
            re.findall(r"^(%%cuda\b.*?)```", chapter.read_text("utf-8"), re.S | re.M), 1
        ):
            yield f"cell/{chapter.stem}/{number}", partial(subject, cell)


def _hardware_suite() -> Iterator[tuple[str, Subject]]:
    for kind, cases in (("launch", CORRECT), ("request", REQUESTS)):
        for case in cases:
            is_cuda = isinstance(case.source, tuple) and case.source[0].endswith(".cu")
            if is_cuda and not case.name.startswith("cub_"):
                yield f"{kind}/{case.name}", partial(_correct, case, kind == "launch")
    for planted in PLANTED:
        yield f"fault/{planted.case.name}", partial(_planted, planted)


def _correct(case: Case, has_outputs: bool, run: Run) -> Finding:
    arguments = case.arguments()
    reply, stores = _launch(case, arguments, run)
    if not reply.get("passed"):
        return Finding([_said(reply)])
    result = reply["outputs"][-1]
    for store, after in zip(stores, result["stores"], strict=True):
        store[:] = np.frombuffer(base64.b64decode(after), np.uint8)
    recorded = counts_with_nvrtc(case.name) if has_outputs else expected.counters(case.name)
    notes = [
        f"{name}: {count:,} in the page, {recorded[name]:,} with NVRTC"
        for name, count in result["counts"].items()
        if recorded.get(name, count) != count and case.name not in exceptions.TIMING
    ]
    return Finding(differences(case, arguments) if has_outputs else [], notes)


def _planted(planted: Planted, run: Run) -> Finding:
    said = _said(_launch(planted.case, planted.case.arguments(), run)[0])
    phrases = f"at line {planted.line}", *planted.phrases
    return Finding([f"no {phrase!r} in: {said}" for phrase in phrases if phrase not in said])


def _launch(case: Case, arguments: tuple[Any, ...], run: Run) -> tuple[dict[str, Any], list[Any]]:
    """The reply, and the bytes that hold the arrays."""
    stores: dict[int, Any] = {}

    def described(value: Any) -> Any:
        if not isinstance(value, np.ndarray | np.generic):
            return value
        root = array = np.asarray(value)
        while isinstance(root.base, np.ndarray):
            root = root.base
        stores.setdefault(root.ctypes.data, root.ravel("K").view(np.uint8))
        small = array.dtype.name if array.dtype.name in BITS else None
        layout = np.lib.format.dtype_to_descr(np.dtype(BITS[small]) if small else array.dtype)
        place = {"store": [*stores].index(root.ctypes.data), "offset": array.ctypes.data - root.ctypes.data}
        return place | {
            "shape": array.shape,
            "layout": layout,
            "small": small,
            "is_scalar": array is not value,
        }

    values = [described(value) for value in arguments]
    encoded = [base64.b64encode(store).decode() for store in stores.values()]
    text = (KERNELS / case.source[0]).read_text("utf-8")
    given = text, case.source[1], case.options, case.launch, encoded, values, native.COUNTS
    return run(kind="script", source="", python=_LAUNCH.format(given=repr(given))), [*stores.values()]


def _said(reply: dict[str, Any]) -> str:
    return reply.get("rejected") or reply["text"][:1500]
