"""Moves between registers, and questions about addresses."""

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory import windows
from gpubook.emulator.ptx.types import PRED, S64, pack, side_by_side, unpack, unsigned

_SPACES = ("global", "shared", "shared::cta", "shared::cluster", "local", "const", "param")


@handles("mov")
def move(decoder: Decoder) -> Step:
    whole = decoder.type()
    targets, sources = decoder.items(0), decoder.items(1)
    if len(targets) == len(sources) == 1:
        read, write = decoder.reader(sources[0], whole), decoder.writer(targets[0], whole)
        return lambda batch: write(batch, read(batch))
    decoder.effort = 5
    part = unsigned(whole.bits // max(len(targets), len(sources)))
    if len(sources) > 1:
        readers = [decoder.reader(source, part) for source in sources]
        write = decoder.writer(targets[0], whole)
        return lambda batch: write(batch, pack(side_by_side([read(batch) for read in readers]), whole.dtype))
    read, writers = decoder.reader(sources[0], whole), [decoder.writer(target, part) for target in targets]

    def split(batch: Batch) -> None:
        for write, column in zip(writers, unpack(read(batch), part.dtype).T, strict=True):
            write(batch, column)

    return split


@handles("cvta")
def convert_address(decoder: Decoder) -> Step:
    """Every space has its own part of one range of addresses, so there is nothing to convert."""
    decoder.take("to")
    decoder.require(*_SPACES)
    type_ = decoder.type()
    return decoder.compute(lambda address: address, type_, type_)


@handles("isspacep")
def is_in_space(decoder: Decoder) -> Step:
    space, _, reach = decoder.require(*_SPACES).partition("::")
    read, write = decoder.reader(decoder.operands[1], S64), decoder.writer(decoder.operands[0], PRED)
    decoder.effort = 50

    def step(batch: Batch) -> None:
        distinct, inverse = np.unique(read(batch), return_inverse=True)
        spaces = map(batch.context.addresses.space_at, distinct.tolist())
        is_there = np.array([found == space for found in spaces])[inverse]
        if space == "shared" and reach != "cluster" and batch.context.program.maps_addresses:
            ranks = windows.split(read(batch))[1]
            is_there = is_there & ((ranks < 0) | (ranks == batch.lanes.ranks))
        write(batch, is_there)

    return step
