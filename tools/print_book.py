"""Prints the built site as one PDF, with the answers unfolded and each widget's still picture."""

import argparse
import html
import io
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml
from playwright.sync_api import Page, sync_playwright
from pypdf import PdfWriter

TOC = Path(__file__).resolve().parents[1] / "_toc.yml"
ONLY_ON_SCREEN = ("playground", "back/your-work")

# Left out: plotting code, each rung's whole file, and links to other pages, which would lead to this disk.
FOR_PAPER = """() => {
  for (const fold of document.querySelectorAll('.bd-article details')) {
    const isSpare = fold.matches('.hide') || fold.firstElementChild.textContent === 'The whole file';
    if (isSpare) fold.remove(); else fold.open = true;
  }
  for (const link of document.querySelectorAll('a[href]:not([href*=":"], [href^="#"])')) {
    link.replaceWith(...link.childNodes);
  }
  document.querySelectorAll('#print-main-content, .gb-start, .gb-run').forEach((part) => part.remove());
  document.querySelector('#jb-print-docs-body')?.style.setProperty('margin-bottom', '2em');
  return document.querySelector('.bd-article h1').textContent.replace(/#$/, '');
}"""
FOOTER = '<div style="font: 8px sans-serif; margin: auto">{title} · <span class="pageNumber"></span></div>'


def chromium(bundled: str) -> str:
    names = [os.environ.get("GPUBOOK_CHROMIUM"), "chromium", "chromium-browser", "google-chrome", bundled]
    if program := next(filter(None, map(shutil.which, filter(None, names))), None):
        return program
    sys.exit("No Chromium: install it, run `playwright install chromium`, or set GPUBOOK_CHROMIUM.")


def parts() -> Iterator[tuple[str | None, list[str]]]:
    contents = yaml.safe_load(TOC.read_text(encoding="utf-8"))
    yield None, [contents["root"]]
    for part in contents["parts"]:
        files = [chapter["file"] for chapter in part["chapters"]]
        yield part["caption"], [file for file in files if file not in ONLY_ON_SCREEN]


def printed(page: Page, path: Path) -> tuple[str, bytes]:
    if not path.is_file():
        sys.exit(f"{path} is missing. Run `make book` first.")
    page.goto(path.resolve().as_uri())
    title = page.evaluate(FOR_PAPER)
    page.evaluate("document.fonts.ready")
    return title, page.pdf(
        format="A4",
        scale=1 if path.stem == "sheet" else 0.74,  # the sheet is laid out for paper already
        margin={"top": "16mm", "bottom": "18mm", "left": "16mm", "right": "16mm"},
        print_background=True,
        prefer_css_page_size=True,
        display_header_footer=True,
        header_template="<span></span>",
        footer_template=FOOTER.format(title=html.escape(title)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--only", nargs="+", metavar="PAGE", help="pages as _toc.yml names them")
    options = parser.parse_args()
    book = PdfWriter()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(playwright.chromium.executable_path))
        page = browser.new_page(color_scheme="light")
        for caption, names in parts():
            heading = None
            for name in (name for name in names if name in (options.only or names)):
                title, pdf = printed(page, options.site / f"{name}.html")
                start = len(book.pages)
                book.append(io.BytesIO(pdf), import_outline=False)
                if caption and not heading:
                    heading = book.add_outline_item(title=caption, page_number=start)
                book.add_outline_item(title=title, page_number=start, parent=heading)
        browser.close()
    book.add_metadata({"/Title": "GPUs, Measured"})
    book.write(options.output)
    print(f"{options.output}: {len(book.pages)} pages")


if __name__ == "__main__":
    main()
