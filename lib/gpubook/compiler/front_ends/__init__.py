"""One module for each language. Its `program_of` gives None for what is not written in it."""

import importlib
import pkgutil

from gpubook.compiler.program import Program
from gpubook.errors import CompileError

_FRONT_ENDS = [
    importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
]


def program_of(source: object, name: str | None, options: tuple[str, ...]) -> Program:
    for front_end in _FRONT_ENDS:
        program: Program | None = front_end.program_of(source, name, options)
        if program:
            return program
    raise CompileError(
        f"Kernel takes CUDA C++ text, or a @numba.cuda.jit or @triton.jit function, not a "
        f"{type(source).__name__}. For a file, use Kernel.load(path)."
    )
