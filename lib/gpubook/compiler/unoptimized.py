"""The build that does all that the source says, mistakes included, and names its variables.

An optimizer may assume that there is no undefined behaviour, and so deletes some. The edits here change
neither what the program does nor its line numbers.
"""

import re
from dataclasses import replace

from gpubook.compiler.declarations import STAND_IN
from gpubook.compiler.nvrtc import compile_source
from gpubook.compiler.program import Compiled
from gpubook.compiler.source import Source
from gpubook.compiler.text import without_comments
from gpubook.errors import CompileError

# Without the macro, libraries take the same paths as in the optimized build.
_OPTIONS = ("--device-debug", "--undefine-macro=__CUDACC_DEBUG__")
_OPTIMIZING = re.compile(r"--?(dopt|Ofc|Ofast-compile)\b.*")
_NESTED = r"<[^<>]*>|\[[^\[\]]*\]|\([^()]*\)"


def compile_unoptimized(source: Source, arch: str, expression: str | None) -> Compiled | None:
    """None if it needs the optimizer to compile, as when only inlining makes an `asm` operand constant."""
    options = (*(option for option in source.options if not _OPTIMIZING.fullmatch(option)), *_OPTIONS)

    def attempt(text: str) -> Compiled | None:
        try:
            return compile_source(replace(source, text=text, options=options), arch, expression)
        except CompileError:
            return None

    for text in (with_shared_types(source.text), source.text):
        if compiled := attempt(text):
            return attempt(with_unset_variables_kept(text, source.filename, compiled.log)) or compiled
    return None


def with_shared_types(text: str) -> str:
    """The debug information leaves out a function's shared variables, so each gets a pointer of its type."""
    code = without_comments(text)
    for found in reversed(list(re.finditer(r"\b__shared__\b([^;{}#]*);", code))):
        before, bare = code[: found.start()], found[1]
        is_in_macro = before[before.replace("\\\n", "  ").rfind("\n") + 1 :].lstrip().startswith("#")
        if before.count("{") > before.count("}") and not is_in_macro:
            while re.search(_NESTED, bare):
                bare = re.sub(_NESTED, " ", bare)
            names = re.findall(r"(\w+)\s*(?:,|$)", re.sub(r"\b__\w+__\b", "", bare))
            pointers = "".join(f" decltype({name})* {STAND_IN}{name}[1];" for name in names)
            text = text[: found.end()] + pointers + text[found.end() :]
    return text


def with_unset_variables_kept(text: str, filename: str, log: str) -> str:
    """Even without optimizing, `x & 1` is folded to 0 if x was never set. Not so if x lives in memory."""
    warning = rf'{re.escape(filename)}\((\d+)\): warning #549-D: variable "(\w+)".*\n  .*\n  (\s*)\^'
    lines = text.split("\n")
    uses = {(int(line) - 1, len(indent), name) for line, name, indent in re.findall(warning, log)}
    for index, column, name in sorted(uses, reverse=True):
        if index < len(lines) and re.match(rf"{name}\b", line := lines[index][column:]):
            lines[index] = f"{lines[index][:column]}(&{name})[threadIdx.x >> 31]{line[len(name) :]}"
    return "\n".join(lines)
