"""Runs every "Edit and run" panel with Clang, as the page does, and fails unless each says "Correct".

With --broken, each kernel is made to return at once, and each panel must then say that it is wrong.
"""

import argparse
import contextlib
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import page_driver

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "_ext"))

from booksite.run.chapters.panels import panels_of  # noqa: E402
from booksite.run.panel import Panel  # noqa: E402

Plain = dict[str, Any]
_KERNEL_START = re.compile(r"\b__global__\b[^;{}]*\{")


def panels(names: list[str]) -> Iterator[Panel]:
    """Each name is a chapter's number, or that and a panel's name, such as `07/tiled`."""
    for notebook in sorted((ROOT / "chapters").glob("*.ipynb")):
        number = notebook.stem.split("-")[0]
        if not names or any(name.split("/")[0] == number for name in names):
            for panel in (placed.panel for placed in panels_of(ROOT, notebook)):
                if not names or {number, f"{number}/{panel.id.rpartition('/')[2]}"} & set(names):
                    yield panel


def request_of(panel: Panel) -> Plain:
    assert panel.python
    texts = {"source": panel.kernel.text, "python": panel.python.text}
    return {"kind": panel.kind, "firstLine": panel.kernel.first_line, **panel.request, **texts}


def broken(request: Plain) -> Iterator[Plain]:
    source = request["source"]
    for found in _KERNEL_START.finditer(source):
        yield request | {"source": f"{source[: found.end()]} return;{source[found.end() :]}"}


def natively() -> Callable[[Plain], Plain]:
    """The worker's own Python, without the packages that the page lacks."""
    os.environ["GPUBOOK_COMPILER"] = "clang"
    from gpubook.browser import absent

    absent.install()
    from gpubook.browser import scripts

    return lambda request: json.loads(json.dumps(scripts.answer(request, lambda _: None)))


@contextlib.contextmanager
def in_chromium() -> Iterator[Callable[[Plain], Plain]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        page_driver.served(page_driver.write_site(Path(folder))) as home,
        page_driver.chromium() as browser,
    ):
        page = browser.new_page()
        page.goto(home)
        page_driver.run(page, kind="script", source="__global__ void start() {}", python="")
        yield lambda request: page_driver.run(page, **request)


def complaint(reply: Plain, is_broken: bool) -> str:
    if "rejected" in reply:
        return reply["rejected"]
    errors = [output["text"] for output in reply["outputs"] if output["type"] == "error"]
    is_correct = any("Correct:" in json.dumps(output) for output in reply["outputs"])
    if is_broken:
        return "" if errors and not reply["passed"] else "a kernel that does nothing passes"
    if errors or not reply["passed"]:
        return "\n".join(errors) or "it fails"
    if not is_correct:
        return "it gives no verdict"
    return "" if any(output["type"] == "trace" for output in reply["outputs"]) else "it shows no trace"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="such as 07 or 07/tiled (default: all)")
    parser.add_argument("--broken", action="store_true")
    parser.add_argument(
        "--chromium", action="store_true", help="in the page's own engine, once that has started"
    )
    options, failures = parser.parse_args(), 0
    with in_chromium() if options.chromium else contextlib.nullcontext(natively()) as run:
        for panel in panels(options.names):
            for request in broken(request_of(panel)) if options.broken else [request_of(panel)]:
                start = time.perf_counter()
                wrong = complaint(run(request), options.broken)
                seconds, failures = time.perf_counter() - start, failures + bool(wrong)
                print(f"{seconds:5.1f} s  {panel.id}{f': {wrong}' * bool(wrong)}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
