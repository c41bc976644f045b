"""A kernel written in Python with Numba. It becomes PTX here, and from there on is like any other."""

import contextlib
import functools
import inspect
import math
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from gpubook.compiler import architecture, choice, grid_sync
from gpubook.compiler.arguments import check_count
from gpubook.compiler.buffers import Argument, Buffer, Value, as_buffer
from gpubook.compiler.program import Build
from gpubook.errors import CompileError, LaunchError, NeedsNVRTC, NotInstalled

ENTRY = re.compile(r"\.entry\s+([\w$]+)")


class ArgumentType(NamedTuple):
    """All that Numba is told about an argument. A number has None for its `axes`."""

    name: str
    dtype: np.dtype[Any]
    axes: int | None
    is_written: bool
    is_strided: bool = False


def program_of(source: object, name: str | None, options: tuple[str, ...]) -> "NumbaProgram | None":
    return NumbaProgram(source) if hasattr(source, "py_func") and hasattr(source, "targetoptions") else None


class NumbaProgram:
    """Numba has no declared types: it compiles once for each set of argument types."""

    needs = architecture.OLDEST
    language = "python"
    parameters = None

    def __init__(self, dispatcher: Any) -> None:
        self.function: FunctionType = dispatcher.py_func
        self.fastmath = bool(dispatcher.targetoptions.get("fastmath"))
        self.name = self.function.__name__
        self.filename = self.function.__code__.co_filename
        self.parameter_names = list(inspect.signature(self.function).parameters)
        self._builds: dict[tuple[object, ...], Build] = {}
        try:
            lines, self.first_line = inspect.getsourcelines(self.function)
        except OSError:
            lines, self.first_line = [], 1
        self.text = "".join(lines)

    @property
    def constants(self) -> Mapping[str, int]:
        return {}

    def bind(self, values: Sequence[object]) -> list[Argument]:
        return [part for argument in self._convert(values) for part in _flatten(*argument)]

    def build(self, arch: str | None, values: Sequence[object] = ()) -> Build:
        types = tuple(_type_of(*argument) for argument in self._convert(values))
        if (arch, types) not in self._builds:
            self._builds[arch, types] = self._compile(arch, types)
        return self._builds[arch, types]

    def unoptimized(self, values: Sequence[object] = ()) -> Build | None:
        """It shows every index beside its axis's length."""
        build = self.build(None, values)
        types = tuple(_type_of(*argument) for argument in self._convert(values))
        if ("checked", types) not in self._builds:
            ptx = self.ptx(build.arch, types, shows_indices=True)
            self._builds["checked", types] = replace(build, ptx=ptx, symbol=ENTRY.findall(ptx)[0])
        return self._builds["checked", types]

    def identity(self, describe: Callable[[FunctionType], object]) -> list[object]:
        return ["numba", describe(self.function), self.fastmath]

    def with_constants(self, values: Mapping[str, object]) -> "NumbaProgram":
        raise CompileError(
            "with_constants edits CUDA C++. Make a Numba kernel in a function of its constants."
        )

    def ptx(self, target: str, types: Sequence[ArgumentType], shows_indices: bool = False) -> str:
        if choice.is_clang():
            raise NeedsNVRTC(
                f"{self.name} is written with Numba, which needs NVIDIA's compiler. Clang stands in here, "
                "and takes only CUDA C++."
            )
        from numba import cuda

        signature = tuple(map(_numba_type, types))
        capability = divmod(architecture.number(target), 10)
        try:
            with assume_device(target), _showing_indices() if shows_indices else contextlib.nullcontext():
                ptx, _ = cuda.compile_ptx(
                    self.function, signature, cc=capability, lineinfo=True, fastmath=self.fastmath
                )
        except Exception as error:  # Numba's errors share no base class across its versions
            message = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip()
            raise CompileError(f"Numba cannot compile {self.name}.\n{message}") from None
        return ptx

    def _convert(self, values: Sequence[object]) -> list[tuple[str, Any]]:
        names = self.parameter_names
        check_count(self.name, names, values)
        return [(name, _convert(name, value)) for name, value in zip(names, values, strict=True)]

    def _compile(self, arch: str | None, types: Sequence[ArgumentType]) -> Build:
        target = arch or architecture.EMULATED
        ptx = self.ptx(target, types)
        cubin, log = _assemble(ptx, target) if arch else (b"", "")
        symbol = ENTRY.findall(ptx)[0]
        return Build(self.name, symbol, target, ptx, cubin, log, self.filename, self.text, self.first_line)


@contextlib.contextmanager
def assume_device(arch: str) -> Iterator[None]:
    """Numba asks the driver for the architecture of each device function, and there may be no driver."""
    device = SimpleNamespace(compute_capability=divmod(architecture.number(arch), 10))
    with mock.patch("numba.cuda.dispatcher.get_current_device", return_value=device, create=True):
        yield


@contextlib.contextmanager
def _showing_indices() -> Iterator[None]:
    """Turns on Numba's bounds checks, and makes each an instruction that only the emulator knows."""
    from llvmlite import ir
    from numba.cuda.dispatcher import CUDADispatcher

    type_of = CUDADispatcher._numba_type_.fget

    @functools.cache
    def twin(function: Any) -> Any:
        """Numba keeps a device function as it first built it, so the checks go into a copy."""
        copy = CUDADispatcher(function.py_func, targetoptions=dict(function.targetoptions))
        for types, built in {} if function._can_compile else function.overloads.items():
            copy.compile_device(types, built.signature.return_type)
        copy._can_compile = function._can_compile
        twins.add(copy)
        return copy

    twins: set[Any] = set()
    twin_type = property(lambda function: type_of(function if function in twins else twin(function)))

    def check(context: Any, builder: Any, index: Any, length: Any, axis: int | None = None) -> None:
        kind = ir.FunctionType(ir.VoidType(), [index.type, length.type])
        builder.asm(kind, f"within $0, $1, {axis or 0};", "l,l", [index, length], side_effect=True)

    with (
        mock.patch("numba.cuda.target.CUDATargetContext.enable_boundscheck", True),
        mock.patch("numba.cuda.cgutils.do_boundscheck", check),
        mock.patch.object(CUDADispatcher, "_numba_type_", twin_type),
    ):
        yield


def _convert(name: str, value: Any) -> Buffer | np.generic:
    read_only = isinstance(value, np.ndarray) and not value.flags.writeable
    if buffer := as_buffer(name, value, written=not read_only, strided=True):
        return buffer
    number = np.asarray(value) if isinstance(value, int | float | np.generic) else None
    if number is None or number.dtype.kind not in "biuf":
        raise LaunchError(
            f"Argument `{name}` must be an array or a number of at most 64 bits, not {value!r}."
        )
    return number.dtype.type(value)


def _type_of(name: str, value: Buffer | np.generic) -> ArgumentType:
    if isinstance(value, Buffer):
        return ArgumentType(name, value.dtype, len(value.shape), value.written, bool(value.strides))
    return ArgumentType(name, value.dtype, None, False)


def _numba_type(argument: ArgumentType) -> Any:
    from numba import from_dtype, types

    try:
        element = from_dtype(argument.dtype)
    except Exception:
        name = "a number" if argument.axes is None else f"argument `{argument.name}`"
        raise LaunchError(f"Numba has no type for {name}, which is {argument.dtype}.") from None
    if argument.axes is None:
        return element
    layout = "A" if argument.is_strided else "C"
    return types.Array(element, argument.axes, layout, readonly=not argument.is_written)


def _flatten(name: str, value: Buffer | np.generic) -> list[Argument]:
    """Numba passes an array as two unused pointers, its size, its item size, its data, shape and strides."""
    if not isinstance(value, Buffer):
        return [Value(name, value.tobytes())]
    item = value.dtype.itemsize
    strides = value.strides or [item * math.prod(value.shape[axis + 1 :]) for axis in range(len(value.shape))]
    before, after = [0, 0, math.prod(value.shape), item], [*value.shape, *strides]
    words = [Value(name, struct.pack("<q", number)) for number in before + after]
    return [*words[:4], value, *words[4:]]


def _assemble(ptx: str, arch: str) -> tuple[bytes, str]:
    try:
        from cuda.bindings import nvjitlink

        options = [f"-arch={arch}", "-lineinfo", "-Xptxas=-v", "-verbose", "-no-cache"]
        linker = nvjitlink.create(len(options), options)
    except (ImportError, RuntimeError, OSError) as error:
        raise NotInstalled(f"Numba kernels need NVIDIA's nvJitLink to become machine code: {error}") from None
    try:
        code = grid_sync.with_drivers_functions(ptx).encode() + b"\0"
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, code, len(code), "kernel.ptx")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        log = bytearray(nvjitlink.get_info_log_size(linker))
        nvjitlink.get_info_log(linker, log)
        return bytes(cubin), log.decode(errors="replace")
    finally:
        nvjitlink.destroy(linker)
