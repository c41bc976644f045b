"""Gives a function's parameters and local variables their places."""

from gpubook.compiler.clang.lowering import promotion
from gpubook.compiler.clang.lowering.calls import in_parameter, parameter
from gpubook.compiler.clang.lowering.memory import Memory, Place, Promoted
from gpubook.compiler.clang.lowering.syntax import Function, Value, symbol
from gpubook.compiler.clang.lowering.types import aligned
from gpubook.compiler.clang.lowering.values import Values
from gpubook.compiler.dwarf import Location

_STACK_ALIGNMENT = 16


class Frame:
    """The variables that the source names lie in one depot, as NVRTC's do. The emulator takes it apart.

    `number` makes the names of local memory unique, which they must be once functions are inlined.
    """

    def __init__(self, function: Function, number: int, values: Values, memory: Memory) -> None:
        self._function, self._values, self._memory, self._writer = function, values, memory, values.writer
        self._depot, self._depot_size = f"__local_depot{number}", 0
        self._number = number
        self.locations: dict[str, Location] = {}
        self.parameters: list[str] = []

    def set_up(self) -> None:
        function, writer, pointers = self._function, self._writer, self._values.pointers
        start, promoted = len(writer.lines), promotion.promoted(function, pointers)
        for name, made in pointers.definitions.items():
            if name in promoted:
                pieces = {
                    at: (leaf.stored_size, writer.register(8 * leaf.size)) for leaf, at in made.inner.leaves
                }
                self._memory.promoted[name] = Promoted(pieces, promoted[name])
                self.locations[name] = Location(registers=tuple(register for _, register in pieces.values()))
            elif made.opcode == "alloca" and not made.operands:
                self._allocate(name, made.inner.size, made.alignment)
        for index, given in enumerate(function.parameters):
            self._receive(f"{symbol(function.name)}_param_{index}", given)
        if self._depot_size:
            writer.declare(".reg .b64 %SP")
            writer.declare(f".local .align {_STACK_ALIGNMENT} .b8 {self._depot}[{self._depot_size}]")
            writer.lines.insert(start, f"\tmov.u64 %SP, {self._depot};")

    def _receive(self, name: str, given: Value) -> None:
        type_, held = given.type, self._values.held
        size, alignment = int(given.attributes.get("byval", 0)), int(given.attributes.get("align", 1))
        if size and self._function.is_kernel:
            self.parameters.append(parameter(name, size, alignment))
            held[given.text] = [self._writer.compute(64, "mov.u64", name)]
        else:
            self.parameters.append(parameter(name, type_.size, type_.alignment))
            if self._values.pointers.users[given.text]:
                held[given.text] = self._memory.read_typed(in_parameter(name, type_), type_)
        is_constant = not given.attributes.keys().isdisjoint(("readonly", '"nvvm.grid_constant"'))
        if size and given.text in held and not (self._function.is_kernel and is_constant):
            origin = Place(held[given.text][0], 0, alignment)
            self._allocate(given.text, size, alignment)
            self._memory.copy(Place(held[given.text][0], 0, alignment, ".local"), origin, size)

    def _allocate(self, name: str, size: int, alignment: int) -> None:
        if name in self._function.variables and size:
            offset = aligned(self._depot_size, _STACK_ALIGNMENT)
            self._depot_size, self.locations[name] = offset + size, Location(self._depot, offset)
            address = self._writer.compute(64, "add.u64", "%SP", offset)
        else:
            own = f"__local{self._number}_{len(self._values.held)}"
            self._writer.declare(f".local .align {alignment} .b8 {own}[{max(size, 1)}]")
            address = self._writer.compute(64, "mov.u64", own)
        self._values.held[name] = [address]
