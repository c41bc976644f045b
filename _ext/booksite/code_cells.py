"""Highlights a `%%cuda` or `%%writefile x.cu` cell as CUDA, and numbers lines as the compiler does."""

import re
from collections.abc import Iterator
from typing import Any

from docutils import nodes
from pygments.lexers.c_like import CudaLexer
from pygments.token import Token
from sphinx.application import Sphinx

_MAGIC = re.compile(r"%%cuda(_run)?\b|%%writefile \S+\.cu\b")


class CudaCellLexer(CudaLexer):  # type: ignore[misc]
    def get_tokens_unprocessed(self, text: str, stack: Any = ("root",)) -> Iterator[tuple[int, Any, str]]:
        magic = text.partition("\n")[0] if _MAGIC.match(text) else ""
        if magic:
            yield 0, Token.Comment.Special, magic
        for index, token, value in super().get_tokens_unprocessed(text[len(magic) :], stack):
            # Sphinx warns at an error token, and a chapter may show code that is wrong on purpose.
            yield index + len(magic), Token.Text if token is Token.Error else token, value


def _mark_cuda_cells(app: Sphinx, doctree: nodes.document) -> None:
    for block in doctree.findall(nodes.literal_block):
        if _MAGIC.match(block.astext()):
            # A fault in a %%cuda cell counts the magic as line 1. A written file starts below its magic.
            is_written = block.astext().startswith("%%writefile")
            block["linenos"], block["highlight_args"] = True, {"linenostart": 0 if is_written else 1}
            block["language"] = "cuda"
            block["classes"] += ["gb-written"] * is_written


def setup(app: Sphinx) -> None:
    app.add_lexer("cuda", CudaCellLexer)
    app.connect("doctree-read", _mark_cuda_cells)
