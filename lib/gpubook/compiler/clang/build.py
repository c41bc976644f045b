"""One source through Clang: to LLVM IR, and from that to the PTX that the emulator runs."""

import functools
import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gpubook.compiler import includes
from gpubook.compiler.clang import casts, clusters, diagnostics, headers, lowering, options, runner
from gpubook.compiler.clang.diagnostics import OUR_FOLDER, OWN_FOLDER
from gpubook.compiler.confinement import Refused
from gpubook.compiler.program import Compiled
from gpubook.compiler.source import Source
from gpubook.errors import CompileError

_FLAGS = (
    *("-cc1", "-triple", "nvptx64-nvidia-cuda", "-fcuda-is-device", "-target-feature", "+ptx88"),
    *("-nostdsysteminc", "-nobuiltininc", "-I", OWN_FOLDER, "-isystem", OUR_FOLDER),
    *(f"-fmacro-prefix-map={OWN_FOLDER}=", "-include", f"{OUR_FOLDER}gpubook/cuda.h"),
    *("-fno-caret-diagnostics", "-ferror-limit", str(diagnostics.MOST_ERRORS), "-w"),
    # As with NVRTC, `constexpr` does not make a function a device function, and these are no errors.
    *("-fno-cuda-host-device-constexpr", "-Wno-c++11-narrowing", "-Wno-parentheses"),
    "-Wno-reserved-user-defined-literal",
)
_PREAMBLE = f"{OUR_FOLDER}options"
# Taking the address of a template's instance makes Clang compile it, and gives its symbol.
_INSTANCE = (
    f'\n\n#line 1 "{diagnostics.INSTANCE}"\n__device__ __attribute__((nodebug)) auto gb_instance = &%s;'
)
_ADDRESS = re.compile(r'^@gb_instance = .*? ptr @"?([\w$.]+).*\n', re.M)
_KEPT = re.compile(r"^@llvm\.compiler\.used = .*\n", re.M)


def compile_optimized(source: Source, arch: str, instance: str | None) -> Compiled:
    """PTX for the emulator's results and counts. There is no machine code."""
    return _compile(source, arch, instance, is_literal=False)


def compile_literal(source: Source, arch: str, instance: str | None) -> Compiled | None:
    """PTX that does all that the source says. None if it needs the optimizer to compile."""
    try:
        return _compile(source, arch, instance, is_literal=True)
    except CompileError:
        return None


@functools.lru_cache(maxsize=512)
def _compile(source: Source, arch: str, instance: str | None, is_literal: bool) -> Compiled:
    flags, ending = lowering.flags(is_literal), _INSTANCE % instance if instance else ""
    own_headers = tuple((path, casts.opaque(text)) for path, text in source.headers)
    try:
        ir = _to_ir(replace(source, text=casts.opaque(source.text), headers=own_headers), arch, flags, ending)
    except CompileError:  # an error must quote what the author wrote
        ir = _to_ir(source, arch, flags, ending)
    address = _ADDRESS.search(ir)
    ir, dimensions = clusters.extract(_KEPT.sub("", _ADDRESS.sub("", ir)))
    try:
        ptx = clusters.declare(lowering.to_ptx(ir, source.filename, is_literal), dimensions)
    except CompileError as error:  # the lack is ours, and no mistake of the author's
        raise Refused(str(error)) from None
    return Compiled(ptx, b"", "", address[1] if address else None)


@functools.lru_cache(maxsize=512)
def strings(source: Source, arch: str) -> tuple[str, ...]:
    """The string constants in its code."""
    found = re.findall(r'^@.* c"(.*)\\00"', _to_ir(source, arch, ["-disable-llvm-passes"]), re.M)
    escaped = (re.sub(rb"\\([0-9A-F]{2})", lambda m: bytes([int(m[1], 16)]), s.encode()) for s in found)
    return tuple(text.decode(errors="replace") for text in escaped)


def version() -> str:
    log = runner.run(["-cc1", "-version"], {}).output
    found = re.search(r"version (\d[\d.]*)", log)
    return f"Clang {found[1]}" if found else "Clang"


def _to_ir(source: Source, arch: str, flags: Sequence[str], ending: str = "") -> str:
    unit = includes.Unit(source.text, source.filename, dict(source.headers), list(source.options))
    if source.includes is not None:
        unit = includes.link(unit, source.includes)
    chosen, main = options.translate(unit.options), OWN_FOLDER + unit.filename
    visible = {
        **{OUR_FOLDER + name: text for name, text in headers.texts().items()},
        **{posixpath.join(OWN_FOLDER, name): text for name, text in unit.headers.items()},
        _PREAMBLE: "\n".join([*chosen.preamble, ""]),
        main: f"{unit.text}{ending}\n",
    }
    arguments = [*_FLAGS, "-target-cpu", arch.replace("compute_", "sm_"), *flags, *chosen.flags]
    arguments += headers.parts_for("\n".join([visible[main], *unit.headers.values(), *chosen.preamble]))
    arguments += [
        "-ivfsoverlay",
        "visible",
        "-include",
        _PREAMBLE,
        "-emit-llvm",
        "-o",
        "-",
        "-x",
        "cuda",
        main,
    ]
    done = runner.run(arguments, _overlay(visible))
    if done.status:
        raise diagnostics.explain(done.log, source)
    return done.output


def _overlay(visible: Mapping[str, str]) -> dict[str, str]:
    """Files with plain names, and a map that shows them to Clang at their paths and hides all others."""
    files = {path: str(number) for number, path in enumerate(visible)}
    roots = [{"name": path, "type": "file", "external-contents": file} for path, file in files.items()]
    overlay = {"version": 0, "redirecting-with": "redirect-only", "use-external-names": False, "roots": roots}
    return {"visible": json.dumps(overlay, ensure_ascii=False)} | {files[p]: visible[p] for p in visible}
