"""The reader's work is kept, or the reader is told that it is not."""

import json

import pytest
from in_the_editor import Editor, answering, downloaded, with_pretend_engine
from playwright.sync_api import expect

HANDOUT = "assignments/3-layout/handout.html"
CONTENTS = "back/your-work.html"
BLOCK = (
    "Object.defineProperty(window, 'localStorage', {get() { throw new DOMException('', 'SecurityError') }})"
)
FILL = """() => {
  for (let size = 2 ** 22, key = 0; size; key++) {
    try { localStorage.setItem(key, "x".repeat(size)); } catch { size >>= 1; }
  }
}"""


def beside(page, path=HANDOUT):
    """Another tab of the same browser."""
    other = page.context.new_page()
    other.goto("/".join([*page.url.split("/")[:3], path]))
    other.wait_for_selector(".gb-ready")
    return other


def exported(page):
    return json.loads(downloaded(page.get_by_role("button", name="Export")).path().read_text("utf-8"))


def kept(page):
    return sorted((record["kind"], record["texts"]["kernel"]) for record in exported(page)["records"])


def give(page, content):
    file = {"name": "work.json", "mimeType": "application/json", "buffer": content.encode()}
    page.locator(".gb-work.gb-ready input").set_input_files(file)
    return page.locator(".gb-notice")


def test_a_draft_and_the_best_result_survive_and_are_listed(visit, site):
    page = with_pretend_engine(visit(site, HANDOUT))
    editor, contents = Editor(page), beside(page, CONTENTS)
    item = contents.locator("[data-id='assignment/layout']")
    editor.write("// é <b>first")
    expect(item).to_contain_text("Draft")
    editor.pretend("Check", passed=False, score=40, maxScore=70)
    expect(item).to_contain_text("40 of 70")
    editor.pretend("Check", passed=True, score=70, maxScore=70)
    editor.write("// worse")
    editor.pretend("Check", passed=False, score=10, maxScore=70)
    expect(item).to_contain_text("Solved")
    expect(contents.locator(".gb-tally")).to_contain_text("1 of ")
    assert kept(contents) == [("draft", "// worse"), ("result", "// é <b>first")]
    expect(beside(page, "index.html").locator(".gb-progress:not(:empty)")).to_have_text(["✓ 1 solved"])
    item.click()
    assert Editor(contents).text() == "// worse"
    expect(Editor(contents).panel.locator("pre")).to_contain_text("// worse")


def test_two_tabs_follow_each_other_and_lose_nothing(visit, site):
    first = Editor(visit(site, HANDOUT))
    second = Editor(beside(first.page))
    first.write("one")
    expect(second.box()).to_have_value("one")
    second.write("two")
    expect(first.notice).to_contain_text("set aside")
    assert first.text() == "two"
    contents = beside(first.page, CONTENTS)
    assert kept(contents) == [("aside", "one"), ("draft", "two")]
    contents.get_by_role("button", name="Restore").click()
    expect(second.box()).to_have_text("one")
    assert kept(contents) == [("aside", "two"), ("draft", "one")]


def test_a_tab_that_missed_the_news_does_not_overwrite(visit, site):
    first = Editor(visit(site, HANDOUT))
    first.page.add_init_script("addEventListener('storage', (event) => event.stopImmediatePropagation())")
    first.page.reload()
    Editor(beside(first.page)).write("two")
    first.write("one")
    expect(first.notice).to_contain_text("set aside")
    assert kept(beside(first.page, CONTENTS)) == [("aside", "two"), ("draft", "one")]


@pytest.mark.parametrize("says", ["does not let", "is full"])
def test_storage_that_fails_is_reported_and_leaving_asks(visit, site, says):
    page = visit(site, "playground.html")
    page.evaluate(FILL if says == "is full" else BLOCK + "; 0")
    editor = Editor(page)
    editor.write("mine")
    expect(editor.notice).to_contain_text(says)
    for example in ("Divergence", "A race"):
        page.get_by_role("button", name=example).click()
    expect(editor.notice).to_contain_text("not saved")
    assert "mine" in downloaded(editor.button("Download")).path().read_text("utf-8")
    asked = answering(page, accept=False)
    with page.expect_event("dialog"):
        page.close(run_before_unload=True)
    assert asked == ["beforeunload"]
    if says == "is full":
        page.evaluate("localStorage.clear()")
        editor.write("saved")
        expect(editor.notice).to_be_empty()


def test_an_import_merges_and_a_bad_file_changes_nothing(visit, site):
    home = Editor(visit(site, HANDOUT))
    home.write("at home")
    work = exported(beside(home.page, CONTENTS))
    school = Editor(visit(site, HANDOUT))
    school.write("at school")
    page = beside(school.page, CONTENTS)

    (record,) = work["records"]
    spoilt = [
        {"page": "javascript:alert(1)//.html"},
        {"page": "//x/y.html"},
        {"texts": {"kernel": 1}},
        {"at": "x"},
    ]
    bad = [(json.dumps(work | {"records": [record, record | change]}), "damaged") for change in spoilt]
    bad += [
        (json.dumps(work | {"version": 2}), "another edition"),
        (json.dumps(work)[:-9], "not a whole file"),
    ]
    for content, says in [*bad, ("null", "not a whole file"), (" " * 20_000_001, "over 20 MB")]:
        page.locator(".gb-notice").evaluate("(notice) => notice.replaceChildren()")
        expect(give(page, content)).to_contain_text(says)
    assert kept(page) == [("draft", "at school")]

    for _ in range(2):
        page.locator(".gb-notice").evaluate("(notice) => notice.replaceChildren()")
        expect(give(page, "\ufeff" + json.dumps(work))).to_contain_text("Imported 1 item.")
        assert kept(page) == [("aside", "at home"), ("draft", "at school")]
