"""Stand-ins for the C and C++ library's headers, which NVRTC lacks."""

import functools
from pathlib import Path

IMPLICIT, TORCH = "gpubook_implicit.h", "gpubook_torch.h"

_SHIMS = Path(__file__).parent / "shims"
_C_HEADERS = ("assert", "float", "limits", "math", "stddef", "stdint", "stdio", "stdlib", "string")
_BUILT_IN = ("cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h")
_CPP_HEADERS = {
    "algorithm": '#include "gpubook_standard.h"\n',
    "limits": "#include <cuda/std/limits>\nnamespace std { using cuda::std::numeric_limits; }\n",
    "utility": "#include <type_traits>\n",
    "iostream": "namespace std {}\n",  # often left over from a whole program, though no kernel can use it
}
_DRIVER = """#pragma once
#include <cuda_runtime.h>
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject;
typedef struct alignas(64) CUtensorMap_st { unsigned long long opaque[16]; } CUtensorMap;
"""
# The rest of cub.cuh launches kernels from the host, and NVRTC refuses it.
_CUB_IN_KERNELS = (
    *(f"block/block_{job}" for job in ("scan", "reduce", "load", "store", "exchange", "radix_sort")),
    *(f"block/block_{job}" for job in ("discontinuity", "adjacent_difference", "histogram", "merge_sort")),
    *(f"block/block_{job}" for job in ("shuffle", "radix_rank", "run_length_decode")),
    *(f"warp/warp_{job}" for job in ("scan", "reduce", "load", "store", "exchange", "merge_sort")),
    *(f"thread/thread_{job}" for job in ("load", "store", "operators", "reduce", "scan", "search")),
)


@functools.cache
def texts() -> dict[str, str]:
    """By the name under which each is included."""
    names = [form for name in _C_HEADERS for form in (f"{name}.h", f"c{name}")]
    return {
        "gpubook_prelude.h": (_SHIMS / "prelude.h").read_text(),
        "gpubook_standard.h": (_SHIMS / "standard.h").read_text(),
        **dict.fromkeys(names, '#include "gpubook_standard.h"\n'),
        IMPLICIT: (_SHIMS / "implicit.h").read_text(),
        TORCH: (_SHIMS / "torch.h").read_text(),
        "type_traits": (_SHIMS / "type_traits.h").read_text(),
        "cuda.h": _DRIVER,
        **dict.fromkeys(_BUILT_IN, (_SHIMS / "runtime.h").read_text()),
        **_CPP_HEADERS,
        "cub/cub.cuh": "".join(f"#include <cub/{part}.cuh>\n" for part in _CUB_IN_KERNELS),
    }
