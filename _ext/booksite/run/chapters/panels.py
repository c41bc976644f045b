"""Puts a panel under each kernel, and hides the kernel's times while an edit of it is open."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

from booksite import kernel_files
from booksite.run.chapters import launches
from booksite.run.chapters.shown import Chapter, Shown
from booksite.run.panel import Box, Panel

FOLDER = "chapters"
WRITTEN = f"{FOLDER}/launches.toml"
_NOTE = (
    '<p class="gb-aside gb-no-time">Your edit has no time: the emulator only counts. The original\'s '
    "results below are hidden until you press Close or Reset, and the prose still describes the original.</p>"
)
_IN_PLACE_OF_A_TIME = (
    '<p class="gb-aside gb-withheld">Not shown while you edit {links}: '
    "this was measured with the kernel as the book prints it.</p>"
)


@dataclass(frozen=True)
class Placed:
    kernel: Shown
    panel: Panel
    timed_cells: set[int]


def written(book: Path) -> dict[str, launches.Written]:
    path = book / WRITTEN
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def panels_of(book: Path, notebook: Path) -> Iterator[Placed]:
    chapter = Chapter(kernel_files.of_book(book), notebook)
    table = written(book).get(chapter.name, {})
    for kernel in chapter.shown:
        if script := launches.script_for(chapter, kernel, table):
            request = {"file": kernel.file, "options": kernel.options, "cells": script.cells}
            panel = Panel(
                id=f"{FOLDER}/{chapter.name}/{PurePosixPath(kernel.name).stem}",
                title=kernel.title,
                kind="script",
                kernel=Box(kernel.text.rstrip("\n"), first_line=1 if kernel.file else 2),
                python=Box(script.python),
                folded="Edit and run",
                request={name: value for name, value in request.items() if value},
            )
            yield Placed(kernel, panel, chapter.timed_cells(kernel))


def _part(cell: nodes.Element, name: str) -> nodes.Element | None:
    return next((part for part in cell.findall(nodes.container) if name in part["classes"]), None)


def _raw(html: str) -> nodes.raw:
    return nodes.raw("", html, format="html")


def _add_panels(app: Sphinx, doctree: nodes.document) -> None:
    notebook = Path(app.env.doc2path(app.env.docname))
    if not app.env.docname.startswith(f"{FOLDER}/") or notebook.suffix != ".ipynb":
        return
    app.env.note_dependency(str(Path(app.srcdir, WRITTEN)))
    cells = {one["cell_index"]: one for one in doctree.findall(nodes.container) if "cell_index" in one}
    placed = list(panels_of(Path(app.srcdir), notebook))
    for one in placed:
        cell, kernel = cells[one.kernel.cell], one.kernel
        if kernel.file:
            app.env.note_dependency(str(Path(app.srcdir, kernel_files.FOLDER, kernel.file)))
        if kernel.is_whole:
            cell["classes"].append("gb-edits-output" if kernel.file else "gb-edits-input")
        is_shared = sum(other.kernel.cell == kernel.cell for other in placed) > 1
        panel = replace(one.panel, folded=f"{one.panel.folded} {kernel.title}") if is_shared else one.panel
        cell += _raw(f'<div class="gb-edit">{panel.html()}{_NOTE * bool(one.timed_cells)}</div>')
    for index, cell in cells.items():
        panels = [one.panel for one in placed if index in one.timed_cells]
        if panels and (output := _part(cell, "cell_output")):
            output["classes"].append("gb-timed")
            links = "".join(f'<a href="#{one.anchor}" hidden>{one.title}</a>' for one in panels)
            output.insert(0, _raw(_IN_PLACE_OF_A_TIME.format(links=links)))


def _link(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    if 'class="gb-edit"' in context.get("body", ""):
        app.add_css_file("run/chapters.css", priority=860)
        app.add_js_file("run/times.js", type="module")


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _add_panels)
    app.connect("html-page-context", _link, priority=800)
