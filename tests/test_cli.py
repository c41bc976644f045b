import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from gpubook.cli import main

TARGETS = {
    "launch": 0.60,
    "add": 0.99,
    "transpose": 0.92,
    "gemv": 1.02,
    "reduce": 1.00,
    "softmax": 1.10,
    "sgemm": 0.90,
    "hgemm_mma": 0.55,
    "hgemm_wgmma": 0.97,
    "hgemm_wgmma_8192": 0.97,
    "attention_mma": 1.00,
    "attention": 1.00,
    "decode_8b": 0.92,
    "decode_70b": 0.97,
    "gemm_shapes": 0.95,
    "gemm_fp8": 0.92,
    "gemm_int4": 0.75,
    "gemm_grouped": 0.95,
    "attention_shapes": 1.00,
    "softmax_shapes": 1.05,
}


@pytest.fixture(autouse=True)
def no_gpu(monkeypatch):
    monkeypatch.setenv("GPUBOOK_MODE", "replay")


def as_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_recorded_benchmarks_meet_their_targets(capsys):
    report = as_json(capsys, "bench")
    rows = {row["name"]: row for row in report["rows"]}
    assert (report["device"], report["live"]) == ("NVIDIA H100 80GB HBM3", False)
    assert list(rows) == list(TARGETS)
    for name, target in TARGETS.items():
        assert rows[name]["ratio"] >= target, name
    assert (rows["attention"]["peer"], list(rows["attention"]["beside"])) == ("FlashAttention-2", ["cuDNN"])
    eager, compiled = (
        rows["decode_8b"]["beside"][f"transformers {way} (recorded)"] for way in ("eager", "compiled")
    )
    assert eager > compiled > 1
    assert rows["add"]["ratio"] == pytest.approx(
        rows["add"]["peer_seconds"] / rows["add"]["seconds"], rel=1e-3
    )


def test_add_was_recorded_against_both_libraries():
    from gpubook.experiments.add import add_against_libraries

    assert list(add_against_libraries()) == ["ours", "CuPy", "PyTorch"]


def test_the_readme_quotes_the_recorded_ratios(capsys):
    rows = {row["name"]: row for row in as_json(capsys, "bench")["rows"]}
    ratios = {name: row["ratio"] for name, row in rows.items()} | rows["attention"]["beside"]
    quoted = "hgemm_wgmma hgemm_wgmma_8192 sgemm attention cuDNN gemv softmax reduce decode_8b decode_70b"
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    results = readme.split("## Results")[1].split("## ")[0]
    figures = [
        rows[f"{op}_shapes"][key] for op in ("gemm", "attention", "softmax") for key in ("ratio", "worst")
    ]
    figures += [ratios[name] for name in quoted.split()]
    assert re.findall(r"\d\.\d\d", results) == [f"{figure:.2f}" for figure in figures]


def test_a_row_over_shapes_is_their_geometric_mean(capsys):
    (row,) = as_json(capsys, "bench", "gemm_shapes")["rows"]
    assert len(row["shapes"]) >= 24 and row["worst"] == min(row["shapes"].values())
    assert row["ratio"] == pytest.approx(statistics.geometric_mean(row["shapes"].values()), abs=1e-3)


def test_bench_says_that_it_is_a_recording(capsys):
    assert main(["bench", "transpose"]) == 0
    assert "transpose: recorded on an NVIDIA H100" in capsys.readouterr().out


def test_doctor_finds_all_but_the_gpu_working(capsys):
    assert [check["name"] for check in as_json(capsys, "doctor")["checks"] if not check["works"]] == ["GPU"]


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        (["bench", "sub"], None, "no row called 'sub'"),
        (["record", "00"], None, "Recording needs a GPU"),
        (["record", "99"], None, "The chapters are: 00-start-here"),
        (["record", "mine.ipynb"], b"{", "cannot be read as a notebook"),
        (["record", "mine.ipynb"], b"", "cannot be read as a notebook"),
        (["record", "mine.md"], b"# Only words", "has no code cells"),
        (["record", "MINE.MD"], b"# Only words", "has no code cells"),
        (["record", "mine.cu"], b"", "must end in .ipynb or .md"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(capsys, tmp_path, monkeypatch, arguments, content, message):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        (tmp_path / arguments[1]).write_bytes(content)
    assert main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_a_mistyped_mode_is_refused(capsys, monkeypatch):
    monkeypatch.setenv("GPUBOOK_MODE", "lve")
    assert main(["bench"]) == 2
    assert "GPUBOOK_MODE is 'lve'" in capsys.readouterr().err


def test_a_reader_that_stops_early_causes_no_traceback():
    command = [sys.executable, "-m", "gpubook", "decode", "llama-3-8b"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
