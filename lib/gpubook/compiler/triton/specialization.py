"""A `jit` function is compiled once for each set of constants, argument types and alignments."""

import copy
import io
import linecache
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from gpubook.compiler import architecture
from gpubook.compiler.buffers import Argument, Buffer, buffers_in
from gpubook.compiler.program import Build
from gpubook.compiler.triton import arguments, checks, functions, lines, pipeline
from gpubook.errors import CompileError, LaunchError

# For the emulator, the oldest of these that can do what the kernel asks.
_EMULATED = (architecture.EMULATED, "sm_89", architecture.H100)
_TOO_OLD = re.compile(r"not supported in this architecture|requires NVIDIA SM90|compute capability >= 89")


class Specialization:
    """`source` and `options` are as Triton's own launch would make them, so the code is the same."""

    def __init__(self, source: Any, backend: Any, options: Any, text: str) -> None:
        self._source, self._backend, self._options, self._text = source, backend, options, text
        self._filename: str = source.fn.fn.__code__.co_filename
        self.arch = f"sm_{backend.target.arch}"
        self.signature: Mapping[str, Any] = source.signature
        with checks.noticing() as self._unsaid:
            self.lowered = pipeline.to_ptx(source, backend, options)
        self.metadata = self.lowered.metadata

    @cached_property
    def for_gpu(self) -> Build:
        ptx = lines.for_listings(self.lowered.ptx, self._filename)
        cubin, log = pipeline.to_cubin(self._source, self._backend, self._options, ptx)
        return replace(self.for_emulator, ptx=ptx, cubin=cubin, log=log)

    @cached_property
    def for_emulator(self) -> Build:
        return self._build(self.lowered)

    @cached_property
    def checked(self) -> Build | None:
        if not self._unsaid:
            return None
        options = replace(self._options, debug=True, sanitize_overflow=False)
        # Warnings and `static_print` have had their turn.
        with checks.checking(), warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
            lowered = pipeline.to_ptx(self._source, self._backend, options)
        # Warp specialization adds warps, and may be given up for the checks' sake.
        has_other_warps = lowered.metadata["num_warps"] != self.metadata["num_warps"]
        build = self._build(lowered)
        return None if has_other_warps or build == self.for_emulator else build

    def _build(self, lowered: pipeline.Lowered) -> Build:
        name, symbol, shared = self._source.name, lowered.metadata["name"], lowered.metadata["shared"]
        ptx = lines.for_emulator(lowered.ptx, self._filename)
        build = Build(name, symbol, self.arch, ptx, b"", "", self._filename, self._text)
        return replace(build, is_triton=True, shared_bytes=shared)


@dataclass(frozen=True)
class Call:
    """`meta` has every parameter's value by name, as a function that gives the grid expects."""

    code: Specialization
    meta: Mapping[str, Any]
    arguments: list[Argument]

    @cached_property
    def buffers(self) -> list[Buffer]:
        return buffers_in(self.arguments)


class Specializer:
    def __init__(self, function: Any) -> None:
        self._function = function
        # All of its file or cell, since its helpers may stand anywhere in that.
        self._text = "".join(linecache.getlines(function.fn.__code__.co_filename, function.fn.__globals__))
        self._binders: dict[str, tuple[Any, Any]] = {}
        self._compiled: dict[object, Specialization | CompileError] = {}

    @staticmethod
    def of(function: Any) -> "Specializer":
        """Kept with the function, so that to wrap it in `Kernel` again compiles nothing."""
        if "_gpubook_specializer" not in vars(function):
            function._gpubook_specializer = Specializer(function)
        return function._gpubook_specializer

    def call(self, arch: str | None, values: Sequence[object], keywords: Mapping[str, Any]) -> Call:
        """With no `arch`, it is for the emulator."""
        function = self._function
        given = {name: value for name, value in keywords.items() if name in function.arg_names}
        try:
            bound = function.signature.bind(*values, **given)
        except TypeError as error:
            raise LaunchError(f"{function.__name__}({', '.join(function.arg_names)}): {error}.") from None
        bound.apply_defaults()
        seen = {
            p.name: arguments.stand_in(p.name, bound.arguments[p.name], p.is_constexpr)
            for p in function.params
        }
        options = {name: value for name, value in keywords.items() if name not in given}
        code = self._for(arch, seen, options) if arch else self._for_emulator(seen, options)
        flat = arguments.flatten(code.signature, seen, code.metadata.get("tensordesc_meta") or ())
        return Call(code, bound.arguments, flat)

    def _for_emulator(self, seen: dict[str, Any], options: dict[str, Any]) -> Specialization:
        for arch in _EMULATED[:-1]:
            try:
                return self._for(arch, seen, options)
            except CompileError as error:
                if not _TOO_OLD.search(str(error)):
                    raise
        return self._for(_EMULATED[-1], seen, options)

    def _for(self, arch: str, seen: dict[str, Any], options: dict[str, Any]) -> Specialization:
        from triton import knobs
        from triton.runtime.jit import create_function_from_signature

        function = self._function
        if arch not in self._binders:
            backend = pipeline.backend(arch)
            binder = create_function_from_signature(function.signature, function.params, backend)
            self._binders[arch] = backend, binder
        backend, binder = self._binders[arch]
        options = options | {"debug": options.get("debug", function.debug) or knobs.runtime.debug}
        _, kinds, _ = binder(**seen)
        key = arch, repr(kinds), repr(options), functions.dependencies(function, *(k[1] for k in kinds))
        if key not in self._compiled:
            try:
                self._compiled[key] = self._compile(backend, seen, kinds, options)
            except CompileError as error:
                self._compiled[key] = copy.copy(error)  # without its traceback, which holds the compiler's IR
        if isinstance(found := self._compiled[key], CompileError):
            raise copy.copy(found)
        return found

    def _compile(
        self, backend: Any, seen: dict[str, Any], kinds: Any, options: dict[str, Any]
    ) -> Specialization:
        from triton.backends.nvidia.compiler import CUDAOptions
        from triton.compiler import ASTSource

        function = self._function
        for name in options.keys() - CUDAOptions.__dataclass_fields__.keys():
            raise LaunchError(
                f"`{name}` is neither a parameter of {function.__name__} nor an option such as num_warps."
            )
        with pipeline.explained(function):
            parsed, *specialized = function._pack_args(backend, dict(options), seen, kinds, options)
        return Specialization(ASTSource(function, *specialized), backend, parsed, self._text)
