"""Finds nvcc, g++ and the GPU, and runs the first two."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpubook import settings
from gpubook.compiler import toolkit
from gpubook.errors import NeedsGPU, NeedsNVRTC, NotInstalled

# A launch goes through private entry points of the runtime, which change between major versions.
EMULATED_CUDA = 13
_MAJOR, _MINOR = 75, 76  # the driver's numbers for the two halves of a compute capability


@dataclass(frozen=True)
class GPU:
    """`cuda` is the newest major version that its driver runs."""

    name: str
    arch: str
    cuda: int


@dataclass(frozen=True)
class Toolchain:
    """`versions` is what both compilers say of themselves."""

    nvcc: Path
    versions: str

    @property
    def root(self) -> Path:
        return self.nvcc.resolve().parent.parent

    @property
    def libraries(self) -> list[Path]:
        return [folder for name in ("lib", "lib64") if (folder := self.root / name).is_dir()]

    def owns(self, path: str | Path) -> bool:
        return Path(path).resolve().is_relative_to(self.root) and self.root != Path("/usr")


def gpu() -> GPU | None:
    """Asks the driver itself, since a program needs no CuPy."""
    found = None if settings.mode() is settings.Mode.REPLAY else _first_gpu()
    if not found and settings.mode() is settings.Mode.LIVE:
        raise NeedsGPU("GPUBOOK_MODE is live, and there is no GPU. Add --emulate.")
    return found


def _first_gpu() -> GPU | None:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    name, (version, major, minor) = ctypes.create_string_buffer(256), (ctypes.c_int() for _ in range(3))
    if driver.cuInit(0) or driver.cuDeviceGetName(name, len(name), 0):
        return None
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, 0)
    driver.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, 0)
    return GPU(name.value.decode(), f"sm_{major.value}{minor.value}", version.value // 1000)


def find(device: GPU | None) -> Toolchain:
    """With an nvcc whose programs this GPU's driver runs, or with None the emulator."""
    if sys.platform != "linux":
        raise NeedsNVRTC(
            "Whole programs are built with nvcc on Linux. Use the book's dev container, WSL or Colab."
        )
    if not shutil.which("g++"):
        raise NotInstalled(
            "There is no g++ here, and nvcc needs it to compile a program's host code. Install it with "
            "`sudo apt install g++` (Debian, Ubuntu) or `sudo dnf install gcc-c++` (Fedora)."
        )
    for nvcc in toolkit.programs("nvcc"):
        version = output_of([nvcc, "--version"])[1]
        major = int(found[1]) if (found := re.search(r"release (\d+)\.", version)) else None
        if major and (major <= device.cuda if device else major == EMULATED_CUDA):
            return Toolchain(nvcc, version + output_of(["g++", "--version"])[1])
    if device and device.cuda < EMULATED_CUDA:
        raise NotInstalled(
            f"This GPU's driver runs CUDA {device.cuda}, and there is no nvcc that old here. Install that "
            "CUDA Toolkit, or add --emulate."
        )
    raise NeedsNVRTC(
        f"Building a program needs nvcc {EMULATED_CUDA}, which needs no GPU: in the book's folder, run "
        "`pip install '.[programs]'`."
    )


def output_of(command: Sequence[str | Path]) -> tuple[bool, str]:
    """Whether it succeeded, and all that it printed, in English. Standard input is left for the program."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LC_ALL": "C"},
    )
    return done.returncode == 0, done.stdout
