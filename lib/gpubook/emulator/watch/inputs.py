"""What memory held before a launch, so that the launch can be run again whatever has happened since."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gpubook.compiler.buffers import Argument, Buffer, buffers_in, with_buffers
from gpubook.emulator.memory.address_space import AddressSpace
from gpubook.emulator.ptx.types import Array

MOST_BYTES = 1 << 28


@dataclass(frozen=True)
class Inputs:
    """`groups` has the bytes of arrays that overlap, and those arrays, in the order of their addresses."""

    arguments: tuple[Argument, ...]
    groups: tuple[tuple[Array, tuple[Buffer, ...]], ...]
    variables: dict[str, Array]

    @classmethod
    def before(
        cls, memory: AddressSpace, arguments: Sequence[Argument], variables: dict[str, Array]
    ) -> "Inputs | None":
        """Called afterwards: a launch keeps a copy of what it overwrites in any case. None if too large."""
        if sum(region.size for region in memory.data) > MOST_BYTES:
            return None
        groups, kept = [], {name: held.copy() for name, held in variables.items()}
        names = {id(held): name for name, held in variables.items()}
        bare = {buffer: replace(buffer, host=None, owner=None) for buffer in buffers_in(arguments)}
        for region, held in memory.data.items():
            if region.buffers:
                groups.append((memory.original(region), tuple(bare[buffer] for buffer in region.buffers)))
            elif id(held) in names:
                kept[names[id(held)]][: region.size] = memory.original(region)
        return cls(tuple(with_buffers(argument, bare) for argument in arguments), tuple(groups), kept)

    def fresh(self) -> tuple[list[Argument], dict[str, Array]]:
        """Copies, for a launch to write to."""
        moved = {}
        for held, buffers in self.groups:
            copy = held.copy()
            for buffer in buffers:
                start = buffer.address - buffers[0].address
                host = copy[start : start + buffer.nbytes]
                moved[buffer] = replace(buffer, address=copy.ctypes.data + start, host=host, owner=copy)
        arguments = [with_buffers(argument, moved) for argument in self.arguments]
        return arguments, {name: held.copy() for name, held in self.variables.items()}
