"""A script's values as plain data, from which _static/run/outputs.js builds the elements.

A script can forge any of this, so none of it is markup.
"""

import base64
import html
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubook.browser.kernel_box import Plain
from gpubook.browser.transcript import MOST_CHARACTERS
from gpubook.emulator import Trace, WarpAccesses, WarpMasks, Watch
from gpubook.emulator.trace import Counts
from gpubook.errors import Error
from gpubook.measure.checks import Checked
from gpubook.measure.claims import Claim
from gpubook.show import figures, markup
from gpubook.show.traces import annotated

_MOST_PIXELS = 1 << 22
_MOST_ROWS = 40


@dataclass(frozen=True)
class Shown:
    output: Plain


def of(value: object) -> list[Plain]:
    match value:
        case None:
            return []
        case Shown():
            return [value.output]
        case Trace():
            return _trace(value)
        case Watch():
            return stepper(lambda: value)
        case WarpAccesses():
            return [_accesses(value)]
        case WarpMasks():
            return [_masks(value)]
        case Checked():
            label, _, rest = repr(value).partition(" ")
            return [{"type": "callout", "tone": "green", "label": label, "text": rest}]
        case Claim():
            return [{"type": "callout", "tone": "blue", "label": "", "text": repr(value)}]
        case markup.Output():
            words = re.sub(
                r"<svg.*?</svg>|<[^>]*>", "", re.sub("<div|<tr", r"\n\g<0>", value.html), flags=re.S
            )
            return [_text(re.sub(r"\n+", "\n", html.unescape(words)).strip())]
    return [_text(repr(value))]


def stepper(watch: Callable[[], Watch]) -> list[Plain]:
    try:
        return [{"type": "widget", "module": "stepper", "state": watch().state()}]
    except Error:  # such as a launch that is too large to keep
        return []


def picture(pixels: Any, caption: str = "") -> Shown:
    """`show.picture`, without Matplotlib."""
    array = figures.as_picture(pixels)
    height, width = array.shape[:2]
    if not 0 < height * width <= _MOST_PIXELS:
        raise Error(
            f"A picture in the page has from 1 to {_MOST_PIXELS:,} pixels; this has {height * width:,}."
        )
    if array.ndim == 2:  # from black at its least to white at its greatest
        grey = np.ma.masked_invalid(array.astype(np.float64))
        array = ((grey - grey.min()) / (np.ptp(grey.compressed()) if grey.count() else 1)).filled(0)[
            ..., None
        ]
    colours = np.nan_to_num(array).clip(0, 1) * 255 if array.dtype.kind in "fb" else array.clip(0, 255)
    rgba = np.full((height, width, 4), 255, np.uint8)
    rgba[..., :3] = colours[..., :3]
    data = base64.b64encode(rgba.tobytes()).decode()
    return Shown({"type": "picture", "width": width, "rgba": data, "caption": " ".join(caption.split())})


def table(
    rows: Mapping[Any, Mapping[str, Any]], *, source: Any, caption: str = "", corner: str = ""
) -> Shown:
    """`show.table`."""
    header, cells = figures.table_cells(rows, corner)
    return Shown({"type": "table", "header": header, "rows": cells, "caption": " ".join(caption.split())})


def _text(text: str) -> Plain:
    return {"type": "text", "text": text[:MOST_CHARACTERS] + "\n"}


def _trace(trace: Trace) -> list[Plain]:
    def row(number: str, text: str, counts: Counts) -> Plain:
        notes = [[markup.ROLES[tone], words] for tone, words in annotated.notes(counts)]
        return {
            "line": number,
            "text": text,
            "notes": notes,
            "lanes": annotated.lanes(counts, counts is trace),
        }

    rows = [row(*line) for line in (*annotated.listing(trace), ("", "whole launch", trace))]
    faults = [{"type": "error", "text": str(fault)} for fault in trace.faults]
    legend = {"type": "note", "text": annotated.legend(trace)}
    watch = trace.faults[0].watch if trace.faults else trace.watch
    return [{"type": "trace", "rows": rows}, *faults, legend, *stepper(watch)]


def _accesses(warp: WarpAccesses) -> Plain:
    header = ["line", "request", "array", "lanes", "bytes per lane", "sectors", "bank conflicts"]
    rows = [
        [
            *(one.line, f"{one.space} {one.operation}", one.array),
            *(sum(offset is not None for offset in one.offsets), one.size),
            *((one.sectors, "") if one.space == "global" else ("", one.conflicts)),
        ]
        for one in warp.requests
    ]
    return _first_rows(header, rows, warp)


def _masks(warp: WarpMasks) -> Plain:
    lanes = str.maketrans("01", "▯▮")
    rows = [[one.line, f"{one.mask:032b}"[::-1].translate(lanes), one.instructions] for one in warp.steps]
    return _first_rows(["line", "active lanes, 0 to 31", "instructions"], rows, warp)


def _first_rows(header: list[str], rows: list[list[Any]], warp: WarpAccesses | WarpMasks) -> Plain:
    is_whole = warp.is_complete and len(rows) <= _MOST_ROWS
    caption = f"{warp!r}." + " Only the first are shown." * (not is_whole)
    return {"type": "table", "header": header, "rows": rows[:_MOST_ROWS], "caption": caption}
