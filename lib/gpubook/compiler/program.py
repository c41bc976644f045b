"""What every front end makes of a kernel, and all that the rest of the library knows of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from gpubook.compiler.buffers import Argument


@dataclass(frozen=True)
class Compiled:
    """A whole source. `symbol` is that of the template's instance, if one was asked for."""

    ptx: str
    cubin: bytes
    log: str
    symbol: str | None


@dataclass(frozen=True)
class Build:
    """One kernel compiled for one architecture.

    `text` is the reader's source, which PTX `.file` directives call `filename`; it starts at `first_line`.
    A build for the emulator has no `cubin`. `shared_bytes` is the dynamic shared memory that the compiler
    itself asks for, as Triton's does.
    """

    name: str
    symbol: str
    arch: str
    ptx: str
    cubin: bytes
    log: str
    filename: str
    text: str
    first_line: int = 1
    is_triton: bool = False
    shared_bytes: int = 0


@dataclass(frozen=True)
class Parameter:
    """`dtype` is the number type of the value, its components or what it points to; None for a struct.

    `struct` gives the members of one that is passed by value, if they are known.
    """

    name: str
    c_type: str
    dtype: np.dtype[Any] | None
    item_bytes: int
    is_pointer: bool
    is_const: bool
    struct: Callable[[], np.dtype[Any] | None] = field(default=lambda: None, compare=False, repr=False)
    takes_strides: bool = False

    def __str__(self) -> str:
        return f"{self.c_type} {self.name}"


class Program(Protocol):
    """`needs` is the oldest architecture that it runs on. `language` is "cuda" or "python"."""

    needs: str
    language: str
    text: str

    @property
    def name(self) -> str: ...

    @property
    def constants(self) -> Mapping[str, int]: ...

    @property
    def parameters(self) -> Sequence[Parameter] | None:
        """None where their types come from the arguments."""

    def bind(self, values: Sequence[object]) -> list[Argument]: ...

    def build(self, arch: str | None, values: Sequence[object] = ()) -> Build:
        """Machine code for `arch`, or with None the PTX that the emulator runs."""

    def unoptimized(self, values: Sequence[object] = ()) -> Build | None:
        """The PTX in which the emulator looks for faults, if that is another."""

    def identity(self, describe: Callable[[Any], object]) -> list[object]:
        """All that decides what it compiles to, as plain data. `describe` gives that of a Python function."""

    def with_constants(self, values: Mapping[str, object]) -> "Program": ...
