"""A kernel written in CUDA C++, and the builds that can be made of it."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from gpubook.compiler import architecture, arguments, choice, nvrtc, signature, whole_file
from gpubook.compiler.buffers import Argument
from gpubook.compiler.clang import build as clang
from gpubook.compiler.declarations import declarations
from gpubook.compiler.program import Build, Compiled, Parameter
from gpubook.compiler.source import Source
from gpubook.compiler.text import read_text
from gpubook.compiler.unoptimized import compile_unoptimized
from gpubook.errors import CompileError
from gpubook.paths import KERNELS


def program_of(source: object, name: str | None, options: tuple[str, ...]) -> "CudaProgram | None":
    if isinstance(source, Path):
        return _in_file(source.expanduser(), name, options)
    if not isinstance(source, str):
        return None
    if source.strip().endswith(".cu") and "\n" not in source.strip():
        raise CompileError(f"Kernel takes source text. For a file, use Kernel.load({source!r}).")
    program = CudaProgram(Source.from_text(source, options=options), name)
    program.build(None)
    return program


def _in_file(file: Path, name: str | None, options: tuple[str, ...]) -> "CudaProgram":
    if not file.exists() and (KERNELS / file).is_file():
        file = KERNELS / file
    program = CudaProgram(Source.from_text(read_text(file), file.name, file.parent, options), name)
    # The book's own kernels compile at first use, so that replaying a recording needs no compiler.
    if not file.is_relative_to(KERNELS):
        program.build(None)
    return program


class CudaProgram:
    """`source` is as its author wrote it, and may be a whole program."""

    language = "cuda"

    def __init__(self, source: Source, name: str | None) -> None:
        self.source, self.text = source, source.text
        self.requested_name = name
        self.needs = architecture.declared(source.text)
        self._builds: dict[str | None, Build] = {}

    @functools.cached_property
    def device_source(self) -> Source:
        """What is compiled."""
        return _device_source(self.source, self.instance or self.requested_name, choice.is_clang())

    @functools.cached_property
    def instance(self) -> str | None:
        """The full name of the kernel, if it is an instance of a template."""
        wanted = self.requested_name
        return whole_file.qualified(self.source, wanted) if wanted and "<" in wanted else None

    @functools.cached_property
    def name(self) -> str:
        wanted = self.requested_name
        if wanted and "<" in wanted:
            return wanted
        names = _kernel_names(self.device_source)
        matches = [name for name in names if wanted in (None, name, name.split("::")[-1])]
        if len(matches) == 1:
            return matches[0]
        raise CompileError(f"{self.source.filename} {self._why_no_kernel(names, matches)}")

    @functools.cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        self.build(None)  # so that errors come from the reader's own text, not from the probe after it
        found = signature.parameters(
            self.device_source, _virtual_target(self.source), self.instance or self.name
        )
        return tuple(replace(p, struct=functools.partial(self._struct, i)) for i, p in enumerate(found))

    @functools.cached_property
    def constants(self) -> Mapping[str, int]:
        return self.source.constants()

    def bind(self, values: Sequence[object]) -> list[Argument]:
        return arguments.bind(self.name, self.parameters, values)

    def build(self, arch: str | None, values: Sequence[object] = ()) -> Build:
        if arch not in self._builds:
            self._builds[arch] = self._compile(arch)
        return self._builds[arch]

    def unoptimized(self, values: Sequence[object] = ()) -> Build | None:
        return self._unoptimized

    def identity(self, describe: Callable[[FunctionType], object]) -> list[object]:
        return ["cuda", self.source.identity, self.requested_name]

    def with_constants(self, values: Mapping[str, object]) -> "CudaProgram":
        return CudaProgram(self.source.with_constants(values), self.requested_name)

    @functools.cached_property
    def _unoptimized(self) -> Build | None:
        build = self.build(None)
        if choice.is_clang():
            compiled: Compiled | None = clang.compile_literal(self.device_source, build.arch, self.instance)
        else:
            compiled = compile_unoptimized(self.device_source, build.arch, self.instance)
        if compiled is None:
            return None
        # The symbol of a static kernel holds a digest of the text, which differs.
        symbols = (s for s in _symbols(compiled.ptx) if demangle(s) == self.name)
        return replace(build, ptx=compiled.ptx, symbol=compiled.symbol or next(symbols))

    def _struct(self, index: int) -> np.dtype[Any] | None:
        """Only the unoptimized build describes a parameter's members."""
        build = self._unoptimized
        own = declarations(build.ptx, build.filename).in_function.get(build.symbol, []) if build else []
        parameter = self.parameters[index]
        named = [d for d in own if d.is_parameter and d.name == parameter.name]
        described = named or [d for d in own if d.is_parameter][index:]
        return next((d.dtype for d in described[:1] if d.dtype.itemsize == parameter.item_bytes), None)

    def _compile(self, arch: str | None) -> Build:
        name, target = (
            self.name,
            architecture.target(arch, self.needs) if arch else _virtual_target(self.source),
        )
        compiled = compile_source(self.device_source, target, self.instance)
        symbol = compiled.symbol or next(s for s in _symbols(compiled.ptx) if demangle(s) == name)
        filename, text = self.source.filename, self.source.text
        return Build(name, symbol, target, compiled.ptx, compiled.cubin, compiled.log, filename, text)

    def _why_no_kernel(self, names: list[str], matches: list[str]) -> str:
        if matches:
            return (
                f"holds several kernels: {', '.join(matches)}. Pick one with name=, and do not overload it."
            )
        templates = whole_file.templates(self.source)
        for name, instances in templates.items():
            if name == (self.requested_name or name).split("::")[-1]:
                kind = "a template" if len(templates) == 1 else f"templates ({', '.join(templates)})"
                uses = f" Its own code uses {', '.join(instances[:8])}." * bool(instances)
                return f'holds {kind}. Name one instance, as in name="{name}<...>".{uses}'
        names = [*names, *(f"{name}<...>" for name in templates)]
        if names:
            return f"has no kernel called {self.requested_name}. It has: {', '.join(names)}."
        return "holds no kernel. A kernel is a function marked `__global__ void`."


def compile_source(source: Source, arch: str, instance: str | None = None) -> Compiled:
    if choice.is_clang():
        return clang.compile_optimized(source, arch, instance)
    return nvrtc.compile_source(source, arch, *filter(None, [instance]))


def kernel_names(source: Source) -> list[str]:
    """The kernels in a source, apart from templates."""
    return _kernel_names(_device_source(source, None, choice.is_clang()))


@functools.lru_cache(maxsize=512)
def _device_source(source: Source, kernel: str | None, is_clang: bool) -> Source:
    if source.is_confined:  # it has been screened, so it must not change
        return source
    arch, instance = _virtual_target(source), kernel if "<" in (kernel or "") else None

    def compile_(part: Source) -> None:
        if (
            instance and not is_clang
        ):  # NVRTC crashes on an instance of a template whose parameters have errors
            compile_source(part, arch)
        compile_source(part, arch, instance)

    return whole_file.for_device(source, kernel, compile_)


def _kernel_names(source: Source) -> list[str]:
    names = map(demangle, _symbols(compile_source(source, _virtual_target(source)).ptx))
    return [name for name in names if name]


def _virtual_target(source: Source) -> str:
    target = architecture.target(architecture.EMULATED, architecture.declared(source.text))
    return target.replace("sm_", "compute_")


def _symbols(ptx: str) -> list[str]:
    return re.findall(r"\.entry\s+([\w$]+)", ptx)


def demangle(symbol: str) -> str | None:
    """`_ZN2ns3addEPf` is `ns::add`. None for a template's instance, such as the one that CUB brings along."""
    prefix = re.match(r"_Z(N?)L?", symbol)
    if not prefix:
        return symbol
    rest = symbol[prefix.end() :]
    parts: list[str] = []
    while (length := re.match(r"L?(\d+)", rest)) and (prefix[1] or not parts):
        end = length.end() + int(length[1])
        parts.append(rest[length.end() : end])
        rest = rest[end:]
    named = [part for part in parts if not part.startswith(("_GLOBAL__N", "_INTERNAL"))]
    return None if rest.startswith("I") else "::".join(named)
