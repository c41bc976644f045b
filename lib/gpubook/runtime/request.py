"""What to build and how to run it, from the words of `gpubook run` or of its cell magic."""

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpubook.errors import Error
from gpubook.text import printable, read_text

SUFFIXES = (".cu", ".cpp", ".cc", ".cxx", ".c")
_MOST_SOURCE_BYTES = 20_000_000


@dataclass(frozen=True)
class Request:
    """`host_options` are for g++ wherever nvcc calls it, and `options` for nvcc itself."""

    files: tuple[Path, ...]
    arguments: tuple[str, ...] = ()
    host_options: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    arch: str | None = None
    emulate: bool = False
    trace: Path | None = None
    input: Path | None = None


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="the program's .cu, .cpp and .c files")
    add("-I", action="append", default=[], metavar="FOLDER", help="also look for headers here")
    add("-D", action="append", default=[], metavar="NAME[=VALUE]", help="define a macro")
    add("-l", action="append", default=[], metavar="LIBRARY", help="link with a library")
    add("-O", choices="0123", help="optimize the host code (default: 0, as in nvcc)")
    add("-std", "--std", metavar="c++NN", help="the version of C++ (default: c++17)")
    add("-arch", "--arch", metavar="sm_NN", help="default: the GPU's, or sm_80 on the emulator")
    add("--nvcc", action="append", default=[], metavar="OPTION", help="as in --nvcc=--use_fast_math")
    add("--input", metavar="FILE", help="the program's standard input")
    add("--emulate", action="store_true", help="use the emulator even if there is a GPU")
    add(
        "--trace",
        nargs="?",
        const="",
        metavar="PAGE.html",
        help="emulate, and write each kernel's annotated source (default: NAME-trace.html)",
    )


def parse(parser: argparse.ArgumentParser, words: Sequence[str]) -> Request:
    """What follows `--` is the program's own. Options may stand between files, as they may for nvcc."""
    words = list(words)
    end = words.index("--") if "--" in words else len(words)
    given = parser.parse_intermixed_args(words[:end])
    if given.trace and given.trace.endswith(SUFFIXES):  # as in `--trace program.cu`
        given.files, given.trace = [given.trace, *given.files], ""
    if not given.files:
        raise Error("Name the program's files, as in `gpubook run program.cu -- ARGUMENTS`.")
    files = tuple(dict.fromkeys(map(_source, given.files)))
    for macro in given.D:
        if not re.fullmatch(r"[A-Za-z_]\w*(\([^()]*\))?(=.*)?", macro):
            raise Error(f"-D{printable(macro)} defines no macro. Write -DNAME or -DNAME=VALUE.")
    if given.arch and not re.fullmatch(r"native|(sm|compute)_\d{2,3}[af]?", given.arch):
        raise Error(f"{printable(given.arch)} is not an architecture. Write one like sm_80 or sm_90a.")
    if given.std and not re.fullmatch(r"c\+\+\d\d", given.std):
        raise Error(f"{printable(given.std)} is not a version of C++. Write one like c++17.")
    folders = [Path(folder).expanduser() for folder in given.I]
    return Request(
        files,
        tuple(words[end + 1 :]),
        (*(f"-I{folder}" for folder in folders), *(f"-D{macro}" for macro in given.D)),
        (*[f"-O{given.O}"] * bool(given.O), *[f"-std={given.std}"] * bool(given.std), *given.nvcc),
        tuple(given.l),
        None if given.arch in (None, "native") else given.arch.replace("compute", "sm"),
        given.emulate or given.trace is not None,
        None if given.trace is None else _page(given.trace, files[0]),
        _input(given.input),
    )


def _source(name: str) -> Path:
    if not name.endswith(SUFFIXES):
        raise Error(
            f"{printable(name)} is not a source file: those end in {', '.join(SUFFIXES)}. Headers need not "
            "be named, and the program's own arguments follow `--`."
        )
    read_text(name, _MOST_SOURCE_BYTES, "a source file")
    path = Path(name).expanduser()
    if b"\0" in path.read_bytes():
        raise Error(f"{printable(name)} is in UTF-16, which nvcc cannot read. Save it as UTF-8.")
    return path


def _input(name: str | None) -> Path | None:
    path = Path(name).expanduser() if name else None
    if path and (os.path.isdir(path) or not os.access(path, os.R_OK)):  # noqa: PTH112
        raise Error(f"{printable(str(path))} cannot be read as the program's input.")
    return path


def _page(name: str, source: Path) -> Path:
    page = Path(name).expanduser()
    if os.path.isdir(page) or name.endswith("/"):  # noqa: PTH112, which raises on a name that is too long
        page /= f"{source.stem}-trace.html"
    if page.suffix.lower() not in (".html", ".htm"):
        raise Error(f"--trace writes a page, so name it NAME.html, and not {printable(name)}.")
    if not os.access(page.parent, os.W_OK):
        raise Error(f"{printable(str(page))} cannot be written: its folder is missing or read-only.")
    return page
