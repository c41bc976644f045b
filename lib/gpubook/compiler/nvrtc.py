"""One call of NVRTC, NVIDIA's run-time compiler."""

import ctypes
import functools
import re
import sys
from collections.abc import Sequence

from gpubook.compiler import advice, confinement, includes, standard_headers, toolkit
from gpubook.compiler.program import Compiled
from gpubook.compiler.source import Source
from gpubook.compiler.text import without_comments
from gpubook.errors import CompileError

_MOST_LOG_LINES = 24


@functools.lru_cache(maxsize=512)
def compile_source(source: Source, arch: str, *expressions: str | None) -> Compiled:
    """Compile for `sm_XX`, or to PTX alone for `compute_XX`. Each expression instantiates a template."""
    instances = [expression.encode() for expression in expressions if expression]
    if not source.is_confined:
        return _compile(source, arch, instances)
    compile_source(Source(""), arch)  # NVRTC loads parts of itself at first use, which it then could not
    try:
        return confinement.reading_only(toolkit.include_folders(), lambda: _compile(source, arch, instances))
    finally:
        if sys.platform == "linux":
            # glibc would keep the 200 MB that CUB takes, for each thread, and the grader limits memory.
            ctypes.CDLL(None).malloc_trim(0)


def _compile(source: Source, arch: str, instances: list[bytes]) -> Compiled:
    nvrtc = toolkit.nvrtc()
    unit = includes.Unit(source.text, source.filename, dict(source.headers), list(source.options))
    if source.includes is not None:
        unit = includes.link(unit, source.includes)
    headers = standard_headers.texts() | unit.headers
    _, program = nvrtc.nvrtcCreateProgram(
        (unit.text + "\n").encode(errors="replace"),
        unit.filename.encode(),
        len(headers),
        [text.encode() for text in headers.values()],
        [name.encode() for name in headers],
    )

    def fetch(what: str) -> bytes:
        # Not `bytes`: NVRTC writes into the buffer, and Python shares one object among all one-byte strings.
        buffer = bytearray(getattr(nvrtc, f"nvrtcGet{what}Size")(program)[1])
        if buffer:
            getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
        return bytes(buffer)

    try:
        for instance in instances:
            nvrtc.nvrtcAddNameExpression(program, instance)
        options = [option.encode() for option in _options(unit.options, arch)]
        (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
        log = fetch("ProgramLog").rstrip(b"\0").decode(errors="replace").replace(includes.OWN, "")
        if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
            kind = confinement.Refused if confinement.REFUSAL in log else CompileError
            raise kind(_explain(log, source))
        symbol = nvrtc.nvrtcGetLoweredName(program, instances[0])[1].decode() if instances else None
        cubin = fetch("CUBIN") if arch.startswith("sm_") else b""
        return Compiled(fetch("PTX").rstrip(b"\0").decode(errors="replace"), cubin, log, symbol)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


def _options(given: Sequence[str], arch: str) -> list[str]:
    options = [f"--gpu-architecture={arch}", "--generate-line-info", "--pre-include=gpubook_prelude.h"]
    options += [f"--include-path={folder}" for folder in toolkit.include_folders()]
    if arch.startswith("sm_"):
        options.append("--ptxas-options=-v")
    if toolkit.version() >= (12, 9):
        options.append("--no-cache")  # a hit in the driver's cache comes without the resource report
    if not any(option.lstrip("-").startswith("std") for option in given):
        options.append("--std=c++17")
    return options + list(given)


def _explain(log: str, source: Source) -> str:
    """The compiler's errors without its warnings, each as "line N" of the reader's own text."""
    messages = [m for m in re.split(r"\n\s*\n", log.strip()) if not re.match(r"\d+ .*errors? detected", m)]
    text = "\n\n".join([m for m in messages if "error" in m] or messages)
    text = re.sub(rf"^{re.escape(source.filename)}\((\d+)\)", r"line \1", text, flags=re.M)
    text = re.sub(r"^(\S+)\((\d+)\):", r"\1, line \2:", text, flags=re.M)
    text = re.sub(r"^__nv_name_map, line \d+", "in the kernel's name", text, flags=re.M)
    lines = text.splitlines()
    if len(lines) > _MOST_LOG_LINES:
        lines = [*lines[:_MOST_LOG_LINES], "... and more. Later errors often follow from the first."]
    if "cannot determine which instance" in text:
        lines.append("Give every argument of the template, also those that a launch in C++ would deduce.")
    names = sorted(advice.unknown_names(text))
    lines += advice.headers_to_include(names, without_comments(source.text)).values()
    return "\n".join([f"{source.filename} does not compile.", *lines])
