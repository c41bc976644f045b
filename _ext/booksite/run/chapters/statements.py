"""A chapter's code, statement by statement, and what each statement needs of those before it.

The code is read and not run. Where that leaves a doubt, a statement is taken to need more and not less.
"""

import ast
import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from booksite.kernel_files import KernelFiles
from booksite.kernel_uses import Module, files_named, nodes_reached
from gpubook.compiler.text import without_comments

MAGIC = re.compile(r"%%cuda\b")
_KERNEL = re.compile(r"\b__global__\b[^;{}]*?(\w+)\s*\((?:[^()]|\([^()]*\))*\)\s*\{")
_SCOPES = ast.FunctionDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass(eq=False)
class Statement:
    """One of a cell's outermost statements, or a whole `%%cuda` cell, which has no `node`.

    `text` is its `code` with the comments round it. `words` and `files` are the names and kernel files that
    it mentions, itself or through the experiments.
    """

    cell: int
    text: str
    code: str
    node: ast.stmt | None
    binds: set[str]
    reads: set[str] = field(default_factory=set)
    changes: set[str] = field(default_factory=set)  # in place, as `times[name] = ...` does
    words: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    needs: list["Statement"] = field(default_factory=list)  # itself too; a definition needs nothing yet

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.Import | ast.ImportFrom | None)


def kernel_names(text: str) -> list[str]:
    return _KERNEL.findall(without_comments(text))


class Code:
    def __init__(self, files: KernelFiles, cells: dict[int, str]) -> None:
        """`cells` has the text of each code cell, by its index in the notebook."""
        self._files, self._imports = files, Module([])
        self.statements: list[Statement] = []
        for index, text in cells.items():
            with contextlib.suppress(SyntaxError):  # another magic, or a shell command
                self.append(index, text)

    def append(self, cell: int, text: str) -> list[Statement]:
        """Returns the cell's statements. A shallow copy that was made before does not get them."""
        first, self.statements = len(self.statements), [*self.statements]
        if MAGIC.match(text):
            included = set(self._files.with_headers(self._files.included(text)))
            self.statements.append(Statement(cell, text, text, None, set(kernel_names(text)), files=included))
            return self.statements[first:]
        nodes, lines, start = ast.parse(text).body, text.splitlines(), 0
        imports, self._imports = self._imports.imports | Module(nodes).imports, Module([])
        self._imports.imports = imports
        for node in nodes:
            self._add(
                cell, "\n".join(lines[start : node.end_lineno]), ast.get_source_segment(text, node), node
            )
            start = node.end_lineno or start
        return self.statements[first:]

    def _add(self, cell: int, text: str, code: str | None, node: ast.stmt) -> None:
        reached = list(nodes_reached(self._imports, [node], set()))
        reads, binds = _reads(node), _binds(node)
        if isinstance(node, ast.For | ast.With | ast.Try):
            reads -= binds
        statement = Statement(cell, text, code or text, node, binds, reads, set(_changes(node)) & reads)
        statement.words = {one.id for one in reached if isinstance(one, ast.Name)}
        statement.words |= {one.attr for one in reached if isinstance(one, ast.Attribute)}
        statement.files = set(self._files.with_headers(files_named(self._files, reached)))
        self.statements.append(statement)
        if not statement.is_definition:  # it changes what the functions that it calls change
            statement.needs = self.needed([statement])
            called = [one for one in statement.needs if isinstance(one.node, ast.FunctionDef)]
            statement.changes.update(*(one.changes for one in called))

    def needed(self, roots: Iterable[Statement]) -> list[Statement]:
        """The roots, and all that gives their names a value, in the chapter's order."""
        waiting = [(root, self.statements.index(root)) for root in roots]
        seen: set[tuple[Statement, int]] = set()
        while waiting:
            statement, when = visit = waiting.pop()
            if visit not in seen:
                seen.add(visit)
                for source in (one for name in statement.reads for one in self._sources(name, when)):
                    # A function looks its names up when it is called.
                    waiting.append((source, when if source.is_definition else self.statements.index(source)))
        found = {statement for statement, _ in seen}
        return [statement for statement in self.statements if statement in found]

    def _sources(self, name: str, when: int) -> Sequence[Statement]:
        changers: list[Statement] = []
        for statement in reversed(self.statements[:when]):
            if name in statement.binds:
                return [statement] if statement.is_definition else [statement, *changers]
            if name in statement.changes and not statement.is_definition:
                changers.append(statement)
        return []


def _binds(node: ast.AST) -> set[str]:
    """In the scope that holds it."""
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.FunctionDef(name=name) | ast.arg(arg=name):
            return {name}
        case ast.alias():
            return {(node.asname or node.name).partition(".")[0]}
    return set() if isinstance(node, _SCOPES) else set().union(*map(_binds, ast.iter_child_nodes(node)))


def _reads(node: ast.AST) -> set[str]:
    """From the scope that holds it."""
    match node:
        case ast.Name(id=name, ctx=ast.Load()):
            return {name}
        case ast.AugAssign(target=ast.Name(id=name)):
            return {name} | _reads(node.value)
    parts = list(ast.iter_child_nodes(node))
    names = set[str]().union(*map(_reads, parts))
    if isinstance(node, _SCOPES):
        names = names.difference(*map(_binds, parts))
    return names | _reads(node.args) if isinstance(node, ast.FunctionDef | ast.Lambda) else names


def _changes(statement: ast.stmt) -> Iterator[str]:
    """The names in `a[i] = ...`, `a.b = ...` and `a.append(...)`, however deep the target."""
    for node in ast.walk(statement):
        match node:
            case (
                ast.Subscript(target, ctx=ast.Store())
                | ast.Attribute(target, ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(target)))
            ):
                while isinstance(target, ast.Subscript | ast.Attribute):
                    target = target.value
                if isinstance(target, ast.Name):
                    yield target.id
