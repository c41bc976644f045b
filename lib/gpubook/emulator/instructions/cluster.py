"""Clusters: their barrier, and addresses in another block's shared memory."""

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Ending, Step, Wait
from gpubook.emulator.memory import windows
from gpubook.emulator.ptx.types import U32
from gpubook.errors import KernelFault

_NOT_REACHED = "Barrier that not all threads reach"
_LAST_RESORT = 1 << 20  # its rank in a deadlock: those that it waits for are stuck for a reason of their own


def barrier(decoder: Decoder) -> Step | Ending:
    arrives, releases = decoder.require("arrive", "wait") == "arrive", not decoder.take("relaxed")
    decoder.ignore("release", "acquire", "aligned")
    decoder.effort, decoder.effort_per_thread = 80, 200

    def require_turn(batch: Batch) -> None:
        if not (is_in_step := batch.clusters.is_in_step(batch.lanes, has_arrived=not arrives)).all():
            deed = "arrives twice with no wait between" if arrives else "waits without having arrived"
            what = f"{batch.lanes.describe(int(is_in_step.argmin()))} {deed}"
            advice = "Each thread runs barrier.cluster.arrive and barrier.cluster.wait in turn."
            raise batch.report.fault("Wrong use of the cluster's barrier", decoder.line, what, advice)

    def arrive(batch: Batch) -> None:
        require_turn(batch)
        batch.clusters.arrive(batch.lanes, releases)

    def is_over(batch: Batch) -> np.ndarray:
        require_turn(batch)
        return batch.clusters.missing(batch.lanes) < 0

    def why_stuck(batch: Batch) -> tuple[int, KernelFault]:
        absent = batch.async_report.thread(int(batch.clusters.missing(batch.lanes)[0]))
        what = f"{batch.lanes.describe()} waits here, but {absent} never comes"
        advice = "Every thread of every block of the cluster must arrive. Move the barrier out of the branch."
        return _LAST_RESORT, batch.report.fault(_NOT_REACHED, decoder.line, what, advice)

    return arrive if arrives else Wait(is_over, lambda batch: batch.clusters.depart(batch.lanes), why_stuck)


@handles("mapa")
def map_address(decoder: Decoder) -> Step:
    decoder.take("shared::cluster")
    type_ = decoder.type()
    decoder.effort = 8

    def mapped(addresses: np.ndarray, ranks: np.ndarray) -> np.ndarray:
        return windows.in_block(addresses.astype(np.int64), ranks.astype(np.int64)).astype(type_.dtype)

    return decoder.compute(mapped, type_, type_, U32)


@handles("getctarank")
def rank_of_address(decoder: Decoder) -> Step:
    decoder.take("shared::cluster")
    decoder.type()
    address, write = decoder.address(decoder.operands[1]), decoder.writer(decoder.operands[0], U32)

    def step(batch: Batch) -> None:
        _, ranks = windows.split(address(batch))
        write(batch, np.where(ranks < 0, batch.lanes.ranks, ranks).astype(np.uint32))

    return step


@handles("griddepcontrol")
def order_launches(decoder: Decoder) -> Step:
    """Launches run one after another here, so the previous one has always ended."""
    decoder.require("wait", "launch_dependents")
    return lambda batch: None
