"""Installs what a notebook of the book lacks on a machine that is not ours to change, such as Colab's.

It replaces no package and needs no restart. It stands outside `gpubook`, which cannot be imported until
this has run.
"""

import importlib
import importlib.metadata
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

_NEWEST_CUDA = 13
# The wheels themselves. The `cuda-toolkit` package that groups them would pin those that PyTorch brought.
_COMPILER = {
    12: "cuda-nvrtc-cu12 cuda-runtime-cu12 cuda-cccl-cu12 cuda-nvcc-cu12 nvjitlink-cu12",
    13: "cuda-nvrtc cuda-runtime cuda-cccl cuda-crt nvvm nvjitlink",
}
_LIBRARIES = {12: "cublas-cu12 curand-cu12", 13: "cublas curand"}
_RELEASE = {12: "12.8", 13: "13.0"}
_CLANG = "ziglang>=0.17,<0.18"

NO_GPU = (
    "There is no GPU here, so kernels will run on the emulator, and times will come from recordings.\n"
    "To get one on Colab, choose Runtime > Change runtime type, and run this cell again."
)


def complete(*extras: str) -> None:
    """`extras` are those of the `gpubook` package that this notebook needs, such as "numba"."""
    installed, driver = installed_versions(), driver_cuda()
    wanted = own_requirements(extras) + cuda_requirements(installed, driver, toolkit_cuda())
    if missing := [requirement for requirement in wanted if name_of(requirement) not in installed]:
        print(f"Installing {', '.join(map(name_of, missing))}.", flush=True)
        install(missing, installed)
    print("Ready." if driver else NO_GPU)


def own_requirements(extras: Sequence[str]) -> list[str]:
    found = []
    for line in importlib.metadata.requires("gpubook") or []:
        requirement, _, marker = line.partition(";")
        is_for_here = '"linux"' not in marker or sys.platform == "linux"
        if is_for_here and (not marker or any(f'"{extra}"' in marker for extra in extras)):
            found.append(requirement.strip())
    return found


def cuda_requirements(installed: Mapping[str, str], driver: int | None, toolkit: int | None) -> list[str]:
    """`driver` and `toolkit` are the versions of CUDA that the GPU's driver and an installed toolkit have."""
    if sys.platform == "darwin":
        return [_CLANG]
    cupy = next((major for major in _COMPILER if f"cupy-cuda{major}x" in installed), None)
    bindings = int(installed.get("cuda-bindings", "0").partition(".")[0])
    major = next(
        m for m in (bindings, cupy, driver and min(driver, _NEWEST_CUDA), _NEWEST_CUDA) if m in _COMPILER
    )
    assert major
    wanted = [f"cuda-bindings=={major}.*", "cuda-pathfinder"]
    if toolkit != major:
        wheels = [f"nvidia-{name}" for name in _COMPILER[major].split()]
        # Headers must match the compiler, so follow the release of one that is here already.
        release = ".".join(installed.get(wheels[0], _RELEASE[major]).split(".")[:2])
        wanted += [f"{wheel}=={release}.*" for wheel in wheels] + ["nvidia-cuda-nvdisasm"]
        wanted += [f"nvidia-{name}" for name in _LIBRARIES[major].split()] * bool(driver)
    return wanted + [f"cupy-cuda{major}x"] * bool(driver and not cupy)


def install(requirements: Sequence[str], installed: Mapping[str, str]) -> None:
    hooks = _start_up_hooks()
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "pins.txt"
        pins.write_text("".join(f"{name}=={version}\n" for name, version in installed.items()))
        command = [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--quiet",
            "--constraint",
            str(pins),
            *requirements,
        ]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
    if done.returncode:
        raise RuntimeError(f"pip could not add these without changing other packages:\n{done.stdout[-3000:]}")
    importlib.invalidate_caches()
    # numba-cuda takes the place of Numba's own CUDA module by a hook that Python reads only as it starts.
    for hook in sorted(_start_up_hooks() - hooks):
        site.addpackage(str(hook.parent), hook.name, None)


def installed_versions() -> dict[str, str]:
    """Where a package is installed twice, the one that comes first on the path counts."""
    found = reversed([(d.name, d.version) for d in importlib.metadata.distributions()])
    return {name_of(name): version for name, version in found if name}


def name_of(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def driver_cuda() -> int | None:
    if not shutil.which("nvidia-smi"):
        return None
    report = subprocess.run(["nvidia-smi"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"CUDA [A-Z ]*Version: *(\d+)", report)  # drivers from 610 say "CUDA UMD Version"
    return int(found[1]) if found else None


def toolkit_cuda() -> int | None:
    folder = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
    is_whole = all((folder / part).exists() for part in ("include/crt/mma.h", "bin/nvdisasm", "nvvm"))
    return next((m for m in _COMPILER if is_whole and (folder / f"lib64/libnvrtc.so.{m}").exists()), None)


def _start_up_hooks() -> set[Path]:
    return {hook for folder in sys.path if folder for hook in Path(folder).glob("*.pth")}
