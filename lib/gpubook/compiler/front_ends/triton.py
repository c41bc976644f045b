"""A kernel written with Triton. What it compiles to depends on the arguments of each launch."""

import copy
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from gpubook.compiler import architecture
from gpubook.compiler.buffers import Argument
from gpubook.compiler.geometry import MAX_THREADS
from gpubook.compiler.program import Build
from gpubook.compiler.triton import configs, functions
from gpubook.compiler.triton.pipeline import RuledOut
from gpubook.compiler.triton.specialization import Call, Specializer
from gpubook.errors import CompileError, LaunchError, NotInstalled

_OLDEST_RELEASE = (3, 6)
_MOST_SHARED_BYTES = 227 * 1024  # a block's, on an H100


def program_of(source: object, name: str | None, options: tuple[str, ...]) -> "TritonProgram | None":
    function = functions.layers(source)[-1]
    if functions.is_a(function, "InterpretedFunction"):
        raise CompileError(
            "This function was defined for Triton's interpreter. Unset TRITON_INTERPRET, and restart Python."
        )
    if not functions.is_a(function, "JITFunction"):
        return None
    release = sys.modules["triton"].__version__
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _OLDEST_RELEASE:
        raise NotInstalled(f"Triton kernels need Triton 3.6 or later, and this is {release}.")
    if function.is_gluon():
        raise CompileError(
            f"{function.__name__} is written in Gluon. Kernel takes only @triton.jit functions."
        )
    for option in (option for option in options if not re.fullmatch(r"-arch=sm_\d{2,3}a?", option)):
        raise CompileError(
            f"A Triton kernel takes no option {option!r}, only one like '-arch=sm_90'. Give num_warps and "
            "the others at the launch."
        )
    return TritonProgram(source, options[-1].removeprefix("-arch=") if options else None)


class TritonProgram:
    """`keywords` are given to every launch. `emulated` is the architecture that the emulator is to follow."""

    needs = architecture.OLDEST
    language = "python"
    parameters = None

    def __init__(self, function: Any, emulated: str | None) -> None:
        jitted = functions.layers(function)[-1]
        self.function, self.emulated = function, emulated
        self.name: str = jitted.__name__
        self.text = "".join(jitted.raw_src)
        self.keywords: Mapping[str, Any] = {}
        self._specializer = Specializer.of(jitted)

    @property
    def constants(self) -> Mapping[str, int]:
        return {name: value for name, value in self.keywords.items() if type(value) is int}

    def with_constants(self, values: Mapping[str, object]) -> "TritonProgram":
        other = copy.copy(self)
        other.keywords = {**self.keywords, **values}
        return other

    def identity(self, describe: Callable[[Any], object]) -> list[object]:
        return ["triton", describe(self.function), describe(dict(sorted(self.keywords.items())))]

    def bind(self, values: Sequence[object]) -> list[Argument]:
        return self.call(None, values)[0].arguments

    def build(self, arch: str | None, values: Sequence[object] = ()) -> Build:
        code = self.call(arch, values)[0].code
        return code.for_gpu if arch else code.for_emulator

    def unoptimized(self, values: Sequence[object] = ()) -> Build | None:
        return self.call(None, values)[0].code.checked

    def call(
        self, arch: str | None, values: Sequence[object], choose: configs.Chooser | None = None
    ) -> tuple[Call, list[Any]]:
        """For a GPU, or with no `arch` for the emulator. Also gives what each autotuner chose."""
        choose = choose or (lambda tuning: self._untimed(arch, tuning))
        keywords, chosen = configs.resolve(self.function, values, self.keywords, choose)
        return self._specializer.call(arch or self.emulated, values, keywords), chosen

    def inside(self, tuning: configs.Tuning, config: Any) -> "TritonProgram":
        """What an autotuner wraps, in one of its configurations."""
        return TritonProgram(tuning.tuner.fn, self.emulated).with_constants(tuning.with_config(config))

    def _untimed(self, arch: str | None, tuning: configs.Tuning) -> Any:
        """What a GPU found to be fastest, or else the first configuration that compiles and fits."""
        candidates = tuning.candidates()
        if (best := tuning.tuner.cache.get(tuning.key)) is not None and best in candidates:
            return best
        for config in candidates[:-1]:
            try:
                require_fit(self.name, self.inside(tuning, config).call(arch, tuning.values)[0])
            except (RuledOut, DoesNotFit):
                continue
            return config
        return candidates[-1]


class DoesNotFit(LaunchError):
    """A program needs more threads or shared memory than a GPU gives to one."""


def require_fit(name: str, call: Call, shared_bytes: int = _MOST_SHARED_BYTES, gpu: str = "an H100") -> None:
    warps, needed = call.code.metadata["num_warps"], call.code.metadata["shared"]
    if 32 * warps > MAX_THREADS:
        raise DoesNotFit(f"{name} has num_warps={warps}; the limit is {MAX_THREADS // 32}.")
    if needed > shared_bytes:
        raise DoesNotFit(
            f"A program of {name} needs {needed:,} bytes of shared memory, and {gpu} allows "
            f"{shared_bytes:,}. Use smaller blocks, or a lower num_stages."
        )
