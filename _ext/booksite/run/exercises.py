"""Turns each exercise's and assignment's starter into a panel, in place of its frozen verdict."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util import logging

from booksite.run.panel import Box, Panel

_MAGIC = "%%cuda\n"
_EXERCISE = re.compile(r'gb\.exercise\("(?P<name>[\w-]+)", (?P<kernel>\w+)\)')
_ASSIGNMENT = re.compile(r'task = gb\.assignment\("([\w-]+)"\)')
_CHECK = re.compile(r"task\.check\((?P<kernel>\w+)\)")
_MARK_OF_RECORD = (
    '<p class="gb-aside"><strong>The mark of record is NVRTC\'s.</strong> This page compiles with Clang, '
    "whose counts can differ a little. Before you hand in, press <em>Download</em> and run "
    '<code class="literal">gpubook check {name} {name}.cu</code>, or paste your kernel into the notebook. '
    "Written answers may go in that file, as comments that start "
    '<code class="literal">// Answer 1.</code></p>'
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """What the contents page needs to know of a panel."""

    id: str
    title: str
    anchor: str


def of_page(env: BuildEnvironment, docname: str) -> list[Entry]:
    """Sphinx saves a page's metadata between builds, and clears it when it reads the page again."""
    return env.metadata.get(docname, {}).get("exercises", [])


def _cells(doctree: nodes.document) -> Iterator[tuple[nodes.Element, nodes.literal_block]]:
    for cell in doctree.findall(nodes.container):
        if "cell_input" in cell["classes"] and (code := cell.next_node(nodes.literal_block)):
            yield cell.parent, code


def _drop_output(cell: nodes.Element) -> None:
    for part in list(cell.findall(nodes.container)):
        if "cell_output" in part["classes"]:
            part.parent.remove(part)


def _add_panels(app: Sphinx, doctree: nodes.document) -> None:
    cells, docname = list(_cells(doctree)), app.env.docname
    assignment = _ASSIGNMENT.search("\n".join(code.astext() for _, code in cells))
    for index, (cell, code) in enumerate(cells):
        if not (call := (_CHECK if assignment else _EXERCISE).fullmatch(code.astext().strip())):
            continue
        definition = re.compile(rf"{_MAGIC}.*\b{call['kernel']}\(", re.DOTALL)
        starters = [pair for pair in cells[:index] if definition.match(pair[1].astext())]
        if not starters:
            logger.warning(f"No plain %%cuda cell above {call[0]} defines its kernel.", location=docname)
            continue
        starter_cell, starter = starters[-1]
        kind, name = ("assignment", assignment[1]) if assignment else ("exercise", call["name"])
        box = Box(starter.astext().removeprefix(_MAGIC))
        request = {"name": name, "kernel": call["kernel"]}
        panel = Panel(f"{kind}/{name}", call["kernel"], kind, box, button="Check", request=request)
        note = _MARK_OF_RECORD.format(name=escape(name)) if assignment else ""
        starter.replace_self(nodes.raw("", panel.html() + note, format="html"))
        _drop_output(starter_cell)
        if assignment:  # a handout's text speaks of this cell
            _drop_output(cell)
        else:
            cell.parent.remove(cell)
        entry = Entry(panel.id, panel.title, panel.anchor)
        app.env.metadata[docname].setdefault("exercises", []).append(entry)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", _add_panels)
