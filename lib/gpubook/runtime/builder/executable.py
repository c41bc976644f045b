"""Builds a program: with NVIDIA's runtime for a GPU, or with the stand-in for the emulator."""

import json
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from gpubook.compiler import architecture
from gpubook.errors import NeedsGPU
from gpubook.runtime.builder import cache, nvcc
from gpubook.runtime.builder.nvcc import Attempt, Failed
from gpubook.runtime.builder.toolchain import GPU, Toolchain
from gpubook.runtime.builder.unoptimized import compile_unoptimized
from gpubook.runtime.request import Request

_FORMAT = 2  # of what is cached: raise it when the same files would be compiled in another way
_EMULATED_ARCHITECTURES = range(75, 91)
# The stand-in has all that the emulator offers of these.
_NVIDIAS_LIBRARY = re.compile(r"cu(da|blas|dnn|fft|rand|solver|sparse)\w*|nv\w+|npp\w*|nccl")


@dataclass(frozen=True)
class StandIn:
    """The C++ that takes the runtime's place, and the host's functions that it wraps."""

    text: str
    wrapped: tuple[str, ...]


@dataclass(frozen=True)
class DeviceCode:
    """One .cu file's. `resources` is what ptxas said of its kernels."""

    source: str
    ptx: str
    unoptimized: str | None
    resources: str


@dataclass(frozen=True)
class Executable:
    """`units` are in the order in which they register themselves. `texts` has the program's own files."""

    path: Path
    arch: str
    remarks: list[str]
    units: list[DeviceCode]
    texts: dict[Path, str]


def build(tools: Toolchain, request: Request, target: GPU | StandIn) -> Executable:
    is_emulated = isinstance(target, StandIn)
    attempt = Attempt(tools, request, _arch(request, target), is_emulated)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        try:
            texts = _texts(attempt, scratch)
            if any(re.search(r"#\s*(include\s*<omp\.h>|pragma\s+omp\b)", text) for text in texts.values()):
                attempt = replace(attempt, uses_openmp=True)
                texts = _texts(attempt, scratch)
        except Failed as failure:
            raise attempt.explained(str(failure)) from None
        wanted = replace(request, arguments=(), libraries=(), emulate=False, trace=None, input=None)
        contents = [(path, path.read_bytes()) for path in (*texts, *sorted(nvcc.HEADERS.iterdir()))]
        identity = _FORMAT, replace(attempt, request=wanted), Path.cwd(), contents
        compiled = cache.entry(identity, lambda folder: _compile(folder, attempt, scratch, set(texts)))
        facts = json.loads((compiled / "facts.json").read_text())
        final = replace(attempt, arch=facts["arch"], is_linked=facts["is_linked"])
        objects = sorted(compiled.glob("*.o"))
        try:
            linked = cache.entry(
                (compiled, target, request.libraries),
                lambda folder: _link(final, target, objects, scratch, folder / "program"),
            )
        except Failed as failure:
            raise final.explained(str(failure)) from None
    units = [DeviceCode(**unit) for unit in facts["units"]]
    if any(re.search(r"^\.extern \.func .*\bmalloc$", unit.ptx, re.M) for unit in units):
        raise NeedsGPU(f"{nvcc.NOT_RUN}:\n    malloc or new, in a kernel")
    return Executable(linked / "program", final.arch, facts["remarks"], units, texts)


def _arch(request: Request, target: GPU | StandIn) -> str:
    """Courses often name a GPU that is older than this nvcc knows, which then says nothing of their code."""
    needs = [architecture.declared(file.read_text(errors="replace")) for file in request.files]
    wanted = request.arch or max(needs, key=lambda arch: (architecture.number(arch), arch))
    if isinstance(target, GPU):
        return wanted if wanted.rstrip("af") == target.arch else target.arch
    number = architecture.number(wanted.rstrip("f"))
    if number >= _EMULATED_ARCHITECTURES.stop:
        raise NeedsGPU(f"The emulator runs code for sm_90a and earlier, and this is for {wanted}.")
    is_chosen = request.arch or wanted != architecture.OLDEST
    return wanted if is_chosen and number in _EMULATED_ARCHITECTURES else architecture.EMULATED


def _texts(attempt: Attempt, scratch: Path) -> dict[Path, str]:
    return {path: path.read_text("utf-8-sig", errors="replace") for path in attempt.own_files(scratch)}


def _compile(folder: Path, attempt: Attempt, scratch: Path, own: set[Path]) -> None:
    """Leaves an object for each file, and facts.json."""
    while True:
        try:
            done = [_compile_unit(attempt, unit, scratch) for unit in attempt.units(scratch)]
            break
        except Failed as failure:
            attempt = attempt.mended(str(failure))
    remarks = [text for _, _, log in done if (text := nvcc.messages(log))]
    if attempt.has_cuda_12:
        remarks.append("The program uses names that CUDA 13 has removed. They were put back for this build.")
    units = []
    for number, (unit, kept, log) in enumerate(done):
        shutil.move(kept / "unit.o", folder / f"{number:04}.o")
        if attempt.is_emulated and unit.suffix == ".cu":
            units.append(vars(_device_code(attempt, unit, kept, log, own)))
    facts = {"arch": attempt.arch, "is_linked": attempt.is_linked, "remarks": remarks, "units": units}
    (folder / "facts.json").write_text(json.dumps(facts))


def _compile_unit(attempt: Attempt, unit: Path, scratch: Path) -> tuple[Path, Path, str]:
    """The unit, the folder with what nvcc made of it, and what nvcc said."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    kept = ["--verbose", "--keep", f"--keep-dir={folder}", "-Xptxas=-v"] * attempt.is_emulated
    log = nvcc.run([*attempt.command(scratch), *kept, "-c", unit, "-o", folder / "unit.o"])
    is_one_of_several = sum(file.suffix == ".cu" for file in attempt.request.files) > 1
    if "#20044-D" in log and is_one_of_several and not attempt.is_linked:
        raise Failed(log)  # nvcc would give this file its own copy of an `extern` variable
    return unit, folder, log


def _link(attempt: Attempt, target: GPU | StandIn, objects: list[Path], scratch: Path, path: Path) -> None:
    tools, libraries = attempt.tools, attempt.request.libraries
    if isinstance(target, GPU):
        words = [word for folder in tools.libraries for word in (f"-L{folder}", f"-Xlinker=-rpath={folder}")]
        words += [_library(name, tools) for name in libraries if name != "nvToolsExt"]
        nvcc.run([*attempt.command(scratch), *objects, *words, "-o", path])
        return
    words = [f"-l{name}" for name in libraries if not _NVIDIAS_LIBRARY.fullmatch(name)]
    words += [f"-Wl,--wrap={name}" for name in target.wrapped] + ["-fopenmp"] * attempt.uses_openmp
    stand_in = cache.entry((tools, target), lambda folder: _compile_stand_in(tools, target, folder))
    linker = ["g++", "-pie", "-pthread", "-Wl,--gc-sections"]
    nvcc.run([*linker, stand_in / "stand_in.o", *objects, *words, "-ldl", "-o", path])


def _library(name: str, tools: Toolchain) -> str:
    """NVIDIA's wheels have each library only under its versioned name, and the driver's is libcuda.so.1."""
    versions = [path.name for folder in tools.libraries for path in folder.glob(f"lib{name}.so.*")]
    file = "libcuda.so.1" if name == "cuda" else min(versions, default=None)
    return f"-Xlinker=-l:{file}" if file else f"-l{name}"


def _compile_stand_in(tools: Toolchain, stand_in: StandIn, folder: Path) -> None:
    (folder / "stand_in.cpp").write_text(stand_in.text)
    options = ["-std=c++17", "-fPIE", "-ffunction-sections", "-w", f"-I{tools.root / 'include'}"]
    nvcc.run(["g++", *options, "-c", folder / "stand_in.cpp", "-o", folder / "stand_in.o"])


def _device_code(attempt: Attempt, unit: Path, folder: Path, log: str, own: set[Path]) -> DeviceCode:
    def is_own(file: str) -> bool:
        return Path(file).resolve() in own

    ptx = nvcc.read_ptx(next(folder.glob("*.ptx")))
    files = re.findall(r'\.file\s+\d+\s+"([^"]*)"', ptx)
    # Libraries' kernels alone are not worth a second build, which takes as long as the first.
    has_kernels = any(map(is_own, files)) and any("__global__" in path.read_text("latin-1") for path in own)
    unoptimized = compile_unoptimized(attempt.tools, log, is_own) if has_kernels else None
    source = unit.resolve() if is_own(str(unit)) else next(filter(is_own, files), attempt.request.files[0])
    return DeviceCode(
        str(source), ptx, unoptimized, "\n".join(re.findall(r"^(?:ptxas info|  +\d).*", log, re.M))
    )
