"""A function's syntax tree, and the names that it reads, in a form that every Python version agrees on."""

import ast
import dis
import functools
import inspect
import linecache
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from gpubook.errors import MeasurementError

_IGNORED_FIELDS = {"annotation", "returns", "type_comment", "kind", "ctx", "type_params"}


def tree(function: FunctionType, may_be_a_lambda: bool = False) -> ast.FunctionDef:
    if function.__code__.co_name == "<lambda>":
        if may_be_a_lambda:
            return _lambda(function.__code__)
        raise MeasurementError(
            "A measurement cannot depend on a lambda made outside it. Write it as a `def`."
        )
    return _parse(function.__code__, function.__code__.co_filename)


def canonical(node: Any) -> Any:
    """Nested lists, without positions, docstrings, annotations or empty fields."""
    if isinstance(node, list):
        return [canonical(item) for item in node if not _says_nothing(item)]
    if isinstance(node, ast.Constant):
        return ["Constant", ascii(node.value)]
    if isinstance(node, ast.AnnAssign) and node.value:
        return canonical(ast.Assign(targets=[node.target], value=node.value))
    if isinstance(node, ast.JoinedStr):  # some versions leave empty strings between an f-string's parts
        return ["JoinedStr", [canonical(p) for p in node.values if getattr(p, "value", None) != ""]]
    if isinstance(node, ast.AST):
        fields = (
            (name, canonical(value)) for name, value in ast.iter_fields(node) if name not in _IGNORED_FIELDS
        )
        return [
            type(node).__name__,
            *([name, value] for name, value in sorted(fields) if value not in (None, [])),
        ]
    return node


def outer_values(function: FunctionType) -> dict[str, Any]:
    """The globals and enclosing variables that the function reads, by name. Built-ins are left out."""
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    values = {name: cell.cell_contents for name, cell in cells}
    return values | {n: function.__globals__[n] for n in global_names(function) if n in function.__globals__}


def global_names(function: FunctionType) -> set[str]:
    return set(_global_names(function.__code__))


def attributes_read(definition: ast.FunctionDef, name: str) -> set[tuple[str, ...]]:
    """Each path by which the function uses `name`: `gb.Kernel.load` gives ("Kernel", "load")."""
    paths: set[tuple[str, ...]] = set()

    def visit(node: ast.AST, path: tuple[str, ...]) -> None:
        if isinstance(node, ast.Attribute):
            visit(node.value, (node.attr, *path))
        elif isinstance(node, ast.Name) and node.id == name:
            paths.add(path)
        else:
            for field, value in ast.iter_fields(node):
                for child in value if isinstance(value, list) else [value]:
                    if isinstance(child, ast.AST) and field not in _IGNORED_FIELDS:
                        visit(child, ())

    for statement in definition.body:
        visit(statement, ())
    return paths


def attribute_names(definition: ast.FunctionDef) -> set[str]:
    return {node.attr for node in ast.walk(definition) if isinstance(node, ast.Attribute)}


def imports(definition: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(definition):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ("." * node.level + f"{node.module or ''}.{alias.name}" for alias in node.names)


@functools.cache
def _parse(code: CodeType, filename: str) -> ast.FunctionDef:
    """`filename` is there for the cache: equal code objects can come from different cells."""
    try:
        text = inspect.getsource(code)
    except OSError:
        raise MeasurementError(
            f"The source of {code.co_name} cannot be read, so an edit to it would go unnoticed. "
            "Define it in a notebook cell or a file."
        ) from None
    # Wrapped, not dedented, so that multi-line strings keep their value.
    indented = text[0] in " \t"
    node = ast.parse("if True:\n" + text).body[0].body[0] if indented else ast.parse(text).body[0]  # type: ignore[attr-defined]
    if not isinstance(node, ast.FunctionDef):
        raise MeasurementError(f"{code.co_name} must be a plain `def` for a measurement to use it.")
    return node


def _lambda(code: CodeType) -> ast.FunctionDef:
    """As a `def`. Of several on one line, it is the one whose body its instructions come from."""
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if c is not None and (c, d) != (0, 0)]
    holders = [
        node
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        if _compiles_to(node, code)
        or any(_span(part) in spans for part in ast.walk(node.body) if isinstance(part, ast.expr))
    ]
    if not holders:
        raise MeasurementError("The source of a lambda cannot be read. Write it as a `def`.")
    definition = ast.parse("def _(): return").body[0]
    assert isinstance(definition, ast.FunctionDef)
    definition.args, definition.body = holders[0].args, [ast.Return(holders[0].body)]
    return definition


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    """From Python 3.12, one that only returns a constant has no instruction in its body."""
    outer = compile(ast.Expression(node), "", "eval")
    alone = [constant for constant in outer.co_consts if isinstance(constant, CodeType)][-1]
    parts = ("co_code", "co_consts", "co_names", "co_varnames")
    return all(repr(getattr(alone, part)) == repr(getattr(code, part)) for part in parts)


def _span(node: ast.expr) -> tuple[object, object]:
    return (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)


def _says_nothing(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (i.argval for i in dis.get_instructions(code) if i.opname in ("LOAD_GLOBAL", "LOAD_NAME"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
