"""One place where a student defines the kernel, and how it is compiled without trusting it."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpubook.compiler import whole_file
from gpubook.compiler.confinement import confined
from gpubook.compiler.front_ends.cuda import CudaProgram
from gpubook.compiler.host_headers import DeviceFiles
from gpubook.compiler.text import clean, without_comments
from gpubook.course.sandbox.job import Job
from gpubook.course.sandbox.program import ConfinedProgram
from gpubook.course.submission import own_files, statements
from gpubook.course.submission.cells import EXPRESSION, Cell
from gpubook.errors import CompileError
from gpubook.kernel import Kernel

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.M)


@dataclass(frozen=True, eq=False)
class Definition:
    """The kernel `name` in one `cell` of the file at `path`. `others` finds the files handed in with it."""

    path: str
    cells: Sequence[Cell]
    cell: Cell
    name: str
    others: own_files.Finder

    @property
    def place(self) -> str:
        return self.path + f", cell {self.cell.number}" * bool(self.cell.number)

    @cached_property
    def code(self) -> dict[str, str]:
        """What is compiled, by file name: the kernel's text first, then the student's headers or modules."""
        if self.cell.kind == "cuda":
            stem = posixpath.basename(self.path).removesuffix(".cu")
            return {f"{stem}.cu": self.cell.text} | self._headers
        try:
            return {f"{place.removesuffix('.py')}.py": text for place, text in self._job[0].texts.items()}
        except CompileError:
            return {f"{posixpath.basename(self.path).removesuffix('.py')}.py": self.cell.text}

    @property
    def other_files(self) -> list[str]:
        """The student's own files that it needs, apart from any that its notebook writes."""
        written = {posixpath.normpath(cell.writes) for cell in self.cells}
        names = [name for name in list(self.code)[1:] if not name.startswith("cell_")]
        return [name for name in names if name not in written]

    @property
    def doubts(self) -> list[str]:
        """Reasons why the student's own run may have had another kernel than this."""
        if self.cell.kind == "python":
            return self._job[1]
        python = "\n".join(cell.text for cell in self.cells if cell.kind == "python")
        name, holder = re.escape(self.name), re.escape(self.cell.holder)
        signs = [rf"(?:\b{name} *=|\.check\().*\bwith_constants\("]
        if holder:
            signs += [rf"\b{holder}\s*[+%.}}]|\+\s*{holder}\b", r"name\s*=\s*.\w+<"]
        if self.cell.holder == EXPRESSION or re.search("|".join(signs), python):
            return [f"Python finishes the text of {self.name}, and the grader compiles only what is written."]
        return []

    def kernel(self) -> Kernel:
        """Raises CompileError for what is wrong with the code, and another Error if it cannot be tried."""
        program: Any = ConfinedProgram(self._job[0]) if self.cell.kind == "python" else self._cuda_program()
        return Kernel.of(program)

    def _find(self, asker: str, name: str) -> tuple[str, str] | None:
        find = own_files.written_by(self.cells, self.cell, self.others)
        return find(asker or self.cell.writes or self.path, name)

    @cached_property
    def _job(self) -> tuple[Job, list[str]]:
        def module(name: str) -> str | None:
            found = self._find("", f"{name}.py")
            return found[1] if found and found[0] != self.path else None

        return statements.job(self.cells, self.cell, self.name, posixpath.basename(self.path), module)

    @cached_property
    def _headers(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        texts = [("", clean(self.cell.text))]
        for asker, text in texts:  # grows as it goes
            for name in _INCLUDE.findall(without_comments(text)):
                if (found := self._find(asker, name)) and found[0] not in headers:
                    headers[found[0]] = clean(found[1])
                    texts.append((found[0], headers[found[0]]))
        return headers

    def _cuda_program(self) -> CudaProgram:
        texts = {"": clean(self.cell.text), **self._headers}
        # A header is found among the student's files wherever it lies, so -I has nothing to add.
        options = tuple(
            w for w in self.cell.words if w.startswith("-") and not w.startswith(("-I", "--include-"))
        )
        instance = next((word for word in self.cell.words if word.startswith(f"{self.name}<")), self.name)
        filename = posixpath.basename(self.path)
        filename = filename if re.fullmatch(r"[\w.-]{1,100}\.cu", filename, re.A) else "kernel.cu"

        def compiled(part: DeviceFiles | None) -> CudaProgram:
            used = part.texts if part else texts

            def header(asker: str, name: str) -> tuple[str, str] | None:
                found = self._find(asker, name)
                return found and (found[0], used.get(found[0], found[1]))

            source = confined(used[""], filename, options, header)
            program = CudaProgram(whole_file.with_first(source, part.first if part else []), instance)
            program.build(None)
            return program

        def is_own(asker: str, target: str) -> bool:
            return self._find(asker, target[1:-1]) is not None

        return whole_file.first_that_compiles(texts, is_own, options, instance, compiled)
