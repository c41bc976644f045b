"""The playground's gallery, and links that hold code."""

import base64
import json
import re
import zlib

import nbformat
from in_the_editor import Editor, downloaded, with_pretend_engine
from playwright.sync_api import expect

PAGE = "playground.html"
FIRST_RUN = 180_000  # milliseconds, on a busy machine


def link(**texts):
    """As docs/playground.md gives the format."""
    return "#code=" + base64.urlsafe_b64encode(zlib.compress(json.dumps(texts).encode())).decode().rstrip("=")


def test_each_example_shows_what_it_promises(visit, site):
    page = visit(site, PAGE)
    editor = Editor(page)

    def run(example="", old="", new=""):
        if example:
            page.get_by_role("button", name=example).click()
        if old:
            assert old in editor.text()
            editor.write(editor.text().replace(old, new))
        page.get_by_role("button", name="Run", exact=True).click()
        expect(editor.panel).not_to_contain_class("gb-busy", timeout=FIRST_RUN)
        return page.get_by_role("log")

    expect(run()).to_contain_text(re.compile("race", re.I))
    expect(editor.marked()).to_have_text(["4", "5"])
    expect(run(old="out[i]", new="__syncthreads(); out[i]")).to_contain_text("all 64 values match")
    expect(editor.marked()).to_have_count(0)
    expect(run("A bank conflict")).to_contain_text("992 bank conflicts")
    expect(run("Divergence")).to_contain_text("16.0")
    expect(run("A tiled matmul")).to_contain_text("512 sectors")
    expect(run("Your own")).to_contain_text("64. 81.]")
    editor.write("x = 1\nx.nothing", "Python")
    expect(run()).to_contain_text("AttributeError")
    expect(editor.panel.locator("[data-box=python] .cm-lineNumbers .gb-marked")).to_have_text(["2"])


def test_each_example_keeps_its_own_draft(visit, site):
    page = visit(site, PAGE)
    editor = Editor(page)
    editor.write("first")
    page.get_by_role("button", name="Divergence").click()
    editor.enter()
    page.keyboard.press("Control+z")
    assert "two_paths" in editor.text()
    editor.write("second", "Python")
    page.goto(page.url.partition("#")[0])
    assert editor.text("Python") == "second"
    page.get_by_role("button", name="A race").click()
    page.reload()
    assert editor.text() == "first"

    notebook = nbformat.read(downloaded(editor.button("Download")).path(), 4)
    nbformat.validate(notebook)
    assert [cell.source for cell in notebook.cells[1:]] == ["%%cuda\nfirst", editor.text("Python")]


def test_a_link_is_shown_waits_for_a_press_and_spares_the_draft(visit, site):
    theirs = {"Kernel": "// </textarea><img src=x> ü 𝄞\n\tx", "Python": "print('&#+%')"}
    sender = Editor(visit(site, PAGE))
    for name, text in theirs.items():
        sender.write(text, name)
    sender.button("Share").click()
    fragment = sender.panel.get_by_role("textbox", name="Link").input_value().partition("#")[2]

    page = with_pretend_engine(visit(site, PAGE))
    editor, home = Editor(page), page.url
    editor.write("my draft")
    page.goto(f"{home}#{fragment}")
    for _ in range(2):
        expect(page.locator(".gb-about")).to_contain_text("came from a link")
        assert {name: editor.text(name) for name in theirs} == theirs
        assert page.evaluate("window.requests") is None
        page.reload()
    editor.pretend("Run")
    assert page.evaluate("requests.map(({source, python}) => [source, python])") == [list(theirs.values())]

    editor.write("my change")
    page.wait_for_url("**#draft=*")
    page.reload()
    assert editor.text() == "my change"
    page.get_by_role("button", name="A race").click()
    assert editor.text() == "my draft"
    page.go_back()
    expect(editor.box()).to_have_value("my change")


def test_a_bad_link_is_named(visit, site):
    page = visit(site, PAGE)
    editor, home = Editor(page), page.url
    starter = editor.text()
    for fragment, says in [
        (link(kernel="k", python="p")[:-3], "damaged"),
        (link(kernel=" " * 10_000_000), "at most 200 kB"),
        (link(kernel=["k"]), "damaged"),
        ("#draft=elsewhere", "not in this browser"),
        ("#code=%", "damaged"),
    ]:
        page.goto(home + fragment)
        expect(editor.notice).to_contain_text(says)
        assert editor.text() == starter
    page.goto(home + link(kernel="a\r\nb"))
    expect(editor.box()).to_have_value("a\nb")
