"""Builds the search's index with Pagefind, in place of Sphinx's own.

Each section, glossary entry and kernel file is a record of its own, so that a result is ranked by its own
words, and leads to its own heading. An entry or a file also has names, and comes first when one of them is
the whole query.
"""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from html import escape, unescape
from pathlib import Path

from pagefind_bin import get_executable
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder

from booksite import glossary, kernel_files

FOLDER = "pagefind"

_START = re.compile(r'(?=<section\b|<dl class="[^"]*\bgb-entry\b)')
_HEADING = re.compile(r'<h[1-6]>(.*?)</h[1-6]>|<dt>(.*?)(?=<span class="gb-also"|</dt>)', re.DOTALL)
_UNREAD = (
    ".headerlink, .linenos, .math, .toctree-wrapper, .gb-run, .gb-buttons, .gb-trail, .gb-facts, "
    ".gb-files-run, .gb-origin, .gb-see, .gb-letters, .gb-signposts, .gb-widget, summary, "
    ".gb-box-name, .gb-bar, .gb-editor > button, .gb-gallery, .gb-work, .gb-edit, .gb-withheld"
)
_PICTURE = re.compile(r"<svg\b.*?</svg>|<img\b[^>]*>", re.DOTALL)
_LISTING = re.compile(r"<pre\b.*?</pre>", re.DOTALL)
_BEFORE_A_NAME = re.compile(r'(?<=[(\[/&*:])(?="?[A-Za-z_]\w*[._]\w)')


def _words(html: str) -> str:
    unread = r'<a class="headerlink".*?</a>|<span class="linenos".*?</span>|<[^>]*>'
    return " ".join(unescape(re.sub(unread, "", html)).split())


def _listing(found: re.Match[str]) -> str:
    """Pagefind parts words at spaces, so it would miss the instruction in `asm("cp.async ...`."""
    text = _BEFORE_A_NAME.sub(" ", _words(found[0]))
    # Code repeats its names, and would otherwise outweigh the prose that explains them.
    return f'<p data-pagefind-weight="0.4">{escape(text)}</p>'


def _names(part: str, title: str) -> list[str]:
    """A glossary entry's."""
    also = re.search(r'<span class="gb-also">also (.*?)</span>', part)
    return [title, *(_words(also[1]).split(", ") if also else [])] if part.startswith("<dl") else []


def _records(html: str, page: str, file_names: list[str]) -> Iterator[str]:
    article = _PICTURE.sub("", html.partition("<article")[2].partition("</article>")[0])
    is_file, page_title = bool(file_names), ""
    for part in _START.split(article)[1:]:
        heading, anchor = _HEADING.search(part), re.match(r'<[^>]*\bid="([^"]*)"', part)
        if not heading or (page == glossary.PAGE and part.startswith("<section") and page_title):
            continue  # the glossary's sections are its letters
        title = _words(heading[1] or heading[2])
        facts = {
            "title": title,
            "page": page.rpartition("/")[0] if is_file else page_title,
            "address": f"{page}.html" + (f"#{anchor[1]}" if anchor and page_title else ""),
        }
        page_title = page_title or title
        # As filters, these come back with a result. As metadata, they would be searched too.
        pairs = [*facts.items(), *(("name", one.lower()) for one in file_names or _names(part, title))]
        labels = "".join(f'<i data-pagefind-filter="{key}">{escape(text)}</i>' for key, text in pairs)
        # A file called tma.cuh must not come before the section that teaches the TMA.
        name = f"<p>{escape(title)}</p>" if is_file else f"<h1>{escape(title)}</h1>"
        rest = _LISTING.sub(_listing, part[: heading.start()] + part[heading.end() :])
        rest = re.sub(r'<span class="gb-also">(.*?)</span>', r"<p>\1</p>", rest)
        yield f'<html lang="en"><body>{name}<div data-pagefind-ignore>{labels}</div>{rest}</body></html>'


def _index(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    site, files = Path(app.outdir), kernel_files.of_book(app.srcdir)
    pages: dict[str, list[str]] = {page: [] for page in sorted(app.env.found_docs - {kernel_files.INDEX})}
    for file in files.texts if kernel_files.INDEX in app.env.found_docs else ():
        defined = [name for name, place in files.unmistakable.items() if place.file == file]
        page = kernel_files.Place(file).page
        pages[page] = [page, file, file.partition("/")[2], *defined]
    if (site / FOLDER).exists():  # Pagefind would leave an earlier index's files beside the new ones
        shutil.rmtree(site / FOLDER)
    with tempfile.TemporaryDirectory() as folder:
        for number, (page, names) in enumerate(pages.items()):
            for part, record in enumerate(_records((site / f"{page}.html").read_text("utf-8"), page, names)):
                Path(folder, f"{number}-{part}.html").write_text(record, encoding="utf-8")
        options = ["--site", folder, "--output-path", str(site / FOLDER), "--exclude-selectors", _UNREAD]
        options += ["--include-characters", ":"]  # or 2:4 would be 24
        subprocess.run([get_executable(), "--silent", *options], check=True)
    for ready_made in [*(site / FOLDER).glob("pagefind-*ui.*"), site / FOLDER / "pagefind-highlight.js"]:
        ready_made.unlink()


def _drop_sphinxs_index(app: Sphinx) -> None:
    if isinstance(app.builder, StandaloneHTMLBuilder):
        app.builder.search = False


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", _drop_sphinxs_index)
    app.connect("html-collect-pages", lambda app: [("search", {"title": "Search"}, "search.html")])
    app.connect("build-finished", _index)
