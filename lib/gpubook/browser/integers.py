"""Gives a script the integers that it would have in a notebook.

NumPy's default integer has 32 bits under wasm32. There `np.arange(100_000) ** 2` and `counts.sum()` would
wrap in silence, and a kernel would take other arrays than in the notebook. The default is compiled into
NumPy, so the script is rewritten: its calls of NumPy, and its arithmetic on booleans, come here.
"""

import ast
import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

_ALIASES = {"int_": "int64", "intp": "int64", "long": "int64", "uint": "uint64", "uintp": "uint64"}
_ALIASES["ulong"] = "uint64"
_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Pow: "pow", ast.LShift: "lshift"}
_TOTALS = {"sum", "prod", "cumsum", "cumprod", "cumulative_sum", "cumulative_prod", "trace"}
_TOTALS |= {"nansum", "nanprod", "nancumsum", "nancumprod", "reduce", "accumulate", "reduceat"}
# They give positions or counts, whatever they are given.
_INDICES = {"argsort", "argmax", "argmin", "nanargmax", "nanargmin", "argpartition", "argwhere", "nonzero"}
_INDICES |= {"flatnonzero", "count_nonzero", "bincount", "searchsorted", "digitize", "lexsort", "histogram"}
_ALWAYS_NARROW = {"frexp", "load"}
_INDEXED = {"mgrid", "ogrid", "r_", "c_"}
_NARROW = (np.dtype(np.int32), np.dtype(np.uint32))


class Widener(ast.NodeTransformer):
    """The script then needs `NAMES` among its globals."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        node.func = _call("__wide_function__", node.func, node.func)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in _OPERATORS:
            return node
        return _call(
            "__wide_operator__", node, ast.Constant(_OPERATORS[type(node.op)]), node.left, node.right
        )

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        match node:
            case ast.Compare(ast.Attribute(attr="dtype"), [ast.Eq() | ast.NotEq()], [ast.Name("int")]):
                node.comparators = [ast.Constant("int64")]
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if isinstance(node.value, ast.Name) and node.value.id in ("np", "numpy"):
            node.attr = _ALIASES.get(node.attr, node.attr)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if (
            isinstance(node.value, ast.Attribute)
            and node.value.attr in _INDEXED
            and isinstance(node.ctx, ast.Load)
        ):
            method = ast.Attribute(node.value, "__getitem__", ast.Load())
            node.value = _call("__wide_items__", node, method)
        return node

    def visit_MatchValue(self, node: ast.MatchValue) -> ast.AST:
        return node  # a pattern may hold no call


def _call(name: str, place: ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), list(arguments), []), place)


def _operator(name: str, left: Any, right: Any) -> Any:
    if type(left) is int and _is_boolean(right):
        left = np.int64(left)
    elif type(right) is int and _is_boolean(left) and name != "pow":
        right = np.int64(right)
    return getattr(operator, name)(left, right)


def _is_boolean(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype == bool


def _function(function: Any) -> Any:
    owner = getattr(function, "__self__", None)
    homes = (getattr(function, "__module__", None), type(function).__module__, type(owner).__module__)
    is_numpys = any(isinstance(home, str) and home.partition(".")[0] == "numpy" for home in homes)
    is_a_number_type = isinstance(function, type) and issubclass(function, np.generic)
    return functools.partial(_widely, function, owner) if is_numpys and not is_a_number_type else function


def _widely(function: Callable[..., Any], owner: Any, /, *given: Any, **named: Any) -> Any:
    name = getattr(function, "__name__", "")
    arguments, options = [_type(value) for value in given], {key: _type(named[key]) for key in named}
    if name in _TOTALS and options.get("dtype") is None:
        options |= _type_of_a_total(name, owner, arguments, options)
    try:
        result = function(*arguments, **options)
    except TypeError as error:  # such as `bincount` and `repeat`, which take only the default integer
        if "dtype('int64') to dtype('int32')" not in str(error) or "'safe'" not in str(error):
            raise
        return _with_narrow_counts(function, owner, name, arguments, options)
    if name == "unique" and isinstance(result, tuple):
        return result[0], *_widened(result[1:])
    is_own = name in _INDICES or (name == "where" and len(arguments) == 1)
    is_asked_for = name in _ALWAYS_NARROW or any(_mentions([owner, arguments, [*options.values()]]))
    return _widened(result) if is_own or not is_asked_for else result


def _type(value: Any) -> Any:
    return (
        np.int64 if value is int or (isinstance(value, str) and value in ("int", "int_", "intp")) else value
    )


def _type_of_a_total(name: str, owner: Any, arguments: list[Any], options: dict[str, Any]) -> dict[str, Any]:
    is_method = isinstance(owner, np.ndarray | np.generic)
    operands = [owner, *arguments] if is_method else arguments
    is_other_ufunc = isinstance(owner, np.ufunc) and owner not in (np.add, np.multiply)
    has_dtype = len(operands) > {"trace": 4, "reduceat": 3}.get(name, 2)
    if is_other_ufunc or has_dtype or not operands or options.get("out") is not None:
        return {}
    kind = np.asarray(operands[0]).dtype.kind
    return {"dtype": np.uint64 if kind == "u" else np.int64} if kind in "biu" else {}


def _with_narrow_counts(
    function: Callable[..., Any], owner: Any, name: str, arguments: list[Any], options: dict[str, Any]
) -> Any:
    def narrowed(value: Any) -> Any:
        is_wide = isinstance(value, np.ndarray) and value.dtype == np.int64
        return value.astype(np.int32, casting="same_value") if is_wide else value

    data = int(name == "repeat" and not isinstance(owner, np.ndarray))
    counts = {key: value if key == "weights" else narrowed(value) for key, value in options.items()}
    result = function(*arguments[:data], *map(narrowed, arguments[data:]), **counts)
    return result if name == "repeat" else _widened(result)


def _mentions(value: Any) -> Iterator[bool]:
    """Whether a 32-bit integer was given or named, and so is no accident of the default."""
    if isinstance(value, list | tuple):
        for item in value if len(value) < 1000 else value[:1]:
            yield from _mentions(item)
    elif isinstance(value, np.ndarray | np.generic):
        # Two narrower integers, or a record's member, may make one too.
        yield value.dtype.kind == "V" or (value.dtype.kind in "iu" and value.itemsize <= 4)
    elif isinstance(value, str | type | np.dtype):
        try:
            yield np.dtype(value).kind == "V" or np.dtype(value) in _NARROW
        except (TypeError, ValueError, SyntaxError):
            yield False
    else:  # such as an array.array, which says what it holds
        yield hasattr(value, "typecode") or isinstance(value, memoryview)


def _widened(result: Any) -> Any:
    if type(result) in (tuple, list):
        return type(result)(map(_widened, result))
    if isinstance(result, np.ndarray | np.generic) and result.dtype == np.int32:
        return result.astype(np.int64)
    return result


class _Items:
    """For `np.mgrid[...]` and its kin."""

    def __init__(self, method: Callable[[Any], Any]) -> None:
        self._method = _function(method)

    def __getitem__(self, key: Any) -> Any:
        return self._method(key)


NAMES = {"__wide_function__": _function, "__wide_operator__": _operator, "__wide_items__": _Items}
