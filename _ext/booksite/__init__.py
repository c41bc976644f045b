"""The Sphinx extension that turns the book's notebooks into its site."""

from sphinx.application import Sphinx

from booksite import (
    assets,
    code_cells,
    downloads,
    execution,
    figures,
    glossary,
    kernel_links,
    kernel_pages,
    live_numbers,
    prose,
    search,
    term_links,
    widgets,
)
from booksite.run import codemirror, contents, engine, exercises, panel, playground
from booksite.run.chapters import panels


def setup(app: Sphinx) -> dict[str, bool]:
    for part in (
        assets,
        code_cells,
        downloads,
        execution,
        figures,
        glossary,
        kernel_links,
        kernel_pages,
        live_numbers,
        prose,
        search,
        term_links,
        widgets,
        codemirror,
        contents,
        engine,
        exercises,
        panel,
        panels,
        playground,
    ):
        part.setup(app)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
