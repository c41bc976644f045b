"""A block's first thread at a grid sync. ptx/grid_sync.py makes these of the library's atomic and load."""

import numpy as np

from gpubook.emulator import budget
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.syntax import Line
from gpubook.emulator.ptx.types import U32


@handles("gridsync")
def grid_sync(decoder: Decoder) -> Step:
    """Both give the counter, whose top bit flips each time that the barrier opens."""
    act = {"arrive": _arrive, "poll": _poll}[decoder.require("arrive", "poll")]
    write = decoder.writer(decoder.operands[0], U32)
    decoder.effort = 20

    def step(batch: Batch) -> None:
        write(batch, np.array([batch.context.timeline.grid_barrier.opened % 2 << 31], np.uint32))
        act(batch, decoder.line)

    return step


def explain_trap(batch: Batch, line: Line) -> None:
    """The library traps if the driver has given it no counter."""
    program = batch.context.program
    is_readers = "trap" in program.source.code_at(batch.report.here(line))
    if program.syncs_grid and not batch.layout.geometry.is_cooperative and not is_readers:
        raise batch.report.fault(
            "Grid sync without a cooperative launch",
            line,
            f"{batch.lanes.describe()} waits for the whole grid, whose blocks need not all be running",
            "Launch with cudaLaunchCooperativeKernel, and not with <<<...>>>.",
        )


def _arrive(batch: Batch, line: Line) -> None:
    context = batch.context
    barrier, opened = context.timeline.grid_barrier, context.timeline.grid_barrier.opened
    batch.ordering.arrive_in_grid(batch.lanes.blocks)
    if barrier.opened > opened:
        context.timeline.signals += 1
    # To arrive is progress, up to a point: a loop of syncs may never end.
    if context.budget.spent < budget.LAUNCH_LIMIT:
        context.budget.renew()


def _poll(batch: Batch, line: Line) -> None:
    barrier, layout = batch.context.timeline.grid_barrier, batch.layout
    if not (waits := barrier.look(batch.lanes.blocks + layout.first_block)).any():
        return
    if len(absent := barrier.never_coming()):
        raise batch.report.fault(
            "Grid sync that not all threads reach",
            line,
            f"{batch.lanes.describe(int(waits.argmax()))} waits here, but "
            f"{layout.describe(absent[0] * layout.block_lanes)} has ended without coming",
            "Every thread of the grid must make the same number of grid syncs. "
            "Do not return early: put the work inside the `if`, and the sync outside it.",
        )
    batch.is_spinning = batch.may_need_other_blocks = True
