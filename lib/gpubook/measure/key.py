"""The key of a measurement: a digest of everything of ours or the reader's that decides its result."""

import ast
import builtins
import copy
import hashlib
import importlib.util
import json
import sys
from collections.abc import Mapping
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from gpubook.compiler.triton.functions import identity as triton_identity
from gpubook.compiler.triton.functions import is_tritons
from gpubook.errors import MeasurementError
from gpubook.gpu.timer import METHOD_VERSION
from gpubook.kernel import Kernel
from gpubook.measure import op_sources, plain, syntax
from gpubook.measure.result import Result

# Each of these reaches data that the key cannot see.
_BLIND_BUILTINS = {"open", "eval", "exec", "globals", "input", "__import__", "get_ipython"}
_FILE_READERS = {"load", "loadtxt", "fromfile", "genfromtxt", "environ", "getenv"}
_FILE_METHODS = {"open", "read_text", "read_bytes"}
_KEYED = (("experiments",), ("ops",))  # the parts of the library that hold kernels
_PERIPHERAL = {"cupy", "cupyx", "torch", "triton", "transformers", "numba"}  # libraries, installed or not


def key(function: FunctionType, arguments: Mapping[str, object]) -> str:
    walk = _Walk(function.__name__)
    described = {name: walk.value(value, name) for name, value in arguments.items()}
    content = [METHOD_VERSION, walk.function(function, is_root=True), described]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


class _Walk:
    def __init__(self, measurement: str) -> None:
        self._measurement = measurement
        self._open: list[FunctionType] = []

    def function(self, function: FunctionType, is_root: bool = False, may_be_a_lambda: bool = False) -> Any:
        if function in self._open:
            return ["recursion", self._open.index(function)]
        self._open.append(function)
        definition = copy.copy(syntax.tree(function, may_be_a_lambda))
        if is_root:
            definition.decorator_list = []  # its needs decide where it runs, not what it finds
        self._refuse_blind_spots(function, definition)
        reads = [
            [name, *path, self._through(value, name, path)]
            for name, value in sorted(syntax.outer_values(function).items())
            for path in sorted(syntax.attributes_read(definition, name))
        ]
        defaults = (
            [] if is_root else [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        )
        described = [self.value(default, f"a default of {function.__name__}") for default in defaults]
        self._open.pop()
        return [syntax.canonical(definition), reads, described]

    def value(self, value: Any, name: str) -> Any:
        if isinstance(value, Result):
            raise self._refusal(
                name, "the result of another measurement. Measure what you need inside this one"
            )
        if isinstance(value, Kernel):
            return value.identity(lambda part: self._part(part, name))
        if isinstance(value, list | tuple):
            return [type(value).__name__, *(self.value(item, name) for item in value)]
        if isinstance(value, dict):
            return ["dict", *([self.value(k, name), self.value(v, name)] for k, v in value.items())]
        if isinstance(value, np.dtype):
            return ["dtype", str(value)]
        if hasattr(value, "py_func") and hasattr(value, "targetoptions"):
            return ["numba", self.function(value.py_func)]
        if (described := triton_identity(value, lambda part: self._part(part, name))) is not None:
            return described
        if callable(value) and hasattr(value, "__name__"):
            return self._callable(value, name)
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            return [str(value.dtype), plain.encode(value)]
        try:
            return plain.encode(value)
        except plain.NotPlain as kind:
            raise self._refusal(
                name, f"a {kind}, which is not plain data. Build it inside, from a seed"
            ) from None

    def _part(self, value: Any, name: str) -> Any:
        """Of a kernel. Its function counts by its code wherever it is from. A heuristic may be a lambda."""
        if isinstance(value, FunctionType):
            return self.function(value, may_be_a_lambda=True)
        if isinstance(value, list | dict):
            return [
                self._part(item, name)
                for item in (map(list, value.items()) if isinstance(value, dict) else value)
            ]
        return self.value(value, name)

    def _callable(self, value: Any, name: str) -> Any:
        module = getattr(value, "__module__", None) or type(value).__module__
        owner = getattr(value, "__self__", None)
        if isinstance(owner, Kernel):
            return [self.value(owner, name), value.__name__]
        is_bound = owner is not None and not isinstance(owner, ModuleType)
        if not is_bound and (value.__name__ not in _FILE_READERS or is_tritons(module)):
            if module.startswith(f"{op_sources.OPS}."):
                return ["op", value.__name__, op_sources.identity(module)]
            if _is_library(module):
                return ["library", module.partition(".")[0], value.__name__]
            if hasattr(value, "__wrapped__"):
                return self.value(value.__wrapped__, name)
            if isinstance(value, FunctionType):
                return self.function(value)
        raise self._refusal(name, "neither a plain function nor a kernel, so edits would go unnoticed")

    def _through(self, value: Any, name: str, path: tuple[str, ...]) -> Any:
        """What `name.a.b` stands for. A library counts by its name; anyone else's module is looked into."""
        if not isinstance(value, ModuleType | type):
            return self.value(value, name)
        if _FILE_READERS.intersection(path) and not is_tritons(value.__name__):  # `tl.load` reads no file
            raise self._refusal(
                ".".join([name, *path]), "a way to read files or settings. Read them outside it"
            )
        if isinstance(value, type):
            return self.value(value, name)
        if _is_library(value.__name__) and not (value.__name__ == "gpubook" and path[:1] in _KEYED):
            return ["library", value.__name__]
        if not path or not hasattr(value, path[0]):
            raise self._refusal(name, "a module of your own. Use its functions by name")
        return self._through(getattr(value, path[0]), f"{name}.{path[0]}", path[1:])

    def _refuse_blind_spots(self, function: FunctionType, definition: ast.FunctionDef) -> None:
        for name in sorted(syntax.global_names(function)):
            if name in _BLIND_BUILTINS:
                raise self._refusal(name, "a way to reach data that an edit could change unnoticed")
            if name not in function.__globals__ and not hasattr(builtins, name):
                raise self._refusal(name, "not defined. Run the cell that defines it first")
        for name in sorted(_FILE_METHODS.intersection(syntax.attribute_names(definition))):
            raise self._refusal(name, "a way to read files. Read them outside it")
        for module in syntax.imports(definition):
            if not _is_library(module):
                raise self._refusal(
                    module, "imported inside the function. Import it outside, so that edits are seen"
                )

    def _refusal(self, name: str, why: str) -> MeasurementError:
        return MeasurementError(f"{self._measurement} reads `{name}`, which is {why}.")


def _is_library(module: str) -> bool:
    """Libraries have their versions recorded, not keyed. The book's experiments and ops are keyed."""
    top = module.partition(".")[0]
    if top in ("", "__main__") or tuple(module.split(".")[:2]) in [("gpubook", *part) for part in _KEYED]:
        return False
    if top == "gpubook" or top in sys.stdlib_module_names or top in _PERIPHERAL:
        return True
    loaded = sys.modules.get(top)
    spec = loaded.__spec__ if loaded else importlib.util.find_spec(top)
    # A namespace package, such as `cuda`, has folders but no file of its own.
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if not place:
        return loaded is None  # what is not installed cannot have been edited
    folder = Path(place).parent
    return {"site-packages", "dist-packages"} & set(folder.parts) != set() or any(
        folder.parent.glob(f"{top}-*.dist-info")
    )
