"""Runs the emulator's hardware suite on a real GPU, and stores what it did as the tests' expected values.

    python tools/emulator_record.py              records what is missing
    python tools/emulator_record.py --again add  records these cases again, or with no names all of them
    python tools/emulator_record.py --part NAME  records the outputs of one part of parts.py
    python tools/emulator_record.py --triton     records the outputs and counters of the Triton kernels

It needs an H100, with `ncu` and `compute-sanitizer` on the PATH. A case that fails is reported and left out,
so that its test fails too.
"""

import argparse
import contextlib
import csv
import datetime
import functools
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "emulator"))

from hardware_suite import expected
from hardware_suite.case import Case
from hardware_suite.correct import CORRECT
from hardware_suite.parts import PARTS
from hardware_suite.planted import PLANTED, Planted
from hardware_suite.requests import REQUESTS

import gpubook as gb
from gpubook.compiler import architecture, toolkit
from gpubook.gpu import device

GLOBAL = {
    "global_load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "global_load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "global_store_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum",
    "global_store_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
}
CONFLICTS = {
    "shared_load_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "shared_store_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
}
INSTRUCTIONS = {
    "shared_load_requests": "smsp__inst_executed_op_shared_ld.sum",
    "shared_store_requests": "smsp__inst_executed_op_shared_st.sum",
    "lanes": "smsp__thread_inst_executed_per_inst_executed.ratio",
    "lanes_not_predicated_off": "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
}
# Every few counters cost another replay of the kernel, so each case gets only those that it is about.
PROFILES = [
    ([case for case in REQUESTS if case.name.startswith(("shared", "ldmatrix"))], CONFLICTS),
    (CORRECT, GLOBAL | CONFLICTS | INSTRUCTIONS),
    ([case for case in REQUESTS if case.name.startswith(("global", "cp_async"))], GLOBAL | CONFLICTS),
]
CASES = {case.name: case for case in (*CORRECT, *REQUESTS, *(planted.case for planted in PLANTED))}
LAUNCHED = "launched: "
SANITIZER_SECONDS, SPARE_SECONDS = 35, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--again", nargs="*", metavar="CASE")
    parser.add_argument("--part", choices=PARTS)
    parser.add_argument("--triton", action="store_true")
    parser.add_argument("--seconds", type=float, default=600, help="stop launching after this long")
    parser.add_argument("--launch", nargs="+", help=argparse.SUPPRESS)  # how it runs itself under a tool
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    if options.launch:
        launch([CASES.get(name) or triton_cases()[name] for name in options.launch], deadline)
    elif options.triton:
        record_triton(deadline)
    elif options.part:
        record_part(options.part, deadline)
    else:
        record(set(CASES if options.again == [] else options.again or []), deadline)


def record_part(part: str, deadline: float) -> None:
    gpu = device.require("Recording the emulator's expected values")
    outputs = launch(PARTS[part], deadline)
    # After one kernel has failed, so does every launch in its process.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        missing = [case.name for case in PARTS[part] if case.name not in outputs]
        for found in pool.map(functools.partial(launch_alone, part, deadline), missing):
            outputs |= found
    expected.write(expected.FOLDER / part, provenance(gpu), outputs)
    print(f"{gpu.name}: {len(outputs)} of {len(PARTS[part])} outputs.")


def record_triton(deadline: float) -> None:
    gpu = device.require("Recording the emulator's expected values")
    outputs = launch(list(triton_cases().values()), deadline)
    counters = profile(list(outputs), GLOBAL | CONFLICTS, deadline - time.monotonic())
    facts = {"compiler": f"Triton {sys.modules['triton'].__version__}", "counters": counters}
    expected.write(expected.FOLDER / "triton", provenance(gpu) | facts, outputs)
    print(f"{gpu.name}: {len(outputs)} outputs and {len(counters)} profiles of {len(triton_cases())}.")


def triton_cases() -> dict[str, Case]:
    from hardware_suite.triton_cases import TRITON

    return {case.name: case for case in TRITON}


def launch_alone(part: str, deadline: float, name: str) -> dict[str, Any]:
    return launch([case for case in PARTS[part] if case.name == name], deadline)


def provenance(gpu: device.Device) -> dict[str, Any]:
    compiler = "NVRTC {}.{}".format(*toolkit.version())
    return {"device": gpu.name, "date": datetime.date.today().isoformat(), "compiler": compiler}


def record(again: set[str], deadline: float) -> None:
    gpu = device.require("Recording the emulator's expected values")
    is_same_gpu = expected.FOLDER.exists() and expected.facts()["device"] == gpu.name

    def kept(entries: dict[str, Any]) -> dict[str, Any]:
        return {name: entry for name, entry in entries.items() if name in CASES and name not in again}

    outputs, sanitizer, counters = (
        map(kept, (expected.all_outputs(), expected.facts()["sanitizer"], expected.facts()["counters"]))
        if is_same_gpu
        else ({}, {}, {})
    )
    facts = provenance(gpu) | {"sanitizer": sanitizer, "counters": counters}
    outputs |= launch([case for case in CORRECT if case.name not in outputs], deadline)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sanitizer |= pool.map(
            sanitize, [planted for planted in PLANTED if planted.case.name not in sanitizer]
        )
    expected.write(expected.FOLDER, facts, outputs)
    for cases, metrics in PROFILES:
        if (
            missing := [case.name for case in cases if case.name not in counters]
        ) and time.monotonic() < deadline:
            counters |= profile(missing, metrics, deadline - time.monotonic())
            expected.write(expected.FOLDER, facts, outputs)
    print(
        f"{gpu.name}: {len(outputs)} of {len(CORRECT)} outputs, "
        f"{len(counters)} of {len(CORRECT + REQUESTS)} profiles."
    )


def launch(cases: list[Case], deadline: float) -> dict[str, Any]:
    """Returns the outputs of each case that ran."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # NVRTC runs in parallel. One case of each file goes first, so that the file is compiled only once.
        in_cuda = [case for case in cases if isinstance(case.source, tuple)]
        list(pool.map(compile_ahead, {(case.source[0], case.options): case for case in in_cuda}.values()))
        list(pool.map(compile_ahead, {(case.source, case.options): case for case in in_cuda}.values()))
    outputs = {}
    for case in cases:
        if time.monotonic() > deadline:
            break
        arguments = case.arguments()
        try:
            case.kernel[case.launch](*arguments)
        except gb.Error as error:
            print(f"{case.name} failed: {error}", flush=True)
        else:
            print(LAUNCHED + case.name, flush=True)
            outputs[case.name] = case.outputs(arguments)
    return outputs


def compile_ahead(case: Case) -> None:
    with contextlib.suppress(gb.Error):  # the launch reports it
        case.kernel.resources(arch=architecture.H100)
        case.kernel.program.bind(case.arguments())


def sanitize(planted: Planted) -> tuple[str, str | None]:
    """The first thing that the tool reports, or None if it finds nothing."""
    name = planted.case.name
    log = run_under(["compute-sanitizer", "--tool", planted.tool], [name], SANITIZER_SECONDS - SPARE_SECONDS)
    if re.search(r"SUMMARY: 0\b", log):
        return name, None
    findings = re.findall(r"^=+ (?!COMPUTE-SANITIZER)(\S.*)", log, re.M)
    return name, re.sub(r"\s+(at|in) \S*\(.*", "", findings[0]) if findings else "did not finish"


def profile(names: list[str], metrics: dict[str, str], seconds: float) -> dict[str, Any]:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.csv"
        options = ["--clock-control", "none", "--cache-control", "none", "--csv", "--page", "raw"]
        options += [
            "--print-units",
            "base",
            "--metrics",
            ",".join(metrics.values()),
            "--log-file",
            str(report),
        ]
        log = run_under(["ncu", *options], names, seconds)
        text = report.read_text() if report.exists() else ""
    table = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    rows = [row for row in table if row["ID"]]  # the first row holds units
    launched = re.findall(f"^{LAUNCHED}(.*)", log, re.M)
    print(
        f"ncu profiled {len(rows)} of {len(names)} cases in {time.monotonic() - started:.0f} s.", flush=True
    )
    if len(rows) != len(launched) or not rows:
        print(f"{len(launched)} were launched.\n{log[-1500:]}\n{text[:3000]}")
        return {}
    pairs = zip(launched, rows, strict=True)
    return {
        name: {key: number(row.get(metric, "")) for key, metric in metrics.items()} for name, row in pairs
    }


def number(text: str) -> float | None:
    try:
        value = float(text.replace(",", ""))
    except ValueError:
        return None
    return int(value) if value.is_integer() else value


def run_under(tool: list[str], names: list[str], seconds: float) -> str:
    """Launches these cases in a new process. It stops launching in time, and is killed only if it hangs."""
    command = [*tool, sys.executable, __file__, "--seconds", str(seconds), "--launch", *names]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(
        command, **pipes, env={**os.environ, "LC_ALL": "C"}, start_new_session=True
    ) as process:
        try:
            return process.communicate(timeout=seconds + SPARE_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)  # the tool, and the Python that it started
            return process.communicate()[0]


if __name__ == "__main__":
    main()
