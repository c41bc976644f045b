"""A script from a link can reach no host and none of the site's storage, and can show no markup."""

import contextlib
import json

import page_driver
import pytest

WAYS_OUT = {
    "fetch": "fetch(url, { mode: 'no-cors' })",
    "xhr": "{ const request = new XMLHttpRequest(); request.open('GET', url, false); request.send(); }",
    "import": "import(url)",
    "script": "Object.getPrototypeOf(Object.getPrototypeOf(self)).importScripts.call(self, url)",
    "socket": "new WebSocket(url.replace('http', 'ws'))",
    "events": "setTimeout(((source) => () => source.close())(new EventSource(url)), 300)",
    "font": "new FontFace('x', `url(${url})`).load()",
    "worker": "new Worker(URL.createObjectURL(new Blob([`fetch('${url}', { mode: 'no-cors' })`])))",
}
MARKUP = "<img src=x class=planted><b class=planted>bold</b>"


def attempts(address):
    attempt = "try { const url = '%s'; Promise.resolve(eval(%s)).catch(() => {}); } catch {}\n"
    return "".join(attempt % (address + name, json.dumps(code)) for name, code in WAYS_OUT.items())


def in_javascript(code):
    """Python that runs it in the worker, which any script can."""
    return f"import js\njs.constructor.constructor({code!r})()"


@contextlib.contextmanager
def listening(folder):
    class Recording(page_driver.Handler):
        def parse_request(self):
            is_good = super().parse_request()
            paths.append(self.path.strip("/"))
            return is_good

    paths = []
    with page_driver.served(folder, Recording) as address:
        yield address, paths


@pytest.fixture(scope="module")
def opened(browser, tmp_path_factory):
    folder = page_driver.write_site(tmp_path_factory.mktemp("confined"))
    with listening(folder) as (address, paths), browser.new_page() as page:
        page.goto(address)
        yield page, address, paths


def script(page, python, source=""):
    return page_driver.run(page, kind="script", source=source, python=python)


def test_no_request_leaves_the_worker(opened, tmp_path):
    page, home, at_home = opened
    with listening(tmp_path) as (elsewhere, heard):
        code = attempts(elsewhere) + attempts(home) + "return 'tried';"
        assert script(page, in_javascript(code))["text"] == "'tried'\n"
        # The same code in an ordinary worker gets through in every way, and meanwhile ours has had its time.
        with listening(tmp_path) as (control, heard_from_control):
            page.evaluate(
                "(code) => { new Worker(URL.createObjectURL(new Blob([code]))) }", attempts(control)
            )
            for _ in range(300):
                if set(heard_from_control) == set(WAYS_OUT):
                    break
                page.wait_for_timeout(100)
        assert set(heard_from_control) == set(WAYS_OUT)
        assert script(page, "1")["passed"]
    assert heard == [] and not set(at_home) & set(WAYS_OUT)


def test_the_sites_storage_is_out_of_reach(opened):
    code = """return [() => caches.keys(), () => indexedDB.open("x"), () => localStorage.length]
        .map((reach) => { try { reach(); return "open"; } catch { return "shut"; } }).join() + " " + origin"""
    assert script(opened[0], in_javascript(code))["text"] == "'shut,shut,shut null'\n"


FORGED = [
    {"type": "html", "html": MARKUP},
    {"type": "constructor"},
    {"type": "widget", "module": "../x", "state": {}},
    {"type": "widget", "module": "stepper", "state": {"_run": {"name": MARKUP}}},
    {"type": "callout", "tone": "red);background:url(x", "label": MARKUP, "text": MARKUP},
    {"type": "table", "header": [MARKUP], "rows": [[{"innerHTML": MARKUP}]], "caption": MARKUP},
    {"type": "trace", "rows": [{"line": MARKUP, "text": MARKUP, "notes": [], "lanes": [MARKUP, 1]}]},
    {"type": "picture", "width": MARKUP, "rgba": MARKUP, "caption": MARKUP},
]


@pytest.mark.parametrize(
    "python",
    [
        f"print({MARKUP!r})",
        f"raise ValueError({MARKUP!r})",
        f"class A:\n  _repr_html_ = __repr__ = lambda self: {MARKUP!r}\nA()",
        f"from gpubook.show.markup import Output\nOutput('x', {MARKUP.replace('<', '&lt;')!r})",
        f"from gpubook.browser.outputs import Shown\ndisplay(*map(Shown, {FORGED!r}))",
    ],
)
def test_a_scripts_markup_stays_text(opened, python):
    assert MARKUP in script(opened[0], python)["text"]
    assert opened[0].locator(".planted, [style*=url]").count() == 0


def test_a_kernels_text_stays_text_in_an_exercise(opened):
    source = f"__global__ void k(const float* x, float* y, int n) {{ y[-1] = 0; /* {MARKUP} */ }}"
    assert MARKUP in page_driver.run(opened[0], kind="exercise", name="twice", source=source)["text"]
    assert opened[0].locator(".planted").count() == 0
