"""Steps a warp through a kernel's source. It is how a `Watch` shows itself."""

from html import escape

from gpubook.emulator.counters.traffic import SECTOR_BYTES
from gpubook.emulator.machine.lanes import WARP
from gpubook.emulator.watch.recorder import MOST_STEPS
from gpubook.emulator.watch.steps import Party, Step, WarpAccess, WarpSteps, Watch
from gpubook.show.traces.drawing import MONOSPACE, shortened
from gpubook.show.units import counted
from gpubook.show.widgets import still
from gpubook.show.widgets.base import Widget
from gpubook.show.widgets.checks import Setting, whole_number

_LEFT, _CELL, _ROW, _LINE_BYTES = 64, 18, 17, 128
_STEPS_SHOWN = 12
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates", "copy": "writes"}


class Stepper(Widget):
    """`shown` picks one of the watch's warps, and `step` one of that warp's steps. Both count from 0."""

    _module = "stepper"

    step = Setting(0, whole_number(0, MOST_STEPS))
    shown = Setting(0, whole_number(0, 2))
    _run = Setting(None)

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        super().__init__(**watch.state())

    def __repr__(self) -> str:
        return repr(self._watch)

    def _still(self) -> str:
        """The steps around the current one, each with its lanes, and then what the current one reaches."""
        watch = self._watch
        warp = watch.warps[min(self.shown, len(watch.warps) - 1)]
        index = min(self.step, len(warp.steps) - 1)
        first = max(0, min(index - _STEPS_SHOWN // 2, len(warp.steps) - _STEPS_SHOWN))
        shapes = [
            still.text(0, 14, f"Warp {warp.warp} of block {warp.block}: its steps, and their active lanes")
        ]
        top = 24.0
        for step in warp.steps[first : first + _STEPS_SHOWN]:
            shapes += _step_row(step, dict(watch.source).get(step.line, ""), top, step is warp.steps[index])
            top += _ROW
        description = watch.fault.split("\n")[0].replace("`", "")
        if warp.steps:
            if access := warp.steps[index].access:
                memory, top = _memory(watch, access, top + 10)
                shapes += memory
            description = description or _described(watch, warp, warp.steps[index])
        description = " ".join(
            [description, *(_blamed(watch, party) for party in watch.parties if len(watch.parties) > 1)]
        )
        origin = "Emulated on the CPU." + " Only the start of the run was kept." * warp.is_cut
        return still.picture(shapes, top + 4, description, origin)


def _tone(step: Step) -> str:
    if step.access:
        return "dram" if step.access.space == "global" else "shared"
    return {"barrier": "green", "end": "grey"}.get(step.event, "compute")


def _step_row(step: Step, code: str, top: float, is_current: bool) -> list[str]:
    left = still.WIDTH - 4 * WARP
    lanes = [(left + 4 * lane, top + 3, 3, _ROW - 6) for lane in range(WARP) if step.mask >> lane & 1]
    style = f"font:12px {MONOSPACE}"
    return [
        still.boxes([(0, top, still.WIDTH, _ROW)] * is_current, _tone(step), 0.15),
        still.text(28, top + 13, str(step.line), "end"),
        f'<text x="38" y="{top + 13:.0f}" style="{style}">{escape(shortened(code.strip(), 64))}</text>',
        still.boxes(lanes, _tone(step), 1 if is_current else 0.5),
    ]


def _memory(watch: Watch, access: WarpAccess, top: float) -> tuple[list[str], float]:
    """Rows of 128 bytes: lines of four sectors, or passes over the 32 banks."""
    starts = {
        lane: (array, watch.arrays[array].skew + offset)
        for lane, (array, offset) in enumerate(zip(access.arrays, access.offsets, strict=True))
        if array is not None and offset is not None
    }
    is_global = access.space == "global"
    keys = {
        lane: (array, byte // _LINE_BYTES) if is_global else (0, access.passes[lane] or 0)
        for lane, (array, byte) in starts.items()
    }
    rows = sorted(set(keys.values()))
    height = max(5, min(_CELL, 160 // len(rows)))

    def span(row: int, byte: int, size: int) -> tuple[float, float, float, float]:
        return (
            _LEFT + byte % _LINE_BYTES * _CELL / 4,
            top + row * height,
            max(size * _CELL / 4 - 2, 2),
            height - 1,
        )

    unit = SECTOR_BYTES if is_global else 4
    places = {(rows.index(keys[lane]), byte) for lane, (_, byte) in starts.items()}
    moved = {span(row, byte - byte % unit, unit) for row, byte in places}
    tone = "dram" if is_global else "shared"
    shapes = [
        still.text(_LEFT - 6, top + 11, "sectors" if is_global else "banks", "end"),
        still.boxes([span(row, 0, _LINE_BYTES) for row in range(len(rows))], opacity=0.08),
        still.boxes(sorted(moved), tone, 0.3),
        still.boxes([span(row, byte, access.size) for row, byte in sorted(places)], tone),
    ]
    return shapes, top + len(rows) * height


def _element(watch: Watch, access: WarpAccess, lane: int) -> str:
    array, offset = access.arrays[lane], access.offsets[lane]
    return "" if array is None or offset is None else watch.arrays[array].element(offset, access.size)


def _described(watch: Watch, warp: WarpSteps, step: Step) -> str:
    words = f"Line {step.line} is run by {step.mask.bit_count()} of {len(warp.threads)} lanes."
    if not (access := step.access):
        return words
    names = list(dict.fromkeys(filter(None, (_element(watch, access, lane) for lane in range(WARP)))))
    reached = ", ".join(names if len(names) < 4 else [*names[:2], "…", names[-1]])
    cost = counted(access.cost, "sector" if access.space == "global" else "bank conflict")
    return (
        f"{words} It {_VERBS[access.operation]} {reached}"
        + f": {cost}" * (access.operation in ("load", "store"))
        + "."
    )


def _blamed(watch: Watch, party: Party) -> str:
    warp = watch.warps[party.warp]
    step = warp.steps[party.step]
    if not (step.access and (name := _element(watch, step.access, party.lane))):
        return ""
    return f"Thread {warp.threads[party.lane]} {_VERBS[step.access.operation]} {name} at line {step.line}."
