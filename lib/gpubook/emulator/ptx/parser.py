"""Turns the text of a PTX module into its syntax. It knows no opcode, so it rejects none."""

import math
import re
from collections import ChainMap
from collections.abc import Iterator
from pathlib import PureWindowsPath

from gpubook.compiler.declarations import Inlined, declarations, own_files
from gpubook.emulator.ptx.syntax import (
    NO_LINE,
    Address,
    Function,
    Group,
    Immediate,
    Instruction,
    Line,
    Module,
    Negated,
    Operand,
    Symbol,
    Variable,
)
from gpubook.emulator.ptx.types import TYPES

_IGNORED = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/|\.section\s[^{]*\{[^}]*\}', re.S)
_STATEMENT = re.compile(
    r"""\s*(?:
        \.(?:version|target|address_size|file)\b[^\n]*
      | \.loc\b(?P<place>[^\n]*)
      | (?P<header>(?:\.\w+\s+)*?\.(?:entry|func)\b[^{;]*)(?=[{;])
      | (?P<open>\{)
      | (?P<close>\})
      | (?P<table>[\w$]+)\s*:\s*\.branchtargets(?P<targets>[^;]*);
      | (?P<label>[\w$]+)\s*:(?!:)
      | (?P<plain>[^;]*);
    )""",
    re.X,
)
_HEADER = re.compile(r"\.(?:entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?(.*)", re.S)
_DECLARATION = re.compile(r"((?:\.\w+\s*(?:\d+\s+)?)+)([^=]*)(?:=(.*))?", re.S)
_INSTRUCTION = re.compile(r"(?:@\s*(!?\s*[%\w$]+)\s+)?([\w.:]+)\s*(.*)", re.S)
_OPERAND = re.compile(r"(?:\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,])+")
_SPACES = ("reg", "param", "local", "shared", "const", "global")

# What a name stands for: a register's width, or the unique name of a variable or label.
Scope = ChainMap[str, tuple[str, int]]


def parse(ptx: str, filename: str) -> Module:
    """`filename` is the reader's own file; code inlined from others counts as the line that calls it."""
    module = Module()
    lines = _Lines(ptx, filename)
    statements = _STATEMENT.finditer(_IGNORED.sub(lambda match: match[1] or " ", ptx))
    header = ""
    for statement in statements:
        if statement["header"]:
            header = statement["header"]
        elif statement["open"]:
            function = _FunctionParser(header, lines).parse(statements)
            module.functions[function.name] = function
        elif statement["plain"]:
            module.variables.update((found.name, found) for found in _declared(statement["plain"]))
    return module


def parse_number(text: str) -> Immediate | None:
    if match := re.fullmatch(r"0([fFdD])([0-9a-fA-F]{8,16})", text):
        return Immediate(int(match[2], 16), 32 if match[1] in "fF" else 64)
    if match := re.fullmatch(r"([-+]?)\s*(0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)U?", text):
        is_octal = match[2].isdigit() and match[2].startswith("0")
        return Immediate(int(match[1] + match[2], 8 if is_octal else 0))
    if re.fullmatch(r"[-+]?(\d+\.\d*|\.\d+|\d+)([eE][-+]?\d+)?", text):
        return Immediate(float(text))
    return None


class _Lines:
    """Follows a function's statements, to know the lines of the reader's own that each comes from.

    An optimized build tells of inlining in its `.loc` directives, and an unoptimized one by labels.
    """

    def __init__(self, ptx: str, filename: str) -> None:
        self._own = own_files(ptx, filename)
        files = re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', ptx)
        self._names = {number: PureWindowsPath(path).name for number, path in files}
        self._inlined = declarations(ptx, filename).inlined
        self._resolved: dict[tuple[str, ...], Line] = {}

    def begin(self, function: str) -> None:
        self._line, self._is_elsewhere, self.file = NO_LINE, False, ""
        self._starts: dict[str, list[Inlined]] = {}
        self._open: list[Inlined] = []
        self._call = NO_LINE
        for inlined in self._inlined.get(function, ()):
            self._starts.setdefault(inlined.start, []).append(inlined)

    @property
    def current(self) -> Line:
        return self._call if self._is_elsewhere and self._call else self._line.called_from(self._call)

    def move_to(self, directive: str) -> None:
        place, *callers = re.findall(r"(?:^|inlined_at)\s+(\d+)\s+(\d+)\s+(\d+)", directive)
        line = self._own_line(place)
        for caller in callers:
            line = line.called_from(self._resolved.get(caller) or self._own_line(caller))
        self._resolved[place], self.file = line, self._names.get(place[0], "")
        self._line, self._is_elsewhere = line or self._line, int(place[0]) not in self._own

    def pass_label(self, label: str) -> None:
        self._open = [call for call in self._open + self._starts.get(label, []) if call.end != label]
        lines = [call.line for call in reversed(self._open) if call.line]
        self._call = Line(lines[0], tuple(lines[1:])) if lines else NO_LINE

    def _own_line(self, place: tuple[str, ...]) -> Line:
        return Line(int(place[1])) if int(place[0]) in self._own else NO_LINE


class _FunctionParser:
    def __init__(self, header: str, lines: _Lines) -> None:
        results, name, parameters, attributes = _HEADER.findall(header)[0]
        self._function = Function(name, _parameters(parameters), _parameters(results))
        if bounds := re.search(r"\.(?:max|req)ntid([\d\s,]+)", attributes):
            self._function.most_threads = math.prod(map(int, bounds[1].split(",")))
        if cluster := re.search(r"\.reqnctapercluster([\d\s,]+)", attributes):
            self._function.cluster = tuple(map(int, cluster[1].split(",")))
        for variable in self._function.parameters + self._function.results:
            self._function.variables[variable.name] = variable
        self._lines = lines
        self._scopes_opened = 0

    def parse(self, statements: Iterator[re.Match[str]]) -> Function:
        self._lines.begin(self._function.name)
        # Operands wait until every label is known, since a branch may go forwards.
        for statement, scope, line, file in list(self._walk(statements, ChainMap(), suffix="")):
            if statement["label"]:
                self._function.body.append(scope[statement["label"]][0])
            elif statement["table"]:
                labels = [scope[label.strip()][0] for label in statement["targets"].split(",")]
                self._function.jump_tables[statement["table"]] = labels
            else:
                self._function.body.append(self._instruction(statement["plain"], scope, line, file))
        return self._function

    def _walk(
        self, statements: Iterator[re.Match[str]], scope: Scope, suffix: str
    ) -> Iterator[tuple[re.Match[str], Scope, Line, str]]:
        """Reads up to the closing brace. `suffix` makes the names that are declared on the way unique."""
        for statement in statements:
            if statement["close"]:
                return
            if statement["open"]:
                self._scopes_opened += 1
                yield from self._walk(statements, scope.new_child(), f"@{self._scopes_opened}")
            elif statement["place"]:
                self._lines.move_to(statement["place"])
            elif (statement["plain"] or "").startswith("."):
                self._declare(statement["plain"], scope, suffix)
            elif statement["label"] or statement["table"] or statement["plain"]:
                if label := statement["label"]:
                    scope[label] = (label + suffix, 0)
                    self._lines.pass_label(label)
                yield statement, scope, self._lines.current, self._lines.file

    def _declare(self, text: str, scope: Scope, suffix: str) -> None:
        for variable in _declared(text):
            if variable.space == "reg":
                scope[re.sub(r"<\d+>", "<>", variable.name)] = (suffix, TYPES[variable.item_type].bits)
            else:
                scope[variable.name] = (variable.name + suffix, 0)
                self._function.variables[variable.name + suffix] = variable

    def _instruction(self, text: str, scope: Scope, line: Line, file: str) -> Instruction:
        guard, name, rest = _INSTRUCTION.findall(text)[0]
        opcode, *modifiers = name.split(".")
        condition = self._operand(guard, scope) if guard else None
        return Instruction(opcode, tuple(modifiers), self._operands(rest, scope), condition, line, file)

    def _operands(self, text: str, scope: Scope) -> tuple[Operand, ...]:
        return tuple(self._operand(part, scope) for part in _OPERAND.findall(text.strip()))

    def _operand(self, text: str, scope: Scope) -> Operand:
        text = text.strip()
        if text.startswith(("{", "(")):
            return Group(self._operands(text[1:-1], scope))
        if text.startswith("[") and "," in text:  # a texture or a tensor map, and coordinates in it
            return Address(Group(self._operands(text[1:-1], scope)), 0)
        if "|" in text:
            return Group(self._operands(text.replace("|", ","), scope))
        if text.startswith("!"):
            return Negated(self._operand(text[1:], scope))
        if number := parse_number(text):
            return number
        if text.startswith("[") or "+" in text:
            base, *terms = re.split(r"\+|(?<=\w)\s*(?=-)", text.strip("[]"))
            offsets = [parse_number(term.strip()) for term in terms]
            if all(offsets):
                return Address(self._operand(base, scope), sum(int(o.value) for o in offsets if o))
        return self._named(text, scope)

    def _named(self, name: str, scope: Scope) -> Operand:
        unique, bits = scope.get(name) or scope.get(name.rstrip("0123456789") + "<>") or (name, 0)
        if not bits:
            return Symbol(unique)
        registers = self._function.registers
        if name + unique not in registers:
            registers[name + unique] = self._function.new_register(bits)
        return registers[name + unique]


def _parameters(text: str) -> list[Variable]:
    return [variable for part in text.split(",") for variable in _declared(part)]


def _declared(text: str) -> Iterator[Variable]:
    """The variables of a declaration. Other directives, such as `.pragma`, declare none."""
    match = _DECLARATION.fullmatch(text.replace(".attribute(.managed)", "").strip())
    words = re.findall(r"\.(\w+)", match[1]) if match else []
    space = next((word for word in words if word in _SPACES), None)
    item = next((TYPES[word] for word in words if word in TYPES), None)
    if not (match and space and item):
        return
    item_bytes = item.dtype.itemsize * next((int(word[1]) for word in words if word in ("v2", "v4")), 1)
    stated = re.search(r"\.align\s+(\d+)", match[1])
    alignment = int(stated[1]) if stated and "ptr" not in words else item_bytes
    for declarator in match[2].split(","):
        extents = re.findall(r"\[\s*(\d*)\s*\]", declarator)
        size = None if "" in extents else item_bytes * math.prod(map(int, extents))
        yield Variable(declarator.split("[")[0].strip(), space, item.name, size, alignment, match[3] or "")
