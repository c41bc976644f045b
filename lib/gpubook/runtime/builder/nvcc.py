"""One attempt at compiling a program's files, and what to change if it fails."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from gpubook.errors import CompileError, Error, NeedsGPU
from gpubook.runtime.builder.toolchain import Toolchain, output_of
from gpubook.runtime.request import Request
from gpubook.text import printable

HEADERS = Path(__file__).resolve().with_name("include")
_MOST_LOG_LINES = 30
_REMOVED = re.compile(
    r'"cudaDeviceProp" has no member|cudaDeviceProp\' has no member|cudaThread(Synchronize|Exit)'
    r"|cudaMem(PrefetchAsync|Advise|Location)"
)
_ELSEWHERE = re.compile(r"Unresolved extern|#20044-D|requires separate compilation")
_NEWER = re.compile(
    r"requires \.target sm_(89|90)|not supported on \.target|supported for this GPU architecture"
    r'|has no member "(this_cluster|cluster_group)"|only (supported|available) on .*sm_90',
    re.I,
)
_NVIDIAS_CALL = re.compile(
    r"(__)?(cu(da|blas|dnn|fft|rand|solver|sparse)?|nvrtc|nvml|nccl|npp[is]?)[A-Z_]\w*"
)
NOT_RUN = "The program was not run, since it needs a GPU for calls that the emulator lacks"
# By how their headers' names start.
_LIBRARIES = {
    "cublas": "cuBLAS",
    "cudnn": "cuDNN",
    "cufft": "cuFFT",
    "curand": "cuRAND",
    "cusolver": "cuSOLVER",
    "cusparse": "cuSPARSE",
    "nccl": "NCCL",
    "npp": "NPP",
}


class Failed(Exception):
    """Holds what the compiler said."""


@dataclass(frozen=True)
class Attempt:
    """`is_linked` lets device code in one file use that of another. `has_cuda_12` adds what 13 removed."""

    tools: Toolchain
    request: Request
    arch: str
    is_emulated: bool
    uses_openmp: bool = False
    is_linked: bool = False
    has_cuda_12: bool = False

    def command(self, scratch: Path) -> list[str | Path]:
        """nvcc hands its options to a shell, so users' text reaches g++ in a file."""
        headers = self.tools.root / "include"
        host = [*self.request.host_options, f"-idirafter{headers / 'nvtx3'}"]
        host += ["-fopenmp"] * self.uses_openmp
        if self.is_emulated:
            host += [f"-I{HEADERS}"]
            host += ["-gdwarf-4", "-g1"]  # in DWARF 5, addr2line mistakes the file after a #line
            host += ["-fPIE", "-ffunction-sections"]  # only the calls that can be reached need to exist
        (scratch / "options").write_text(
            " ".join(re.sub(r"(\W)", r"\\\1", word) for word in host), errors="surrogateescape"
        )
        return [
            self.tools.nvcc,
            f"-gencode=arch={self.arch.replace('sm', 'compute')},code={self.arch}",
            *("-lineinfo", "--extended-lambda", "--expt-relaxed-constexpr", "-Wno-deprecated-gpu-targets"),
            f"-Xcompiler=@{scratch / 'options'}",
            *["-rdc=true"] * (self.is_linked and not self.is_emulated),
            *[f"--pre-include={shutil.copy(HEADERS / 'cuda12.h', scratch)}"] * self.has_cuda_12,
            *self.request.options,
        ]

    def units(self, scratch: Path) -> Iterator[Path]:
        """The files to hand to nvcc. The emulator links no device code, so it compiles such files as one."""
        files = self.request.files
        joined = [file for file in files if file.suffix == ".cu" and self.is_linked and self.is_emulated]
        groups = [joined] * bool(joined) + [[file] for file in files if file not in joined]
        for number, group in enumerate(groups):
            paths = [str(file.absolute()) for file in group]
            if len(group) == 1 and re.fullmatch(r"[\w./+ ()-]*", paths[0]) and str(group[0])[0] != "-":
                yield group[0]
                continue
            if awkward := next((path for path in paths if re.search(r'["\\\n\r]', path)), None):
                raise Error(f"nvcc cannot take a quote, backslash or line break, as in {printable(awkward)}.")
            wrapper = scratch / f"unit{number}{group[0].suffix}"
            wrapper.write_text("".join(f'#include "{path}"\n' for path in paths), errors="surrogateescape")
            yield wrapper

    def own_files(self, scratch: Path) -> list[Path]:
        """The sources, and every header that they include which is not the system's or the toolkit's."""
        found = []
        for unit in self.units(scratch):
            run([*self.command(scratch), "-MM", unit, "-o", scratch / "rule"])
            rule = (scratch / "rule").read_text(errors="surrogateescape").partition(" : ")[2]
            for line in rule.splitlines():
                name = line.strip().removesuffix("\\").strip().replace("\\ ", " ")
                found.append(Path(name.replace("$$", "$").replace("\\#", "#")).resolve())
        found = [*(file.resolve() for file in self.request.files), *found]
        own = (
            p for p in found if p.is_file() and not self.tools.owns(p) and p.parent not in (scratch, HEADERS)
        )
        return list(dict.fromkeys(own))

    def mended(self, log: str) -> "Attempt":
        """The next thing to try, or else the error to show."""
        errors = "\n".join(re.findall(r"^.*(?:error|fatal|#20044-D).*(?:\n .*)*", log, re.M))
        if _REMOVED.search(errors) and not self.has_cuda_12:
            return replace(self, has_cuda_12=True)
        if _ELSEWHERE.search(errors) and not self.is_linked:
            return replace(self, is_linked=True)
        is_open = not self.request.arch and (self.is_emulated or self.arch == "sm_90")
        if _NEWER.search(errors) and is_open and self.arch != "sm_90a":
            return replace(self, arch="sm_90a")
        raise self.explained(log)

    def explained(self, log: str) -> Error:
        if self.is_emulated and "requires separate compilation" in log:
            return NeedsGPU(
                "A kernel launches another (dynamic parallelism), which the emulator does not model.\n"
                + _first_lines(log)
            )
        if self.is_emulated and (refusal := lacking_calls(log)):
            return refusal
        hint = ""
        if header := re.search(r"fatal error: (\S+): No such file", log):
            name = next((name for start, name in _LIBRARIES.items() if header[1].startswith(start)), None)
            if name and self.is_emulated and header[1] != "curand_kernel.h":
                return NeedsGPU(f"The program includes {header[1]}, and the emulator has no {name}.")
            hint = f"It comes with {name}: `pip install nvidia-{name.lower()}`." if name else ""
            hint = "\n" + (hint or "If it is yours, name its folder with -I.")
        elif "undefined reference to `main'" in log:
            return CompileError("The program has no `main`. To launch a kernel from Python, use gb.Kernel.")
        elif "undefined reference" in log:
            hint = "\nName all of the program's .cu and .cpp files, and any library with -l."
        return CompileError(f"The program does not compile.\n{_first_lines(log)}{hint}")


def lacking_calls(log: str) -> NeedsGPU | None:
    """NVIDIA's functions that the linker has not found, or that our cuBLAS headers do not declare."""
    lacking: dict[str, str] = {}
    for place, name in re.findall(
        r"^(.*)(?:undefined reference to `|error: (?:identifier \"|'))(\w+)", log, re.M
    ):
        is_linkers = f"reference to `{name}'" in log
        if _NVIDIAS_CALL.fullmatch(name) and (is_linkers or re.fullmatch(r"cublas\w+(?<!_t)", name)):
            line = re.search(r"([^/: ]+?)[:(](\d+)[:)]", place)
            lacking.setdefault(
                name, f" (line {line[2]} of {line[1]})" if line and "/include/cuda" not in place else ""
            )
    calls = "".join(f"\n    {name}{place}" for name, place in lacking.items())
    return NeedsGPU(f"{NOT_RUN}:{calls}") if calls else None


def run(command: list[str | Path]) -> str:
    has_worked, log = output_of(command)
    if not has_worked:
        raise Failed(log)
    return log


def step(log: str, tool: str) -> list[str]:
    """The command by which `nvcc --verbose` ran one of its own tools."""
    return shlex.split(re.findall(rf'^#\$ ("?\S*\b{tool}"? .*)', log, re.M)[0])


def read_ptx(path: Path) -> str:
    """With its files' true paths. nvcc keeps links, and writes each byte beyond ASCII in octal."""

    def spelled(line: re.Match[bytes]) -> bytes:
        name = re.sub(rb"\\([0-3][0-7]{2})", lambda octal: bytes([int(octal[1], 8)]), line[2])
        return line[1] + os.path.realpath(name)

    return re.sub(rb'(\.file\s+\d+\s+")([^"]*)', spelled, path.read_bytes()).decode(errors="surrogateescape")


def messages(log: str) -> str:
    """The compilers' own words, without the commands and statistics of a verbose run."""
    noise = r"^(#\$ |# --error|ptxas info|Remark: |\s+\d+ bytes stack frame|\d+ errors? detected).*\n?"
    parts = re.split(r"\n\n+", re.sub(noise, "", log, flags=re.M).strip())
    return "\n\n".join(dict.fromkeys(parts))  # the host's pass and the device's say much the same


def _first_lines(log: str) -> str:
    """Errors before warnings, each at "line N" as a fault is."""
    parts = re.split(r"\n\n+", messages(log))
    text = "\n".join([part for part in parts if re.search("error|fatal|undefined", part)] or parts)
    text = re.sub(r"^(\S[^:\n]*?)(?:\((\d+)\)|:(\d+)(?::\d+)?):", r"\1, line \2\3:", text, flags=re.M)
    lines = text.splitlines()
    more = ["... and more. Later errors often follow from the first."] * (len(lines) > _MOST_LOG_LINES)
    return "\n".join(line[:400] for line in lines[:_MOST_LOG_LINES] + more)
