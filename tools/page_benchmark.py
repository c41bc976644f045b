"""Times the page in Chromium, from a local server that does not compress.

    python tools/page_benchmark.py            the download, first and later results, Stop and endless loops
    python tools/page_benchmark.py --all      also each assignment's solution

"Worker" is the CPU time of the threads that run Python and Clang, which a busy machine changes little. "All"
adds the browser's other threads, which mostly compile WebAssembly. It fails if a limit is passed.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import page_driver
import psutil
from playwright.sync_api import Page

MOST_BYTES, FIRST_SECONDS, LATER_SECONDS, ENDLESS_SECONDS = 35e6, 15, 1.5, 10
TRANSPOSE = """__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][%d];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  tile[threadIdx.y][threadIdx.x] = in[(y + threadIdx.y) * n + x + threadIdx.x];
  __syncthreads();
  out[(x + threadIdx.y) * n + y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}"""
LAUNCH = """a, b = gb.random((64, 64)), gb.poisoned((64, 64))
trace = transpose[(2, 2), (32, 32)].trace(a, b, 64)
gb.check(b, a.T)
trace"""
HALVES = """#include <cuda_fp16.h>
__global__ void scale(half* x) { x[threadIdx.x] = __float2half(%d.f) * x[threadIdx.x]; }"""
TWICE = """__global__ void twice(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = gridDim.x * blockDim.x * %d; i < n; i += step) y[i] = 2 * x[i];
}"""
SPIN = "__global__ void spin(float* x, int n) { for (int i = 0; i < n; i += %d) x[threadIdx.x] += 1; }"


def cpu_seconds() -> tuple[float, float]:
    """Of the browser's workers, and of all its threads."""
    workers = everything = 0.0
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):
            everything += sum(process.cpu_times()[:2])
            for thread in process.threads():
                if "Worker" in (name := Path(f"/proc/{thread.id}/comm").read_text()) and "Dedicated" in name:
                    workers += thread.user_time + thread.system_time
    return workers, everything


def timed(page: Page, label: str, limit: float | None, says: str, **request: Any) -> bool:
    before, reply = cpu_seconds(), page_driver.run(page, **request)
    assert says in reply.get("text", ""), reply.get("text") or reply
    worker, everything = (max(0, after - start) for after, start in zip(cpu_seconds(), before, strict=True))
    print(f"{label:44}{reply['seconds']:8.2f}{worker:8.2f}{everything:8.2f}{limit or '':>7}", flush=True)
    return not limit or reply["seconds"] <= limit


def measure(page: Page, with_assignments: bool) -> list[bool]:
    def script(label: str, limit: float | None, says: str, source: str, python: str) -> bool:
        return timed(page, label, limit, says, kind="script", source=source, python=python)

    def exercise(label: str, limit: float, says: str, source: str) -> bool:
        return timed(page, label, limit, says, kind="exercise", name="twice", source=source)

    print(f"{'Seconds':44}{'wall':>8}{'worker':>8}{'all':>8}{'limit':>7}")
    met = [
        script("first result: a transpose and its trace", FIRST_SECONDS, "No faults", TRANSPOSE % 32, LAUNCH)
    ]
    met += [
        script("after an edit", LATER_SECONDS, "No faults", TRANSPOSE % pad, LAUNCH) for pad in (33, 34, 35)
    ]
    launch = "scale[1, 32].trace(np.ones(32, np.float16))"
    met += [script("with cuda_fp16.h", LATER_SECONDS, "No faults", HALVES % n, launch) for n in (2, 3)]
    for threads in (1, 256):
        launch = f"spin[1, {threads}](np.zeros(256, np.float32), 9)"
        met += [
            script(f"an endless kernel, {threads} threads", ENDLESS_SECONDS, "never ends", SPIN % 0, launch)
        ]
    met += [script("endless Python", ENDLESS_SECONDS, "never ends", "", "while True: pass")]
    page_driver.run(page, stop_at="Running", kind="script", source="", python="while True: pass")
    met += [script("at once after Stop", None, "No faults", TRANSPOSE % 32, LAUNCH)]
    page.reload()
    met += [exercise("a later visit's first result: an exercise", FIRST_SECONDS, "Not yet", TWICE % 2)]
    met += [
        exercise("after an edit", LATER_SECONDS, says, TWICE % n) for n, says in ((3, "Not"), (1, "is right"))
    ]
    met += [exercise("an endless loop in an exercise", ENDLESS_SECONDS, "never ends", TWICE % 0)]
    for solution in sorted(page_driver.ROOT.glob("assignments/*/private/solution.cu")) * with_assignments:
        name, source = solution.parents[1].name, solution.read_text(encoding="utf-8")
        timed(page, f"assignment {name}", None, "Right in", kind="assignment", name=name, source=source)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--all", action="store_true")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        page_driver.served(page_driver.write_site(Path(folder))) as address,
        page_driver.chromium() as browser,
    ):
        sizes = [
            part["bytes"] for part in json.loads(Path(folder, "_static/run/parts/index.json").read_text())
        ]
        print(f"Chromium {browser.version}. Download: {' + '.join(f'{size / 1e6:.1f}' for size in sizes)} MB")
        page = browser.new_page()
        page.goto(address)
        sys.exit(not all([sum(sizes) <= MOST_BYTES, *measure(page, options.all)]))


if __name__ == "__main__":
    main()
