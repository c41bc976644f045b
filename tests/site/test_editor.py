"""The panel on an exercise's and an assignment's page."""

import json
import re
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from in_the_editor import Editor, answering, downloaded, with_pretend_engine
from playwright.sync_api import expect

from gpubook.cli import main
from gpubook.course import catalogue
from gpubook.course.exercise import all_problems

ROOT = Path(__file__).parents[2]
PUZZLES = "chapters/A-just-enough-c.html"
HANDOUT = "assignments/3-layout/handout.html"
FIRST_RUN = 180_000  # milliseconds, on a busy machine


def test_every_exercise_and_assignment_has_an_editor_and_no_frozen_verdict(site):
    listed = BeautifulSoup((site / "back/your-work.html").read_text("utf-8"), "html.parser").select(
        "[data-id]"
    )
    wanted = [f"exercise/{name}" for name in all_problems()]
    wanted += [f"assignment/{name.partition('-')[2]}" for name in catalogue.built_in()]
    assert sorted(link["data-id"] for link in listed) == sorted(wanted)
    for link in listed:
        html = (site / "back" / link["href"].partition("#")[0]).read_text("utf-8")
        assert html.count(f'data-id="{link["data-id"]}"') == 1
        assert not re.search(r"Not yet\.|: \d+ of 70\.", html)
        assert ("mark of record is NVRTC" in html) == link["data-id"].startswith("assignment")


def test_nothing_private_reaches_the_site(site):
    def lines(paths):
        return {line.strip() for path in paths for line in path.read_text("utf-8").splitlines()}

    assert [path for path in site.rglob("private") if path.is_dir()] == []
    for folder in catalogue.built_in().values():
        page = (site / f"assignments/{folder.name}/handout.html").read_text("utf-8")
        soup = BeautifulSoup(page, "html.parser")
        shown = soup.get_text() + soup.textarea["data-starter"]
        secret = lines([folder / "private/solution.cu", folder / "private/answers.md"])
        handout = (folder / "handout.md").read_text("utf-8")
        assert [line for line in secret if len(line) > 40 and line in shown and line not in handout] == []


def test_an_exercise_is_checked_marked_and_remembered(visit, site):
    page = visit(site, PUZZLES)
    editor = Editor(page, "countdown")
    editor.write("__global__ void countdown(float* out, int n) {\n    out[threadIdx.x + 1] = 1;\n}")
    editor.button("Check").click()
    expect(editor.log).to_contain_text("Not yet", timeout=FIRST_RUN)
    expect(editor.marked()).to_have_text(["2"])
    editor.write("__global__ void countdown(float* out, int n) {\n\n    out[threadIdx.x] = m;\n}")
    page.keyboard.press("Control+Enter")
    expect(editor.marked()).to_have_text(["3"])
    editor.write("__global__ void countdown(float* out, int n) { out[threadIdx.x] = n - threadIdx.x; }")
    editor.button("Check").click()
    expect(editor.log).to_contain_text("Solved")
    expect(editor.marked()).to_have_count(0)
    page.reload()
    expect(editor.panel.locator(".gb-badge")).to_have_text("Solved")


def test_an_assignment_is_marked_and_its_download_gets_the_same_mark(visit, site, tmp_path, capsys):
    editor = Editor(visit(site, HANDOUT))
    editor.write((ROOT / "assignments/3-layout/private/wrong/uncoalesced.cu").read_text("utf-8"))
    editor.button("Check").click()
    file = downloaded(editor.button("Download"))
    assert file.suggested_filename == "layout.cu"
    file.save_as(tmp_path / "layout.cu")
    assert main(["check", "layout", str(tmp_path / "layout.cu"), "--json", "--speed", "skip"]) == 1
    marks = f"{json.loads(capsys.readouterr().out)['score']} of 70"
    expect(editor.log).to_contain_text(marks, timeout=FIRST_RUN)
    expect(editor.panel.locator(".gb-badge")).to_have_text(marks)


def test_nothing_heavy_is_fetched_before_a_press(visit, site):
    page = visit(site, PUZZLES)
    editor = Editor(page, "seashell")
    editor.panel.scroll_into_view_if_needed()

    def fetched():
        return " ".join(page.evaluate("performance.getEntriesByType('resource').map((entry) => entry.name)"))

    assert not re.search("codemirror|/parts/|engine", fetched())
    editor.enter()
    assert "codemirror/view.js" in fetched() and "/parts/" not in fetched()


def test_the_keyboard_types_indents_and_leaves(visit, site):
    page = visit(site, HANDOUT)
    editor, keys = Editor(page), page.keyboard
    starter = editor.text()
    editor.button("Check").focus()
    keys.press("Shift+Tab")
    expect(editor.box()).to_have_class("cm-content")
    keys.press("Tab")
    expect(editor.button("Check")).to_be_focused()
    assert editor.text() == starter

    keys.press("Shift+Tab")
    keys.press("Control+a")
    keys.type("if (a / b) {\nx;")
    keys.press("Tab")
    keys.type("// why\n}")
    for key in ("ArrowLeft", "ArrowRight", "Escape", "Tab"):
        keys.press(key)
    expect(editor.button("Check")).to_be_focused()
    assert editor.text() == "if (a / b) {\n    x;    // why\n}"


def test_progress_stop_and_a_failure(visit, site):
    page = with_pretend_engine(visit(site, HANDOUT))
    editor = Editor(page)
    editor.button("Check").click()
    page.wait_for_function("window.engine")
    page.evaluate("engine.onProgress({stage: 'Downloading', loaded: 1e6, total: 4e6})")
    expect(editor.panel.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    editor.button("Check").dispatch_event("click")
    editor.button("Stop").click()
    expect(editor.log).to_have_text("Stopped.")
    expect(editor.button("Check")).to_be_focused()
    expect(editor.panel.get_by_role("progressbar")).to_be_hidden()
    assert page.evaluate("requests.length") == 1

    editor.button("Check").click()
    page.wait_for_function("requests.length === 2")
    page.evaluate("engine.reject(new Error('<b>No</b> network.'))")
    expect(editor.log).to_have_text("<b>No</b> network.")


def test_a_mark_follows_its_line_until_that_is_edited(visit, site):
    page = with_pretend_engine(visit(site, HANDOUT))
    editor = Editor(page)
    editor.write("a\nb\nc")
    marks = [{"box": "kernel", "line": line, "message": "<i>bad</i>"} for line in (2, 3, 3, 0, 99, None)]
    editor.pretend("Check", marks=marks)
    expect(editor.marked()).to_have_text(["2", "3"])
    editor.enter()
    for key in ("Control+Home", "Enter"):
        page.keyboard.press(key)
    expect(editor.marked()).to_have_text(["3", "4"])
    expect(editor.panel).to_contain_class("gb-stale")
    for key in ("Control+End", "x"):
        page.keyboard.press(key)
    expect(editor.marked()).to_have_text(["3"])


def test_reset_asks_first(visit, site):
    page = visit(site, HANDOUT)
    editor = Editor(page)
    starter = editor.text()
    editor.write("mine")
    for accept, text in ((False, "mine"), (True, starter)):
        asked = answering(page, accept)
        editor.button("Reset").click()
        assert (asked, editor.text()) == (["confirm"], text)
    page.reload()
    assert editor.text() == starter


@pytest.mark.parametrize(("phone", "scheme"), [(False, "light"), (True, "dark")])
def test_a_panel_in_use_is_accessible_fits_and_prints(visit, site, phone, scheme):
    page = with_pretend_engine(visit(site, HANDOUT, phone=phone, color_scheme=scheme))
    editor = Editor(page)
    editor.write(f'__global__ void mine() {{ f(threadIdx.x, 1, "s"); // {"wide " * 40}\n}}')
    editor.pretend(
        "Check", marks=[{"box": "kernel", "line": 1, "message": "long " * 60}], score=5, maxScore=70
    )
    expect(editor.marked()).to_have_count(1)
    found = Axe().run(page, context=".gb-editor", options={"preload": False}).response["violations"]
    assert [(rule["id"], rule["nodes"][0]["failureSummary"]) for rule in found] == []
    for part in (editor.button("Reset"), editor.panel.locator(".gb-mark-message")):
        box = part.bounding_box()
        assert box["x"] + box["width"] <= page.viewport_size["width"]

    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    expect(editor.panel.locator("pre:visible")).to_contain_text("void mine()")
    expect(editor.panel.locator(":is(button, .cm-editor):visible")).to_have_count(0)


def test_without_scripts_the_listing_stands_alone(visit, site):
    panel = visit(site, HANDOUT, java_script_enabled=False).locator(".gb-editor")
    expect(panel.locator("pre:visible")).to_contain_text("void upright(")
    expect(panel.locator(":is(button, textarea):visible")).to_have_count(0)


@pytest.mark.parametrize(
    ("script", "says"), [("", "make serve"), ("delete window.DecompressionStream", "too old")]
)
def test_a_page_from_disk_and_an_old_browser_get_a_plain_message(visit, site, script, says):
    page = visit(site, "playground.html")
    if script:
        page.add_init_script(script)
        page.reload()
    else:
        page.context.unroute_all()
        page.goto((site / "playground.html").as_uri())
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("log")).to_contain_text(says)
