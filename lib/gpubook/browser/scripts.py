"""Runs a reader's Python beside their kernels, as a notebook would run two cells."""

import ast
import contextlib
import linecache
import re
import traceback
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

import gpubook as gb
from gpubook import module, show
from gpubook.browser import absent, chapters, integers, kernel_box, outputs, patience
from gpubook.browser.kernel_box import Plain, Request
from gpubook.browser.transcript import MOST_CHARACTERS, Transcript
from gpubook.compiler.small_floats import narrow
from gpubook.compiler.text import without_comments
from gpubook.emulator import Trace, budget
from gpubook.errors import CompileError, Error, KernelFault, NeedsGPU

FILENAME = "<python>"
_MOST_FRAMES = 6
_ONLY_TEMPLATES = re.compile(r'holds a template.*name="(\w+)<')

vars(show).update(picture=outputs.picture, table=outputs.table)


def answer(request: Request, tell: Callable[[str], None]) -> Plain:
    run = _Run(request)
    module.module_of.cache_clear()  # `__device__` variables start afresh
    with (
        contextlib.redirect_stdout(run.transcript),
        contextlib.redirect_stderr(run.transcript),
        warnings.catch_warnings(),
        np.errstate(**np.geterr()),
        budget.at_most(patience.STEPS),
    ):
        try:
            run.execute(tell)
        except BaseException as error:  # it is the reader's code, which may even exit
            run.fail(error)
    return {"passed": run.passed, "outputs": run.transcript.outputs, "marks": run.marks}


class _Run:
    def __init__(self, request: Request) -> None:
        self.transcript, self.passed = Transcript(), True
        self.marks: list[Plain] = []
        self._request, self._source = request, kernel_box.text_of(request)
        self._python: str = request.get("python", "")
        self._has_compiled = False

    def execute(self, tell: Callable[[str], None]) -> None:
        kernels = self._kernels()
        self._has_compiled = True
        names = {"np": np, "gb": gb, "show": show, "display": self.display, "source": self._source}
        names |= {"__name__": "__main__", "narrow": narrow, **kernels}
        linecache.cache[FILENAME] = (len(self._python), None, self._python.splitlines(True), FILENAME)
        script = ast.parse(self._python, FILENAME)
        last = script.body[-1] if script.body else None
        if isinstance(last, ast.Expr) and not _after(self._python, last).startswith(";"):
            shower = ast.Name("__display__", ast.Load())
            last.value = ast.copy_location(ast.Call(shower, [last.value], []), last)
        widened = ast.fix_missing_locations(integers.Widener().visit(script))
        code = compile(widened, FILENAME, "exec", dont_inherit=True)
        with chapters.names(self._request) as more, patience.limited(script, FILENAME, tell):
            exec(code, more | names | integers.NAMES | {"__display__": self.display})
        if not self.transcript.outputs:
            done = "It ran to the end, and showed nothing." if script.body else ""
            compiled = f"Compiled {' and '.join(kernels)}. " if kernels else ""
            self.transcript.show(
                [{"type": "note", "text": f"{compiled}{done}".strip() or "There is no code."}]
            )

    def display(self, *values: object) -> None:
        for value in values:
            self.transcript.show(outputs.of(value))
            if isinstance(value, Trace) and value.faults:
                self.passed = False
                self.marks += [mark for fault in value.faults for mark in kernel_box.fault_marks(str(fault))]

    def fail(self, error: BaseException) -> None:
        if isinstance(error, SystemExit) and not error.code:
            return
        self.passed = False
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILENAME]
        message = _message(error)[:MOST_CHARACTERS]
        in_kernel = self._kernel_marks(error)
        self.marks += in_kernel
        if isinstance(error, SyntaxError) and error.filename == FILENAME and error.lineno:
            self.marks.append(kernel_box.mark("python", error.lineno, message, error.offset or 1))
            message += f"\nIn Python, line {error.lineno}:\n    {(error.text or '').strip()}"
        elif frames and not in_kernel:
            self.marks.append(kernel_box.mark("python", frames[-1].lineno or 1, message.partition("\n")[0]))
            places = dict.fromkeys(f"line {frame.lineno}:\n    {frame.line}" for frame in reversed(frames))
            message += "\nIn Python, " + "\nCalled from ".join([*places][:_MOST_FRAMES])
        self.transcript.outputs.append({"type": "error", "text": message})
        self.transcript.outputs += outputs.stepper(error.watch) if isinstance(error, KernelFault) else []

    def _kernels(self) -> dict[str, Any]:
        if self._request.get("file") or not without_comments(self._source).strip():
            return {}
        try:
            return kernel_box.kernels(self._request)
        except CompileError as error:
            if not (template := _ONLY_TEMPLATES.search(str(error))):
                raise
            if re.search(r"\bsource\b", self._python):
                return {}
            advice = f'Name an instance in the first line: %%cuda "{template[1]}<...>"'
            raise CompileError(f"`{template[1]}` is a template. {advice}") from None

    def _kernel_marks(self, error: BaseException) -> list[Plain]:
        """Only for the box's own text: a script may also run other kernels."""
        if (file := self._request.get("file", "")).endswith(".cuh"):
            return chapters.header_marks(file, error)
        lines = self._source.splitlines()
        quoted = {line.strip() for line in str(error).splitlines()}
        if isinstance(error, CompileError):
            found = kernel_box.compiler_marks(error)
        else:
            found = kernel_box.fault_marks(str(error)) if isinstance(error, KernelFault | NeedsGPU) else []
        if not found or not self._has_compiled:
            return found
        first = "".join(lines[found[0]["line"] - 1 : found[0]["line"]]).strip()
        return found if first and (len(quoted) == 1 or any(first[:40] in line for line in quoted)) else []


def _after(python: str, last: ast.Expr) -> str:
    """The rest of its line. As in a notebook, a semicolon there hides its value."""
    line = python.splitlines()[(last.end_lineno or 1) - 1]
    return line.encode()[last.end_col_offset :].decode().strip()


def _message(error: BaseException) -> str:
    if isinstance(error, Error | patience.Overdue):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name:
        return absent.explanation(error.name)
    if isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error.msg}"
    return "".join(traceback.format_exception_only(error)).strip()
