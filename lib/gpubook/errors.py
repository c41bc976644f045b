"""Every error that is meant for a reader, and the commonest check that raises one."""

import numbers
from collections.abc import Callable
from typing import Any, NamedTuple


class Mark(NamedTuple):
    """What is wrong at one place in the reader's text. Both numbers start at 1."""

    line: int
    column: int
    message: str


class Suspect(NamedTuple):
    """A thread that a fault names, numbered in the whole grid, and the `size` bytes that it is blamed for.

    `time` is the emulator's count of synchronisations so far, where only that tells one access from another.
    """

    thread: int
    line: int | None
    address: int | None = None
    size: int = 0
    writes: bool = False
    time: int = 0


class Error(Exception):
    """The base of every error meant for a reader. Its message names the cause."""


class CompileError(Error):
    """The source does not compile, or does not hold the kernel that was asked for."""

    marks: tuple[Mark, ...] = ()  # from Clang, for an editor to show


class NotInstalled(Error):
    """A tool or package that this step needs is not on this machine."""


class NeedsNVRTC(NotInstalled):
    """Clang stands in for NVIDIA's compiler, and cannot do this. In a notebook, the later cells still run."""


class LaunchError(Error):
    """The arguments, grid or block were refused before anything ran."""


class KernelFault(Error):
    """The kernel did something wrong while it ran. `kind` is how the message starts."""

    suspects: tuple[Suspect, ...] = ()
    replay: Callable[..., Any] | None = None  # the emulator's

    def __init__(self, message: str, kind: str = "", line: int | None = None) -> None:
        super().__init__(message)
        self.kind, self.line = kind, line

    @property
    def place(self) -> tuple[str, int | None]:
        """Equal for the repeats of one mistake."""
        return self.kind, self.line

    @property
    def lines(self) -> tuple[int, ...]:
        """Its line, and for a race that of the other access too."""
        return tuple(dict.fromkeys(filter(None, [self.line, *(suspect.line for suspect in self.suspects)])))

    def watch(self, block: object = None, warp: int | None = None) -> Any:
        """The steps that led to it: of the warps that it names, after any that is chosen here."""
        if self.replay is None:
            raise Error("Only a fault that the emulator found in a launch from Python can be watched.")
        return self.replay(block, warp, None, self)


class NeedsGPU(Error):
    """The work cannot be done without a GPU, or without a newer one."""


class DeviceError(Error):
    """The GPU ran out of memory or stopped working."""


class WrongResult(Error):
    """An output differs from its reference."""


class MeasurementError(Error):
    """A measurement reads or returns something that cannot be recorded."""


class RecordingError(Error):
    """A recording on disk cannot be read."""


class MissingRecording(Error):
    """The data of a result was read, but it was neither measured here nor recorded."""


def require_whole(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise Error(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)
