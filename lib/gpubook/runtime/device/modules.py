"""Each .cu file's kernels and variables, as the emulator needs them."""

import functools
import math
import re
from dataclasses import dataclass
from pathlib import Path

from gpubook.compiler.declarations import Declaration, declarations
from gpubook.compiler.program import Build
from gpubook.emulator import program
from gpubook.emulator.faults.source import last_identifier
from gpubook.emulator.image import function_address
from gpubook.emulator.memory.initializers import initial_bytes
from gpubook.emulator.memory.regions import Space
from gpubook.emulator.program import Program
from gpubook.emulator.ptx.parser import parse
from gpubook.emulator.ptx.syntax import Variable, symbols_in
from gpubook.runtime.builder.executable import DeviceCode, Executable
from gpubook.runtime.builder.toolchain import output_of
from gpubook.runtime.device.allocation import Allocation, Sort
from gpubook.runtime.device.memory import Memory

STATIC_SHARED_BYTES = 48 << 10
_MANAGED = ".attribute(.managed) "
_ENTRY = re.compile(r"^(?:\.\w+ )*\.entry ([\w$]+)", re.M)
_BRACES = re.compile(r'"[^"\n]*"|//[^\n]*|/\*.*?\*/|([{}])', re.S)


class Module:
    def __init__(self, code: DeviceCode, executable: Executable, memory: Memory) -> None:
        self.code = code
        self.executable = executable
        self._memory = memory
        self._variables: dict[str, Allocation] = {}

    def variable(self, symbol: str) -> Allocation:
        if symbol not in self._variables:
            declared = self._declared[symbol]
            is_managed = re.search(rf"{re.escape(_MANAGED)}.* {re.escape(symbol)}\b", self.code.ptx)
            sort, name = Sort.MANAGED if is_managed else Sort.VARIABLE, last_identifier(symbol)
            made = self._variables[symbol] = self._memory.allocate(sort, declared.size or 0, None, name)
            made.space = Space(declared.space)
            self._initialize(symbol)
        return self._variables[symbol]

    def reset(self) -> None:
        for symbol in list(self._variables):
            self._initialize(symbol)

    def _initialize(self, symbol: str) -> None:
        variable = self._variables[symbol]
        data = initial_bytes(self._declared[symbol], self._address_of)
        variable.store(variable.base, data[: variable.size], None)

    def _address_of(self, symbol: str) -> int:
        return self.variable(symbol).base if symbol in self._declared else function_address(symbol)

    @functools.cached_property
    def _declared(self) -> dict[str, Variable]:
        """The optimizer may have removed one that the other build still has."""
        both = f"{self.code.unoptimized or ''}\n{self.code.ptx}".replace(_MANAGED, "")
        lines = re.findall(r"^(?:\.\w+ )*\.(?:global|const) .*;$", both, re.M)
        return parse("\n".join(lines), "").variables


@dataclass(eq=False)
class Kernel:
    """Its lines are those of the file that defines it. For a library's kernel, they are the .cu file's."""

    module: Module
    symbol: str
    most_dynamic_bytes: int | None = None

    @functools.cached_property
    def name(self) -> str:
        spelled = output_of(["c++filt", "--no-params", self.symbol])[1].strip()
        name = re.sub(r"\(anonymous namespace\)::|^void ", "", spelled)
        return name if len(name) <= 60 else re.sub(r"<.*", "<…>", name).rpartition("::")[2]

    @functools.cached_property
    def own_file(self) -> Path | None:
        number = re.search(r"\.loc\s+(\d+)", self._text)
        found = number and re.search(rf'\.file\s+{number[1]}\s+"([^"]*)"', self.module.code.ptx)
        return path if found and (path := Path(found[1]).resolve()) in self.module.executable.texts else None

    @property
    def file(self) -> Path:
        return self.own_file or Path(self.module.code.source).resolve()

    @functools.cached_property
    def builds(self) -> tuple[Build, Build | None]:
        """The optimized and the unoptimized one."""
        code, text = self.module.code, self.module.executable.texts.get(self.file, "")

        def build(ptx: str) -> Build:
            ptx = _without_other_kernels(ptx, self.symbol).replace(_MANAGED, "")
            return Build(
                self.name, self.symbol, self.module.executable.arch, ptx, b"", "", self.file.name, text
            )

        has_both = self.own_file and code.unoptimized and f".entry {self.symbol}" in code.unoptimized
        return build(code.ptx), build(code.unoptimized or "") if has_both else None

    @functools.cached_property
    def loaded(self) -> Program:
        return program.load(*self.builds)

    @functools.cached_property
    def parameters(self) -> list[Declaration | None]:
        count, (_, described) = len(self.loaded.entry.parameters), self.builds
        found = declarations(described.ptx, described.filename).in_function if described else {}
        declared = [declaration for declaration in found.get(self.symbol, []) if declaration.is_parameter]
        return [*declared[:count]] if len(declared) >= count else [None] * count

    @functools.cached_property
    def reads_clock(self) -> bool:
        operands = (operand for f in self.loaded.functions for i in f.instructions for operand in i.operands)
        return any(name.startswith(("%clock", "%globaltimer")) for name in symbols_in(*operands))

    @functools.cached_property
    def talks_to_host(self) -> bool:
        """With system-wide atomics or fences, the host may rightly look at its memory while it runs."""
        return any("sys" in i.modifiers for function in self.loaded.functions for i in function.instructions)

    def resource(self, pattern: str) -> int:
        """From what ptxas said: the number in the pattern's group, or 0."""
        said = self.module.code.resources.partition(f"entry function '{self.symbol}'")[2]
        found = re.search(pattern, said.partition("Compile time")[0])
        return int(found[1]) if found else 0

    @functools.cached_property
    def registers(self) -> int:
        return max(self.resource(r"Used (\d+) registers"), 1)

    @functools.cached_property
    def static_bytes(self) -> int:
        return self.resource(r"(\d+) bytes smem")

    @property
    def dynamic_bytes_allowed(self) -> int:
        chosen = self.most_dynamic_bytes
        return STATIC_SHARED_BYTES - self.static_bytes if chosen is None else chosen

    @functools.cached_property
    def launch_bound(self) -> int | None:
        found = re.search(r"\.(?:max|req)ntid([\d\s,]+)", self._text)
        return math.prod(map(int, found[1].split(","))) if found else None

    @functools.cached_property
    def _text(self) -> str:
        ptx = self.module.code.ptx
        return ptx[slice(*_kernels(ptx)[self.symbol])]


@functools.lru_cache(maxsize=32)
def _kernels(ptx: str) -> dict[str, tuple[int, int]]:
    """Where each starts and ends."""
    spans = {}
    for entry in _ENTRY.finditer(ptx):
        depth = 0
        for brace in _BRACES.finditer(ptx, entry.end()):
            depth += {"{": 1, "}": -1, None: 0}[brace[1]]
            if brace[1] and not depth:
                spans[entry[1]] = entry.start(), brace.end()
                break
    return spans


def _without_other_kernels(ptx: str, symbol: str) -> str:
    """A file that uses Thrust has dozens. They stay if one may have taken a pointer that this one calls."""
    if ".callprototype" in ptx:
        return ptx
    cuts = [0, *(at for name, span in _kernels(ptx).items() if name != symbol for at in span), len(ptx)]
    return "".join(ptx[start:end] for start, end in zip(cuts[::2], cuts[1::2], strict=True))
