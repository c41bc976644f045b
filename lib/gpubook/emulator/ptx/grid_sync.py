"""Finds the counter of a grid sync in a library's code, so that the emulator can treat it as one barrier."""

from dataclasses import replace

from gpubook.emulator.ptx.syntax import Function, Instruction, symbols_in

_STEPS = {"atom.add.release.gpu.u32": "arrive", "ld.acquire.gpu.u32": "poll"}


def is_mentioned(ptx: str) -> bool:
    return "%envreg2" in ptx or "cudaCG" in ptx


def mark(functions: list[Function]) -> bool:
    """Turns its two accesses into our own `gridsync`. False if these functions make no grid sync."""
    if not any("%envreg2" in symbols_in(*i.operands) for f in functions for i in f.instructions):
        return False
    for function in functions:
        function.body = [s if isinstance(s, str) else _marked(s, function) for s in function.body]
    return any(i.opcode == "gridsync" for function in functions for i in function.instructions)


def _marked(instruction: Instruction, function: Function) -> Instruction:
    is_librarys = instruction.file == "sync.h" or function.name == "cudaCGSynchronize"
    if is_librarys and (step := _STEPS.get(instruction.name)):
        return replace(instruction, opcode="gridsync", modifiers=(step,), operands=instruction.operands[:1])
    return instruction
