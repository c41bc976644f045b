"""The functions that a kernel gets from the driver: `printf` and `assert`."""

import re
import struct
from collections.abc import Callable

import numpy as np

from gpubook.emulator.instructions.decoder import Decoder, Unsupported
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.memory.regions import Kind, Site
from gpubook.emulator.ptx.syntax import Line, Variable

# A GPU's buffer holds about as many, and drops the rest too.
_MOST_PRINTS = 1 << 15
_WIDEST_FIELD = 1 << 12
_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([%cdiouxXpeEfFgGaAs])")
_KNOWN_LACKS = {"_nbst": "arithmetic on float16 in Numba"}
_INTEGER_FORMATS = {"hh": "b", "h": "h", None: "i"}


def external(name: str, decoder: Decoder, arguments: list[Variable], results: list[Variable]) -> Step:
    if name == "vprintf":
        decoder.effort, decoder.effort_per_thread = 20, 30_000
        return lambda batch: _printf(batch, arguments, results, decoder.line)
    if name == "__assertfail":
        return lambda batch: _fail(batch, arguments, decoder.line)
    hint = next((f" ({meaning})" for part, meaning in _KNOWN_LACKS.items() if part in name), "")
    raise Unsupported(f"the function `{name}`{hint}")


def _printf(batch: Batch, arguments: list[Variable], results: list[Variable], line: Line) -> None:
    printed, ids = batch.context.printed, batch.lanes.ids
    templates, lists = (_pointers(batch, argument) for argument in arguments)
    counts = np.zeros(len(ids), np.int32)
    readers: dict[tuple[int, int], list[int]] = {}
    for index, lane in enumerate(ids[: _MOST_PRINTS - len(printed)].tolist()):
        values = _Values(_bytes(batch, lists[index], lane), lambda at, lane=lane: _string(batch, at, lane))
        printed.append(_CONVERSION.sub(values.format, _string(batch, templates[index], lane)))
        counts[index] = len(values.places)
        if values.lacks_some and batch.context.is_checked:
            batch.report.note(batch.report.too_few_to_print(line, batch.lanes, index))
        for place in values.places * (not values.lacks_some):
            readers.setdefault(place, []).append(index)
    for (offset, size), chosen in readers.items():
        site, lanes = Site(line, Kind.READ, np.dtype(f"u{size}")), batch.lanes.where(np.array(chosen))
        if taint := batch.memory.load(site, lanes, np.array(lists)[chosen] + offset)[1]:
            batch.report.use(taint, line, lanes, "prints")
    for result in results:
        batch.memory.private(result, batch.depth).view(np.int32)[ids, 0] = counts


def _fail(batch: Batch, arguments: list[Variable], line: Line) -> None:
    condition = _string(batch, _pointers(batch, arguments[0])[0], int(batch.lanes.ids[0]))
    raise batch.report.failed_assert(line, batch.lanes, condition)


def _pointers(batch: Batch, argument: Variable) -> list[int]:
    return batch.memory.private(argument, batch.depth).view(np.int64)[batch.lanes.ids, 0].tolist()


def _bytes(batch: Batch, address: int, lane: int) -> bytes | None:
    found = batch.memory.bytes_from(address, lane)
    return None if found is None else found[:_WIDEST_FIELD].tobytes()


def _string(batch: Batch, address: int, lane: int) -> str:
    found = _bytes(batch, address, lane)
    return "(null)" if found is None else found.partition(b"\0")[0].decode(errors="replace")


class _Values:
    """The arguments of one `printf`, each at the next multiple of its own size."""

    def __init__(self, data: bytes | None, string_at: Callable[..., str]) -> None:
        self._data = data or b""
        self._string_at = string_at
        self._offset = 0
        self.places: list[tuple[int, int]] = []  # the offset and size of each that was taken

    @property
    def lacks_some(self) -> bool:
        return self._offset > len(self._data)

    def format(self, conversion: re.Match[str]) -> str:
        flags, width, precision, length, letter = conversion.groups()
        if letter == "%":
            return "%"
        width = str(self._next("i")) if width == "*" else width
        precision = str(max(self._next("i"), 0)) if precision == "*" else precision
        if max(abs(int(width or 0)), int(precision or 0)) > _WIDEST_FIELD:
            return conversion[0]
        layout = f"%{flags}{width}" + ("" if precision is None else f".{precision}")
        if letter in "eEfFgG":
            return (layout + letter) % self._next("d")
        if letter in "diouxX":
            code = _INTEGER_FORMATS.get(length, "q")
            return (layout + letter) % self._next(code if letter in "di" else code.upper())
        return (layout + "s") % self._text(letter)

    def _text(self, letter: str) -> str:
        if letter in "aA":
            text = re.sub(r"\.?0*p", "p", float(self._next("d")).hex())
            return text.upper() if letter == "A" else text
        if letter == "c":
            return chr(int(self._next("B")))
        address = int(self._next("Q"))
        return self._string_at(address) if letter == "s" else hex(address) if address else "(nil)"

    def _next(self, code: str) -> int | float:
        size = max(struct.calcsize(code), 4)  # C passes narrower integers as int
        start = self._offset + -self._offset % size
        self._offset = start + size
        self.places.append((start, size))
        return struct.unpack_from(code, self._data[start:].ljust(size, b"\0"))[0]
