"""Runs kernels/ files at their ragged sizes under compute-sanitizer. It needs a GPU that can run them."""

import argparse
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gpubook as gb
from gpubook.paths import KERNELS

RAGGED_RUNS = Path(__file__).resolve().parents[1] / "tests" / "book" / "ragged_runs"
TOOLS = ("memcheck", "racecheck", "synccheck")
TOP_RUNGS = (
    "reduce/5_batched.cu",
    "reduce/6_two_launches.cu",
    "softmax/4_on_chip.cu",
    "sgemm/9_pipelined.cu",
    "hgemm/7_spread_copies.cu",
    "wgmma/5_cluster.cu",
    "attention/8_double_buffer.cu",
    "attention/9_warpgroups.cu",
    *(f"ops/{path.name}" for path in sorted((KERNELS / "ops").glob("*.cu"))),
)
# A fault on purpose: if it goes unreported, the sanitizer is not watching.
CONTROL, CONTROL_SOURCE = "control", "__global__ void control(char* x) { *(int*)(x + 1) = 1; }"


def launch(name: str) -> None:
    if name == CONTROL:
        x = gb.poisoned(8, "int8")
        gb.Kernel(CONTROL_SOURCE)[1, 1](x)
        x.get()
    else:
        runpy.run_path(str(RAGGED_RUNS / f"{Path(name).parent}.py"))["RUNS"][name]()


def is_as_expected(name: str, tool: str) -> bool:
    # Only our kernel is watched: the libraries that work out the references would take minutes.
    kernel = CONTROL if name == CONTROL else gb.Kernel.load(name).name
    options = ["--tool", tool, "--error-exitcode", "1", "--print-limit", "3"]
    options += ["--kernel-name", f"kns={kernel}"]
    # cuda-bindings asks the driver for functions that it may lack, and memcheck would report each refusal.
    options += ["--report-api-errors", "no"] if tool == "memcheck" else []
    command = ["compute-sanitizer", *options, sys.executable, __file__, "--launch", name]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    good = "Invalid __global__ write" in done.stdout if name == CONTROL else done.returncode == 0
    summary = next((line for line in done.stdout.splitlines() if "SUMMARY" in line), "no summary")
    print(f"{name}, {tool}: {summary.strip('= ')}" + ("" if good else f"\n{done.stdout[:3000]}"), flush=True)
    return good


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=TOP_RUNGS, help="paths in kernels/ (default: top rungs)")
    parser.add_argument("--launch", help=argparse.SUPPRESS)  # how it runs itself under the sanitizer
    options = parser.parse_args()
    if options.launch:
        launch(options.launch)
        return 0
    jobs = [(CONTROL, "memcheck"), *((name, tool) for tool in TOOLS for name in options.files)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(lambda job: is_as_expected(*job), jobs))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
