"""Works the built site's playground and one exercise in Firefox, and fails at the first thing that is wrong.

Playwright drives only its own build of Firefox, so this speaks Marionette, which every Firefox has.
"""

import argparse
import base64
import contextlib
import functools
import http.server
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 240
CONTROL, ESCAPE, TAB = "\ue009", "\ue00c", "\ue004"  # WebDriver's codes for keys


def until(what: str, holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            sys.exit(f"FAILED: waited in vain for {what}")
        time.sleep(0.1)


class Firefox:
    def __init__(self, connection: socket.socket) -> None:
        self.stream = connection.makefile("rwb")
        self._receive()
        self.version = self.send("NewSession")["capabilities"]["browserVersion"]
        self.send("SetWindowRect", width=1300, height=1200)

    def _receive(self) -> Any:
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command: str, **arguments: object) -> Any:
        message = json.dumps([0, 0, f"WebDriver:{command}", arguments]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        if error:
            sys.exit(f"FAILED: {command} {arguments}: {error['message']}")
        return result

    def value(self, expression: str) -> Any:
        return self.send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def texts(self, selector: str) -> list[str]:
        return self.value(f"[...document.querySelectorAll({selector!r})].map((e) => e.value ?? e.innerText)")

    def find(self, selector: str) -> str:
        until(selector, lambda: self.texts(selector))
        (element,) = self.send("FindElement", using="css selector", value=selector)["value"].values()
        return element

    def open(self, address: str) -> None:
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=address)
        self.find(".gb-ready")

    def click(self, selector: str) -> None:
        element = self.find(selector)
        self.value(
            f"document.querySelector({selector!r}).scrollIntoView({{block: 'center', behavior: 'instant'}})"
        )
        self.send("ElementClick", id=element)

    def write(self, box: str, text: str) -> None:
        self.click(f"{box} :is(textarea, .cm-content)")
        self.find(f"{box} .cm-content")
        keys = [{"type": way, "value": key} for key in f"{CONTROL}a{text}" for way in ("keyDown", "keyUp")]
        keys.insert(3, keys.pop(1))  # Control is held until A has been pressed
        self.send("PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": keys}])

    def run(self, panel: str = ".gb-editor") -> str:
        self.click(f"{panel} [data-action=run]")
        until("a result", lambda: not self.texts(f"{panel}.gb-busy"))
        return self.texts(f"{panel} [role=log]")[0]


@contextlib.contextmanager
def launched(program: str) -> Iterator[Firefox]:
    with tempfile.TemporaryDirectory() as profile:
        Path(profile, "user.js").write_text('user_pref("marionette.port", 0);', encoding="utf-8")
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                port = Path(profile, "MarionetteActivePort")
                until("Firefox to start", lambda: port.is_file() and port.read_text("utf-8"))
                with socket.create_connection(("127.0.0.1", int(port.read_text("utf-8")))) as connection:
                    yield Firefox(connection)
            finally:
                process.terminate()


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments: Any) -> None:
        pass


def require(what: str, wanted: str, got: object) -> None:
    if wanted not in str(got):
        sys.exit(f"FAILED: {what}: no {wanted!r} in {got!r}")
    print(f"ok  {what}", flush=True)


def work(firefox: Firefox, home: str, picture: Path | None) -> None:
    kernel, python, marked = "[data-box=kernel]", "[data-box=python]", ".cm-lineNumbers .gb-marked"
    firefox.open(f"{home}playground.html")
    require("the race is found", "race", firefox.run().lower())
    firefox.find(marked)
    require("both of its lines are marked", "['4', '5']", firefox.texts(marked))
    if picture:
        picture.write_bytes(base64.b64decode(firefox.send("TakeScreenshot", full=False)["value"]))
    for example in ("bank-conflict", "divergence", "tiled-matmul"):
        firefox.click(f"[data-example={example}]")
        require(f"{example} gives its trace", "No faults", firefox.run())

    firefox.click("[data-example=your-own]")
    firefox.write(python, "while True: pass")
    firefox.click("[data-action=run]")
    until("the loop to start", lambda: firefox.texts(".gb-status") == ["Running"])
    time.sleep(1)
    firefox.click("[data-action=stop]")
    firefox.find(".gb-message")
    require("Stop ends an endless loop", "Stopped", firefox.texts("[role=log]"))
    firefox.write(kernel, "__global__ void mine(int* out) { out[threadIdx.x] = threadIdx.x / 2; }")
    firefox.write(python, f"x = np.zeros(4, np.int32); mine[1, 4](x); print(x){ESCAPE}{TAB}")
    require("the keyboard leaves the editor", "Run", firefox.value("document.activeElement.innerText"))
    require("a typed kernel runs", "[0 0 1 1]", firefox.run())

    firefox.click(".gb-actions button")
    firefox.find(".gb-shared input")
    (link,) = firefox.texts(".gb-shared input")
    firefox.open(f"{home}playground.html")
    require("the draft survives a reload", "void mine", firefox.texts("textarea"))
    firefox.open(link)
    require("a link is shown and waits", "['']", firefox.texts("[role=log]"))
    require("it runs on a press", "[0 0 1 1]", firefox.run())

    panel = "#run-countdown"
    firefox.open(f"{home}chapters/A-just-enough-c.html")
    require("an exercise's starter fails", "Not yet", firefox.run(panel))
    firefox.write(
        panel, "__global__ void countdown(float* out, int n) { out[threadIdx.x] = n - threadIdx.x; }"
    )
    require("its answer passes", "Solved", firefox.run(panel))
    firefox.open(f"{home}back/your-work.html")
    require("the contents page shows it", "1 of ", firefox.texts(".gb-tally"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", type=Path, nargs="?", default=Path("_build/html"))
    parser.add_argument("--firefox", default="firefox-esr", help="the program (default: %(default)s)")
    parser.add_argument("--picture", type=Path, help="saves a screenshot of the race")
    options = parser.parse_args()
    if not (options.site / "playground.html").is_file():
        sys.exit(f"{options.site} holds no playground.html. Run `make book` first.")
    if not shutil.which(options.firefox):
        sys.exit(f"There is no program {options.firefox}. Install Firefox, or name it with --firefox.")
    handler = functools.partial(QuietHandler, directory=options.site)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        launched(options.firefox) as firefox,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(f"Firefox {firefox.version}")
        work(firefox, f"http://127.0.0.1:{server.server_port}/", options.picture)
        server.shutdown()


if __name__ == "__main__":
    main()
