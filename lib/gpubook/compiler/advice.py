"""What to do about a name that either compiler does not know."""

import re
from collections.abc import Iterable

from gpubook.errors import CompileError

_UNKNOWN = re.compile(
    r"""identifier "(\w+)" is undefined|has no member(?: class)? "(\w+)"|(\w+) is not a template"""
    r"""|(?:undeclared identifier|unknown type name|no (?:template|member|type) named) '(\w+)'"""
    r"""|must be a class or namespace name\n.*?\b(\w+)::"""
    r"""|must be a namespace name\n.*namespace (?:\w+ = )?(\w+)"""
)
_HEADER_OF = {
    r"(?:__|make_)?half2?|__(?:float|hal)\w*2(?:half|float)\w*|__h(?:add|sub|mul|fma)2?": "cuda_fp16.h",
    r"\w*bfloat16\w*": "cuda_bf16.h",
    r"__nv_fp8\w+": "cuda_fp8.h",
    r"nvcuda|wmma": "mma.h",
    r"cooperative_groups": "cooperative_groups.h",
    r"__pipeline_(?:memcpy_async|commit|wait_prior)": "cuda_pipeline.h",
    r"CUDART_\w+": "math_constants.h",
    r"CUtensorMap": "cuda.h",
    r"cooperative_groups::(?:reduce|plus|less|greater)": "cooperative_groups/reduce.h",
    r"cooperative_groups::(?:in|ex)clusive_scan": "cooperative_groups/scan.h",
    r"cooperative_groups::(?:memcpy_async|wait)": "cooperative_groups/memcpy_async.h",
}


def unknown_names(message: str) -> set[str]:
    return {name for names in _UNKNOWN.findall(message) for name in names if name}


def headers_to_include(names: Iterable[str], code: str) -> dict[str, str]:
    """For each name that a header would declare, a sentence that says so."""
    return {
        name: f"`{name}` needs `#include <{header}>`."
        for name in names
        for pattern, header in reversed(_HEADER_OF.items())
        if re.fullmatch(pattern, name) and f"{header}>" not in code and f'{header}"' not in code
    }


def with_lines(error: CompileError, lines: Iterable[str]) -> CompileError:
    error.args = ("\n".join([str(error), *lines]),)
    return error
