"""Special registers: where a thread is, and what time it is. The emulated GPU has one SM."""

from collections.abc import Callable

import numpy as np

from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.lanes import WARP, coordinate
from gpubook.emulator.machine.routine import Reader
from gpubook.emulator.ptx.types import Array


def _same_for_all(value: Callable[[Batch], int]) -> Reader:
    return lambda batch: np.array([value(batch)])


def _along(axis: int) -> dict[str, Reader]:
    def thread(batch: Batch) -> Array:
        layout = batch.layout
        if layout.geometry.block[axis] == 1:
            return np.zeros(1, np.int64)
        one_block = coordinate(np.arange(layout.block_lanes), layout.geometry.block, axis)
        return np.tile(one_block, layout.blocks).take(batch.lanes.ids)

    def block(batch: Batch) -> Array:
        layout = batch.layout
        places = layout.block_index(np.arange(layout.blocks) + layout.first_block, axis)
        return places[:1] if (places == places[0]).all() else places.take(batch.lanes.blocks)

    name = "xyz"[axis]
    return {
        f"%tid.{name}": thread,
        f"%ctaid.{name}": block,
        f"%ntid.{name}": _same_for_all(lambda batch: batch.layout.geometry.block[axis]),
        f"%nctaid.{name}": _same_for_all(lambda batch: batch.layout.geometry.grid[axis]),
        f"%clusterid.{name}": lambda batch: block(batch) // batch.layout.geometry.cluster[axis],
        f"%cluster_ctaid.{name}": lambda batch: block(batch) % batch.layout.geometry.cluster[axis],
        f"%nclusterid.{name}": _same_for_all(lambda batch: batch.layout.clusters[axis]),
        f"%cluster_nctaid.{name}": _same_for_all(lambda batch: batch.layout.geometry.cluster[axis]),
    }


# The work done so far: it only ever rises, and it is no estimate of any GPU's time.
_clock = _same_for_all(lambda batch: int(batch.context.budget.fixed))

SPECIAL_REGISTERS: dict[str, Reader] = {
    **_along(0),
    **_along(1),
    **_along(2),
    "%cluster_ctarank": lambda batch: batch.lanes.ranks,
    "%cluster_nctarank": _same_for_all(lambda batch: batch.layout.cluster_blocks),
    "%is_explicit_cluster": _same_for_all(
        lambda batch: bool(batch.context.program.entry.cluster or batch.layout.cluster_blocks > 1)
    ),
    "%laneid": lambda batch: batch.lanes.in_warp,
    "%warpid": lambda batch: batch.lanes.ids % batch.layout.block_lanes // WARP,
    "%lanemask_eq": lambda batch: batch.lanes.bits,
    "%lanemask_lt": lambda batch: batch.lanes.bits - 1,
    "%lanemask_le": lambda batch: batch.lanes.bits * 2 - 1,
    "%lanemask_gt": lambda batch: ~(batch.lanes.bits * 2 - 1),
    "%lanemask_ge": lambda batch: ~(batch.lanes.bits - 1),
    "WARP_SZ": _same_for_all(lambda _: WARP),
    "%nwarpid": _same_for_all(lambda _: 64),
    "%smid": _same_for_all(lambda _: 0),
    "%nsmid": _same_for_all(lambda _: 1),
    "%clock": _clock,
    "%clock64": _clock,
    "%globaltimer": _clock,
    # Where the driver keeps the counter of a grid sync. Only a cooperative launch has one.
    "%envreg1": _same_for_all(lambda _: 0),
    "%envreg2": _same_for_all(lambda batch: 256 * batch.layout.geometry.is_cooperative),
    "%dynamic_smem_size": _same_for_all(lambda batch: batch.context.addresses.dynamic_bytes),
    "%total_smem_size": _same_for_all(lambda batch: batch.context.addresses.shared_bytes),
    "%reserved_smem_offset_1": _same_for_all(lambda batch: batch.context.addresses.reserved.base),
}
