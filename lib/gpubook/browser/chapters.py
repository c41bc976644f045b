"""What a chapter's "Edit and run" adds to a script: an edited file, other cells, a verdict and a trace."""

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

import gpubook
from gpubook import kernel
from gpubook.browser import kernel_box
from gpubook.browser.kernel_box import Plain, Request
from gpubook.compiler import text
from gpubook.emulator import Trace
from gpubook.errors import CompileError, Error
from gpubook.measure import checks
from gpubook.paths import KERNELS

_EXPERIMENTS = "gpubook.experiments"


@contextlib.contextmanager
def names(request: Request) -> Iterator[dict[str, Any]]:
    """For the script. Meanwhile, the kernel's box stands for the request's `file` of kernels/."""

    def last_check() -> checks.Checked:
        """The last `gb.check`, wherever it was called. One that fails raises its error at once."""
        if not passed:
            raise Error("Nothing has been checked yet.")
        return passed[-1]

    def last_trace(name: str | None = None) -> Trace:
        """Of the last launch, or of the last launch of the kernel with this name."""
        if not traces:
            raise Error("No kernel has been launched yet.")
        if name is not None and name not in traces:
            raise Error(f"No kernel called {name} has been launched. These have: {', '.join(traces)}.")
        return traces[name or next(reversed(traces))]

    with contextlib.ExitStack() as stack:
        passed = stack.enter_context(checks.watching())
        # Counting is slow, so a script that has no use for it is spared.
        traces = stack.enter_context(kernel.tracing()) if "last_trace" in request.get("python", "") else {}
        if file := request.get("file"):
            stack.enter_context(text.edited(KERNELS / file, kernel_box.text_of(request)))
            stack.enter_context(_experiments_afresh())
        found: dict[str, Any] = {"last_check": last_check, "last_trace": last_trace}
        for cell in request.get("cells", ()):
            found |= kernel_box.kernels({"source": cell})
        yield found


def header_marks(file: str, error: BaseException) -> list[Plain]:
    """Only the compiler names a header's lines. A fault is placed at the kernel's call of the header."""
    errors = re.findall(rf"^{re.escape(file)}, line (\d+), column (\d+): error: (.*)", str(error), re.M)
    marks = [kernel_box.mark("kernel", int(line), message, int(column)) for line, column, message in errors]
    return marks if isinstance(error, CompileError) else []


@contextlib.contextmanager
def _experiments_afresh() -> Iterator[None]:
    """They load their kernels when they are imported, and no later run must find this one's edit in them."""

    def forget() -> dict[str, Any]:
        vars(gpubook).pop("experiments", None)
        return {name: sys.modules.pop(name) for name in [*sys.modules] if name.startswith(_EXPERIMENTS)}

    usual = forget()
    try:
        yield
    finally:
        forget()
        sys.modules.update(usual)
        if usual:
            vars(gpubook)["experiments"] = usual[_EXPERIMENTS]
