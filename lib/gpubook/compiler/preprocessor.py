"""What can be said of a file's directives without running the preprocessor. All take `only_code`."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gpubook.compiler.text import blank

DIRECTIVE = re.compile(r"^[ \t]*#[ \t]*(?P<word>\w*)(?P<rest>(?:\\[ \t]*\n|.)*)", re.M)
_DEEPEST = 16  # those nested further are left out, since each level reads all that it holds
_DEFINITION = re.compile(r"\s*(\w+)(?:\([^()]*\))?(.*)", re.S)


class Conditional(NamedTuple):
    """From an `#if` to its `#endif`: the `tests` of its branches, and where the text of each lies."""

    tests: list[str]
    branches: list[tuple[int, int]]


def macros(codes: Iterable[str]) -> dict[str, str]:
    """The text of each. Of one that is defined in several ways, the texts of them all."""
    found: dict[str, str] = {}
    for directive in (directive for code in codes for directive in DIRECTIVE.finditer(code)):
        if directive["word"] == "define" and (macro := _DEFINITION.match(directive["rest"])):
            found[macro[1]] = f"{found.get(macro[1], '')} {macro[2]}"
    return found


def conditionals(code: str) -> Iterator[Conditional]:
    """Inner ones come first."""
    opened: list[list[re.Match[str]]] = []
    for directive in DIRECTIVE.finditer(code):
        if directive["word"].startswith("if"):
            opened.append([directive])
        elif opened and directive["word"].startswith(("el", "endif")):
            opened[-1].append(directive)
            if directive["word"] == "endif":
                parts = opened.pop()
                spans = [(a.end(), b.start()) for a, b in itertools.pairwise(parts)]
                if len(opened) < _DEEPEST:
                    yield Conditional([part["rest"].strip() for part in parts[:-1]], spans)


def without_directives(code: str) -> str:
    """Blanks them out, and `#if 0` too. Where each branch opens or closes a bracket, only the first stays."""
    letters = list(DIRECTIVE.sub(lambda found: blank(found[0]), code))
    for tests, branches in conditionals(code):
        is_balanced = True
        for test, (start, end) in zip(tests, branches, strict=True):
            text = "".join(letters[start:end])
            if test == "0" or not is_balanced:
                letters[start:end] = blank(text)
            else:
                is_balanced = sum(map(text.count, "({")) == sum(map(text.count, ")}"))
    return "".join(letters)
