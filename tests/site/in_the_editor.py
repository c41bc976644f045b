"""Works a panel as a reader does, and stands in for the engine where a test is about the panel alone."""

from playwright.sync_api import expect

# The test drives it through `window.engine`, and it answers only when told to.
ENGINE = """
export const run = (request, { onProgress, signal }) => new Promise((resolve, reject) => {
  (window.requests ??= []).push(request);
  window.engine = { onProgress, resolve, reject };
  signal.addEventListener("abort", () => reject(signal.reason));
});"""
OUTPUTS = "export const show = (reply, element) => element.replaceChildren(reply.words);"


def with_pretend_engine(page):
    for name, body in {"engine": ENGINE, "outputs": OUTPUTS}.items():
        page.context.route(
            f"**/run/{name}.js",
            lambda route, _, body=body: route.fulfill(body=body, content_type="text/javascript"),
        )
    return page


class Editor:
    def __init__(self, page, name=""):
        self.page = page
        self.panel = page.locator(f"#run-{name}.gb-ready" if name else ".gb-editor.gb-ready")
        self.log = self.panel.get_by_role("log")
        self.notice = self.panel.locator(".gb-notice")

    def box(self, name="Kernel"):
        return self.panel.get_by_role("textbox", name=name)

    def button(self, name):
        return self.panel.get_by_role("button", name=name)

    def enter(self, name="Kernel"):
        """Returns once CodeMirror has the focus."""
        self.box(name).click()
        expect(self.box(name)).to_have_class("cm-content")
        expect(self.box(name)).to_be_focused()

    def write(self, text, name="Kernel"):
        self.enter(name)
        self.box(name).fill(text)

    def text(self, name="Kernel"):
        return self.box(name).evaluate(
            "(box) => box.value ?? [...box.querySelectorAll('.cm-line')].map((line) => line.textContent)"
            ".join('\\n')"
        )

    def marked(self):
        return self.panel.locator(".cm-lineNumbers .gb-marked")

    def pretend(self, button, **reply):
        self.page.evaluate("delete window.engine")
        self.button(button).click()
        self.page.wait_for_function("window.engine")
        self.page.evaluate("(reply) => engine.resolve(reply)", {"words": "Done.", "marks": []} | reply)
        expect(self.log).to_contain_text(reply.get("words", "Done."))


def downloaded(button):
    with button.page.expect_download() as download:
        button.click()
    return download.value


def answering(page, accept):
    """Answers the next dialog. The list that it returns then holds the dialog's type."""
    asked = []
    page.once(
        "dialog", lambda dialog: (asked.append(dialog.type), dialog.accept() if accept else dialog.dismiss())
    )
    return asked
