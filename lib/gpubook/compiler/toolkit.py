"""Finds NVIDIA's compiler, headers and disassembler, from pip wheels or an installed toolkit."""

import functools
import importlib.util
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from gpubook import settings
from gpubook.errors import NotInstalled


def no_compiler(platform: str = sys.platform) -> NotInstalled:
    if platform == "darwin":
        return NotInstalled(
            "NVIDIA makes no CUDA compiler for macOS. For the emulator, Clang can stand in: in the book's "
            "folder, run `pip install '.[clang]'`. For the rest, use its dev container or Colab."
        )
    return NotInstalled(
        "NVIDIA's compiler (NVRTC) is not installed. It needs no GPU: in the book's folder, run "
        "`pip install '.[compiler]'`."
    )


def nvrtc() -> Any:
    if settings.compiler() is settings.Compiler.CLANG:
        raise NotInstalled("This needs NVIDIA's compiler (NVRTC), and GPUBOOK_COMPILER is clang.")
    return _load_nvrtc()


@functools.cache
def _load_nvrtc() -> Any:
    try:
        from cuda.bindings import nvrtc as library

        library.nvrtcVersion()
    except (ImportError, RuntimeError, OSError) as error:
        raise no_compiler() from error
    return library


def version() -> tuple[int, int]:
    _, major, minor = nvrtc().nvrtcVersion()
    return major, minor


@functools.cache
def include_folders() -> tuple[Path, ...]:
    """Header folders that match the compiler's major version; both may be installed side by side."""
    layouts = ["cuda_runtime", "cuda_nvcc", "cuda_cccl"] if version()[0] == 12 else [f"cu{version()[0]}"]
    roots = [folder / layout for folder in _wheel_folders() for layout in layouts] + _toolkit_folders()
    candidates = [root / tail for root in roots for tail in ("include", "include/cccl")]
    return tuple(dict.fromkeys(folder for folder in candidates if folder.is_dir()))


def programs(name: str) -> list[Path]:
    """Every copy of one of NVIDIA's tools: the wheels', then a toolkit's, then the one on the PATH."""
    roots = [root for folder in _wheel_folders() for root in sorted(folder.glob("cu1*"), reverse=True)]
    folders = [*(str(root / "bin") for root in roots + _toolkit_folders()), os.environ.get("PATH", "")]
    return [Path(found) for folder in folders if (found := shutil.which(name, path=folder))]


@functools.cache
def nvdisasm() -> str:
    if found := programs("nvdisasm"):
        return str(found[0])
    raise NotInstalled("Showing SASS needs NVIDIA's disassembler: `pip install nvidia-cuda-nvdisasm`.")


def _wheel_folders() -> list[Path]:
    spec = importlib.util.find_spec("nvidia")
    return [Path(folder) for folder in spec.submodule_search_locations or []] if spec else []


def _toolkit_folders() -> list[Path]:
    named = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    return [Path(folder) for folder in named if folder]
