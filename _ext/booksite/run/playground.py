"""The `{playground}` directive, and `{example}`, which puts one of its gallery on another page."""

import tomllib
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from booksite.run.panel import Box, Panel

GALLERY = Path(__file__).with_name("gallery.toml")


@dataclass(frozen=True)
class Example:
    name: str
    title: str
    about: str
    kernel: str
    python: str

    def panel(self, page: str) -> Panel:
        return Panel(f"{page}/{self.name}", self.title, "script", Box(self.kernel), Box(self.python))

    def button(self) -> str:
        facts = {"example": self.name, "about": self.about, "kernel": self.kernel, "python": self.python}
        data = " ".join(f'data-{name}="{escape(value)}"' for name, value in facts.items())
        return f'<button type="button" {data}>{escape(self.title)}</button>'


def examples() -> dict[str, Example]:
    tables = tomllib.loads(GALLERY.read_text(encoding="utf-8"))
    return {
        name: Example(name, **{key: text.strip() for key, text in table.items()})
        for name, table in tables.items()
    }


class Playground(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(GALLERY))
        gallery = list(examples().values())
        about = gallery[0].about.replace("`", "")
        html = (
            '<div class="gb-playground"><div class="gb-gallery" role="group" aria-label="Examples">'
            f"{''.join(example.button() for example in gallery)}</div>"
            f'<p class="gb-about">{escape(about)}</p>'
            f"{replace(gallery[0].panel('playground'), title='Playground').html()}</div>"
        )
        return [nodes.raw("", html, format="html")]


class OneExample(SphinxDirective):
    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(str(GALLERY))
        if not (example := examples().get(self.arguments[0])):
            raise self.error(f"{GALLERY.name} has no example called {self.arguments[0]}.")
        return [nodes.raw("", example.panel(self.env.docname).html(), format="html")]


def setup(app: Sphinx) -> None:
    app.add_directive("playground", Playground)
    app.add_directive("example", OneExample)
