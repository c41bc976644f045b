"""The headers that stand in for CUDA's, and the names of what they lack."""

import functools
import re
from pathlib import Path

from gpubook.compiler import standard_headers

_FOLDER = Path(__file__).parent / "include"
_BUILT_IN = (
    *("device_functions.h", "math_functions.h", "vector_types.h", "vector_functions.h", "builtin_types.h"),
    *("device_atomic_functions.h", "driver_types.h", "device_types.h"),
)
_LIBRARY_HEADER = re.compile(
    r"(?:cub|thrust|cuda|nv|crt|cooperative_groups)/[\w./]+"
    r"|(?:cuda_|curand|cuComplex|sm_\d|texture_|surface_)\w*\.h(?:pp)?"
)
_LIBRARY_NAME = re.compile(
    r"(?:tex|surf)(?:[123]D|Cubemap)\w*|CUDART_\w+|__CUDA\w+|cub|thrust"
    r"|(?:[jy][01n]|erfcx|cyl_bessel_i[01]|remquo|r?norm|scalbln)f?|fdivide|(?:make_)?\w+4_(?:16|32)a"
    r"|h2?tanh_approx|__hcmadd|__(?:finite|isnan|isinf|signbit)f?|__pm\d|__prof_trigger|__pipeline_arrive_on"
    r"|__(?:nv_|vib|fmaf_ieee|barrier_|mbarrier_|cluster|is[A-Z]|cvta_)\w+|syncthreads_\w+"
)
# Parts of the headers, and words of which a source that needs the part has one.
PARTS = {
    "ATOMICS": r"atomic|cuda/|gpubook_torch",
    "SCOPED_ATOMICS": r"atomic\w+_(?:block|system)",
    "WARP": r"_sync\b|__syncthreads_|cooperative_groups|cuda/",
    "SIMD": r"\b__v",
    "TEXTURES": r"(?:tex|surf)(?:[123]D|Cubemap)|cuda(?:Texture|Surface|Boundary)",
    "ROUNDING": r"_r[zdu]\b",
    "MORE_MATH": r"\b(?:expm1|log1p|i?logb|tanf?\b|(?:sin|cos)(?:h|pi|cos)|a(?:sin|cos|tan)|r?cbrt|r?hypot"
    r"|erf|r?norm(?:cdf|[34]d)|[lt]gamma|fmod|fdim|remainder|nextafter|(?:ld|fr)exp|scalbn|modf"
    r"|ll?r(?:int|ound))"
    # The standard headers put all of these in `std`.
    r"|[<\"](?:c?(?:assert|float|limits|math|std\w+|string|algorithm)|gpubook_(?:standard|implicit))\b|cuda_fp8",
    "SMALL_AND_INTEGERS": r"(?:short|int|ll)2(?:half|bfloat)|(?:half|bfloat16)2u?(?:short|int|ll)",
    "SMALL_RELATIONS": r"\b__h(?:eq|ne|[lg][te])u?2",
    "SMALL_MATH": r"\bh2?(?:exp|log|sin|cos|tanh|r?sqrt|rcp|floor|ceil|trunc|rint)",
}
# NVRTC only declares it, and so a source may define it.
_OWN_WARP_SIZE = re.compile(r"^(?:static |__device__ )*const(?:expr)? int warpSize\b", re.M)
_HIDES_WORDS = re.compile(r"##|%:|\w\\\n")


def parts_for(text: str) -> list[str]:
    """Flags that turn on the parts which this text may need."""
    needs_all = _HIDES_WORDS.search(text)
    uses = {part: bool(needs_all or re.search(sign, text)) for part, sign in PARTS.items()}
    flags = [f"-DGB_USES_{part}={int(is_used)}" for part, is_used in uses.items()]
    return flags + ["-DGB_HAS_OWN_WARP_SIZE"] * bool(_OWN_WARP_SIZE.search(text))


@functools.cache
def texts() -> dict[str, str]:
    """By the name under which each is included."""
    files = sorted(path for path in _FOLDER.rglob("*") if path.is_file() and path.suffix in ("", ".h"))
    ours = {path.relative_to(_FOLDER).as_posix(): path.read_text(encoding="utf-8") for path in files}
    standard = {name: text for name, text in standard_headers.texts().items() if not name.startswith("cub/")}
    return standard | dict.fromkeys(_BUILT_IN, "\n") | ours


def is_cudas_header(name: str) -> bool:
    """Whether NVIDIA's toolkit may well have a header of this name."""
    return bool(_LIBRARY_HEADER.fullmatch(name)) and ".." not in name


def is_cudas_name(name: str) -> bool:
    """Whether NVIDIA's headers may well declare it."""
    return bool(_LIBRARY_NAME.fullmatch(name))
