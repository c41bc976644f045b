"""The variables of a source as the compiler understood them: names, lines, types and places."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from gpubook.compiler import dwarf
from gpubook.compiler.dwarf import Entry, Location
from gpubook.compiler.number_types import LIBRARY_NUMBERS, number_type

# DWARF's numbers for tags, attributes and encodings.
_ARRAY, _PARAMETER, _MEMBER, _POINTER, _BASE_CLASS, _FUNCTION, _VARIABLE = 1, 5, 13, 15, 28, 46, 52
_RECORDS, _ADDRESSES, _ENUM, _NUMBER = (2, 19, 23), (_POINTER, 16, 66), 4, 36
_LOCATION, _NAME, _SIZE, _BITS, _UPPER_BOUND, _ORIGIN, _COUNT, _OFFSET = 2, 3, 11, 13, 47, 49, 55, 56
_FILE, _LINE, _ENCODING, _SPECIFICATION, _TYPE, _START, _SYMBOL = 58, 59, 62, 71, 73, 17, 0x2007
_INLINED, _END, _CALL_FILE, _CALL_LINE, _CONST = 29, 18, 88, 89, 38
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i"}

# Starts the name of a pointer that is there only to show the type of a shared variable.
STAND_IN = "gb_type_of_"


@dataclass(frozen=True, eq=False)
class Declaration:
    """`line` is 0 outside the reader's own file. An array's `dtype` has a shape, and a struct's has fields.

    `pointee` is the type that a pointer, or an array of pointers, points to.
    """

    name: str
    line: int
    dtype: np.dtype[Any]
    pointee: np.dtype[Any] | None
    location: Location
    is_parameter: bool


@dataclass(frozen=True)
class Inlined:
    """The code between two PTX labels was inlined for a call at `line`, or at 0 in another file."""

    start: str
    end: str
    line: int


@dataclass
class Declarations:
    """`in_memory` lists the variables at each PTX symbol, and `in_function` those of each PTX function.

    `inlined` has outer calls before those inside them.
    """

    in_memory: dict[str, list[Declaration]] = field(default_factory=dict)
    in_function: dict[str, list[Declaration]] = field(default_factory=dict)
    inlined: dict[str, list[Inlined]] = field(default_factory=dict)
    structs: set[np.dtype[Any]] = field(default_factory=set)


@functools.lru_cache(maxsize=64)
def declarations(ptx: str, filename: str) -> Declarations:
    """From PTX that was built with `-G`. Other PTX has none."""
    own, types, found = own_files(ptx, filename), _Types(), Declarations()
    for function, entry in (pair for unit in dwarf.read(ptx) for pair in _by_function(unit, "")):
        attributes = entry.attributes
        if entry.tag == _INLINED and _START in attributes:
            line = attributes.get(_CALL_LINE, 0) if attributes.get(_CALL_FILE) in own else 0
            found.inlined.setdefault(function, []).append(Inlined(attributes[_START], attributes[_END], line))
        elif entry.tag in (_VARIABLE, _PARAMETER):
            location, type_ = attributes.get(_LOCATION), _inherited(entry, _TYPE)
            declaration = Declaration(
                _inherited(entry, _NAME) or "",
                _inherited(entry, _LINE) if _inherited(entry, _FILE) in own else 0,
                types[type_],
                types.pointee(type_),
                location if isinstance(location, Location) else Location(),
                entry.tag == _PARAMETER,
            )
            found.in_function.setdefault(function, []).append(declaration)
            found.in_memory.setdefault(declaration.location.symbol, []).append(declaration)
    found.structs = {dtype for dtype in types.values() if dtype.names}
    return found


def own_files(ptx: str, filename: str) -> set[int]:
    """The numbers by which the PTX knows this file. Its paths may have either kind of slash."""
    files = re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx)
    return {int(n) for n, path in files if PureWindowsPath(path).name == PureWindowsPath(filename).name}


def padding(dtype: np.dtype[Any]) -> np.ndarray[Any, np.dtype[np.bool_]]:
    """For each byte of the type, whether it may rightly hold no value. In a union, any member's spare may."""
    if dtype.subdtype:
        return np.tile(padding(dtype.base), dtype.itemsize // max(dtype.base.itemsize, 1))
    uses = np.zeros(dtype.itemsize, int)
    for member, offset, *_ in (dtype.fields or {}).values():
        uses[offset : offset + member.itemsize] += ~padding(member)
    return np.zeros(dtype.itemsize, bool) if dtype.names is None else uses < max(uses.max(initial=0), 1)


def _by_function(entry: Entry, function: str) -> Iterator[tuple[str, Entry]]:
    """Every entry, with the symbol of the PTX function that it stands in."""
    for child in entry.children:
        if child.tag != _FUNCTION:
            yield function, child
            yield from _by_function(child, function)
        elif _START in child.attributes:
            yield from _by_function(child, _inherited(child, _SYMBOL) or _inherited(child, _NAME))


def _inherited(entry: Entry | None, attribute: int) -> Any:
    """An inlined copy of a variable, and the definition of a member, leave most to the original."""
    while entry and attribute not in entry.attributes:
        entry = entry.attributes.get(_ORIGIN) or entry.attributes.get(_SPECIFICATION)
    return entry.attributes[attribute] if entry else None


def _is_const(entry: Entry | None) -> bool:
    while entry and entry.tag not in (_CONST, _ENUM, *_ADDRESSES, *_RECORDS):
        entry = entry.attributes.get(_TYPE)
    return entry is not None and entry.tag == _CONST


class _Types(dict[Entry | None, np.dtype[Any]]):
    """NumPy's form of each C++ type. One that it cannot express becomes plain bytes."""

    def pointee(self, entry: Entry | None) -> np.dtype[Any] | None:
        while entry and entry.tag != _POINTER:
            entry = entry.attributes.get(_TYPE)
        return self[entry.attributes.get(_TYPE)] if entry else None

    def __missing__(self, entry: Entry | None) -> np.dtype[Any]:
        self[entry] = np.dtype("V0") if entry is None else self._convert(entry)
        return self[entry]

    def _convert(self, entry: Entry) -> np.dtype[Any]:
        attributes = entry.attributes
        size = attributes.get(_SIZE, 0)
        if entry.tag in _ADDRESSES:
            target = attributes.get(_TYPE)  # it may be a struct that is being converted, so that waits
            return np.dtype(
                np.uint64, metadata={"pointee": lambda: self[target], "is_const": _is_const(target)}
            )
        if entry.tag in (_NUMBER, _ENUM):
            kind = "i" if entry.tag == _ENUM else _KINDS.get(attributes.get(_ENCODING, 0), "u")
            return np.dtype(f"{kind if size in (1, 2, 4, 8) else 'V'}{size}")
        if entry.tag in _RECORDS:
            name = LIBRARY_NUMBERS.get(attributes.get(_NAME, ""))
            return number_type(name) if name else np.dtype(self._record(entry, size))
        inner = self[attributes.get(_TYPE)]
        if entry.tag != _ARRAY or not inner.itemsize:
            return inner
        bounds = (child.attributes for child in entry.children)
        shape = [bound.get(_COUNT, bound.get(_UPPER_BOUND, -1) + 1) for bound in bounds]
        known = tuple(n if isinstance(n, int) and n * inner.itemsize < 2**31 else 0 for n in shape)
        return np.dtype((inner.base, known + inner.shape))

    def _record(self, entry: Entry, size: int) -> Any:
        members = {}
        for number, child in enumerate(entry.children):
            place = child.attributes.get(_OFFSET)
            if child.tag in (_MEMBER, _BASE_CLASS) and place is not None and _BITS not in child.attributes:
                dtype, offset = self[child.attributes.get(_TYPE)], getattr(place, "offset", place)
                if offset + dtype.itemsize <= size:
                    members[child.attributes.get(_NAME) or f"part {number}"] = dtype, offset
        formats, offsets = ([member[i] for member in members.values()] for i in (0, 1))
        return {"names": list(members), "formats": formats, "offsets": offsets, "itemsize": size}
