"""What must be true of every page of the built site."""

import functools
import gzip
import json
import re
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from gpubook.show.markup import PALETTE

ROOT = Path(__file__).parents[2]
TOC = (ROOT / "_toc.yml").read_text()
CHAPTERS = re.findall(r"file: (chapters/\S+)", TOC)
# The kernels' pages come from one template, so the longest kernel and the longest header stand for them all.
KERNEL_PAGES = [
    max(ROOT.glob(pattern), key=lambda path: path.stat().st_size).relative_to(ROOT).as_posix()
    for pattern in ("kernels/*/*.cu", "kernels/*/*.cuh")
]
PAGES = ["index", *re.findall(r"file: (\S+)", TOC), *KERNEL_PAGES]
MOST_BYTES = 1_500_000


def parse(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@functools.cache
def gzipped_size(path):
    return len(gzip.compress(path.read_bytes()))


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach((answer) => (answer.open = true))")
    # Folded code fades in, and would be judged for contrast half-way.
    page.add_style_tag(content="* { animation: none !important; transition: none !important }")


# axe-core's time goes with the number of elements, and most are words of code or shapes in a figure. A few
# words of each colour, on each stack of backgrounds, say as much as all. The rest become bare text.
THIN_OUT = """() => {
  const ground = (box) => box ? getComputedStyle(box).backgroundColor + ground(box.parentElement) : "";
  const seen = {};
  const repeated = [...document.querySelectorAll("pre span:not(:has(*))")].filter((word) => {
    const look = [getComputedStyle(word).color, ground(word), /\\w\\w/.test(word.textContent)].join();
    return word.checkVisibility() && (seen[look] = (seen[look] ?? 0) + 1) > 5;
  });
  for (const word of repeated) word.replaceWith(word.textContent);
  for (const code of document.querySelectorAll("pre")) code.normalize();
  for (const figure of document.querySelectorAll(".gb-figure svg[role=img]")) {
    figure.querySelectorAll("g:not(:has(text)), use").forEach((shape) => shape.remove());
  }
}"""
# The other rules judge the markup, which is the same at any width and in either theme.
RULES_OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
# The menus are the same on every page, and are judged on these.
WITH_MENUS = ("index.html", f"{CHAPTERS[0]}.html", f"{KERNEL_PAGES[0]}.html")

SMALL_LABELS = """(least) => {
  const texts = document.createTreeWalker(document.querySelector(".bd-article"), NodeFilter.SHOW_TEXT);
  const small = [];
  while (texts.nextNode()) {
    const { data, parentElement: box } = texts.currentNode;
    if (!data.trim() || box.closest("title, desc, math") || !box.checkVisibility()) continue;
    const { a, b } = box.getScreenCTM?.() ?? { a: 1, b: 0 };
    const pixels = parseFloat(getComputedStyle(box).fontSize) * Math.hypot(a, b);
    if (pixels < least) small.push(`${data.trim()}: ${pixels.toFixed(1)} px`);
  }
  return small;
}"""
SCROLLING_UNMARKED = """() => [...document.querySelectorAll(".bd-article div:has(table, svg)")]
  .filter((box) => box.scrollWidth > box.clientWidth + 2 && getComputedStyle(box).overflowX === "auto")
  .filter((box) => !getComputedStyle(box, "::before").content.includes("Scroll"))
  .map((box) => box.outerHTML.slice(0, 200))"""


def serious_violations(page, rules=None):
    page.evaluate(THIN_OUT)
    # axe-core's preloading asks for imported stylesheets at the wrong address.
    options = {"resultTypes": ["violations"], "preload": False} | ({"runOnly": rules} if rules else {})
    within = "html" if page.url.endswith(WITH_MENUS) else ".bd-article"
    found = Axe().run(page, context=within, options=options).response["violations"]
    return [
        f"{rule['id']}: {node['html'][:120]}: {node['failureSummary']}"
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"][:3]
    ]


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_desktop_in_the_light(visit, site, name):
    page = visit(site, f"{name}.html")
    unfold(page)
    assert page.locator(".bd-article .math:not(:has(math))").all_inner_texts() == [], "maths did not render"
    assert page.locator(".bd-article div.math:not([tabindex='0'])").count() == 0
    assert page.locator(".katex-error").all_inner_texts() == []
    assert serious_violations(page) == []

    loaded = page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)")
    files = {site / urlsplit(url).path[1:] for url in [page.url, *loaded] if url.startswith("http")}
    assert (site / f"{name}.html").stat().st_size < MOST_BYTES
    assert sum(map(gzipped_size, files)) < MOST_BYTES


@pytest.mark.parametrize("name", PAGES)
def test_page_on_a_phone_in_the_dark(visit, site, name):
    page = visit(site, f"{name}.html", phone=True, color_scheme="dark")
    unfold(page)
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    # The theme clips the article, so something too wide may be cut off without widening the page.
    widths = "[document.documentElement, document.querySelector('.bd-article')].map((box) => box.scrollWidth)"
    assert max(page.evaluate(widths)) <= 360
    backdrops = page.locator(".text_html:has(.gb-output)").evaluate_all(
        "(outputs) => outputs.map((output) => getComputedStyle(output).backgroundColor)"
    )
    assert set(backdrops) <= {"rgba(0, 0, 0, 0)"}
    # The theme makes a scrolling block reachable by keyboard a moment after the window's size changes.
    page.evaluate("dispatchEvent(new Event('resize'))")
    page.wait_for_function(
        "[...document.querySelectorAll('div.highlight pre')].every((pre) => "
        "pre.scrollWidth <= pre.clientWidth || pre.tabIndex === 0)"
    )
    assert page.evaluate(SMALL_LABELS, 9.9) == []
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate(SCROLLING_UNMARKED) == []
    assert serious_violations(page, RULES_OF_LOOKS) == []


def test_one_faint_word_of_code_is_noticed(visit, site):
    page = visit(site, "chapters/01-paintballs-and-pixels.html")
    page.locator(".cell_input pre span.n:visible").first.evaluate("(word) => (word.style.color = '#ddd')")
    (found,) = serious_violations(page)
    assert found.startswith("color-contrast")


def test_links_and_anchors_lead_somewhere(site):
    pages = {path: path.read_text("utf-8") for path in site.rglob("*.html") if "_static" not in path.parts}
    anchors = {path: set(re.findall(r'<[^<>]*?\sid="([^"]*)"', html)) for path, html in pages.items()}
    broken = []
    for path, html in pages.items():
        for link in set(re.findall(r'<(?:a|link)\b[^<>]*\shref="([^"]*)"|<[^<>]*\ssrc="([^"]*)"', html)):
            address = urlsplit(unescape("".join(link)))
            if address.scheme:
                continue
            target = (path.parent / unquote(address.path)).resolve() if address.path else path
            if not target.is_file() or (
                address.fragment and unquote(address.fragment) not in anchors[target]
            ):
                broken.append(f"{path.name}: {address.geturl()}")
    assert len(pages) >= len(PAGES) and broken == []


@pytest.mark.parametrize("name", CHAPTERS)
def test_plain_markdown_became_a_books_page(site, name):
    cells = json.loads((site / f"_sources/{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    prose = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    kernels = [cell for cell in cells if "".join(cell["source"]).startswith(("%%cuda", "%%writefile"))]
    article = parse(site / f"{name}.html").select_one("article")

    titles = [title.get_text() for title in article.select("div.admonition > .admonition-title")]
    assert titles == re.findall(r"^\s*> \*\*(Note|Careful)[.:]?\*\*", prose, re.MULTILINE)
    assert len(article.select(".cell_input .highlight-cuda:has(.k, .kt, .kr)")) == len(kernels)
    for code in article.select("pre, code, .math, .cell"):
        code.extract()
    assert re.findall(r".*(?:```|\*\*|\]\(|\$\S+\$).*", article.get_text()) == [], "Markdown is showing raw"


def contrast(first, second):
    def luminance(colour):
        channels = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        linear = [
            value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels
        ]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    dark, light = sorted([luminance(first), luminance(second)])
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_colour_is_legible(visit, site, scheme):
    page = visit(site, "index.html", color_scheme=scheme)

    def colour(name):
        return page.evaluate(f"getComputedStyle(document.body).getPropertyValue('--gb-{name}')")

    for ink in [*PALETTE, "ink", "soft"]:
        assert min(contrast(colour(ink), colour(ground)) for ground in ("paper", "panel")) >= 4.5, ink


def test_front_page_leads_to_the_short_version(visit, site):
    page = visit(site, "index.html")
    expect(page.locator(".gbw-origin")).to_contain_text("recorded on")
    expect(page.locator("circle[data-point]").first).to_be_visible()
    page.locator(".gb-start a").click()
    page.wait_for_url("**/the-short-version.html")


def test_widgets_run_on_a_page_opened_from_disk(browser, site):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.goto((site / "index.html").as_uri())
        expect(page.locator(".gbw [aria-live]")).to_contain_text("TFLOP/s")


def test_still_picture_stands_in_without_scripts_and_in_print(visit, site):
    expect(visit(site, "index.html", java_script_enabled=False).locator(".gb-still svg")).to_be_visible()
    page = visit(site, "index.html")
    expect(page.locator(".gb-still svg")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator(".gb-still svg")).to_be_visible()
    expect(page.locator(".gbw")).to_be_hidden()
