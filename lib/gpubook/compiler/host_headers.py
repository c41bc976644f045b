"""Which of a whole program's headers its device code does without, and which it gets in their place."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gpubook.compiler import preprocessor, standard_headers
from gpubook.compiler.host_code import words_in
from gpubook.compiler.text import blank, only_code

# Whether the file at this path includes one of the author's own by this target, such as `"a.h"`.
IsOwn = Callable[[str, str], bool]

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?P<target>"[^"\n]+"|<[^>\n]+>)', re.M)
_DEFINE = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_OF_THE_SYSTEM = re.compile(
    r"[a-z_]+|(?:sys|bits|linux|arpa|netinet)/.+|(?:ctype|errno|fcntl|getopt|inttypes|malloc|memory|omp|pthread"
    r"|signal|stdarg|stdbool|strings|time|unistd|[Ww]indows|conio|dirent|dlfcn|\w*intrin|glob|pwd|poll|io"
    r"|termios|semaphore|sched|netdb|libgen|locale|wchar|setjmp|fenv|execinfo|direct|process|alloca|err)\.h"
)
_OF_A_LIBRARY = re.compile(
    r"(?:torch|ATen|c10|THC|pybind11|nvtx3|GL|GLUT|opencv2|cub/device)/.+|thrust/(?:host|device)_\w+\.h"
    r"|(?:cublas|cudnn|cufft|cusparse|cusolver|nccl|npp|nvToolsExt|helper_(?!math)|cuda_\w+_interop)\w*\.h"
    r"|(?:curand|nvrtc|nvml|mpi|Python|cuda_profiler_api|cudaProfiler|cudaTypedefs|cuda_occupancy)\.h"
)
# Headers for device code, each with what that code would say if it used one.
_FOR_KERNELS = {
    r"thrust/.+": r"\bthrust\b",
    r"cub/.+": r"\b(?:cub|CUB_\w+)\b",
    r"cuda/.+": r"\b(?:cuda|NV_\w+)\b",
    r"curand_\w+\.h": r"\bcurand",
    r"cut(?:e|lass)/.+": r"\b(?:cut(?:e|lass)\b|CUT(?:E|LASS)_)",
    r"cooperative_groups.+": r"\bcooperative_groups\b",
    r"cuda_(?:fp|bf|pipeline|awbarrier)\w*\.h|mma\.h|math_constants\.h|cuComplex\.h|nv/.+": "",
}
# What the libraries' headers bring along.
_BROUGHT = {
    "cuda_fp16.h": r"\b(?:__)?half2?\b|\b__\w*(?:2half|half2)",
    "cuda_bf16.h": r"bfloat16",
    "cuComplex.h": r"\bcu(?:Float|Double)?Complex\b",
}
_TORCH = re.compile(
    r"\b(?:(?:torch|at|c10)\s*::|namespace\s+(?:torch|at|c10)\s*;|C10_|CUDA_KERNEL_|gpuAtomicAdd)"
)
_SYSTEM_MACRO = re.compile(r"\b_*(?:linux|unix|APPLE|WIN32|WIN64|GNUC|MSC_VER|x86_64|aarch64|NVCC)_*\b")
_STANDARD = {"limits": r"\bnumeric_limits\b", "type_traits": r"\bstd\b"}


class DeviceFiles(NamedTuple):
    """`first` are to be included before the `texts`. The `missing` headers were taken to be the host's."""

    texts: dict[str, str]
    first: list[str]
    missing: list[str]


def without_host_headers(
    texts: Mapping[str, str], whole: Mapping[str, str], is_own: IsOwn, is_a_program: bool, kernel: str
) -> DeviceFiles:
    """`texts` is what is left of the `whole` files. Only a program may lack a header that we do not know."""
    code = _used_code(texts, kernel)
    may_lack = is_a_program and not any(_depends_on_unknown_macros(text, code) for text in texts.values())
    missing, libraries = [], []

    def sifted(path: str, include: re.Match[str]) -> str:
        name = include["target"][1:-1]
        sign = next((sign for names, sign in _FOR_KERNELS.items() if re.fullmatch(names, name)), None)
        if is_own(path, include["target"]):
            return include[0]
        if _OF_A_LIBRARY.fullmatch(name):
            libraries.append(name)
        elif sign is not None or name in standard_headers.texts():
            return include[0] if re.search(sign or "", code) else blank(include[0])
        elif not _OF_THE_SYSTEM.fullmatch(name):
            if not may_lack:
                return include[0]
            missing.append(name)
        return blank(include[0])

    kept = {
        path: _INCLUDE.sub(functools.partial(sifted, path), _on_any_system(text))
        for path, text in texts.items()
    }
    # PyTorch's load_inline puts its own headers before the text.
    has_library = libraries or missing or any(_TORCH.search(only_code(text)) for text in whole.values())
    first = [
        name
        for name, sign in (_STANDARD | (_BROUGHT if has_library else {})).items()
        if re.search(sign, code)
    ]
    first += [standard_headers.TORCH] * bool(_TORCH.search(code))
    return DeviceFiles(kept, [standard_headers.IMPLICIT, *first], list(dict.fromkeys(missing)))


def _on_any_system(text: str) -> str:
    """The device's compiler names no operating system or processor, which a program may take for an error."""
    code = only_code(text)
    for tests, branches in preprocessor.conditionals(code):
        if _SYSTEM_MACRO.search(" ".join(tests)):
            for directive in preprocessor.DIRECTIVE.finditer(code, *branches[-1]):
                if directive["word"] == "error":
                    text = text[: directive.start()] + blank(directive[0]) + text[directive.end() :]
    return text


def _used_code(texts: Mapping[str, str], kernel: str) -> str:
    """Without directives, but with the macros that it uses, each after its name."""
    codes = [only_code(text) for text in texts.values()]
    macros = preprocessor.macros(codes)
    parts = [kernel, *(preprocessor.DIRECTIVE.sub("", code) for code in codes)]
    for part in parts:  # grows as it goes
        parts += [f"{name} {macros.pop(name)}" for name in sorted(words_in(part).intersection(macros))]
    return "\n".join(parts)


def _depends_on_unknown_macros(text: str, used_code: str) -> bool:
    """Whether a header that we have not seen could change the device code without causing an error."""
    code, used = only_code(text), words_in(used_code)
    defined_at = {found[1]: found.start() for found in reversed(list(_DEFINE.finditer(code)))}
    for tests, branches in preprocessor.conditionals(code):
        inside = "\n".join(code[start:end] for start, end in branches)
        within = preprocessor.macros([inside])
        guards = {name for name, body in within.items() if not body.strip()}
        tested = {word for word in words_in(" ".join(tests)) if word != "defined" and word[0] != "_"}
        unknown = {word for word in tested if defined_at.get(word, len(code)) >= branches[0][0]}
        matters = preprocessor.DIRECTIVE.sub("", inside).strip() or used.intersection(within)
        if matters and unknown - guards - {"CUDART_VERSION", "CUDA_VERSION"}:
            return True
    return False
