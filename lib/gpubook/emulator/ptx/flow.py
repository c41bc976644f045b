"""Cuts a function into basic blocks, and orders them so that threads that part will meet again.

The scheduler always runs the earliest block that has threads. That reconverges a warp as a GPU does if every
edge leads forwards, apart from one edge at the very end of each loop. The compiler's own order will not do:
it puts unlikely blocks after the place where they rejoin.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gpubook.emulator.ptx.syntax import NO_LINE, Function, Instruction, Line, Operand, symbols_in

# Threads may have to wait at these, so each ends its block.
WAITING = {
    "call",
    "bar",
    "barrier",
    "shfl",
    "vote",
    "match",
    "redux",
    "mma",
    "wmma",
    "ldmatrix",
    "movmatrix",
    "stmatrix",
    "wgmma",
    "setmaxnreg",
    "elect",
}
_POLLING = {"test_wait", "try_wait"}  # and so they may at these forms of `mbarrier`
_LEAVING = {"ret", "exit", "trap"}
_WORK = ("st", "atom", "red", "sust")
_DRIVERS = {"vprintf", "__assertfail"}


@dataclass(frozen=True)
class Bypass:
    """A way around the barriers that others still meet.

    `lines` are those of the branch and of all that can follow it. With `ends_thread`, no store does.
    """

    lines: frozenset[int]
    ends_thread: bool


@dataclass(eq=False)
class BasicBlock:
    """With a `condition`, threads for which it holds go to the first successor, and the rest to the second.

    A latch is the empty block at the end of a loop, through which every way back to its start leads. A bypass
    is an empty block on a branch after which a thread can reach no further barrier.
    """

    line: Line = NO_LINE
    instructions: list[Instruction] = field(default_factory=list)
    condition: Operand | None = None
    successors: list["BasicBlock"] = field(default_factory=list)
    is_latch: bool = False
    bypass: Bypass | None = None


def basic_blocks(function: Function) -> list[BasicBlock]:
    entry = _cut(function)
    _add_bypasses(_reverse_postorder([entry]))
    return _arrange(_reverse_postorder([entry]))


def _cut(function: Function) -> BasicBlock:
    labelled = {label: BasicBlock() for label in function.body if isinstance(label, str)}
    entry = block = BasicBlock()
    for statement in function.body:
        if isinstance(statement, str):
            block.successors = [labelled[statement]]
            block = labelled[statement]
            continue
        block.line = statement.line
        opcode, guard, after = statement.opcode, statement.guard, BasicBlock(statement.line)
        if guard and opcode != "bra":
            # A guarded instruction becomes a branch around it, so that no instruction needs a mask.
            guarded = BasicBlock(statement.line)
            block.condition, block.successors = guard, [guarded, after]
            block, statement = guarded, replace(statement, guard=None)
        block.instructions.append(statement)
        if opcode == "bra":
            target = labelled[symbols_in(*statement.operands)[0]]
            block.condition, block.successors = guard, [target, after] if guard else [target]
        elif opcode == "brx":
            table = function.jump_tables[symbols_in(*statement.operands)[0]]
            block.successors = [labelled[label] for label in table]
        elif opcode not in _LEAVING:
            if not guard and opcode not in WAITING and _POLLING.isdisjoint(statement.modifiers):
                continue
            block.successors = [after]
        block = after
    return entry


def _add_bypasses(blocks: list[BasicBlock]) -> None:
    predecessors = _reversed({block: block.successors for block in blocks})

    def leading_to(*opcodes: str) -> set[BasicBlock]:
        holds = (
            b for b in blocks if any(i.opcode in opcodes and not _is_harmless(i) for i in b.instructions)
        )
        return set(_reverse_postorder(holds, predecessors))

    before_barrier, before_work = leading_to("bar", "barrier", "call"), leading_to(*_WORK)
    for block in before_barrier:
        for index, target in enumerate(block.successors):
            if len(block.successors) > 1 and target not in before_barrier:
                following = _reverse_postorder([target])
                lines = {block.line, *(i.line for later in following for i in later.instructions)}
                bypass = Bypass(frozenset(lines), ends_thread=target not in before_work)
                block.successors[index] = BasicBlock(block.line, successors=[target], bypass=bypass)


def _is_harmless(instruction: Instruction) -> bool:
    """It only looks like a barrier, or like a call that might hold one."""
    return "warp" in instruction.modifiers or bool(_DRIVERS.intersection(symbols_in(*instruction.operands)))


def _arrange(blocks: Sequence[BasicBlock], header: BasicBlock | None = None) -> list[BasicBlock]:
    """A topological order of `blocks` in which each loop is contiguous. Edges into `header` do not count."""
    ordered: list[BasicBlock] = []
    for component in _components(blocks, header):
        start = component[0]
        if len(component) == 1 and (start is header or start not in start.successors):
            ordered.append(start)
            continue
        latch = BasicBlock(_line_of_loop(component), successors=[start], is_latch=True)
        ordered += [*_arrange(component, start), latch]
        for block in component:
            block.successors = [latch if target is start else target for target in block.successors]
    return ordered


def _line_of_loop(loop: list[BasicBlock]) -> Line:
    """That of its test, or if it has no way out, of its jump back."""
    inside = set(loop)
    tests = [block.line for block in loop if not inside.issuperset(block.successors)]
    return min(tests or [block.line for block in loop if loop[0] in block.successors])


def _components(blocks: Sequence[BasicBlock], header: BasicBlock | None) -> list[list[BasicBlock]]:
    """Strongly connected components in topological order, each led by its entry (Kosaraju's algorithm)."""
    inside = set(blocks) - {header}
    # What is searched first comes last, so this puts the arms of a branch in the order of the source.
    forwards = {
        block: sorted(filter(inside.__contains__, block.successors), key=lambda b: -b.line)
        for block in blocks
    }
    backwards = _reversed(forwards)
    seen: set[BasicBlock] = set()
    found = (_reverse_postorder([block], backwards, seen) for block in _reverse_postorder(blocks, forwards))
    return [component for component in found if component]


def _reversed(edges: Mapping[BasicBlock, list[BasicBlock]]) -> dict[BasicBlock, list[BasicBlock]]:
    backwards: dict[BasicBlock, list[BasicBlock]] = {block: [] for block in edges}
    for block, targets in edges.items():
        for target in targets:
            backwards[target].append(block)
    return backwards


def _reverse_postorder(
    roots: Iterable[BasicBlock],
    edges: Mapping[BasicBlock, list[BasicBlock]] | None = None,
    seen: set[BasicBlock] | None = None,
) -> list[BasicBlock]:
    seen = set() if seen is None else seen
    finished: list[BasicBlock] = []
    path: list[BasicBlock] = []
    choices = [iter(roots)]
    while choices:
        block = next((block for block in choices[-1] if block not in seen), None)
        if block:
            seen.add(block)
            path.append(block)
            choices.append(iter(block.successors if edges is None else edges[block]))
        else:
            choices.pop()
            finished += path[-1:]
            del path[-1:]
    return finished[::-1]
