"""The instructor's notebook, from end to end, with a stand-in for the GPU and a small chapter."""

import zipfile
from pathlib import Path

import nbformat

from gpubook.measure import recorder

NOTEBOOK = Path(__file__).parents[2] / "back" / "record-your-gpu.md"

STAND_IN = """
import os
from gpubook.gpu import device
name, arch, sms = (os.environ[variable] for variable in ("NAME", "ARCH", "SMS"))
device._query = lambda: device.Device(name, arch, int(sms), 10**9, 1, 1, "")
"""
CHAPTER = """
import gpubook as gb
from gpubook.gpu import device

@gb.measurement
def sms():
    return {"count": device.current().sm_count}

gb.claim("There are over 100 SMs.", lambda r: r["count"], sms(), above=100)
gb.claim("There are over 10 SMs.", lambda r: r["count"], sms(), above=10)

@gb.measurement(arch="sm_90")
def doubled(n):
    return {"twice": 2 * n}

gb.claim("Two is less than four.", lambda a, b: a["twice"] < b["twice"], doubled(1), doubled(2))
"""


def test_it_lists_the_claims_that_differ_and_keeps_the_recordings(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STAND_IN)
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(CHAPTER)]), tmp_path / "01-a.ipynb"
    )

    def run_on(name, arch, sms):
        notebook = recorder.read_notebook(NOTEBOOK)
        for cell in notebook.cells:
            cell.source = cell.source.replace("chapters = []", 'chapters = ["01-a.ipynb"]')
            cell.source = cell.source.replace("show.machine()", "")
        settings = {
            "PYTHONPATH": str(tmp_path),
            "GPUBOOK_RECORDINGS": str(tmp_path / "own"),
            "GPUBOOK_MODE": "auto",
        }
        run = recorder.run(notebook, tmp_path, {**settings, "NAME": name, "ARCH": arch, "SMS": sms})
        assert run.errors == []
        return str([cell.get("outputs") for cell in notebook.cells])

    shown = run_on("NVIDIA H100 80GB HBM3", "sm_90", "132")
    assert "Claims that differ on the NVIDIA H100 80GB HBM3: 0" in shown and "not measured" not in shown
    shown = run_on("Tesla T4", "sm_75", "40")
    assert "Claims that differ on the Tesla T4: 1" in shown
    assert "01-a: 2 not measured here, because it needs sm_90, while this T4 is sm_75" in shown
    assert "01: There are over 100 SMs." in shown and ">40<" in shown and ">132<" in shown
    assert "t4/" in zipfile.ZipFile(tmp_path / "recordings.zip").namelist()
