"""The GPU of this machine, or the reason that there is none to use."""

import contextlib
import functools
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gpubook import settings
from gpubook.compiler import architecture, choice, toolkit
from gpubook.errors import DeviceError, Error, NeedsGPU
from gpubook.gpu import nvml

# After any of these, CUDA refuses every further call until the process ends.
_FATAL = {
    "illegal memory access": "read or wrote outside its arrays",
    "misaligned address": "used an address that is not a multiple of the access's size",
    "illegal instruction": "ran an illegal instruction",
    "device-side assert": "failed an assert",
    "launch failure": "trapped or broke down",
    "timed out": "ran for longer than the display driver allows",
}


@dataclass(frozen=True)
class Device:
    name: str
    arch: str
    sm_count: int
    memory_bytes: int
    l2_bytes: int
    shared_bytes_per_block: int
    pci_address: str


def current() -> Device | None:
    found = _find()
    return found if isinstance(found, Device) else None


def why_none() -> str | None:
    found = _find()
    return found if isinstance(found, str) else None


def require(purpose: str) -> Device:
    found = _find()
    if isinstance(found, str):
        raise NeedsGPU(f"{purpose} needs a GPU, and {found}. Inside a @measurement, a recording stands in.")
    return found


def cupy() -> Any:
    import cupy

    return cupy


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """Turns CUDA's terse failures into what happened and what to do."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if explanation := explain(error):
            raise DeviceError(explanation) from error
        raise


def explain(error: BaseException) -> str | None:
    text = str(error).lower()
    if isinstance(error, Error) or not type(error).__module__.startswith(("cupy", "torch", "cuda")):
        return None
    if "out of memory" in text:
        return (
            f"The GPU is out of memory ({str(error).splitlines()[0].rstrip('.')}). Use a smaller size, or "
            "`del` the arrays that you no longer need; restarting Python frees them all."
        )
    for symptom, cause in _FATAL.items():
        if symptom in text:
            return (
                f"A kernel {cause}. Launches are asynchronous, so it may have been an earlier one. "
                "The GPU now refuses all work from this process: restart Python (in Colab: Runtime > "
                "Restart session), then run the kernel at a small size with kernel[grid, block].trace(...), "
                "which names the line."
            )
    return None


def _find() -> Device | str:
    return "GPUBOOK_MODE is replay" if settings.mode() is settings.Mode.REPLAY else _query()


@functools.cache
def _query() -> Device | str:
    if sys.platform == "emscripten":
        return "a web page cannot reach one"
    if nvml.driver_version() is None:
        return "this machine has no NVIDIA driver"
    if choice.is_clang():
        return "the compiler is Clang, which makes no machine code for a GPU"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            cuda = cupy().cuda
        properties = cuda.runtime.getDeviceProperties(cuda.runtime.getDevice())
    except ModuleNotFoundError:
        return "CuPy is not installed"
    except (ImportError, RuntimeError, OSError) as error:
        return f"CuPy cannot reach the GPU ({str(error).strip().splitlines()[0]})"
    arch = f"sm_{properties['major']}{properties['minor']}"
    if not architecture.satisfies(arch, architecture.OLDEST):
        return f"this GPU is {arch}, older than the {architecture.OLDEST} that the book needs"
    if not architecture.compilable(arch):
        release = "{}.{}".format(*toolkit.version())
        return f"this GPU is {arch}, which needs a newer CUDA compiler than the NVRTC {release} that is here"
    return Device(
        name=properties["name"].decode(),
        arch=arch,
        sm_count=properties["multiProcessorCount"],
        memory_bytes=properties["totalGlobalMem"],
        l2_bytes=properties["l2CacheSize"],
        shared_bytes_per_block=properties["sharedMemPerBlockOptin"],
        pci_address=cuda.Device().pci_bus_id,
    )
