"""Listens to a run, and keeps the steps of a few warps."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from gpubook.emulator.machine.batch import Batch, Context
from gpubook.emulator.machine.lanes import WARP, Lanes
from gpubook.emulator.memory.address_space import wrapped
from gpubook.emulator.memory.regions import Kind, Site
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import Array, spread
from gpubook.emulator.watch.requests import Requests
from gpubook.emulator.watch.steps import Step, WarpAccess
from gpubook.errors import KernelFault, Suspect

MOST_STEPS = 1000
# Of a longer run that ends in a fault, so many steps are kept before each thread that the fault names.
_BEFORE_A_FAULT = 200
_ENDLESS_ROUNDS = 50
# The compiler gives jumps and parameters to lines that hold no statement.
_NO_STATEMENT = re.compile(r"[\s{};]*(else|do)?[\s{]*|[^;]*\b__(global|device)__\b[^;]*|\s*(def |@).*")


class Done(Exception):
    """The rest of the run would add nothing."""


class Log:
    """One warp's first steps and its latest. `first_thread` is numbered in the whole grid."""

    def __init__(self, first_thread: int, lanes: int) -> None:
        self.first_thread = first_thread
        self.living = (1 << lanes) - 1
        self.first: list[Step] = []
        self.latest: deque[Step] = deque(maxlen=_BEFORE_A_FAULT)

    @property
    def count(self) -> int:
        return self.latest[-1].number if self.latest else 0

    def among(self, lanes: Lanes) -> slice:
        """Where its threads are in a set of them."""
        start = self.first_thread - lanes.layout.first_thread
        return slice(*np.searchsorted(lanes.ids, (start, start + WARP)).tolist())

    def step(self, line: int, mask: int, access: WarpAccess | None = None, event: str = "") -> None:
        """What happens on one line is one step, unless there are several things to show."""
        last = self.latest[-1] if self.latest else None
        if last and (last.line, last.mask) == (line, mask):
            if not (access or event):
                return
            if not (last.access or last.event or last.rounds):
                last.access, last.event = access, event
                return
        self.latest.append(Step(self.count + 1, line, mask, access, event))
        if len(self.first) < MOST_STEPS:
            self.first.append(self.latest[-1])


class Recorder:
    """`found` has, for each thread that the fault names, its warp's steps up to the one in question."""

    def __init__(
        self, context: Context, logs: Sequence[Log], fault: KernelFault | None, requests: Requests
    ) -> None:
        self._context = context
        self._fault = fault
        self._suspects: Sequence[Suspect] = fault.suspects if fault else ()
        self.is_endless = bool(fault and fault.kind == "Loop that never ends")
        self._rounds = 0
        self.logs = logs
        self.requests = requests
        self.lines: set[int] = set()
        self.found: dict[Suspect, list[Step]] = {}

    @property
    def is_done(self) -> bool:
        if self._fault is None:
            return all(not log.living or log.count > MOST_STEPS for log in self.logs)
        if self.is_endless:  # it has been seen not to end, and need not be waited for again
            return bool(self.found) and self._rounds >= _ENDLESS_ROUNDS
        if self._suspects and all(suspect.time for suspect in self._suspects):
            return len(self.found) == len(self._suspects)
        noted = [*(self._context.faults or ()), *(fault.place for fault in self._context.last_resort)]
        return self._fault.place in noted

    def reach(self, batch: Batch, line: Line, event: str = "") -> None:
        if self.is_done:
            raise Done
        number = int(batch.report.here(line))
        for log, _, mask in self._running(batch.lanes):
            self.lines.add(number)
            code = self._context.program.source.code_at(number)
            if event or (number and not _NO_STATEMENT.fullmatch(code)):
                log.step(number, mask, event=event)
                self._find_by_line(log)
            if event == "end":
                log.living &= ~mask

    def go_round(self, batch: Batch) -> None:
        for log, _, mask in self._running(batch.lanes):
            self._rounds += bool(self.found)
            if log.latest and (last := log.latest[-1]).mask == mask and not (last.access or last.event):
                last.rounds += 1

    def access(self, batch: Batch, site: Site, lanes: Lanes, addresses: Array) -> None:
        if self.is_done:
            raise Done
        line = int(batch.report.here(site.line))
        for log, chosen, mask in self._running(lanes):
            own, places = lanes.in_warp[chosen], spread(addresses, lanes.count)[chosen]
            wanted = [s for s in self._suspects if self._is_at(s, site, line, lanes.threads[chosen], places)]
            if site.counted_size == 0 and not wanted:
                continue
            accesses = self.requests.describe(site, own, places)
            for access in accesses:
                log.step(line, mask, access)
                self.lines.add(line)
                self._find_by_line(log)
                self._note([s for s in wanted if access.offsets[s.thread % WARP] is not None], log)
            if wanted and not accesses:  # in local or constant memory
                log.step(line, mask)
                self._note(wanted, log)

    def _running(self, lanes: Lanes) -> Iterator[tuple[Log, slice, int]]:
        for log in self.logs:
            if (chosen := log.among(lanes)).start < chosen.stop:
                yield log, chosen, int(lanes.bits[chosen].sum())

    def _is_at(self, suspect: Suspect, site: Site, line: int, threads: Array, addresses: Array) -> bool:
        if suspect.address is None or suspect.line != line or suspect.writes != (site.kind >= Kind.WRITE):
            return False
        now = self._context.timeline.now
        if suspect.time and site.kind is not Kind.COPY and (suspect.time != now or suspect in self.found):
            return False
        starts = wrapped(addresses[threads == suspect.thread])
        return bool(
            ((starts < suspect.address + suspect.size) & (suspect.address < starts + site.size)).any()
        )

    def _find_by_line(self, log: Log) -> None:
        """A thread that is not blamed for an access is at its latest step on the line, or on any line."""
        step = log.latest[-1]
        lanes = {s: s.thread - log.first_thread for s in self._suspects if s.address is None}
        running = [s for s, lane in lanes.items() if 0 <= lane < WARP and step.mask >> lane & 1]
        self._note([s for s in running if s.line in (None, step.line) or self._stands_in(step, s)], log)

    def _stands_in(self, step: Step, suspect: Suspect) -> bool:
        """The line that opens an endless loop, such as `do {`, may have no step. One inside it serves."""
        has_own = suspect in self.found and self.found[suspect][-1].line == suspect.line
        return self.is_endless and step.line > (suspect.line or 0) and not has_own

    def _note(self, suspects: Sequence[Suspect], log: Log) -> None:
        self.found.update((suspect, list(log.latest)) for suspect in suspects)
