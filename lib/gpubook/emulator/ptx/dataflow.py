"""What can be known about a function's values without running it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from gpubook.emulator.ptx.flow import BasicBlock
from gpubook.emulator.ptx.syntax import Function, Group, Instruction, registers_in, symbols_in

_LOADS = ("ld", "ldu", "atom", "ldmatrix", "tex", "tld4", "suld")
_STORES = ("st", "atom", "red", "sust")


def last_uses(blocks: Sequence[BasicBlock]) -> dict[Instruction, frozenset[int]]:
    """The registers that nothing needs after each instruction. PTX has thousands, and few are ever live."""
    live_before = _live_before(blocks)
    dying: dict[Instruction, frozenset[int]] = {}
    for block in blocks:
        live = _live_after(block, live_before)
        for instruction in reversed(block.instructions):
            dying[instruction] = (instruction.reads | instruction.writes) - live
            live -= instruction.writes
            live |= instruction.reads
    return dying


def maybe_unwritten(blocks: Sequence[BasicBlock]) -> set[int]:
    """The registers that, on some way through the function, are read before anything writes them."""
    return _live_before(blocks)[blocks[0]]


def _live_before(blocks: Sequence[BasicBlock]) -> dict[BasicBlock, set[int]]:
    needed: dict[BasicBlock, set[int]] = {block: set() for block in blocks}
    written: dict[BasicBlock, set[int]] = {block: set() for block in blocks}
    for block in blocks:
        for instruction in block.instructions:
            needed[block] |= instruction.reads - written[block]
            written[block] |= instruction.writes
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            if more := _live_after(block, needed) - written[block] - needed[block]:
                needed[block] |= more
                changed = True
    return needed


def _live_after(block: BasicBlock, live_before: dict[BasicBlock, set[int]]) -> set[int]:
    live = set(registers_in(block.condition) if block.condition else ())
    return live.union(*(live_before[successor] for successor in block.successors))


def deciding_registers(function: Function) -> set[int]:
    """Those that a branch or a compare-and-swap depends on. A load into one looks at a flag, not at data."""
    roots: set[int] = set()
    for instruction in function.instructions:
        if instruction.guard:
            roots |= registers_in(instruction.guard)
        if "cas" in instruction.modifiers:
            roots |= registers_in(instruction.operands[2])
    return _sources(function, roots)


def parameters_stored_through(kernel: Function) -> set[str]:
    """The pointer parameters that the kernel may write through. Reads through the rest cannot race."""
    stores = [i for i in kernel.instructions if i.opcode in _STORES or "store" in i.modifiers]
    stores += [instruction for instruction in kernel.instructions if "bulk_group" in instruction.modifiers]
    sources = _sources(kernel, (register for store in stores for register in store.reads))
    feeding = [instruction for instruction in kernel.instructions if instruction.writes & sources]
    return {name for instruction in feeding for name in symbols_in(*instruction.operands)}


def accumulators(function: Function) -> set[int]:
    """The registers in the lists of a `wgmma`, and all that copies connect with them."""
    lists = (
        o for i in function.instructions if i.opcode == "wgmma" for o in i.operands if isinstance(o, Group)
    )
    found = list(registers_in(*lists))
    copies: dict[int, set[int]] = defaultdict(set)
    for instruction in function.instructions if found else ():
        if instruction.opcode == "mov" and len(pair := instruction.reads | instruction.writes) == 2:
            for register in pair:
                copies[register] |= pair
    for register in found:  # grows as it goes
        found += copies.pop(register, ())
    return set(found)


def _sources(function: Function, registers: Iterable[int]) -> set[int]:
    """These registers and all that they are computed from, as far back as a load."""
    inputs: dict[int, set[int]] = defaultdict(set)
    for instruction in function.instructions:
        if instruction.opcode not in _LOADS:
            for result in instruction.writes:
                inputs[result] |= instruction.reads
    found = list(registers)
    for register in found:  # grows as it goes
        found += inputs.pop(register, ())
    return set(found)
