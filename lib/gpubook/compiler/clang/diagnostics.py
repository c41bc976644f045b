"""Clang's errors in the book's form: the line and column of the reader's own text, and what to do."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from gpubook.compiler import includes
from gpubook.compiler.advice import headers_to_include
from gpubook.compiler.clang import headers
from gpubook.compiler.confinement import REFUSAL, Refused
from gpubook.compiler.source import Source
from gpubook.compiler.text import without_comments
from gpubook.errors import CompileError, Mark

# Where Clang finds the reader's files and ours.
OWN_FOLDER, OUR_FOLDER = "/source/", "/cuda/"
INSTANCE = "the kernel's name"
MOST_ERRORS = 5

_MESSAGE = re.compile(r"^(?:(.+?):(\d+):(\d+): )?(?:fatal )?(error|note): (.*)", re.M)
_UNKNOWN = re.compile(r"(?:undeclared identifier|unknown type name|no template named) '(\w+)'")
_UNKNOWN_MEMBER = re.compile(
    r"named '(\w+)' in (?:namespace )?'((?:cooperative_groups|cuda)\b[\w:]*|nvcuda::wmma(?='))"
)
_NOT_FOUND = re.compile(r"'(.+)' file not found")
_ADVICE = {
    r"(?:call|reference) to __host__ function": "Mark a function `__device__` for a kernel to call it.",
    r"reference to __host__ variable": "A kernel can use a variable outside it only if that is `constexpr`, "
    "`__constant__` or `__device__`.",
    r"variable.length array": "The length of an array must be a constant. For shared memory whose size is "
    "given at the launch, write `extern __shared__ float name[];`.",
    r"is not supported for __shared__": "Let the threads fill it, then call __syncthreads().",
    r"ambiguous.*'(?:__half|__nv_bfloat16)'": "Convert one side, as in `(float)h * x` or `h * half(x)`.",
    r"call to '\w+' is ambiguous": "Give its arguments one type, such as float: write `0.0f` or `(float)n`.",
    r"no matching function for call to 'atomic": "Atomics take a pointer to an int, an unsigned or an "
    "unsigned long long, and never a volatile one. Only atomicAdd and atomicExch take floats.",
    r"non-scalar arg to printf": "printf takes numbers and pointers. For a half, write `(float)h`.",
    r"must have void return type": "A kernel returns nothing. It writes its results through a pointer.",
    r"no (?:member named '\w+' in|setter defined for property) .*(?:__gb_|'[xyz]')": "threadIdx, blockIdx, "
    "blockDim and gridDim have the members x, y and z, which can only be read.",
}


class _Message(NamedTuple):
    file: str
    line: int
    column: int
    text: str


def explain(log: str, source: Source) -> CompileError:
    """What NVIDIA's compiler might well accept is `Refused`, and not held against its author."""
    errors = list(_errors(log))
    if not errors:
        first = log.strip().partition("\n")[0]
        return Refused(f"Clang stopped without a result on {source.filename}. {first}".strip())
    own = {OWN_FOLDER + name.removeprefix(includes.OWN): text for name, text in source.headers}
    own[OWN_FOLDER + source.filename] = source.text
    lines, marks, advice = [f"{source.filename} does not compile."], [], []
    for error, *notes in errors:
        # An error inside one of our templates is shown where the reader uses it.
        place = next((message for message in (error, *notes) if message.file in own), error)
        shown, mark = _shown(place._replace(text=error.text), "error", own, source)
        lines += shown
        marks += [mark] if mark else []
        others = (note for note in notes if note.file in own and note[:3] != place[:3])
        for note in itertools.islice(others, 1):
            lines += _shown(note, "note", own, source)[0]
        said = " ".join(message.text for message in (error, *notes))
        advice += [words for sign, words in _ADVICE.items() if re.search(sign, said)]
    code = without_comments(source.text)
    unknown = [name for error, *_ in errors if (name := _unknown_name(error.text))]
    to_include = headers_to_include(unknown, code)
    advice += to_include.values()
    lacking = [f"`{name}`" for name in unknown if name not in to_include and _may_be_cudas(name)]
    lacking += [f"<{name}>" for name in _NOT_FOUND.findall(log) if headers.is_cudas_header(name)]
    if lacking:
        advice.append(
            f"Clang stands in for NVIDIA's compiler here, and the book's headers for it lack "
            f"{', '.join(dict.fromkeys(lacking))}. If CUDA has that, use NVRTC, on Linux or Colab."
        )
    is_refused = lacking or REFUSAL in log or "Clang's headers lack" in log
    explained = (Refused if is_refused else CompileError)("\n".join([*lines, *dict.fromkeys(advice)]))
    explained.marks = tuple(marks)
    return explained


def _errors(log: str) -> Iterator[list[_Message]]:
    """Each error, with its notes after it."""
    group: list[_Message] = []
    for file, line, column, kind, text in _MESSAGE.findall(log.replace(includes.OWN, "")):
        if kind == "error" and group:
            yield group
            group = []
        if "too many errors" not in text:
            group.append(_Message(file, int(line or 0), int(column or 0), text))
    if group:
        yield group


def _shown(
    message: _Message, kind: str, own: dict[str, str], source: Source
) -> tuple[list[str], Mark | None]:
    text = re.sub(r"'(?:const )?__gb_(\w+)'", r"'\1'", message.text)
    text = re.sub(r"^static assertion failed due to requirement '.*': ", "static assertion failed: ", text)
    if message.file not in own:
        where = INSTANCE if message.file == INSTANCE else "CUDA's headers or the options"
        return [f"in {where}: {kind}: {text}"], None
    lines = own[message.file].split("\n")
    number = min(message.line, len(lines))  # a missing brace is noticed after the end
    line = lines[number - 1]
    # Clang counts bytes.
    before = line.encode(errors="replace")[: message.column - 1].decode(errors="ignore")
    name, column = message.file.removeprefix(OWN_FOLDER), len(before) + 1
    is_main = name == source.filename
    heading = f"{name}, " * (not is_main) + f"line {number}, column {column}: {kind}: {text}"
    start = max(len(line) - len(line.lstrip()), len(before) - 100)
    quoted = [line[start : start + 140].replace("\t", " "), " " * (len(before) - start) + "^"]
    shown = [heading, *(f"  {part}" for part in quoted if line.strip())]
    return shown, Mark(number, column, text) if is_main else None


def _unknown_name(text: str) -> str | None:
    if member := _UNKNOWN_MEMBER.search(text):
        return f"{member[2]}::{member[1]}"
    found = _UNKNOWN.search(text)
    return found[1] if found else None


def _may_be_cudas(name: str) -> bool:
    return "::" in name or headers.is_cudas_name(name)
