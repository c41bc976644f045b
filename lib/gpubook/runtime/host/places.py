"""From places in the executable to lines of the program, and from addresses to its global arrays."""

import functools
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gpubook.runtime.builder.executable import Executable
from gpubook.runtime.builder.toolchain import output_of

_MOST_CALLERS = 2


@dataclass(frozen=True)
class Place:
    """`words` are as in "line 7", or "line 7 of main.cpp" in a program of several files."""

    words: str
    code: str = ""
    line: int | None = None

    def quoted(self) -> str:
        return f"\n    {self.code[:200]}" if self.code else ""


class Places:
    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        self._known: dict[int, list[Place]] = {}
        self._addr2line: subprocess.Popen[str] | None = None

    def close(self) -> None:
        if self._addr2line:
            self._addr2line.communicate()

    def in_file(self, path: Path, line: int) -> Place:
        texts = self._executable.texts
        lines = texts.get(path, "").split("\n")
        words = f"line {line}" + f" of {path.name}" * (len(texts) > 1)
        return Place(words, lines[line - 1].strip() if 0 < line <= len(lines) else "", line)

    def of(self, frames: tuple[int, ...]) -> list[Place]:
        """The innermost line that is the program's own, and then some that led to it."""
        places = [place for frame in frames for place in self._of_frame(frame)]
        return list(dict.fromkeys(places))[: 1 + _MOST_CALLERS] or [
            Place("a place outside the program's files")
        ]

    def global_at(self, offset: int) -> tuple[str, int, int] | None:
        """The name, start and size of the host's global or static variable at this place."""
        return next((found for found in self._globals if 0 <= offset - found[1] < found[2]), None)

    @functools.cached_property
    def _globals(self) -> list[tuple[str, int, int]]:
        listing = output_of(["nm", "--print-size", "--demangle", self._executable.path])[1]
        found = re.findall(r"^(\w+) (\w+) [bBdDrR] (?:.*::)?(\w+).*", listing, re.M)
        return [(name, int(start, 16), int(size, 16)) for start, size, name in found]

    def _of_frame(self, frame: int) -> list[Place]:
        if frame not in self._known:
            self._known[frame] = []
            for file, line in self._look_up(frame):
                if (path := Path(file).resolve()) in self._executable.texts:
                    self._known[frame].append(self.in_file(path, line))
        return self._known[frame]

    def _look_up(self, frame: int) -> list[tuple[str, int]]:
        if not self._addr2line:
            command = ["addr2line", "--addresses", "--inlines", "-e", str(self._executable.path)]
            self._addr2line = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                errors="surrogateescape",
            )
        asked, told = self._addr2line.stdin, self._addr2line.stdout
        assert asked and told
        print(hex(frame), 0, sep="\n", file=asked, flush=True)  # the answer for 0 marks the end of this one
        lines = []
        while (line := told.readline().rstrip("\n")) and not re.fullmatch("0x0+", line):
            lines.append(line)
        told.readline()
        return [(at[1], int(at[2])) for line in lines if (at := re.match(r"(.*):(\d+)", line))]


@dataclass(frozen=True)
class Site:
    """Where the program made a call. Its lines are looked up only if a message needs them."""

    call: str
    frames: tuple[int, ...]
    places: Places

    @property
    def place(self) -> Place:
        return self.places.of(self.frames)[0]

    def __str__(self) -> str:
        return f"{self.call} at {self.place.words}"

    def quoted(self) -> str:
        here, *callers = self.places.of(self.frames)
        return here.quoted() + "".join(f"\nCalled from {place.words}:{place.quoted()}" for place in callers)
