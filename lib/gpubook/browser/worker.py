"""Where the page's worker.js enters: it hands over Clang, and gets a function that answers requests."""

import importlib
import json
import signal
from collections.abc import Callable, Mapping, Sequence

from gpubook.browser import absent
from gpubook.compiler.clang import runner


def start(kind: str, clang: Callable[[str], str], tell: Callable[[str], None]) -> Callable[[str], str]:
    """A worker serves "scripts" or "checks". `tell` says to the page what it is doing. The rest is JSON."""

    def run_clang(arguments: Sequence[str], files: Mapping[str, str]) -> runner.Finished:
        return runner.Finished(*json.loads(clang(json.dumps([arguments, files]))))

    absent.install()
    runner.use(run_clang)
    signal.signal(signal.SIGINT, lambda *_: tell("running"))  # it comes ten times a second: see patience.py
    part = importlib.import_module(f"gpubook.browser.{kind}")
    return lambda request: json.dumps(part.answer(json.loads(request), tell))
