"""A build, parsed: the functions and variables that its kernel can reach."""

import re
import zlib

from gpubook.compiler.declarations import declarations
from gpubook.compiler.grid_sync import with_drivers_functions
from gpubook.compiler.program import Build
from gpubook.emulator.faults.source import SourceText
from gpubook.emulator.ptx import grid_sync, preparation
from gpubook.emulator.ptx.dataflow import parameters_stored_through
from gpubook.emulator.ptx.parser import parse
from gpubook.emulator.ptx.syntax import Function, Module, Variable, symbols_in
from gpubook.emulator.ptx.types import Array

_ORDERED = {"volatile", "relaxed", "acquire", "cv"}


class Image:
    """It `is_a_trial` if it is run only for its faults, and `is_literal` if no optimizer has touched it.

    `constants` holds the variables that the compiler made up.
    """

    def __init__(self, build: Build, unoptimized: Build | None) -> None:
        self.name, self.is_triton, self.own_shared_bytes = build.name, build.is_triton, build.shared_bytes
        self.source = SourceText(build.text, build.first_line)
        self.is_a_trial = build == unoptimized
        self.is_literal = self.is_a_trial and not self.source.is_python
        self.module = parse(with_drivers_functions(build.ptx), build.filename)
        self.entry = self.module.functions[build.symbol]
        described = unoptimized or build
        declared = declarations(described.ptx, described.filename)
        preparation.declare_variables(self.module, declared)
        reached, _ = _used_by(self.entry, self.module)
        self.syncs_grid = grid_sync.mark(reached)
        if self.is_literal:
            preparation.prepare_unoptimized(self.module, reached, declared, self.source)
        else:
            preparation.mark_undefined(reached)
        self.functions, self.variables = _used_by(self.entry, self.module)
        self.function_addresses = {f.name: function_address(f.name) for f in self.functions}
        own = reversed(declared.in_function.get(described.symbol, []))
        self.pointees = {d.name: d.pointee for d in own if d.is_parameter and d.pointee is not None}
        self.structs = declared.structs
        self.stored_through = parameters_stored_through(self.entry)
        instructions = [instruction for function in self.functions for instruction in function.instructions]
        self.compares_and_swaps = any("cas" in instruction.modifiers for instruction in instructions)
        self.may_wait = any(i.opcode == "atom" or _ORDERED.intersection(i.modifiers) for i in instructions)
        self.maps_addresses = any(
            i.opcode == "mapa" or "multicast::cluster" in i.modifiers for i in instructions
        )
        self.has_bulk_loads = any("mbarrier::complete_tx::bytes" in i.modifiers for i in instructions)
        self.has_descriptors = any(instruction.opcode == "wgmma" for instruction in instructions)
        self.constants: dict[str, Array] = {}


def function_address(name: str) -> int:
    """By name, so that a pointer to a function means the same in every build of the source."""
    return 1 << 32 | zlib.crc32(name.encode())


def _used_by(kernel: Function, module: Module) -> tuple[list[Function], list[Variable]]:
    """What the kernel can reach. A module also holds other kernels, and hundreds of libraries' constants."""
    functions: list[Function] = []
    variables: list[Variable] = []
    names = [kernel.name]
    for name in names:  # grows as it goes
        mentioned = []
        if function := module.functions.get(name):
            functions.append(function)
            variables += function.variables.values()
            mentioned = [symbol for i in function.instructions for symbol in symbols_in(*i.operands)]
            if any(i.opcode == "call" and i.reads for i in function.instructions):
                mentioned += _pointed_to(module)
        elif variable := module.variables.get(name):
            variables.append(variable)
            mentioned = re.findall(r"[A-Za-z_$][\w$]*", variable.initial)
        known = (symbol for symbol in mentioned if symbol in module.functions or symbol in module.variables)
        names += [symbol for symbol in dict.fromkeys(known) if symbol not in names]
    return functions, list(dict.fromkeys(variables))


def _pointed_to(module: Module) -> list[str]:
    """Another kernel may have stored a pointer to any of these functions."""
    moves = (i for function in module.functions.values() for i in function.instructions if i.opcode == "mov")
    names = [name for move in moves for name in symbols_in(*move.operands)]
    names += [name for v in module.variables.values() for name in re.findall(r"[A-Za-z_][\w$]*", v.initial)]
    return [name for name in names if name in module.functions]
