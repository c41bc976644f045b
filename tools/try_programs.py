"""Runs other people's programs unedited on the emulator, and counts how each ends.

    python tools/try_programs.py CUDA_SAMPLES CUDA_TRAINING_SERIES RESULTS [NAME...]

The first two are checkouts of NVIDIA/cuda-samples and olcf/cuda-training-series. Each program's output is
kept in RESULTS, and one that has output there is not run again. A NAME, such as 'series-hw5*', picks some.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

LEFT_OUT = {
    "a library": r"#\s*include\s*[<\"](cublas|mpi\.h|nvrtc)|\bcu(Init|ModuleLoad\w*)\(",
    "graphics": r"cuda_gl_interop",
    "a second GPU or process": r"cudaDeviceEnablePeerAccess|cudaSetDevice\(i\);\s*cudaMalloc",
}
# The first that matches what `gpubook run` said, with its exit status.
ENDINGS = [
    ("ran", 0, ""),
    ("refused for size", 2, "too large to emulate"),
    ("does not compile", 2, "does not compile"),
    ("refused", 2, "gpubook run: (?!Launches run)"),
    ("fault", 1, r"gpubook run: [^\n]* at line \d+[^\n]*: "),
]


def programs(samples: Path, series: Path) -> Iterator[tuple[str, list[Path], list[str]]]:
    for folder in sorted(samples.glob("Samples/[01]_*/*/")):
        files = [file for file in sorted(folder.iterdir()) if file.suffix in (".cu", ".cpp", ".c")]
        yield f"samples-{folder.name}", files, [f"-I{samples / 'Common'}"]
    for file in sorted(series.glob("exercises/**/*.cu")):
        yield "series-" + "-".join(file.relative_to(series / "exercises").with_suffix("").parts), [file], []


def ending(name: str, files: list[Path], options: list[str], results: Path) -> str:
    text = "".join(file.read_text(errors="replace") for file in files)
    if reason := next((reason for reason, sign in LEFT_OUT.items() if re.search(sign, text)), None):
        return f"left out: needs {reason}"
    if re.search(r"^[^/\n]*\bFIXME\b", text, re.M):
        return "left out: an exercise with blanks"
    log = results / f"{name}.txt"
    if not log.exists():
        command = [sys.executable, "-m", "gpubook", "run", "--emulate", *options, *(f.name for f in files)]
        done = subprocess.run(command, cwd=files[0].parent, capture_output=True, text=True, errors="replace")
        log.write_text(f"{done.returncode}\n{done.stderr}\n--- stdout\n{done.stdout[-20_000:]}")
    status, said = log.read_text().split("\n", 1)
    matching = (label for label, code, sign in ENDINGS if code == int(status) and re.search(sign, said))
    return next(matching, f"exit {status}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "samples", "series", "results":
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    given.results.mkdir(exist_ok=True)
    counts: Counter[tuple[str, str]] = Counter()
    for name, files, options in programs(given.samples, given.series):
        if not given.names or any(fnmatch(name, pattern) for pattern in given.names):
            how = ending(name, files, options, given.results)
            counts[name.partition("-")[0], how] += 1
            print(f"{name}: {how}", flush=True)
    for (source, how), count in sorted(counts.items()):
        print(f"{count:3} {source}: {how}")


if __name__ == "__main__":
    main()
