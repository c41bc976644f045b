"""Which kernel files a page uses, and under which Python names.

The code is read and not run, since a site can be built where there is no CUDA compiler.
"""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from booksite.kernel_files import KernelFiles, Place, definitions
from gpubook.compiler.text import without_comments
from gpubook.paths import PACKAGE

FILE_NAME = re.compile(r"(?<![\w/.-])(?:(?:\w+/)*\w+\.cuh?|\d+_[a-z]\w+)(?![\w/]|\.\w)")
_EXPERIMENTS = "gpubook.experiments"


class Module:
    """A module of the experiments, or the Python cells of a notebook."""

    def __init__(self, statements: Sequence[ast.stmt]) -> None:
        self.statements = statements
        self.imports: dict[str, str] = {}
        self.bound: dict[str, list[ast.stmt]] = {}
        for statement in statements:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                self.bound.setdefault(statement.name, []).append(statement)
            for node in ast.walk(statement):
                if isinstance(node, ast.ImportFrom):
                    self.imports |= {
                        one.asname or one.name: f"{node.module}.{one.name}" for one in node.names
                    }
                elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and _is_stored(node):
                    self.bound.setdefault(ast.unparse(node), []).append(statement)

    def follow(self, names: Sequence[str]) -> tuple["Module", list[ast.stmt], int] | None:
        """Where a dotted name is defined, by which statements, and how many of its parts are left over."""
        if names[0] in self.bound:
            return self, self.bound[names[0]], len(names) - 1
        path = [*self.imports.get(names[0], "").split("."), *names[1:]]
        for length in reversed(range(1, len(path))):
            if module := _experiment(".".join(path[:length])):
                return module.follow(path[length:]) if module is not self else None
        return None


def _is_stored(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)


@functools.cache
def _experiment(name: str) -> Module | None:
    if name.startswith(_EXPERIMENTS):
        stem = PACKAGE.parent.joinpath(*name.split("."))
        for path in stem / "__init__.py", stem.with_suffix(".py"):
            if path.is_file():
                return Module(ast.parse(path.read_text(encoding="utf-8")).body)
    return None


def _dotted(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Attribute) and (before := _dotted(node.value)):
        return [*before, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def nodes_reached(module: Module, statements: Sequence[ast.stmt], seen: set[ast.stmt]) -> Iterator[ast.AST]:
    """Those of the statements, and of all that they refer to."""
    for statement in statements:
        if statement in seen:
            continue
        seen.add(statement)
        for node in ast.walk(statement):
            yield node
            if (names := _dotted(node)) and (found := module.follow(names)):
                yield from nodes_reached(found[0], found[1], seen)


def files_named(files: KernelFiles, nodes: Iterable[ast.AST]) -> list[str]:
    strings = (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return list(filter(None, map(files.named, filter(FILE_NAME.fullmatch, strings))))


@dataclass(frozen=True)
class Uses:
    """`run` are the files that the page's code loads or includes, and `mentioned` those that it names.

    `own` are the names that mean something of the page's own, whatever a file may define.
    """

    files: KernelFiles
    python: Module
    run: list[str]
    mentioned: list[str]
    own: set[str]
    reused: set[str]

    def kernel(self, names: Sequence[str]) -> tuple[Place, int] | None:
        """The kernel that a dotted Python name holds, and which of its parts names it."""
        if names[0] in self.reused or not (found := self.python.follow(names)):
            return None
        match found[1]:
            case [
                ast.Assign(
                    value=ast.Call(ast.Attribute(attr="load"), [ast.Constant(str(path)), *more]) as call
                )
            ]:
                if file := self.files.named(path):
                    chosen = [
                        ast.unparse(one).strip("'") for one in (*more, *(k.value for k in call.keywords))
                    ]
                    line = self.files.defined[file].get(chosen[0]) if chosen else None
                    return Place(file, line), len(names) - 1 - found[2]
        return None


def _cells(path: Path) -> tuple[str, list[str]]:
    """All of a page's text, and its code cells."""
    text = path.read_text(encoding="utf-8")
    if path.suffix != ".ipynb":
        return text, re.findall(r"^```\{code-cell\}.*\n(?::.*\n)*\n*((?s:.*?))^```", text, re.MULTILINE)
    cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(text)["cells"]]
    return "\n".join(source for _, source in cells), [source for kind, source in cells if kind == "code"]


@functools.cache
def of_page(files: KernelFiles, path: Path) -> Uses:
    text, cells = _cells(path)
    statements: list[ast.stmt] = []
    included, own = list[str](), set[str]()
    for cell in cells:
        if cell.startswith("%%"):
            included += (headers := files.included(cell))
            theirs = files.places(files.with_headers(headers)).keys() - definitions(cell).keys()
            own |= set(re.findall(r"\w+", without_comments(cell))) - theirs
        else:
            with contextlib.suppress(SyntaxError):  # a cell of IPython's, with a magic or a shell command
                statements += ast.parse(cell).body
    python = Module(statements)
    nodes = [node for statement in statements for node in ast.walk(statement)]
    stored = [ast.unparse(node) for node in nodes if _is_stored(node)]
    stored += [node.arg for node in nodes if isinstance(node, ast.arg)] + list(python.imports)
    stored += [node.name for node in nodes if isinstance(node, ast.FunctionDef)]

    run = files.with_headers([*files_named(files, nodes_reached(python, statements, set())), *included])
    mentioned = [file for name in FILE_NAME.findall(text) if (file := files.named(name, run))]
    reused = {name for name in stored if stored.count(name) > 1}
    # As in `project = kernels["project"]`, where the page's name and the file's mean one thing.
    picked = {name for name, (first, *_) in python.bound.items() if f"['{name}']" in ast.unparse(first)}
    return Uses(files, python, run, mentioned, own | (set(stored) - picked), reused)
