"""The page's engine in a headless Chromium, on a bare page, for tests, sweeps and benchmarks."""

import contextlib
import functools
import http.server
import shutil
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "_ext"))

from booksite.run import engine  # noqa: E402

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,"><link rel="stylesheet" href="_static/colours.css"><title>Engine</title>
<div role="log"></div></html>"""
_RUN = """async ([request, stopAt]) => {
  const { run } = await import("./_static/run/engine.js");
  const { show } = await import("./_static/run/outputs.js");
  const [log, stop] = [document.querySelector("[role=log]"), new AbortController()];
  const [progress, start] = [[], performance.now()];
  const onProgress = (step) => {
    progress.push(step);
    if (step.stage.startsWith(stopAt)) setTimeout(() => stop.abort(), 300);
  };
  try {
    const reply = await run(request, { onProgress, signal: stop.signal });
    show(reply, log);
    return { ...reply, progress, text: log.textContent, seconds: (performance.now() - start) / 1000 };
  } catch (error) {
    return { rejected: error.message, progress };
  }
}"""


def write_site(folder: Path) -> Path:
    shutil.copytree(ROOT / "_static", folder / "_static", dirs_exist_ok=True)
    engine.write(folder / "_static" / "run")
    (folder / "index.html").write_text(_PAGE, encoding="utf-8")
    return folder


class Handler(http.server.SimpleHTTPRequestHandler):
    """It sets no special headers and compresses nothing."""

    def log_message(self, *arguments: Any) -> None:
        pass


@contextlib.contextmanager
def served(folder: Path, handler: type[Handler] = Handler) -> Iterator[str]:
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(handler, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """No name resolves, so it has no network."""
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        with contextlib.closing(launched):
            yield launched


def run(page: Page, stop_at: str = "never", **request: Any) -> dict[str, Any]:
    """The reply, with the `text` that it shows, or the message with which it was `rejected`.

    Stop is pressed soon after a stage that starts with `stop_at`.
    """
    return page.evaluate(_RUN, [request, stop_at])
