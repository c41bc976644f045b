"""Runs the stages of Triton's compiler one by one, which needs no driver.

`triton.compile` would always go on to machine code, and its cache does not notice a redefined helper.
"""

import contextlib
import io
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from unittest import mock

from gpubook.compiler import architecture
from gpubook.compiler.triton.functions import is_a, is_tritons
from gpubook.errors import CompileError


class RuledOut(CompileError):
    """After this, an autotuner goes on to its next configuration."""


@dataclass(frozen=True)
class Lowered:
    """`metadata` is what the stages found, such as the bytes of shared memory."""

    ptx: str
    metadata: dict[str, Any]
    follows_addresses: bool


def backend(arch: str) -> Any:
    from triton.backends.compiler import GPUTarget
    from triton.compiler import make_backend

    return make_backend(GPUTarget("cuda", architecture.number(arch), 32))


def to_ptx(source: Any, backend: Any, options: Any) -> Lowered:
    from triton._C.libtriton import ir

    context, metadata = ir.context(), {"target": backend.target, **vars(options)}
    ir.load_dialects(context)
    backend.load_dialects(context)
    with _as_if_on(backend.target), explained(source.fn):
        helpers = backend.get_codegen_implementation(options), backend.get_module_map()
        code = source.make_ir(backend.target, options, *helpers, context)
        text = str(code)
        for name, stage in _stages(source, backend, options).items():
            code = code if name == "cubin" else stage(code, metadata)
    return Lowered(code, metadata, "tt.int_to_ptr" in text or "!tt.ptr<!tt.ptr" in text)


def to_cubin(source: Any, backend: Any, options: Any, ptx: str) -> tuple[bytes, str]:
    """Also the log of ptxas, which Triton only prints."""
    from triton import knobs

    with explained(source.fn), knobs.nvidia.scope(), contextlib.redirect_stdout(io.StringIO()) as log:
        knobs.nvidia.dump_ptxas_log = True
        return _stages(source, backend, options)["cubin"](ptx, {}), log.getvalue()


@contextlib.contextmanager
def explained(function: Any) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION")  # about a later release
            yield
    except Exception as error:  # Triton's errors share no base class
        is_expected = is_a(error, "CompileTimeAssertionFailure") or is_a(error, "PTXASError")
        kind = RuledOut if is_expected else CompileError
        raise kind(f"Triton cannot compile {function.__name__}{_why(error, function)}") from None


def _stages(source: Any, backend: Any, options: Any) -> Mapping[str, Any]:
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    return stages


def _as_if_on(target: Any) -> Any:
    """A kernel may ask which GPU it is for, and Triton then asks the driver."""
    from triton.runtime import driver

    return mock.patch.object(driver, "_active", SimpleNamespace(get_current_target=lambda: target))


def _why(error: BaseException, function: Any) -> str:
    """Triton wraps an error once for each call that led to it, and counts lines from each `def`."""
    chain: list[Any] = [error]
    while is_a(chain[-1], "CompilationError") and chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    places = [e for e in chain if is_a(e, "CompilationError") and e.src and hasattr(e.node, "lineno")]
    cause = getattr(chain[-1], "error_message", None) or str(chain[-1]) or type(chain[-1]).__name__
    if is_a(chain[-1], "CompileTimeAssertionFailure"):
        cause = f"tl.static_assert failed. {chain[-1].error_message or ''}".strip()
    elif not is_tritons(type(chain[-1]).__module__) and isinstance(chain[-1], KeyError):
        cause = str(chain[-1].args[0])
    if not places:
        return f": {cause}"
    definition = next(i for i, text in enumerate(function.raw_src) if text.lstrip().startswith("def "))
    line = function.starting_line_number + definition + places[0].node.lineno - 1
    quoted = (place.src.split("\n")[place.node.lineno - 1].strip() for place in places)
    return f" at line {line}: {cause}\n    " + "\nwhich calls\n    ".join(quoted)
