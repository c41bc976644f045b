"""The kernels of one source, and the variables that they share. The values follow the kernels about."""

import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpubook import emulator
from gpubook.compiler import variables
from gpubook.compiler.buffers import Buffer, as_buffer
from gpubook.compiler.front_ends.cuda import CudaProgram
from gpubook.compiler.number_types import stood_in_for
from gpubook.compiler.nvrtc import compile_source
from gpubook.compiler.program import Build, Program
from gpubook.compiler.source import Source
from gpubook.compiler.variables import Variable
from gpubook.errors import LaunchError
from gpubook.gpu import launcher, transfer

# For each measurement that is running, the modules that it has written to.
_measurements: list[set["Module"]] = []


class Module:
    """The latest values are in `_loaded`, on the GPU, or else in `_held`, which the emulator uses."""

    def __init__(self) -> None:
        self._held: dict[str, NDArray[np.uint8]] = {}
        self._loaded: Build | None = None
        self._known: dict[str, tuple[Variable, CudaProgram]] = {}
        self._builds: dict[tuple[str, str | None], Build] = {}
        self._instances: dict[Source, tuple[str, ...]] = {}
        self._filled: set[str] = set()
        self._given: dict[str, bytes] = {}  # by Python, outside any measurement

    @property
    def identity(self) -> list[list[str]]:
        """What a measurement finds in the variables without having put it there."""
        return [[symbol, hashlib.sha256(data).hexdigest()] for symbol, data in sorted(self._given.items())]

    @property
    def has_variables(self) -> bool:
        return bool(self._known)

    def for_emulator(self, program: CudaProgram) -> dict[str, NDArray[np.uint8]]:
        self._checked(program, None)
        self._move_to(None)
        return self._held

    def for_gpu(self, program: CudaProgram, arch: str) -> Build:
        """Machine code whose variables hold the latest values."""
        build = self._checked(program, arch)
        if self._known:
            source = program.device_source
            if program.instance and program.instance not in self._instances.get(source, ()):
                self._instances[source] = (*self._instances.get(source, ()), program.instance)
            if instances := self._instances.get(source):
                build = replace(build, cubin=compile_source(source, build.arch, *instances).cubin)
            self._move_to(build)
        return build

    def declared(self, program: CudaProgram, arch: str | None = None) -> list[Variable]:
        found = variables.variables(program.device_source, program.build(arch))
        self._known |= {variable.symbol: (variable, program) for variable in found}
        return found

    def read(self, variable: Variable) -> bytes:
        if self._loaded and not self._is_absent(variable, self._loaded):
            return launcher.read_variable(self._loaded, variable.symbol, variable.size)
        return self._on_host(variable).tobytes()

    def write(self, variable: Variable, data: bytes) -> None:
        self._store(variable, data)
        self._filled.add(variable.symbol)
        if _measurements:
            _measurements[-1].add(self)
        else:
            self._given[variable.symbol] = data

    def restore(self) -> None:
        for symbol, data in self._given.items():
            self._store(self._known[symbol][0], data)
        self._filled = set(self._given)
        self._builds.clear()

    def _store(self, variable: Variable, data: bytes) -> None:
        if self._loaded and not self._is_absent(variable, self._loaded):
            launcher.write_variable(self._loaded, variable.symbol, data)
        else:
            self._on_host(variable)[:] = np.frombuffer(data, np.uint8)

    def _on_host(self, variable: Variable) -> NDArray[np.uint8]:
        if variable.symbol not in self._held:
            build = self._known[variable.symbol][1].build(None)
            self._held[variable.symbol] = emulator.initial_value(build, variable.symbol)
        return self._held[variable.symbol][: variable.size]

    def _checked(self, program: CudaProgram, arch: str | None) -> Build:
        if (program.name, arch) not in self._builds:
            build = program.build(arch)
            for variable in self.declared(program, arch):
                is_empty = variable.needs_filling and variable.symbol not in self._filled
                if is_empty and variables.is_read(variable, build):
                    raise LaunchError(
                        f"{program.name} reads the __constant__ variable `{variable.name}`, which "
                        f'nothing has filled. Set it first: kernel.variables["{variable.name}"] = values.'
                    )
            self._builds[program.name, arch] = build
        return self._builds[program.name, arch]

    def _move_to(self, target: Build | None) -> None:
        if (target and target.cubin) is (self._loaded and self._loaded.cubin):
            return
        # An address on the GPU means nothing to the emulator, nor the other way round.
        is_crossing = not (target and self._loaded)
        values = {
            variable: self.read(variable)
            for variable, program in self._known.values()
            if (self._loaded or variable.symbol in self._held)
            and not (is_crossing and variables.declared_type(variable, program.unoptimized())[1])
        }
        self._loaded = target
        for variable, data in values.items():
            self._store(variable, data)

    @staticmethod
    def _is_absent(variable: Variable, build: Build) -> bool:
        return variable.symbol.encode() + b"\0" not in build.cubin


class Variables(Mapping[str, Any]):
    """`variables["name"]` is a read-only copy of one, and `variables["name"] = values` sets it."""

    def __init__(self, program: Program) -> None:
        if not isinstance(program, CudaProgram):
            raise LaunchError("Only CUDA C++ has such variables. Pass this kernel an array.")
        self._program, self._module = program, module_of(program.source)
        self._named = {
            variable.name: variable for variable in self._module.declared(program) if variable.name
        }

    def __getitem__(self, name: str) -> Any:
        variable, dtype = self._find(name)
        return np.frombuffer(self._module.read(variable), dtype.base).reshape(dtype.shape)[()]

    def __setitem__(self, name: str, values: object) -> None:
        variable, dtype = self._find(name)
        self._module.write(variable, variables.as_bytes(name, dtype, _as_numpy(name, values)))

    def __contains__(self, name: object) -> bool:
        return name in self._named

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return f"Variables: {', '.join(self) or 'none'}"

    def _find(self, name: str) -> tuple[Variable, np.dtype[Any]]:
        if name not in self._named:
            raise LaunchError(
                f"{self._program.source.filename} has no __device__ or __constant__ variable called "
                f"{name!r}. It has: {', '.join(self) or 'none'}."
            )
        dtype = variables.declared_type(self._named[name], self._program.unoptimized())[0]
        if held := stood_in_for(dtype):
            raise LaunchError(f"`{name}` holds {held}, which a page can pass only as a kernel's argument.")
        return self._named[name], dtype


def for_gpu(program: Program, arch: str, values: Sequence[object]) -> Build:
    if isinstance(program, CudaProgram):
        return module_of(program.source).for_gpu(program, arch)
    return program.build(arch, values)


def loader(program: Program, arch: str, build: Build) -> Callable[[], bool] | None:
    """A trace takes variables off the GPU. This puts them back, and says whether `build` still serves."""
    if isinstance(program, CudaProgram) and (module := module_of(program.source)).has_variables:
        return lambda: module.for_gpu(program, arch).cubin is build.cubin
    return None


def for_emulator(program: Program) -> dict[str, NDArray[np.uint8]]:
    return module_of(program.source).for_emulator(program) if isinstance(program, CudaProgram) else {}


def identity(program: Program) -> list[list[str]]:
    return module_of(program.source).identity if isinstance(program, CudaProgram) else []


@functools.cache
def module_of(source: Source) -> Module:
    return Module()


@contextlib.contextmanager
def measuring() -> Iterator[None]:
    """What a measurement writes is gone afterwards, as it is where the measurement is only replayed."""
    _measurements.append(set())
    try:
        yield
    finally:
        for module in _measurements.pop():
            module.restore()


def _as_numpy(name: str, values: object) -> NDArray[Any]:
    buffer = None if isinstance(values, np.ndarray) else as_buffer(name, values, written=False)
    if buffer is None:
        return np.asarray(values)
    with transfer.on_host([buffer]) as (moved,):
        assert isinstance(moved, Buffer) and moved.host is not None
        return moved.host.view(moved.dtype).reshape(moved.shape)
