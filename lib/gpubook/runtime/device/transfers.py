"""Copies and fills of rows of bytes, held to their direction and to the size of both ends."""

import enum
from dataclasses import dataclass

import numpy as np

from gpubook.compiler.declarations import padding
from gpubook.emulator.memory.regions import Kind
from gpubook.emulator.ptx.types import Array
from gpubook.runtime.device import ranges
from gpubook.runtime.device.allocation import Allocation, marked
from gpubook.runtime.device.failures import Code, CudaError, Mistake, plural
from gpubook.runtime.device.graphs import Job
from gpubook.runtime.device.launcher import written_part
from gpubook.runtime.device.state import Device
from gpubook.runtime.device.streams import Work

Extent = tuple[int, int, int]  # bytes in a row, rows in a plane, and planes
_WRONG_SIZE = "Copy of the wrong size"
_IN_BYTES = "Sizes are in bytes, and an allocation needs `count * sizeof(type)` of them."
_SENSE = "The destination comes first, then the source."


class Direction(enum.IntEnum):
    HostToHost = 0
    HostToDevice = 1
    DeviceToHost = 2
    DeviceToDevice = 3
    Default = 4


@dataclass(frozen=True)
class Side:
    """One end. `plane` is the distance between planes, as `pitch` is between rows."""

    address: int
    pitch: int = 0
    plane: int = 0


class End:
    """A side that has been checked. With no `allocation` it is in the host's ordinary memory."""

    def __init__(self, device: Device, role: str, side: Side, extent: Extent) -> None:
        self._device, self._role, self._side, self._extent = device, role, side, extent
        width, height, depth = extent
        if height > 1 and width > side.pitch:
            raise CudaError(
                Code.INVALID_PITCH, f"its rows have {width:,} bytes, and the {role}'s pitch is {side.pitch:,}"
            )
        self.span = (depth - 1) * side.plane + (height - 1) * side.pitch + width
        self.allocation = device.memory.near(side.address)
        if not side.address:
            advice = "Check that it was allocated, and that the allocation did not fail."
            raise Mistake(
                "Null pointer", f"the {role} of {device.site.call} is null", advice, Code.INVALID_VALUE
            )

    @property
    def is_on_device(self) -> bool:
        return bool(self.allocation and not self.allocation.is_on_host)

    def require_side(self, side: str, stated: str) -> None:
        if (side == "Host" and self.is_on_device) or (side == "Device" and not self.allocation):
            found = f"{self.allocation.name}, on the device" if self.allocation else "in the host's memory"
            about = [self.allocation] if self.allocation else []
            what = f"{stated}, but its {self._role} is {found}"
            is_copy = "Memset" not in self._device.site.call
            title, advice = (
                ("Copy in the wrong direction", _SENSE) if is_copy else ("Host pointer", "Use memset.")
            )
            raise Mistake(title, what, advice, Code.INVALID_VALUE, about)

    def require_room(self) -> None:
        device, address, allocation = self._device, self._side.address, self.allocation
        verb = "reads" if self._role == "source" else "writes"
        deed = f"{device.site.call} {verb} {plural(self.span, 'byte')}"
        if allocation and allocation.freed:
            what = f"{deed} of {allocation.name}, which has been freed"
            raise Mistake("Use after free", what, code=Code.INVALID_VALUE, about=[allocation])
        if allocation:
            name, start, end = allocation.name, allocation.base, allocation.end
        elif found := device.places.global_at(address - device.image_base):
            name, start = f"the host's `{found[0]}`", device.image_base + found[1]
            end = start + found[2]
        else:
            name, (start, end) = (
                f"its {self._role}, a buffer from malloc or new",
                device.process.room(address),
            )
        if not end or (start <= address and address + self.span <= end):
            return
        if start:
            place = f" from byte {address - start:,}" * (address != start)
            what = f"{deed}{place} of {name}, but that has {plural(end - start, 'byte')}"
        else:
            what = f"{deed}, but its {self._role} is on the host's stack, and has at most {end - address:,}"
        code, about = (Code.INVALID_VALUE, [allocation]) if allocation else (None, [])
        raise Mistake(_WRONG_SIZE, what, _IN_BYTES, code, about)

    def load(self, work: Work) -> tuple[Array, Array | None]:
        self.use(work, Kind.READ)
        data, is_written = self._whole()
        is_written = None if is_written is None else self._rows(is_written)
        return self._rows(data), None if is_written is None or is_written.all() else is_written

    def store(self, work: Work, rows: Array, is_written: Array | None) -> None:
        self.use(work, Kind.WRITE)
        if rows.size == self.span:
            data, known = (
                np.ascontiguousarray(rows).ravel(),
                None if is_written is None else is_written.ravel(),
            )
        else:  # what lies between the rows stays as it is
            data, known = self._whole()
            data, known = data.copy(), np.ones(self.span, bool) if known is None else known.copy()
            self._rows(data)[:], self._rows(known)[:] = rows, True if is_written is None else is_written
        if self.allocation:
            self.allocation.store(self._side.address, data, known)
            self.allocation.last_writer = work.site
        else:
            self._device.process.write(self._side.address, marked(data, known, self._side.address))

    def _whole(self) -> tuple[Array, Array | None]:
        if self.allocation:
            return self.allocation.load(self._side.address, self.span)
        return self._device.process.read(self._side.address, self.span), None

    def _rows(self, whole: Array) -> Array:
        strides = self._side.plane, self._side.pitch, 1
        return np.lib.stride_tricks.as_strided(whole, self._extent[::-1], strides)

    def use(self, work: Work, kind: Kind) -> None:
        if self.allocation:
            self.require_room()  # a graph may run after it has been freed
            (width, height, depth), side = self._extent, self._side
            starts = side.address + side.plane * np.arange(depth)[:, None] + side.pitch * np.arange(height)
            self._device.order.use(work, self.allocation, kind, ranges.of_rows(starts.ravel(), width))


def copy(
    device: Device, target: Side, source: Side, extent: Extent, kind: int
) -> tuple[Job | None, End, End]:
    if kind not in list(Direction):
        raise CudaError(Code.INVALID_MEMCPY_DIRECTION, f"{kind} is no direction")
    to, of = End(device, "destination", target, extent), End(device, "source", source, extent)
    direction = Direction(kind).name
    for end, side in zip((of, to), direction.split("To"), strict=False):
        end.require_side(side, f"{device.site.call} says cudaMemcpy{direction}")
    to.require_room()
    of.require_room()

    def job(work: Work) -> None:
        rows, is_written = of.load(work)
        if is_written is not None and of.allocation and of.is_on_device and not to.is_on_device:
            _judge_unwritten(device, of.allocation, is_written)
        if of.allocation and of.is_on_device:
            _watch_size(device, of.allocation, source.address, rows.size * (not to.is_on_device))
        to.store(work, rows, is_written)

    return job, to, of


def fill(device: Device, target: Side, extent: Extent, pattern: bytes) -> tuple[Job, End]:
    to = End(device, "destination", target, extent)
    to.require_side("Device", f"{device.site.call} is for the device's memory")
    to.require_room()
    allocation = to.allocation
    assert allocation

    def job(work: Work) -> None:
        # A benchmark clears a large buffer before each of its launches, to empty the L2 cache.
        if to.is_on_device and allocation.last_fill == (target, extent, pattern, allocation.stores):
            to.use(work, Kind.WRITE)
            return
        row = np.tile(np.frombuffer(pattern, np.uint8), extent[0] // len(pattern))
        to.store(work, np.broadcast_to(row, extent[::-1]), None)
        allocation.last_fill = target, extent, pattern, allocation.stores

    return job, to


def _watch_size(device: Device, allocation: Allocation, address: int, size: int) -> None:
    """To copy back a count of elements is legal, so it is suspect only if no other copy follows."""
    item = allocation.item.itemsize if allocation.item is not None else 1
    is_count = address == allocation.base and size * item == allocation.size
    if is_count and 1 < item < size and "sizeof" not in device.site.place.code:
        device.short_copies[allocation] = device.site, size
    else:
        device.short_copies.pop(allocation, None)


def _judge_unwritten(device: Device, allocation: Allocation, is_written: Array) -> None:
    """A correct program may copy back more than it has filled, but not something that it has never filled."""
    if not allocation.last_writer:
        raise Mistake(
            "Read of unwritten global memory",
            f"{device.site.call} copies {allocation.name} to the host, but nothing has written it",
            "An allocation is uninitialized. Check that a kernel ran, and that it writes to this pointer.",
            about=[allocation],
        )
    if (
        allocation.item is not None
        and allocation.item.names
        and is_written.size % allocation.item.itemsize == 0
    ):
        is_written = is_written.reshape(-1, allocation.item.itemsize) | padding(allocation.item)
    is_librarys = allocation.made and "thrust::" in allocation.made.place.code
    if is_written.all() or is_librarys:  # Thrust's results have padding too
        return
    missing = plural(int(is_written.size - is_written.sum()), "byte")
    device.note(
        f"Warning: {device.site} copies {missing} that nothing has written. "
        f"Floats there read as NaN. {allocation}{written_part(allocation)}"
    )
