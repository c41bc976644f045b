"""The `%%cuda` cell magic: compiles the cell, and makes each of its kernels a variable of the same name."""

import re
import shlex
from collections.abc import MutableMapping
from typing import Any

from gpubook.compiler.front_ends.cuda import CudaProgram, kernel_names
from gpubook.compiler.source import Source
from gpubook.errors import CompileError
from gpubook.kernel import Kernel
from gpubook.show import markup
from gpubook.show.markup import Output


def cuda(line: str, cell: str, namespace: MutableMapping[str, Any]) -> Output:
    """After `%%cuda` may come compiler options, and instances of templates such as `"scale<4>"`."""
    # If the edit does not compile, the old kernel must not stay behind to be timed in its place.
    for name in re.findall(r"\bvoid\b[^;{]*?(\w+)\s*\((?:[^()]|\([^()]*\))*\)\s*\{", cell):
        if isinstance(namespace.get(name), Kernel):
            del namespace[name]
    found = kernels(line, "\n" + cell)  # the editor counts the magic as line 1
    signatures = [f"{k.name}({', '.join(map(str, k.program.parameters or ()))})" for k in found.values()]
    namespace.update(found)
    return Output(f"Compiled {' and '.join(found)}.", markup.footnote(f"Compiled {'; '.join(signatures)}."))


def kernels(line: str, text: str) -> dict[str, Kernel]:
    """By the variable that each is to be."""
    words = shlex.split(line)
    options = tuple(word for word in words if word.startswith("-"))
    source = Source.from_text(text, options=options)
    names = [word for word in words if word not in options] or kernel_names(source)
    programs = [CudaProgram(source, name) for name in names or [None]]  # type: ignore[list-item]
    variables = [re.sub(r"<.*", "", program.name).split("::")[-1] for program in programs]
    if len(set(variables)) < len(variables):
        raise CompileError(
            "Two kernels of this cell would get one name. Use gb.Kernel(text, name=...) for each."
        )
    # A cell's only kernel needs no name, and then has the same key as gb.Kernel(text).
    return {
        variable: Kernel.of(program if words or len(programs) > 1 else CudaProgram(source, None))
        for variable, program in zip(variables, programs, strict=True)
    }
