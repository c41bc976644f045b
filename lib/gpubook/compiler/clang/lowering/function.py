"""One function, block by block."""

import re

from gpubook.compiler.clang.lowering import calls, expressions, selection, switches
from gpubook.compiler.clang.lowering.frame import Frame
from gpubook.compiler.clang.lowering.memory import Memory
from gpubook.compiler.clang.lowering.metadata import Metadata
from gpubook.compiler.clang.lowering.numbers import Numbers
from gpubook.compiler.clang.lowering.parser import BINARY
from gpubook.compiler.clang.lowering.pointers import Pointers
from gpubook.compiler.clang.lowering.syntax import (
    UNDEFINED,
    Function,
    Instruction,
    Module,
    Unsupported,
    symbol,
)
from gpubook.compiler.clang.lowering.values import Values
from gpubook.compiler.clang.lowering.writer import Move, Writer

_RESULT = "func_retval0"
_FARTHEST_USE = 4
# Their results are always new registers, never those of an operand.
_COMPUTING = {*BINARY, "icmp", "fcmp", "sitofp", "uitofp", "fptosi", "fptoui", "fpext", "fptrunc"}


class Lowered:
    """`mentioned` has the globals that it uses, and `locations` says where its local variables are."""

    def __init__(
        self, function: Function, number: int, module: Module, metadata: Metadata, is_literal: bool
    ) -> None:
        self.function, self._metadata, self._is_literal = function, metadata, is_literal
        self._writer = writer = Writer()
        self._pointers = Pointers(function, module.variables)
        self._selection = selection.Selection() if is_literal else selection.select(function, self._pointers)
        self._numbers = Numbers(writer, flushes='-f32"="preserve-sign' in function.attributes)
        self._values = Values(self._numbers, self._pointers, self._evaluate)
        self._memory = Memory(self._values, is_literal)
        self._frame = Frame(function, number, self._values, self._memory)
        self._labels = {label: f"$B{index}" for index, label in enumerate(function.blocks)}
        self._order = {label: index for index, label in enumerate(function.blocks)}
        self._phis = {
            label: [i for i in block if i.opcode == "phi"] for label, block in function.blocks.items()
        }
        self._values.held.update((i.result, writer.registers(i.type)) for p in self._phis.values() for i in p)
        self._lines: tuple[int, ...] = ()
        self.mentioned, self.locations = self._values.mentioned, self._frame.locations
        self._move_to(function.place)
        self._frame.set_up()
        for label, block in function.blocks.items():
            self._block(label, block)

    def text(self, variables: list[str]) -> str:
        """`variables` are declared inside it."""
        function, head = self.function, ".visible .entry " if self.function.is_kernel else ".func "
        if function.result.size:
            head += f"({calls.parameter(_RESULT, function.result.size, function.result.alignment)}) "
        head += symbol(function.name) + "(" + ",".join(f"\n\t{p}" for p in self._frame.parameters) + "\n)"
        if bounds := re.search(r'"nvvm\.maxntid"="([\d,]+)"', function.attributes):
            head += f"\n.maxntid {bounds[1]}"
        declarations = [*self._writer.declarations, *(f"\t{variable}" for variable in variables)]
        return "\n".join([head, "{", *declarations, *self._writer.lines, "}"])

    def _block(self, label: str, block: list[Instruction]) -> None:
        writer, held = self._writer, self._values.held
        if writer.lines[-1:] == [f"\tbra.uni {self._labels[label]};"] and not self._is_literal:
            writer.lines.pop()
        writer.place(self._labels[label])
        merged, fusions = self._selection.merged, self._selection.fused
        for turn, instruction in enumerate(block):
            opcode, name = instruction.opcode, instruction.result
            if opcode == "phi" or instruction in self._selection.unused or self._needs_no_code(instruction):
                continue
            self._move_to(self._place_of(instruction))
            if instruction is block[-1]:
                self._leave(label, instruction)
            elif instruction in merged:
                if merged[instruction].leader is instruction:
                    self._memory.merged(merged[instruction])
            elif instruction in fusions:
                held[name] = expressions.fused(instruction, *fusions[instruction], self._values)
            else:
                results = self._evaluate(instruction, opcode == "load" and self._is_used_at_once(block, turn))
                if name:
                    held[name] = results

    def _needs_no_code(self, instruction: Instruction) -> bool:
        if instruction.opcode == "store":
            return instruction.operands[1].text in self._pointers.slots
        is_allocated = instruction.opcode == "alloca" and not instruction.operands
        return is_allocated or self._pointers.is_derived(instruction.result)

    def _is_used_at_once(self, block: list[Instruction], turn: int) -> bool:
        """Whether nothing can change a variable between this load of it and the value's only use."""
        users = self._pointers.users[block[turn].result]
        if len(users) == 1 and (users[0].opcode in _COMPUTING or users[0].opcode in ("sext", "zext")):
            for later in block[turn + 1 : turn + 16]:
                if later is users[0] or later.opcode in ("store", "call"):
                    return later is users[0]
        return False

    def _evaluate(self, instruction: Instruction, is_used_at_once: bool = False) -> list[str]:
        """What has no translation becomes an instruction that the emulator refuses if a thread reaches it."""
        try:
            match instruction.opcode:
                case "load":
                    return self._memory.load(instruction, is_used_at_once)
                case "store":
                    self._memory.store(instruction)
                case "fence":
                    self._memory.fence(instruction)
                case "atomicrmw" | "cmpxchg":
                    return self._memory.atomic(instruction)
                case "getelementptr":
                    return [self._values.indexed(instruction, self._is_literal)]
                case "call":
                    return calls.lower(instruction, self._values, self._memory)
                case _:
                    return expressions.lower(instruction, self._values)
        except Unsupported as lack:
            self._writer.emit(f"llvm.{lack}")
        return self._writer.registers(instruction.type)

    def _place_of(self, instruction: Instruction) -> str:
        """A load that the optimizer takes out of a loop loses its line, so it gets that of its first use."""
        for _ in range(_FARTHEST_USE):
            users = self._pointers.users[instruction.result] if instruction.result else []
            if self._is_literal or self._metadata.lines(instruction.place) or not users:
                break
            instruction = users[0]
        return instruction.place

    def _move_to(self, place: str) -> None:
        lines = self._metadata.lines(place)
        if lines and lines != self._lines:
            self._lines, caller = lines, ""
            for line in reversed(lines):
                self._writer.lines.append(f"\t.loc 1 {line} 0{caller}")
                caller = f", inlined_at 1 {line} 0"

    def _leave(self, label: str, ending: Instruction) -> None:
        writer, operands = self._writer, ending.operands
        if ending.opcode == "ret":
            for value in operands:
                self._memory.write_typed(
                    calls.in_parameter(_RESULT, value.type), value.type, self._values.all(value)
                )
            writer.emit("ret")
        elif ending.opcode in ("br", "switch") and all(value.type.bits <= 64 for value in operands):
            self._branch(label, ending)
        else:
            writer.emit("trap" if ending.opcode == "unreachable" else f"llvm.{ending.opcode}")

    def _branch(self, label: str, ending: Instruction) -> None:
        """The moves for a block's phis stand before the branch, unless it goes back round a loop.

        The old values may still be needed after the loop, so those moves get a block of their own.
        """
        writer, targets = self._writer, dict.fromkeys(ending.labels)
        tested = [self._values.one(operand) for operand in ending.operands]
        if ending.opcode == "switch":  # it may be a phi's register, which the moves write
            tested[0] = writer.copy(ending.operands[0].type.width, tested[0])
        detours = {
            target: writer.label()
            for target in targets
            if self._phis[target] and self._order[target] <= self._order[label] and len(targets) > 1
        }
        writer.move(
            [move for target in targets if target not in detours for move in self._moves(label, target)]
        )
        labels = {target: detours.get(target, self._labels[target]) for target in targets}
        otherwise = ending.labels[0]
        if ending.opcode == "switch":
            cases = zip(tested[1:], (labels[target] for target in ending.labels[1:]), strict=True)
            switches.search(self._numbers, ending.operands[0].type, tested[0], list(cases), labels[otherwise])
        elif tested:
            is_inverted = self._comes_next(ending.labels[0], label, detours)
            target, otherwise = ending.labels[:: -1 if is_inverted else 1]
            writer.emit(f"@{'!' * is_inverted}{writer.in_register(1, tested[0])} bra", labels[target])
        if otherwise not in detours:
            writer.emit("bra.uni", labels[otherwise])
        for target in sorted(detours, key=lambda target: target != otherwise):
            writer.place(detours[target])
            writer.move(self._moves(label, target))
            writer.emit("bra.uni", self._labels[target])

    def _comes_next(self, target: str, label: str, detours: dict[str, str]) -> bool:
        return target in detours if detours else self._order[target] == self._order[label] + 1

    def _moves(self, source: str, target: str) -> list[Move]:
        moves: list[Move] = []
        for phi in self._phis[target]:
            value = phi.operands[phi.labels.index(source)]
            if value.text not in UNDEFINED:
                widths = (leaf.width for leaf, _ in phi.type.leaves)
                moves += zip(self._values.held[phi.result], widths, self._values.all(value), strict=True)
        return [move for move in moves if move[0] != move[2]]
