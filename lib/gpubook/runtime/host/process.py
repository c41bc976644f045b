"""The line to a running program: its calls come up, and commands go down. stand_in.cpp is the other end."""

import ctypes
import enum
import socket
import struct
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gpubook.emulator.ptx.types import Array

Struct = TypeVar("Struct", bound=ctypes.Structure)
_Command = enum.IntEnum(
    "_Command", "RETURN READ WRITE ROOM MAP UNMAP PROTECT CALL PRINT KEEP FLUSH EXIT", start=0
)


class Ended(Exception):
    """The program has exited, or has been stopped."""


class BadAddress(Exception):
    """The program passed a pointer to memory that it does not have."""

    def __init__(self, address: int) -> None:
        self.address = address


@dataclass(frozen=True)
class Call:
    """`frames` are places in the executable, innermost first. An empty `name` ends a callback."""

    name: str
    frames: tuple[int, ...]
    thread: int
    arguments: tuple[bytes, ...] = ()


class Process:
    """Every method but `next_call` is for while the program waits in a call."""

    def __init__(self, line: socket.socket) -> None:
        self._line = line
        self._reader = line.makefile("rb")
        self._kept: dict[bytes, int] = {}

    def next_call(self) -> Call:
        name_size, frame_count, size, thread = self._words(4)
        name, frames, packed = (
            self._receive(name_size).tobytes(),
            self._words(frame_count),
            self._receive(size),
        )
        arguments, rest = [], packed.tobytes()
        while rest:
            arguments.append(rest[1 : 1 + rest[0]])
            rest = rest[1 + rest[0] :]
        return Call(name.decode(), frames, thread, tuple(arguments))

    def finish_call(self, result: int) -> None:
        self._send(_Command.RETURN, result)

    def read(self, address: int, size: int) -> Array:
        self._send(_Command.READ, address, size)
        data = self._receive(size)
        if not self._words(2)[0]:
            raise BadAddress(address)
        return data

    def write(self, address: int, data: bytes | Array) -> None:
        self._send(_Command.WRITE, address, len(data), data=data)
        if not self._words(2)[0]:
            raise BadAddress(address)

    def get(self, kind: type[Struct], address: int) -> Struct:
        return kind.from_buffer_copy(self.read(address, ctypes.sizeof(kind)).tobytes())

    def words(self, address: int, count: int) -> list[int]:
        return self.read(address, 8 * count).view(np.uint64).tolist()

    def put(self, address: int, code: str, *values: float) -> None:
        """`code` is a format of the `struct` module."""
        self.write(address, struct.pack(code, *values))

    def string(self, address: int) -> str:
        text = b""
        while b"\0" not in text:  # in aligned pieces, none of which crosses into the next page
            text += self.read(address + len(text), 256 - (address + len(text)) % 256).tobytes()
        return text.partition(b"\0")[0].decode(errors="replace")

    def keep(self, text: bytes) -> int:
        """The address of a string that lasts as long as the program."""
        if text not in self._kept:
            self._send(_Command.KEEP, len(text) + 1, data=text + b"\0")
            self._kept[text] = self._words(2)[0]
        return self._kept[text]

    def room(self, address: int) -> tuple[int, int]:
        """The start and end of the malloc block there. On the stack only its frame's end; else both are 0."""
        self._send(_Command.ROOM, address)
        start, end = self._words(2)
        return start, end

    def map(self, address: int, size: int) -> bool:
        self._send(_Command.MAP, address, size)
        return self._words(2)[0] == address

    def unmap(self, address: int, size: int) -> None:
        self._send(_Command.UNMAP, address, size)

    def protect(self, address: int, size: int, access: int) -> None:
        self._send(_Command.PROTECT, address, size, access)

    def begin_callback(self, function: int, *arguments: int) -> None:
        self._send(_Command.CALL, function, *arguments)

    def print(self, text: str) -> None:
        """Through the program's own stdout, so that it stays in order with what the host prints."""
        data = text.encode(errors="replace")
        self._send(_Command.PRINT, len(data), data=data)

    def flush(self) -> None:
        self._send(_Command.FLUSH)
        self._words(2)

    def stop(self) -> None:
        self._send(_Command.EXIT)

    def _send(self, command: int, *words: int, data: bytes | Array = b"") -> None:
        try:
            self._line.sendall(struct.pack("5Q", command, *words, *[0] * (4 - len(words))))
            if len(data):
                self._line.sendall(data if isinstance(data, bytes) else data.data)
        except ConnectionError:
            raise Ended from None

    def _receive(self, size: int) -> Array:
        data = np.empty(size, np.uint8)
        try:
            if self._reader.readinto(data.data) < size:
                raise Ended
        except ConnectionError:
            raise Ended from None
        return data

    def _words(self, count: int) -> tuple[int, ...]:
        return tuple(self._receive(8 * count).view(np.uint64).tolist())
