"""Runs programs as the command does, on the emulator."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from gpubook.cli import main
from gpubook.runtime import program

PROGRAMS = Path(__file__).parent / "programs"


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def emulated(monkeypatch, request, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("needs nvcc")
    cache = request.config.cache.mkdir("programs") if hasattr(request.config, "cache") else None
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache or tmp_path_factory.getbasetemp()))
    monkeypatch.setenv("GPUBOOK_MODE", "replay")
    monkeypatch.chdir(PROGRAMS)


@pytest.fixture
def run(capfd):
    def run(*words):
        return Ran(main(["run", *map(str, words)]), *capfd.readouterr())

    return run


_built = {}


@pytest.fixture
def mistake(run, monkeypatch):
    """Even a cached build takes half a second to look up, and this program is run fifty times."""
    build = program.build

    def once(tools, request, target):
        key = replace(request, arguments=(), trace=None, input=None, emulate=False)
        return _built[key] if key in _built else _built.setdefault(key, build(tools, request, target))

    monkeypatch.setattr(program, "build", once)
    monkeypatch.setattr("gpubook.emulator.budget.BATCH_LIMIT", 3e8)  # so that a long loop ends sooner
    return lambda name, *options: run("mistakes.cu", *options, "--", *name.split(" "))


@pytest.fixture
def line_of():
    def line_of(name, file="mistakes.cu"):
        lines = enumerate((PROGRAMS / file).read_text().splitlines(), 1)
        return next(number for number, line in lines if name in line.partition("  // ")[2].split())

    return line_of
