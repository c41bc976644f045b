"""Limits on the emulator's work.

They count steps and never read a clock, so a launch always ends the same way.
"""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

from gpubook.compiler.geometry import Geometry
from gpubook.emulator.faults.report import Reporter, Standing
from gpubook.emulator.image import Image
from gpubook.emulator.machine.lanes import lanes_per_block
from gpubook.errors import LaunchError

MOST_THREADS = 1 << 25

# In the units of `Cost`. The first is for blocks that run side by side, the second for a whole launch.
BATCH_LIMIT = 5e9
LAUNCH_LIMIT = 60e9
_TO_SEARCH_A_READ = 15_000

# The unoptimized build gets this share of BATCH_LIMIT in all. Whether a loop ends is for the other to say.
_TRIAL_SHARE = 0.6

# Past the limit, watch a little longer: an inner loop may be innocent of the outer one's not ending.
_GRACE = 1.05


@dataclass(frozen=True)
class Cost:
    """The emulator's own work, in units of about a nanosecond: so much a step, and so much more a thread."""

    fixed: float
    per_thread: float


class Exhausted(Exception):
    """A trial has used up its steps."""


class Budget:
    def __init__(self, is_a_trial: bool = False) -> None:
        self.is_a_trial = is_a_trial
        self.total = _TRIAL_SHARE * BATCH_LIMIT if is_a_trial else LAUNCH_LIMIT
        self.fixed: float = 0
        self.per_thread: float = 0
        self._limit = BATCH_LIMIT
        self._outermost: Standing | None = None

    @property
    def spent(self) -> float:
        return self.fixed + self.per_thread

    def spend(self, cost: Cost, threads: int) -> None:
        self.fixed += cost.fixed
        self.per_thread += cost.per_thread * threads

    def search(self, reads: int) -> None:
        """The race detector has looked through so many earlier reads."""
        self.fixed += reads * _TO_SEARCH_A_READ

    def renew(self) -> None:
        """Some blocks have begun or finished, so the launch is not stuck."""
        self._limit, self._outermost = self.spent + BATCH_LIMIT, None

    def check(self, task: Standing, report: Reporter) -> None:
        """Called wherever threads go round a loop or into a function."""
        if self.is_a_trial and self.spent > self.total:
            raise Exhausted
        if self.spent > self._limit:
            if self._outermost is None or task.place > self._outermost.place:
                self._outermost = task
            if self.spent > self._limit + (_GRACE - 1) * BATCH_LIMIT:
                raise report.endless_loop(self._outermost)


@contextlib.contextmanager
def at_most(steps: float) -> Iterator[None]:
    """Meanwhile a loop is called endless after so many steps, if that is sooner than usual."""
    global BATCH_LIMIT
    usual, BATCH_LIMIT = BATCH_LIMIT, min(steps, BATCH_LIMIT)
    try:
        yield
    finally:
        BATCH_LIMIT = usual


def require_few_threads(program: Image, geometry: Geometry) -> None:
    if math.prod(geometry.grid) > (most := MOST_THREADS // lanes_per_block(geometry)):
        raise too_large(program, geometry, most)


def too_large(program: Image, geometry: Geometry, affordable_blocks: float) -> LaunchError:
    # A power of two, so that the message does not change with the compiler's version.
    blocks = 1 << int(math.log2(max(affordable_blocks, 1)))
    threads, asked = math.prod(geometry.block), math.prod(geometry.grid)
    sizes = f"{asked:,} blocks of {threads:,} threads", f"{blocks:,} blocks ({blocks * threads:,} threads)"
    if program.is_triton:
        sizes = f"{asked:,} programs", f"{blocks:,} programs"
    return LaunchError(
        f"{program.name} is too large to emulate with {sizes[0]}. A grid of {sizes[1]} or fewer would do: "
        "use a smaller problem here, and run the full size on a GPU."
    )
