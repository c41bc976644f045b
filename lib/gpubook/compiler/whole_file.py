"""Takes a file that was written for nvcc, and finds the part of it that the device's compiler accepts."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from gpubook.compiler import advice
from gpubook.compiler.host_code import Files, words_in
from gpubook.compiler.host_headers import DeviceFiles, IsOwn, without_host_headers
from gpubook.compiler.source import Source
from gpubook.compiler.text import only_code, tokens
from gpubook.errors import CompileError

_T = TypeVar("_T")
_DEFAULT_DEVICE = re.compile(r"--?(?:default-device|device-as-default-execution-space)")
_IMPLICIT = re.compile(r"[A-Z][A-Z\d]*_\w+|MAXFLOAT|ushort|ulong|ssize_t|u_\w+|std")
# A kernel that has none of these is compiled as it is, and nothing more is asked.
_SIGN_OF_A_PROGRAM = re.compile(r"<<<|\bmain\s*\(")


def for_device(source: Source, kernel: str | None, compile_: Callable[[Source], object]) -> Source:
    """The source itself if that compiles, and otherwise its device code."""
    texts = {"": source.text, **dict(source.headers)}
    own = {(include.includer, include.target) for include in source.includes or ()}

    def attempt(part: DeviceFiles | None) -> Source:
        candidate = source
        if part:
            headers = tuple((path, part.texts[path]) for path, _ in source.headers)
            candidate = with_first(replace(source, text=part.texts[""], headers=headers), part.first)
        compile_(candidate)
        return candidate

    return first_that_compiles(texts, lambda *include: include in own, source.options, kernel, attempt)


def with_first(source: Source, headers: list[str]) -> Source:
    return replace(source, options=(*(f"--pre-include={name}" for name in headers), *source.options))


def first_that_compiles(
    texts: Mapping[str, str],
    is_own: IsOwn,
    options: tuple[str, ...],
    kernel: str | None,
    attempt: Callable[[DeviceFiles | None], _T],
) -> _T:
    """`attempt` gets None for the `texts` as they are. The error is that of the least code that was tried."""
    is_likely_a_program = _SIGN_OF_A_PROGRAM.search(only_code(texts[""]))
    error = None
    if not is_likely_a_program:
        try:
            return attempt(None)
        except CompileError as failure:
            error = failure
    files = Files(texts, any(map(_DEFAULT_DEVICE.fullmatch, options)))
    for part in _parts(files, texts, is_own, kernel or ""):
        if error and not _is_worth_trying(part, texts, files, error):
            continue
        try:
            return attempt(part)
        except CompileError as failure:
            error = advice.with_lines(failure, _causes(failure, files, part))
    assert error is not None
    raise error


def qualified(source: Source, instance: str) -> str:
    """A template's instance with its namespace, if it has one and the name lacks it."""
    *given, name = instance.partition("<")[0].replace(" ", "").split("::")
    texts = {"": source.text, **dict(source.headers)}
    if not any("namespace" in text for text in texts.values()):
        return instance
    scopes = [list(filter(None, d.scope)) for d in Files(texts).kernels if name in d.names]
    outer = {tuple(s[: len(s) - len(given)]) for s in scopes if s[len(s) - len(given) :] == given}
    return "::".join([*outer.pop(), instance]) if len(outer) == 1 else instance


def templates(source: Source) -> dict[str, list[str]]:
    """The kernels that are templates, each with the instances that the text names."""
    texts = {"": source.text, **dict(source.headers)}
    code = "\n".join(map(only_code, texts.values()))
    names = [d.names[-1] for d in Files(texts).kernels if "template" in d.head and d.names]
    mentions = {
        name: re.findall(rf"\b{name}\s*<(?!<)[^;{{}}]{{0,200}}?>(?=\s*(?:<<<|\())", code) for name in names
    }
    return {name: list(dict.fromkeys(" ".join(m.split()) for m in found)) for name, found in mentions.items()}


def _parts(files: Files, texts: Mapping[str, str], is_own: IsOwn, kernel: str) -> Iterator[DeviceFiles]:
    """All the device code. Then, since some of that may need the host's libraries, only what is used."""
    base, wanted = kernel.partition("<")[0].split("::")[-1].strip(), words_in(kernel)
    everything = files.for_device(wanted)
    yield without_host_headers(everything, texts, is_own, files.is_a_program, kernel)
    is_known = any(base in declaration.names for declaration in files.kernels)
    if files.is_a_program and (least := files.for_device(wanted, base * is_known)) != everything:
        yield without_host_headers(least, texts, is_own, True, kernel)


def _is_worth_trying(part: DeviceFiles, texts: Mapping[str, str], files: Files, error: CompileError) -> bool:
    """A mistake in a plain kernel is not compiled twice, and what is no C++ is not taken for host code."""
    if files.is_a_program:
        return True
    needs_header = any(map(_IMPLICIT.fullmatch, advice.unknown_names(str(error)))) or len(part.first) > 1
    is_changed = any(tokens(part.texts[path]) != tokens(text) for path, text in texts.items())
    is_hosts = re.search(r"JIT mode|cannot open source|not found|__host__|may include only", str(error))
    return needs_header or bool(is_changed and (is_hosts or files.has_host_functions))


def _causes(error: CompileError, files: Files, part: DeviceFiles) -> Iterator[str]:
    unknown = advice.unknown_names(str(error))
    for name in sorted(unknown & files.host_names):
        yield (
            f"`{name}` belongs to the host. Mark a function `__device__` for a kernel to call it. A kernel "
            "can use a variable outside it only if that is `constexpr`, `__constant__` or `__device__`."
        )
    if part.missing and unknown - files.host_names:
        names = ", ".join(part.missing)
        yield f"Not found, and so left out: {names}. If a kernel needs one, give its folder with -I."
