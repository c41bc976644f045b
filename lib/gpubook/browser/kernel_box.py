"""The box that holds CUDA C++: its kernels, and the lines of it to mark."""

import re
from collections.abc import Mapping
from typing import Any

from gpubook.errors import CompileError
from gpubook.kernel import Kernel
from gpubook.show import magic

Request = Mapping[str, Any]
Plain = dict[str, Any]

_MAGIC = re.compile(r"\A(\s*)%%cuda\b(.*)")
_PLACE = re.compile(r"\b(?:at|from) line (\d+)|\(line (\d+)\)")


def text_of(request: Request) -> str:
    """With its lines numbered as they are shown. A pasted cell may still have its magic."""
    return "\n" * (request.get("firstLine", 1) - 1) + _MAGIC.sub(r"\1", request["source"])


def kernels(request: Request) -> dict[str, Kernel]:
    pasted = _MAGIC.match(request["source"])
    try:
        return magic.kernels(pasted[2] if pasted else request.get("options", ""), text_of(request))
    except ValueError as error:
        raise CompileError(f"The line of %%cuda cannot be read: {error}.") from None


def mark(box: str, line: int, message: str, column: int = 1) -> Plain:
    return {"box": box, "line": line, "column": column, "message": message}


def compiler_marks(error: CompileError) -> list[Plain]:
    return [mark("kernel", one.line, one.message, one.column) for one in error.marks]


def fault_marks(report: str) -> list[Plain]:
    """Each line that the first sentence names, such as both accesses of a race."""
    sentence = report.partition("\n")[0]
    lines = dict.fromkeys(int("".join(found)) for found in _PLACE.findall(sentence))
    return [mark("kernel", line, sentence) for line in lines]
