"""Describes the reader's variables in DWARF, the form in which compiler/declarations.py reads NVRTC's."""

from collections.abc import Iterable
from typing import Any

from gpubook.compiler.clang.lowering.function import Lowered
from gpubook.compiler.clang.lowering.metadata import Metadata
from gpubook.compiler.clang.lowering.syntax import Global, symbol, unescaped
from gpubook.compiler.clang.lowering.types import Type
from gpubook.compiler.dwarf import Entry, Location

# DWARF's numbers for tags, attributes, encodings, forms and operations.
_ARRAY, _PARAMETER, _UNIT, _TYPEDEF, _RANGE, _NUMBER, _FUNCTION, _VARIABLE = 1, 5, 17, 22, 33, 36, 46, 52
_TAGS = {
    **{"array_type": _ARRAY, "class_type": 2, "enumeration_type": 4, "member": 13, "pointer_type": 15},
    **{"reference_type": 16, "structure_type": 19, "union_type": 23, "inheritance": 28},
    **{"rvalue_reference_type": 66, "const_type": 38},
}
_LOCATION, _NAME, _SIZE, _BITS, _START, _COUNT, _OFFSET, _FILE, _LINE = 2, 3, 11, 13, 17, 55, 56, 58, 59
_ENCODING, _TYPE = 62, 73
_ENCODINGS = {"DW_ATE_boolean": 2, "DW_ATE_float": 4, "DW_ATE_signed": 5, "DW_ATE_signed_char": 6}
_FLOAT, _UNSIGNED = 4, 7
_FORMS = {str: 0x08, Location: 0x09, int: 0x0F, Entry: 0x13}
_ADDRESS, _PLUS, _REGISTER = 0x03, 0x23, 0x90
_HEADER_SIZE = 11


def sections(functions: Iterable[Lowered], variables: Iterable[Global], metadata: Metadata) -> str:
    entries = _Entries(metadata)
    for variable in variables:
        entries.add_global(variable)
    for function in functions:
        entries.add_function(function)
    return _Encoder().sections(entries.unit)


class _Entries:
    def __init__(self, metadata: Metadata) -> None:
        self.unit = Entry(_UNIT, {})
        self._metadata = metadata
        self._types: dict[str, Entry] = {}

    def add_global(self, variable: Global) -> None:
        location = Location(symbol(variable.name))
        if node := self._metadata[variable.place].get("var"):
            if "name" in self._metadata[node]:
                self.unit.children.append(self._variable(node, location))
        elif variable.space == "shared":  # Clang does not describe an `extern` one
            attributes = {_LOCATION: location, _TYPE: self._from_layout(variable.type)}
            self.unit.children.append(Entry(_VARIABLE, attributes))

    def add_function(self, lowered: Lowered) -> None:
        function, metadata = lowered.function, self._metadata
        children = [
            self._variable(node, lowered.locations.get(address, Location()))
            for address, node in function.variables.items()
            if metadata.is_own(node) or metadata[node].get("scope") == function.place
        ]
        self.unit.children.append(Entry(_FUNCTION, {_NAME: symbol(function.name), _START: 0}, children))

    def _variable(self, node: str, location: Location) -> Entry:
        fields = self._metadata[node]
        attributes = {_LOCATION: location, **self._name_and_type(fields, "type")}
        if self._metadata.is_own(node):
            attributes |= {_FILE: 1, _LINE: int(fields.get("line", 0))}
        return Entry(_PARAMETER if "arg" in fields else _VARIABLE, attributes)

    def _name_and_type(self, fields: dict[str, str], key: str) -> dict[int, Any]:
        attributes: dict[int, Any] = {}
        if "name" in fields:
            attributes[_NAME] = unescaped(fields["name"]).decode(errors="replace")
        if fields.get(key, "null") != "null":
            attributes[_TYPE] = self._type(fields[key])
        return attributes

    def _type(self, node: str) -> Entry:
        if node not in self._types:
            self._types[node] = entry = Entry(_TYPEDEF, {})  # before its members, which may point to it
            self.unit.children.append(entry)
            self._describe(node, entry)
        return self._types[node]

    def _describe(self, node: str, entry: Entry) -> Entry:
        metadata, fields = self._metadata, self._metadata[node]
        entry.tag = _TAGS.get(fields.get("tag", "").removeprefix("DW_TAG_"), _TYPEDEF)
        entry.attributes = self._name_and_type(fields, "baseType")
        entry.attributes |= {
            _SIZE: int(fields.get("size", 0)) // 8,
            _OFFSET: int(fields.get("offset", 0)) // 8,
        }
        if "encoding" in fields:
            entry.tag, entry.attributes[_ENCODING] = _NUMBER, _ENCODINGS.get(fields["encoding"], _UNSIGNED)
        if "DIFlagBitField" in fields.get("flags", ""):
            entry.attributes[_BITS] = int(fields.get("size", 0))
        for element in metadata.items(fields.get("elements", "")):
            if metadata.kind(element) == "!DISubrange":
                count = metadata[element].get("count", "")
                entry.children.append(Entry(_RANGE, {_COUNT: int(count) if count.isdigit() else 0}))
            elif _takes_room(metadata[element]):
                entry.children.append(self._describe(element, Entry(_TYPEDEF, {})))
        return entry

    def _from_layout(self, type_: Type) -> Entry:
        """The IR's type has the sizes, which are all that a message about an index needs."""
        if type_.kind == "array":
            ranges = [Entry(_RANGE, {_COUNT: type_.count})]
            entry = Entry(_ARRAY, {_TYPE: self._from_layout(type_.members[0])}, ranges)
        else:
            entry = Entry(_NUMBER, {_SIZE: type_.size, _ENCODING: _FLOAT if type_.kind == "f" else _UNSIGNED})
        self.unit.children.append(entry)
        return entry


class _Encoder:
    """Gathers bytes. A symbol stands for the eight of its address."""

    def __init__(self) -> None:
        self._data = bytearray(_HEADER_SIZE)
        self._symbols: dict[int, str] = {}
        self._positions: dict[Entry, int] = {}
        self._references: dict[int, Entry] = {}
        self._abbreviations: dict[bytes, int] = {}

    def sections(self, unit: Entry) -> str:
        data = self._data
        self._add(unit)
        data[:_HEADER_SIZE] = (len(data) - 4).to_bytes(4, "little") + bytes([2, 0, 0, 0, 0, 0, 8])
        for position, entry in self._references.items():
            data[position : position + 4] = self._positions[entry].to_bytes(4, "little")
        info, start = [], 0
        for position, name in self._symbols.items():
            info += [_directive(data[start:position]), f".b64 {name}"]
            start = position + 8
        info.append(_directive(data[start:]))
        table = b"".join(_leb128(code) + form for form, code in self._abbreviations.items()) + b"\0"
        lines = [".section .debug_abbrev {", _directive(table), "}", ".section .debug_info {", *info, "}"]
        return "\n".join(lines)

    def _add(self, entry: Entry) -> None:
        data = self._data
        self._positions[entry] = len(data)
        forms = (byte for name, value in entry.attributes.items() for byte in (name, _FORMS[type(value)]))
        form = bytes([entry.tag, bool(entry.children), *forms, 0, 0])
        data += _leb128(self._abbreviations.setdefault(form, len(self._abbreviations) + 1))
        for value in entry.attributes.values():
            if isinstance(value, Entry):
                self._references[len(data)] = value
                data += bytes(4)
            elif isinstance(value, Location):
                self._add_location(value)
            else:
                data += value.encode() + b"\0" if isinstance(value, str) else _leb128(value)
        for child in entry.children:
            self._add(child)
        data += b"\0" * bool(entry.children)

    def _add_location(self, location: Location) -> None:
        numbers = (int.from_bytes(register.encode(), "big") for register in location.registers)
        code = b"".join(bytes([_REGISTER]) + _leb128(number) for number in numbers)
        if location.symbol:
            code = bytes([_ADDRESS, *bytes(8), _PLUS]) + _leb128(location.offset)
        self._data += _leb128(len(code))
        if location.symbol:
            self._symbols[len(self._data) + 1] = location.symbol
        self._data += code


def _takes_room(element: dict[str, str]) -> bool:
    is_data = element.get("tag") in ("DW_TAG_member", "DW_TAG_inheritance")
    return is_data and "DIFlagStaticMember" not in element.get("flags", "")


def _leb128(number: int) -> bytes:
    shifts = range(0, number.bit_length() or 1, 7)
    return bytes(number >> shift & 0x7F | 0x80 * (shift != shifts[-1]) for shift in shifts)


def _directive(data: bytes | bytearray) -> str:
    return ".b8 " + ",".join(map(str, data))
