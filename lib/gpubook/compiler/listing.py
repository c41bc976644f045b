"""What the compiler made of a kernel: its PTX, its machine code (SASS), and the resources that it uses."""

import re
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from gpubook.compiler import toolkit
from gpubook.compiler.declarations import own_files
from gpubook.compiler.program import Build
from gpubook.errors import CompileError


@dataclass(frozen=True)
class Instruction:
    """An instruction or a label, and the line of the reader's source that it comes from."""

    text: str
    line: int | None
    address: int | None = field(default=None, compare=False)  # of machine code, in bytes from its start

    @property
    def opcode(self) -> str | None:
        return None if self.text.endswith(":") else re.sub(r"^@\S+\s+", "", self.text).split()[0].rstrip(";")


@dataclass(frozen=True, repr=False)
class Listing:
    """A recorded one names the compiler that made it, and holds its machine code, since it has no cubin."""

    language: str
    build: Build
    instructions: tuple[Instruction, ...]
    recorded_from: str = ""
    recorded_code: bytes = b""

    def __str__(self) -> str:
        return "\n".join(instruction.text for instruction in self.instructions)

    def __repr__(self) -> str:
        return f"{self.language} of {self.build.name} for {self.build.arch}"

    def opcodes(self) -> Counter[str]:
        """How often each opcode stands in the listing, modifiers included, as in `LDS.128`."""
        return Counter(filter(None, (instruction.opcode for instruction in self.instructions)))

    def of(self, fragment: str) -> "Listing":
        """Only what was compiled from the source lines that contain `fragment`."""
        numbered = enumerate(self.build.text.splitlines(), self.build.first_line)
        lines = {number for number, text in numbered if fragment in text}
        if not lines:
            raise CompileError(f"No line of {self.build.name} contains {fragment!r}.")
        return replace(self, instructions=tuple(i for i in self.instructions if i.line in lines))

    def __getitem__(self, part: slice) -> "Listing":
        return replace(self, instructions=self.instructions[part])


@dataclass(frozen=True)
class Resources:
    name: str
    arch: str
    registers: int
    shared_bytes: int
    local_bytes: int
    spilled_bytes: int
    recorded_from: str = field(default="", repr=False, compare=False)


def ptx(build: Build) -> Listing:
    body = build.ptx[re.search(rf"\.entry\s+{re.escape(build.symbol)}\b[^{{]*{{", build.ptx).end() :]  # type: ignore[union-attr]
    own = own_files(build.ptx, build.filename)
    found: list[Instruction] = []
    line = None
    depth = 1
    for raw in body.splitlines():
        text = " ".join(raw.split("//")[0].split())
        if not (depth := depth + text.count("{") - text.count("}")):  # inline PTX has braces of its own
            break
        if text.startswith(".loc"):
            places = re.findall(r"(?:\.loc|inlined_at) (\d+) (\d+)", text)
            line = next((int(number) for file, number in places if int(file) in own and int(number)), line)
        elif text.strip("{}") and not text.startswith((".", "$L__tmp", "$L__func")):
            found.append(Instruction(text.replace(build.symbol, build.name), line))
    return Listing("PTX", build, tuple(found))


def sass(build: Build) -> Listing:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.cubin"
        path.write_bytes(build.cubin)
        done = subprocess.run([toolkit.nvdisasm(), "-c", "-gi", path], capture_output=True, text=True)
    if done.returncode:
        raise CompileError(f"nvdisasm cannot read the code for {build.arch}: {done.stderr.strip()}")
    section = done.stdout.split(f"\n.text.{build.symbol}:\n")[1].split("\n//-----")[0]
    found: list[Instruction] = []
    line, fresh = None, True
    for raw in section.splitlines():
        if place := re.search(r'//## File "([^"]*)", line (\d+)', raw):
            # An inlined call lists its places from the innermost out; keep the first that is the reader's.
            if fresh and Path(place[1]).name == Path(build.filename).name:
                line, fresh = int(place[2]), False
        elif code := re.match(r"\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;|(\.L_\w+:)", raw):
            text = re.sub(r"`\((.*)\)", r"\1", " ".join((code[2] or code[3]).split()))
            found.append(Instruction(text, line, int(code[1], 16) if code[1] else None))
            fresh = True
    # The compiler pads the end with a branch to itself and NOPs, which never run.
    while found and found[-1].opcode in (None, "NOP"):
        found.pop()
    if len(found) > 1 and found[-1].text == f"BRA {found[-2].text[:-1]}":
        del found[-2:]
    targets = {f"{label}:" for i in found if i.opcode for label in re.findall(r"\.L_\w+", i.text)}
    return Listing("SASS", build, tuple(i for i in found if i.opcode or i.text in targets))


def resources(build: Build) -> Resources:
    report = re.search(
        rf"entry function '{re.escape(build.symbol)}'.*?Used \d+ registers[^\n]*", build.log, re.S
    )
    if not report:
        raise CompileError(f"The compiler gave no resource report for {build.name}.")

    def figure(unit: str) -> int:
        match = re.search(rf"(\d+) {unit}", report[0])
        return int(match[1]) if match else 0

    registers, shared, local, spilled = map(
        figure, ("registers", "bytes smem", "bytes stack frame", "bytes spill stores")
    )
    return Resources(build.name, build.arch, registers, shared + build.shared_bytes, local, spilled)
