"""The `{your-work}` directive: every exercise and assignment, for `_static/run/contents.js` to mark."""

from collections.abc import Iterator
from html import escape

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

from booksite.run import exercises

PAGE = "back/your-work"
_PLACE = "<!-- exercises -->"
_TEMPLATE = f"""<div class="gb-work">
<div class="gb-summary"><p class="gb-tally"></p><div class="gb-squares" aria-hidden="true"></div>
<p><button type="button" data-action="export">Export</button>
<button type="button" data-action="import">Import</button><input type="file" accept=".json" hidden></p></div>
<div class="gb-notice" role="alert"></div>{_PLACE}
<div class="gb-keeping"><h2>Saved in this browser</h2><ul class="gb-saved"></ul></div></div>"""


class YourWork(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        return [nodes.raw("", _TEMPLATE, format="html")]


def _in_order(env: BuildEnvironment, docname: str) -> Iterator[str]:
    yield docname
    for child in env.toctree_includes.get(docname, ()):
        yield from _in_order(env, child)


def _row(app: Sphinx, docname: str) -> str:
    address = app.builder.get_relative_uri(PAGE, docname)
    links = "".join(
        f'<a href="{address}#{entry.anchor}" data-id="{entry.id}">{escape(entry.title)}<span></span></a>'
        for entry in exercises.of_page(app.env, docname)
    )
    return f"<li><span>{escape(app.env.titles[docname].astext())}</span><span>{links}</span></li>"


def _fill(app: Sphinx, page: str, template: str, context: dict[str, str], doctree: object) -> None:
    if page != PAGE:
        return
    pages = [name for name in _in_order(app.env, app.config.root_doc) if exercises.of_page(app.env, name)]
    lists = "".join(
        f'<h2>{heading}</h2><ul class="gb-pages">'
        f"{''.join(_row(app, name) for name in pages if name.startswith(folder))}</ul>"
        for heading, folder in (("Exercises", "chapters/"), ("Assignments", "assignments/"))
    )
    context["body"] = context["body"].replace(_PLACE, lists)


def setup(app: Sphinx) -> None:
    app.add_directive("your-work", YourWork)
    # It lists what other pages hold, so it is written again in every build.
    app.connect("env-updated", lambda app, env: sorted({PAGE} & env.found_docs))
    app.connect("html-page-context", _fill, priority=700)
