"""Picks the step at which the view opens: the one with the most to show."""

import numbers

from gpubook.emulator.counters.traffic import SECTOR_BYTES
from gpubook.emulator.watch.steps import Step, WarpSteps
from gpubook.errors import Error


def opening_step(warp: WarpSteps, line: object) -> int:
    """At `line`, if one is given: the worst access, else the first divergence, else the first access."""
    steps = {index: step for index, step in enumerate(warp.steps) if line is None or step.line == line}
    if line is not None and (isinstance(line, bool) or not isinstance(line, numbers.Integral) or not steps):
        lines = ", ".join(map(str, sorted({step.line for step in warp.steps})))
        raise Error(f"The watched warp has no step at line {line!r}. Its steps are at lines {lines}.")

    def interest(index: int) -> tuple[int, bool, bool]:
        step = steps[index]
        is_diverged = step.mask.bit_count() < len(warp.threads)
        return _waste(step), is_diverged, not is_diverged and step.access is not None

    return max(steps, key=interest, default=0)


def _waste(step: Step) -> int:
    """Bank conflicts, or the sectors of a request that uses at most half of their bytes."""
    if not (access := step.access):
        return 0
    is_spread = access.cost > 1 and access.cost * SECTOR_BYTES >= 2 * step.mask.bit_count() * access.size
    return access.cost if access.space == "shared" or is_spread else 0
