"""A function in the form that the scheduler runs: blocks of steps, each with one way to end."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from gpubook.emulator.budget import Cost
from gpubook.emulator.counters.journal import Work
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import Lanes
from gpubook.emulator.ptx.flow import Bypass
from gpubook.emulator.ptx.syntax import NO_LINE, Function, Line, Operand, Variable
from gpubook.emulator.ptx.types import Array
from gpubook.errors import KernelFault

Step = Callable[[Batch], None]
Reader = Callable[[Batch], Array]
Writer = Callable[[Batch, Array], None]


@dataclass(frozen=True)
class Jump:
    """To the only successor."""


@dataclass(frozen=True)
class Branch:
    """To the first successor where the condition holds, and otherwise to the second."""

    condition: Reader


@dataclass(frozen=True)
class Switch:
    successor: Reader


@dataclass(frozen=True)
class Call:
    address: Reader
    arguments: list[Variable]
    results: list[Variable]


@dataclass(frozen=True)
class Return:
    ends_thread: bool = False


@dataclass(frozen=True)
class Barrier:
    """Waits for `expected` threads, or for the whole block.

    `finish` gets how many voted, and how many came.
    """

    number: Reader
    expected: Reader | None
    waits: bool
    is_aligned: bool
    vote: Reader | None = None
    finish: Callable[[Batch, Array, Array], None] | None = None


@dataclass(frozen=True)
class Exchange:
    """What the threads of a batch brought to a warp-wide instruction.

    `offers` and `undefined` have a value for every lane of the batch.
    `members` masks who came, for each running thread.
    """

    offers: Array
    members: Array
    undefined: Taint | None


@dataclass(frozen=True)
class Collective:
    """Waits for the threads of the warp that `mask` names, at an `instruction` of the same name.

    Each brings its `offer`, which it reads from the operand `offered`, and then they `finish`.
    """

    name: str
    instruction: str
    mask: Reader
    finish: Callable[[Batch, Exchange], None]
    offer: Reader | None = None
    offered: Operand | None = None
    orders_memory: bool = False


@dataclass(frozen=True)
class Wait:
    """Holds each thread until it `is_over`, and then runs `finish`. One that may fail can `give_up`.

    In a deadlock, `why_stuck` gives a fault and its rank. The lowest is reported.
    """

    is_over: Reader
    finish: Step
    why_stuck: Callable[[Batch], tuple[int, KernelFault]]
    give_up: Step | None = None


Ending = Jump | Branch | Switch | Call | Return | Bypass | Barrier | Collective | Wait


class Operation(NamedTuple):
    """`follow` runs first, if one of `registers` is undefined. Afterwards nothing needs the `dead` ones."""

    step: Step
    dead: frozenset[int] = frozenset()
    registers: frozenset[int] = frozenset()
    follow: Step = lambda batch: None


@dataclass(frozen=True, eq=False)
class Block:
    """Operations that always run together.

    `may_part` says whether machine code would really branch at the end. `line_starts` has the index of
    each operation with which another line of the source begins.
    """

    operations: tuple[Operation, ...]
    ending: Ending
    successors: tuple[int, ...]
    written: frozenset[int]
    line: Line
    is_latch: bool
    cost: Cost
    work: Work
    may_part: bool
    line_starts: tuple[tuple[int, Line], ...]


@dataclass(frozen=True, eq=False)
class Routine:
    function: Function
    blocks: list[Block]


@dataclass(frozen=True)
class Frame:
    """A call in progress. `path` leads to it from the kernel, and sorts between the call and what follows."""

    routine: Routine
    path: tuple[int, ...] = ()
    caller: "Frame | None" = None
    call_block: int = 0
    line: Line = NO_LINE  # of the call

    @property
    def depth(self) -> int:
        return len(self.path) // 2

    def focus(self, batch: Batch, lanes: Lanes) -> None:
        batch.focus(self.routine.function, self.depth, self.line, lanes)
