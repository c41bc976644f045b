"""The library behind *GPUs, Measured*. A name loads its part at first use, so the emulator can load alone."""

import importlib
import sys

_PARTS = {
    "compiler.textures": "Surface Texture",
    "course.exercise": "exercise",
    "course.notebook": "assignment",
    "errors": "CompileError Error KernelFault LaunchError NeedsGPU",
    "facts.chips": "chip",
    "gpu.arrays": "array poisoned random",
    "gpu.tensor_map": "tensor_map",
    "gpu.timer": "time",
    "kernel": "Kernel",
    "measure.checks": "check",
    "measure.claims": "claim",
    "measure.measurement": "measurement",
    "profiles.profile": "roofline",
    "sizing.ceiling": "decode",
}
_HOMES = {name: part for part, names in _PARTS.items() for name in names.split()}
__all__ = sorted([*_HOMES, "ops", "show"])


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'gpubook' has no attribute {name!r}")
    part = importlib.import_module(f"gpubook.{_HOMES.get(name, name)}")
    return globals().setdefault(name, getattr(part, name) if name in _HOMES else part)


def __dir__() -> list[str]:
    return __all__


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    from gpubook.show.notebook import install as _install

    _install(_shell)

    def _cuda_run(line: str, cell: str) -> None:
        """Builds and runs the cell as a whole program. It takes the options of `gpubook run`."""
        importlib.import_module("gpubook.runtime.magic").cuda_run(line, cell)

    _shell.register_magic_function(_cuda_run, "cell", "cuda_run")
