"""An op's part of a measurement's key: the modules of `gpubook.ops` that it uses, and their kernels.

They are read as files, since an op chooses and compiles its kernels only when it is called.
"""

import ast
import functools
from collections.abc import Iterator

from gpubook.compiler.front_ends import program_of
from gpubook.measure import syntax
from gpubook.paths import KERNELS, PACKAGE

OPS = "gpubook.ops"


@functools.cache
def identity(module: str) -> list[object]:
    trees: dict[str, ast.Module] = {}
    waiting = [module.removeprefix(f"{OPS}.")]
    while waiting:
        if (name := waiting.pop()) not in trees:
            trees[name] = ast.parse((PACKAGE / "ops" / f"{name}.py").read_bytes())
            waiting += _imported(trees[name])
    texts = {n.value for tree in trees.values() for n in ast.walk(tree) if isinstance(n, ast.Constant)}
    files = sorted(text for text in texts if isinstance(text, str) and text.startswith("ops/"))
    kernels = [program_of(KERNELS / file, None, ()).identity(repr) for file in files]
    return [[syntax.canonical(trees[name].body) for name in sorted(trees)], kernels]


def _imported(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == OPS:
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").startswith(f"{OPS}."):
            yield str(node.module).removeprefix(f"{OPS}.")
