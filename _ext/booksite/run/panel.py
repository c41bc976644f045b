"""The markup of a panel, in which a reader edits a kernel and runs it. `_static/run/editor.js` works it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer
from sphinx.application import Sphinx

from booksite.code_cells import CudaCellLexer

_NEEDS_SCRIPTS = re.compile(r'class="gb-(?:editor|work)\b')


@dataclass(frozen=True)
class Box:
    text: str
    first_line: int = 1

    def html(self, name: str, is_listed: bool) -> str:
        """The text area lies unseen over the listing, until CodeMirror takes the place of both."""
        lexer, language = (CudaCellLexer, "cuda") if name == "Kernel" else (PythonLexer, "text")
        formatter = HtmlFormatter(linenos="inline", linenostart=self.first_line)
        listing = highlight(self.text, lexer(stripnl=False), formatter) if is_listed else ""
        return (
            f'<div class="gb-box" data-box="{name.lower()}" data-first-line="{self.first_line}">'
            f'<div class="gb-box-name" aria-hidden="true">{name}</div>'
            '<div class="gb-field"><div class="gb-layers">'
            f'<div class="gb-listing{f" highlight-{language}" * is_listed}">{listing}</div>'
            f'<textarea aria-label="{name}" data-starter="{escape(self.text)}" wrap="off" spellcheck="false" '
            'autocapitalize="off" autocorrect="off" autocomplete="off"></textarea></div></div></div>'
        )


@dataclass(frozen=True)
class Panel:
    id: str  # names the reader's draft, so it must not change between editions
    title: str
    kind: str  # as engine.js knows it: exercise, assignment or script
    kernel: Box
    python: Box | None = None
    button: str = "Run"
    folded: str = ""  # if given, the panel is only a button with this label, until that is pressed
    request: Mapping[str, Any] = field(default_factory=dict)
    file: str = ""  # the name of a download, without its ending. By default it is the id's last part.

    @property
    def anchor(self) -> str:
        return "run-" + re.sub(r"[^\w-]+", "-", self.id.rpartition("/")[2])

    def html(self) -> str:
        facts = {
            "id": self.id,
            "title": self.title,
            "file": self.file or self.anchor.removeprefix("run-"),
            "request": json.dumps({"kind": self.kind, **self.request}),
        }
        data = " ".join(f'data-{name}="{escape(value)}"' for name, value in facts.items())
        boxes = self.kernel.html("Kernel", not self.folded)
        boxes += self.python.html("Python", not self.folded) if self.python else ""
        actions = ["Download", "Reset", *["Close"] * bool(self.folded)]
        return (
            f'<div class="gb-editor{" gb-open" * (not self.folded)}" id="{self.anchor}" role="group" '
            f'aria-label="{escape(self.title)}" {data}>'
            + (_button("open", self.folded) if self.folded else "")
            + f'<div class="gb-frame">{boxes}<div class="gb-bar">'
            + _button("run", self.button)
            + _button("stop", "Stop", " hidden")
            + '<span class="gb-badge"></span><span class="gb-status" role="status"></span>'
            + f'<span class="gb-actions">{"".join(_button(name.lower(), name) for name in actions)}</span>'
            + '<progress aria-label="Progress" hidden></progress></div></div>'
            + '<div class="gb-notice" role="alert"></div>'
            + '<div class="gb-log" role="log" aria-label="Output"></div></div>'
        )


def _button(action: str, label: str, attributes: str = "") -> str:
    return f'<button type="button" data-action="{action}"{attributes}>{escape(label)}</button>'


def _link(app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: object) -> None:
    if _NEEDS_SCRIPTS.search(context.get("body", "")):
        app.add_css_file("run/editor.css", priority=850)
        app.add_css_file("run/pages.css", priority=850)
        app.add_js_file("run/start.js", loading_method="defer")


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", _link, priority=800)
