"""Each kernel that a chapter shows and emulates has "Edit and run", with a launch that can fail."""

import json
import os
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from gpubook.measure import recorder

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "_ext"))

from booksite import kernel_files  # noqa: E402
from booksite.run.chapters import launches, panels, shown  # noqa: E402

# Their rungs take seconds each and share a script, so one stands for all. tools/run_panels.py runs the rest.
LADDERS = {
    "15": "2_vectorized",
    "16": "2_mma_sync",
    "16b": "1_tma_and_wgmma",
    "17": "tiles",
    "24": "schedule",
}
# The chapter's launcher names it beside the kernel that it launches.
ONLY_NAMED = {"probes_tensor/wgmma_batches.cu"}

EDITING = """
import json, sys
sys.path.insert(0, "tools")
import run_panels

run = run_panels.natively()
for name, old, new in json.load(sys.stdin):
    request = run_panels.request_of(*run_panels.panels([name]))
    assert old in request["source"], (name, old)
    print(json.dumps(run(request | {"source": request["source"].replace(old, new)})))
"""


def python(*arguments, stdin=""):
    """In a process of its own, since the page's Python replaces parts of the library."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "lib")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=ROOT, env=environment, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def edited(*edits):
    return list(map(json.loads, python("-c", EDITING, stdin=json.dumps(edits)).splitlines()))


def test_every_kernel_that_is_shown_has_a_panel_unless_it_is_not_run(chapter):
    path = chapter.path.with_suffix(".ipynb")
    read, written = shown.Chapter(kernel_files.of_book(ROOT), path), panels.written(ROOT).get(path.stem, {})
    assert sum(not kernel.file for kernel in read.shown) == len(chapter.kernels) - len(chapter.exercises)
    listed = [
        o.data["text/plain"]
        for c in nbformat.read(path, 4).cells
        for o in c.get("outputs", [])
        if "data" in o
    ]
    listings = sum(text.startswith(("Kernel ", "Difference: ", "From kernels/")) for text in listed)
    assert sum(bool(kernel.file) for kernel in read.shown) >= listings - chapter.is_short_version  # Numba's

    placed = {one.kernel: one.panel for one in panels.panels_of(ROOT, path)}
    assert len({panel.anchor for panel in placed.values()}) == len(placed)
    for kernel in set(read.shown) - set(placed):
        assert launches.key_for(kernel, written), f"{kernel.name} needs an entry in {panels.WRITTEN}"
        is_run = launches.first_checked_launch(read, kernel) and kernel.name not in ONLY_NAMED
        assert not is_run, f"the chapter runs {kernel.name}, so it must not be `false` in {panels.WRITTEN}"
    assert set(written) == {launches.key_for(kernel, written) for kernel in read.shown} - {None}


def test_launches_are_written_only_for_chapters():
    assert set(panels.written(ROOT)) <= {path.stem for path in (ROOT / "chapters").glob("*.md")}


def test_unedited_panels_pass_with_clang():
    numbers = [path.stem.split("-")[0] for path in (ROOT / "chapters").glob("*.md")]
    names = [f"{number}/{LADDERS[number]}" if number in LADDERS else number for number in numbers]
    assert len(python("tools/run_panels.py", *names).splitlines()) >= 90


def test_an_edit_is_judged_and_leaves_nothing_behind():
    smaller, racing, wrong, header, misspelt, in_header, again = edited(
        ("07/tiled", "TILE = 32", "TILE = 8"),
        ("14/2_tree", "__syncthreads();", ""),
        ("19b/add_to_counters", ", 1)", ", 2)"),  # which the script reaches through an experiment
        ("18/gemv", "y.x += part.x", "y.x -= part.x"),
        ("14/2_tree", "__shared__", "__shard__"),
        ("18/gemv", "float acc[4] = {};", "flot acc[4] = {};"),
        ("19b/add_to_counters", "", ""),
    )
    assert smaller["passed"]
    assert again["passed"]
    for reply in wrong, header:
        assert not reply["passed"]
        assert "values are wrong" in reply["outputs"][-1]["text"]
    for reply, file, words in (
        (racing, "reduce/2_tree.cu", "sums["),
        (misspelt, "reduce/2_tree.cu", "__shared__"),
        (in_header, "decoder/gemv.cuh", "float acc[4] = {};"),
    ):
        lines = (ROOT / "kernels" / file).read_text(encoding="utf-8").splitlines()
        assert not reply["passed"]
        assert reply["marks"][0]["box"] == "kernel"
        assert words in lines[reply["marks"][0]["line"] - 1]


@pytest.fixture
def new_chapter(tmp_path):
    cells = [
        "import numpy as np\nimport gpubook as gb\nfrom math import pi, tau",
        "%%cuda\n__global__ void fill(float* out, float value) { out[threadIdx.x] = value; }",
        "%%cuda\n__global__ void other(float* out) {}",
        "def run(kernel):\n    out = gb.poisoned(N)\n    kernel[1, N](out, pi)\n    return out",
        "N, unused = 5, 6\nspare = 7",
        "@gb.measurement\ndef time_it(kernel):\n    return gb.time(lambda: run(kernel))\n\n"
        "gb.check(run(fill), pi, 1e-6)\ntimes = {'a': {}}",
        "time_it(other)",
        "def climb(kernel):\n    times['a'][kernel.name] = time_it(kernel)\n\nclimb(fill.with_constants())",
        "best = min(times['a'].values())",
        "best",
        "best = 0\nbest",
    ]
    path = tmp_path / "99-new.ipynb"
    nbformat.write(nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells))), path)
    return list(panels.panels_of(ROOT, path))


def test_a_new_chapter_gets_its_panel_from_its_own_cells(new_chapter):
    (placed,) = new_chapter
    assert placed.panel.python.text == (
        "from math import pi\n\n"
        "def run(kernel):\n    out = gb.poisoned(N)\n    kernel[1, N](out, pi)\n    return out\n\n"
        "N, unused = 5, 6\n\n"
        "display(gb.check(run(fill), pi, 1e-6))\nlast_trace()"
    )


def test_a_time_is_followed_into_the_cells_that_show_it(new_chapter):
    assert new_chapter[0].timed_cells == {7, 9}


def test_a_chapter_runs_through_with_clang():
    """Chapter 7 has launches, a trace, recorded times, machine code and claims about it."""
    [path] = recorder.find_chapters(["07"])
    environment = {"GPUBOOK_COMPILER": "clang", "GPUBOOK_MODE": "replay"}
    run = recorder.run(recorder.read_notebook(path), path.parent, environment)
    assert not run.errors
    assert not run.gaps

    def said(notebook, start):
        outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
        texts = (output.get("data", {}).get("text/plain", "") for output in outputs)
        return [text for text in texts if text.startswith(start)]

    committed = nbformat.read(path.with_suffix(".ipynb"), 4)
    for start in "Holds", "Correct":
        assert said(run.notebook, start) == said(committed, start) != []
    assert "recorded from NVRTC" in json.dumps(run.notebook)
