"""The Python of a kernel's panel: the chapter's own small launch and check, and all that they need.

The launch is the first cell that runs the kernel and checks it, unless chapters/launches.toml gives another.
"""

import ast
import copy
import fnmatch
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from booksite.run.chapters.shown import Chapter, Shown
from booksite.run.chapters.statements import Statement

# Code that has one of these words needs more than the page has, or is not about the launch.
_NOT_FOR_THE_PAGE = {"measurement", "claim", "sass", "ptx", "resources", "numba", "triton", "show"}
_GIVEN = {"np", "gb", "show"}
_IS_A_CHECK = re.compile(r"gb\.check\(.*\)", re.DOTALL)
_IS_A_PICTURE = re.compile(r".*\.(masks|accesses|watch)\(\)", re.DOTALL)

# A chapter's table in launches.toml. `false` says that the chapter does not run the kernel on the emulator.
Written = Mapping[str, str | Literal[False]]


@dataclass(frozen=True)
class Script:
    python: str
    cells: list[str]  # the other `%%cuda` cells that it needs, each with its first line


def script_for(chapter: Chapter, kernel: Shown, written: Written) -> Script | None:
    """None if the chapter has no small launch of the kernel."""
    code, key = chapter.code, key_for(kernel, written)
    if key is None:
        roots = first_checked_launch(chapter, kernel)
    else:
        code = copy.copy(code)
        text = string.Template(written[key] or "").substitute(file=kernel.file, name=kernel.name)
        roots = code.append(chapter.end, text.strip())
    if not roots:
        return None
    needed = code.needed(roots)
    python = _text([one for one in needed if one.node])
    return Script(python, [one.text for one in needed if not one.node and one.cell != kernel.cell])


def key_for(kernel: Shown, written: Written) -> str | None:
    return next((key for key in written if fnmatch.fnmatchcase(kernel.name, key)), None)


def first_checked_launch(chapter: Chapter, kernel: Shown) -> list[Statement]:
    """The statements of that cell, as far as its last check."""
    cells: dict[int, list[Statement]] = {}
    launches, checks = set[Statement](), set[Statement]()
    for statement in chapter.code.statements:
        words = set[str]().union(*(one.words for one in statement.needs))
        if not statement.is_definition and not words & _NOT_FOR_THE_PAGE:
            cells.setdefault(statement.cell, []).append(statement)
            launches |= {statement} if kernel.is_used_by(statement.needs) else set()
            checks |= {statement} if "check" in words else set()
    for cell in sorted(cells, key=lambda cell: (cell < kernel.cell, cell)):
        found = cells[cell]
        while found and found[-1] not in checks:
            found.pop()
        if launches.intersection(found):
            return [one for one in found if one in checks or not isinstance(one.node, ast.Assign)]
    return []


def _text(statements: list[Statement]) -> str:
    wanted = set[str]().union(*(one.reads for one in statements)) - _GIVEN
    imports, parts = list[str](), list[str]()
    for before, one in zip([None, *statements], statements, strict=False):
        if isinstance(one.node, ast.Import | ast.ImportFrom):
            names = [alias for alias in one.node.names if (alias.asname or alias.name) in wanted]
            start = f"from {one.node.module} " if isinstance(one.node, ast.ImportFrom) else ""
            imports += [f"{start}import {', '.join(map(ast.unparse, names))}"] * bool(names)
        else:
            is_apart = before and (before.cell != one.cell or before.is_definition or one.is_definition)
            text = _ending(one) if one is statements[-1] else one.text
            parts.append("\n" + text.lstrip("\n") if is_apart else text)
    return "\n\n".join(filter(None, ["\n".join(imports), "\n".join(parts).strip()]))


def _ending(last: Statement) -> str:
    """With the verdict and the trace after it. Only the last expression would show by itself."""
    if "last_trace" in last.reads:
        return last.text
    if _IS_A_CHECK.fullmatch(last.code) or _IS_A_PICTURE.fullmatch(last.code):
        text = last.text.replace(last.code, "display(" + last.code.replace("\n", "\n" + " " * 8) + ")")
    else:
        text = last.text.replace(last.code, re.sub(r"(?<=\))\[\d\]$", "", last.code))  # as in `run()[1]`
    is_told = _IS_A_CHECK.fullmatch(last.code) or re.search(r"print\(.*check", last.code)
    return text + "\ndisplay(last_check())" * (not is_told) + "\nlast_trace()"
