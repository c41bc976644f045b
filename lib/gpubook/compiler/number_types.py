"""NumPy's types by name. `ml_dtypes` is loaded only for those that NumPy lacks, such as bfloat16."""

import importlib
import sys
from typing import Any

import numpy as np

from gpubook.compiler import small_floats

# CUDA's and PyTorch's own names for them.
LIBRARY_NUMBERS = {
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "c10::Half": "float16",
    "c10::BFloat16": "bfloat16",
    "__nv_fp8_e4m3": "float8_e4m3fn",
    "__nv_fp8_e5m2": "float8_e5m2",
}


def number_type(name: str) -> np.dtype[Any]:
    """A web page has no `ml_dtypes`. There a record of the same size stands in, which no reader is given."""
    is_placeholder = getattr(sys.modules.get("ml_dtypes"), "__spec__", True) is None  # see browser/absent.py
    if (sys.platform == "emscripten" or is_placeholder) and name in small_floats.BITS:
        return np.dtype([(f"{name} bits", small_floats.BITS[name])])
    return np.dtype(getattr(np, name, None) or getattr(importlib.import_module("ml_dtypes"), name))


def stood_in_for(dtype: np.dtype[Any]) -> str | None:
    """The format whose stand-in this type is, or holds."""
    return next(
        (name for name in small_floats.BITS if dtype.base.names and f"'{name} bits'" in str(dtype)), None
    )
