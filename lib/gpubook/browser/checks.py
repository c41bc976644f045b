"""An exercise or an assignment. No Python of the reader's runs, so the notebook's HTML is sent."""

import contextlib
from collections.abc import Callable

from gpubook.browser import kernel_box, outputs, patience
from gpubook.browser.kernel_box import Plain, Request
from gpubook.browser.transcript import Transcript
from gpubook.course import notebook
from gpubook.course.exercise import judge
from gpubook.course.result import Part
from gpubook.emulator import budget
from gpubook.errors import CompileError, Error
from gpubook.kernel import Kernel
from gpubook.show.markup import Output


def answer(request: Request, tell: Callable[[str], None]) -> Plain:
    transcript = Transcript()
    reply: Plain = {"passed": False, "marks": []}
    try:
        with contextlib.redirect_stdout(transcript):
            shown, verdict = (_exercise if request["kind"] == "exercise" else _assignment)(request)
        transcript.outputs[:0] = shown
        reply |= verdict
    except (Error, MemoryError, RecursionError) as error:
        transcript.outputs.insert(0, {"type": "error", "text": str(error) or "The page ran out of memory."})
        reply["marks"] = kernel_box.compiler_marks(error) if isinstance(error, CompileError) else []
    return reply | {"outputs": transcript.outputs}


def _exercise(request: Request) -> tuple[list[Plain], Plain]:
    feedback = judge(request["name"], patience.paced(_kernel(request, request.get("kernel"))))
    with budget.at_most(patience.STEPS):
        shown = [_html(feedback), *(outputs.stepper(feedback.watch) if feedback.watch else [])]
    return shown, {"passed": feedback.passed, "marks": kernel_box.fault_marks(feedback.detail)}


def _assignment(request: Request) -> tuple[list[Plain], Plain]:
    task = notebook.assignment(request["name"])
    shown = task.check(_kernel(request, task.specification.kernel), request.get("seed"))
    result = shown.result
    marks = {mark["line"]: mark for part in reversed(result.parts) for mark in _marks(part)}
    scores = {"score": result.score, "maxScore": result.max_score, "result": result.to_data()}
    return [_html(shown)], {"passed": result.score == result.max_score, "marks": [*marks.values()], **scores}


def _html(shown: Output) -> Plain:
    return {"type": "html", "html": shown.html}


def _marks(part: Part) -> list[Plain]:
    if not part.line:
        return []
    said = part.feedback.splitlines()[1]  # the first line names the case
    return kernel_box.fault_marks(said) or [kernel_box.mark("kernel", part.line, said)]


def _kernel(request: Request, name: str | None) -> Kernel:
    found = kernel_box.kernels(request)
    if name in found:
        return found[name]
    if len(found) > 1:
        wanted = f"Call the one to check `{name}`." if name else "Keep only the one to check."
        raise CompileError(f"There are several kernels here: {', '.join(found)}. {wanted}")
    return found.popitem()[1]
