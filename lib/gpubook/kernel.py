"""`Kernel`: the one object that a reader uses, over the compiler, the emulator and the GPU."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gpubook import emulator, module
from gpubook.compiler import architecture, front_ends, recorded_listings
from gpubook.compiler.front_ends.triton import TritonProgram
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.listing import Listing, Resources
from gpubook.compiler.program import Build, Program
from gpubook.emulator import Trace
from gpubook.errors import LaunchError, NeedsGPU
from gpubook.gpu import device, launcher, relaunch, transfer
from gpubook.triton_launch import TritonLaunch

_MOST_LAUNCHES_KEPT = 1024
_tracers: list[dict[str, Trace]] = []


class Kernel:
    """A CUDA C++, Numba or Triton kernel. `kernel[grid, block](...)` runs it, on the emulator if need be.

    A Triton kernel is launched as `kernel[grid](*arguments, **keywords)`.
    `name` picks among several kernels, or names a template's instance. `options` go to the compiler.
    """

    def __init__(self, source: Any, name: str | None = None, options: Sequence[str] = ()) -> None:
        self.program = front_ends.program_of(source, name, _as_tuple(options))
        self._launches: dict[str, Launch] = {}

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], name: str | None = None, options: Sequence[str] = ()
    ) -> "Kernel":
        """From a file of your own, or from one of the book's, such as `"add/wide.cu"`."""
        return cls(Path(path), name, options)

    @classmethod
    def of(cls, program: Program) -> "Kernel":
        kernel = cls.__new__(cls)
        kernel.program, kernel._launches = program, {}
        return kernel

    @property
    def name(self) -> str:
        return self.program.name

    @property
    def source(self) -> str:
        return self.program.text

    @property
    def language(self) -> str:
        return self.program.language

    @property
    def constants(self) -> Mapping[str, int]:
        """The source's `constexpr` and `#define` constants that are whole numbers."""
        return self.program.constants

    @property
    def variables(self) -> module.Variables:
        """The source's `__device__` and `__constant__` variables, which all of its kernels share."""
        return module.Variables(self.program)

    def identity(self, describe: Callable[[Any], object]) -> list[object]:
        """Its part of a measurement's key."""
        return [*self.program.identity(describe), *module.identity(self.program)]

    def with_constants(self, **values: object) -> "Kernel":
        """A copy with other values for `constexpr` or `#define` constants, as in `with_constants(TILE=8)`."""
        return self.of(self.program.with_constants(values))

    def ptx(self, *example: object, arch: str = architecture.H100, **constants: object) -> Listing:
        """The portable assembly. Numba and Triton need example arguments, which give the types."""
        return recorded_listings.code("PTX", self._with(constants), arch, example)

    def sass(self, *example: object, arch: str = architecture.H100, **constants: object) -> Listing:
        """The machine code that a GPU of this architecture runs."""
        return recorded_listings.code("SASS", self._with(constants), arch, example)

    def resources(self, *example: object, arch: str = architecture.H100, **constants: object) -> Resources:
        """Registers per thread, static shared memory per block, and any use of local memory."""
        return recorded_listings.resources(self._with(constants), arch, example)

    def _with(self, constants: Mapping[str, object]) -> Program:
        return self.program.with_constants(constants) if constants else self.program

    def __getitem__(self, config: object) -> "Launch | TritonLaunch":
        if isinstance(self.program, TritonProgram):
            return TritonLaunch(self.program, config)
        key = repr(config)  # 4.0 equals 4, and must be refused
        if not (launch := self._launches.get(key)):
            if len(self._launches) > _MOST_LAUNCHES_KEPT:
                self._launches.clear()
            launch = self._launches[key] = Launch(self.program, Geometry.parse(config))
        return launch

    def __call__(self, *arguments: object, **keywords: object) -> None:
        if isinstance(self.program, TritonProgram):
            raise LaunchError(f"Say how many programs to launch: {self.name}[grid](...).")
        raise LaunchError(f"Say how many blocks and threads to launch: {self.name}[grid, block](...).")

    def __repr__(self) -> str:
        return f"Kernel {self.name}"


@dataclass
class Launch:
    """A kernel with its grid and block, waiting for arguments."""

    program: Program
    geometry: Geometry
    _again: relaunch.Relaunch | None = field(default=None, repr=False, compare=False)

    def __call__(self, *values: object) -> None:
        if self._again and self._again(values):
            return
        gpu, program = device.current(), self.program
        if gpu is None or not architecture.satisfies(gpu.arch, program.needs):
            self._emulate(values, counted=False)
            return
        build, arguments = module.for_gpu(program, gpu.arch, values), program.bind(values)
        geometry = self._geometry_for(build)
        launcher.launch(build, geometry, arguments)
        if program.parameters is not None and not (transfer.is_needed(arguments) or geometry.is_cooperative):
            is_loaded = module.loader(program, gpu.arch, build)
            self._again = relaunch.prepare(build, self.geometry, program.parameters, values, is_loaded)

    def trace(self, *values: object, all_faults: bool = False) -> Trace:
        """Run on the emulator, even where there is a GPU, and return what the kernel did.

        With `all_faults` it goes on past each fault that it can, and lists them all in the trace's `faults`.
        """
        return self._emulate(values, counted=True, all_faults=all_faults)

    def _emulate(self, values: Sequence[object], counted: bool, all_faults: bool = False) -> Trace:
        if not architecture.is_emulated(self.program.needs):
            raise NeedsGPU(
                f"{self.program.name} needs an {self.program.needs} GPU; the emulator cannot run it."
            )
        program = self.program
        with transfer.on_host(program.bind(values)) as arguments:
            build, unoptimized = program.build(None, values), program.unoptimized(values)
            held, geometry = module.for_emulator(program), self._geometry_for(build)
            counted = counted or bool(_tracers)
            trace = emulator.run(build, geometry, arguments, counted, unoptimized, held, all_faults)
        for traces in _tracers:
            traces.pop(program.name, None)
            traces[program.name] = trace
        return trace

    def _geometry_for(self, build: Build) -> Geometry:
        return replace(self.geometry, is_cooperative=True) if emulator.syncs_grid(build) else self.geometry


@contextlib.contextmanager
def tracing() -> Iterator[dict[str, Trace]]:
    """Counts every launch on the emulator, and keeps each kernel's last trace by name, the latest last."""
    _tracers.append({})
    try:
        yield _tracers[-1]
    finally:
        _tracers.pop()


def _as_tuple(options: Sequence[str]) -> tuple[str, ...]:
    return tuple(options.split() if isinstance(options, str) else options)
