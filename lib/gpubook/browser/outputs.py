"""A script's values as plain data, from which _static/run/outputs.js builds the elements.

A script can forge any of this, so none of it is markup.
"""

import base64
import html
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubook.browser.kernel_box import Plain
from gpubook.browser.transcript import MOST_CHARACTERS
from gpubook.emulator import Trace
from gpubook.emulator.trace import Counts
from gpubook.errors import Error
from gpubook.measure.checks import Checked
from gpubook.measure.claims import Claim
from gpubook.show import figures, markup
from gpubook.show.traces import annotated

_MOST_PIXELS = 1 << 22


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
    return [{"type": "trace", "rows": rows}, *faults, {"type": "note", "text": annotated.legend(trace)}]
