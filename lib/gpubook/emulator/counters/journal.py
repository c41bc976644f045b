"""Logs the masks and addresses of the warps of block 0, for as long as a picture could be of use."""

import itertools
from dataclasses import dataclass

import numpy as np

from gpubook.compiler.geometry import Geometry
from gpubook.compiler.program import Build
from gpubook.emulator.machine.lanes import WARP, Lanes
from gpubook.emulator.memory.regions import Access
from gpubook.emulator.ptx.types import Array
from gpubook.emulator.trace import LoggedAccess, LoggedVisit, Record

_MOST_VISITS = 20_000
_MOST_ACCESSES = 2_000


@dataclass(frozen=True, eq=False)
class Work:
    """A basic block's: each instruction's line and its FLOPs per thread, and its length in machine code."""

    instructions: tuple[tuple[int, int], ...]
    issued: float


class Journal:
    def __init__(self) -> None:
        self._visits: list[tuple[Work, int, Array]] = []
        self._accesses: list[LoggedAccess] = []

    def visit(self, work: Work, lanes: Lanes, call_line: int) -> None:
        if work.instructions and len(self._visits) <= _MOST_VISITS and _in_first_block(lanes):
            self._visits.append((work, call_line, lanes.masks[: lanes.layout.block_lanes // WARP].copy()))

    def access(self, access: Access, operation: str, line: int, lanes: Lanes, rows: Array) -> None:
        if len(self._accesses) <= _MOST_ACCESSES and _in_first_block(lanes):
            region = access.region
            warps = lanes.warps[lanes.warp_starts]
            warps = warps[warps < lanes.layout.block_lanes // WARP]
            name, start = region.name.strip("`"), region.base
            if region.buffers:
                buffer, offset = region.buffer_at(access.address(0))
                name, start = buffer.name, access.address(0) - offset
            addresses = dict(zip(warps.tolist(), np.array(rows[: len(warps)]), strict=True))
            self._accesses.append(
                LoggedAccess(line, region.space, operation, name, start, access.site, addresses)
            )

    def record(self, build: Build, geometry: Geometry) -> Record:
        visits = tuple(
            LoggedVisit(line, len(list(instructions)), masks)
            for work, call_line, masks in self._visits[:_MOST_VISITS]
            for line, instructions in itertools.groupby(line or call_line for line, _ in work.instructions)
        )
        return Record(
            build.name,
            build.text,
            build.first_line,
            geometry,
            visits,
            tuple(self._accesses[:_MOST_ACCESSES]),
            has_every_visit=len(self._visits) <= _MOST_VISITS,
            has_every_access=len(self._accesses) <= _MOST_ACCESSES,
            is_triton=build.is_triton,
        )


def _in_first_block(lanes: Lanes) -> bool:
    return lanes.layout.first_block == 0 and bool(lanes.ids[0] < lanes.layout.block_lanes)
