"""Diagrams, pictures and tables, and the frame that gives every figure its caption and its origin."""

import base64
import io
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubook.errors import Error
from gpubook.gpu.arrays import to_host
from gpubook.measure.claims import origin_of
from gpubook.paths import PACKAGE
from gpubook.show import markup, units
from gpubook.show.markup import Output


def frame(content: str, caption: str, source: Any = None) -> str:
    """`source` is what the numbers came from: a result or a trace, a list of them, or a phrase."""
    sources = [] if source is None else source if isinstance(source, list | tuple) else [source]
    origin = "; ".join(dict.fromkeys(s if isinstance(s, str) else origin_of(s) for s in sources))
    note = markup.footnote(f"{origin[0].upper()}{origin[1:]}.") if origin else ""
    text = escape(" ".join(caption.split()))
    return (
        f'<figure class="gb-figure" style="margin:.5em 0">{content}'
        f'<figcaption style="font-size:.92em;margin-top:.3em;max-width:44em">{text}{note}</figcaption>'
        "</figure>"
    )


def diagram(name: str, caption: str) -> Output:
    """One of the book's drawings."""
    known = {path.stem: path for path in PACKAGE.rglob("diagrams/*.svg")}
    if name not in known:
        raise Error(f"There is no diagram called {name!r}. There are: {', '.join(sorted(known))}.")
    drawing = " ".join(known[name].read_text(encoding="utf-8").split())
    return Output(f"Diagram: {name}", frame(f'<div style="max-width:620px">{drawing}</div>', caption))


def picture(pixels: Any, caption: str) -> Output:
    """An image: height × width × 3 or 4 channels, or height × width shades of grey."""
    from matplotlib.image import imsave

    array = as_picture(pixels)
    file = io.BytesIO()
    imsave(file, array, format="jpeg", cmap="gray", pil_kwargs={"quality": 88})
    data = base64.b64encode(file.getvalue()).decode()
    # The class stops the site's dark theme from dimming it.
    look = 'class="dark-light" style="max-width:100%"'
    image = f'<img src="data:image/jpeg;base64,{data}" alt="{escape(caption)}" {look}>'
    return Output(f"Picture: {array.shape[1]} × {array.shape[0]} pixels", frame(image, caption))


def as_picture(pixels: Any) -> NDArray[Any]:
    array = to_host(pixels)
    if array.ndim != 2 and array.shape[2:] not in ((3,), (4,)):
        raise Error(
            f"A picture is height × width, with 3 or 4 channels or none; this has shape {array.shape}."
        )
    return array


def table(
    rows: Mapping[Any, Mapping[str, Any]], *, source: Any, caption: str = "", corner: str = ""
) -> Output:
    """`rows` maps a row's name to its values by column."""
    header, cells = table_cells(rows, corner)
    return Output(f"Table: {', '.join(header[1:])}", frame(markup.table(header, cells), caption, source))


def table_cells(rows: Mapping[Any, Mapping[str, Any]], corner: str) -> tuple[list[str], list[list[str]]]:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    cells = [[str(name), *(cell(row.get(column)) for column in columns)] for name, row in rows.items()]
    return [corner, *map(str, columns)], cells


def cell(value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return units.number(value)
    if isinstance(value, Sequence) and not isinstance(value, str):
        return ", ".join(map(cell, value))
    return "–" if value is None else str(value)
