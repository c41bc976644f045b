"""The kernels that a chapter shows, apart from its exercises, and the cells that show their times."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from booksite.kernel_files import KernelFiles
from booksite.run.chapters.statements import MAGIC, Code, Statement, kernel_names

_EXERCISE = re.compile(r'gb\.exercise\("[\w-]+", (\w+)\)')
# The notes that gpubook.show puts over a listing, an excerpt and a difference.
_NOTE = re.compile(r'class="gb-origin"[^>]*>(?:From kernels/(\S+) to )?kernels/([\w/]+\.cuh?)<')


@dataclass(frozen=True)
class Shown:
    """A `%%cuda` cell without its first line, or a `file` of kernels/. `is_whole`: the cell lists it all."""

    cell: int
    text: str
    file: str = ""
    options: str = ""
    is_whole: bool = True

    @property
    def name(self) -> str:
        return self.file or next(iter(kernel_names(self.text)), "")

    @property
    def title(self) -> str:
        return PurePosixPath(self.file).name or " and ".join(kernel_names(self.text))

    def is_used_by(self, statements: list[Statement]) -> bool:
        return any(self.file in one.files if self.file else one.cell == self.cell for one in statements)


class Chapter:
    def __init__(self, files: KernelFiles, path: Path) -> None:
        self.name = path.stem
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        texts = {i: "".join(cell["source"]) for i, cell in enumerate(cells) if cell["cell_type"] == "code"}
        for index in _exercises(texts):
            del texts[index]
        self.code, self.end = Code(files, texts), len(cells)

        self.shown: list[Shown] = []
        replaced: list[tuple[int, str]] = []
        for index, text in texts.items():
            if MAGIC.match(text):
                magic, _, body = text.partition("\n")
                self.shown.append(Shown(index, body, options=MAGIC.sub("", magic).strip()))
            for data in (output.get("data", {}) for output in cells[index]["outputs"]):
                is_whole = "".join(data.get("text/plain", "")).startswith("Kernel ")
                for before, file in _NOTE.findall("".join(data.get("text/html", ""))):
                    self._show(Shown(index, files.texts[file], file, is_whole=is_whole))
                    replaced += [(index, before)] * bool(before)
        for index, file in replaced:  # one that is seen only as the old half of a difference
            self._show(Shown(index, files.texts[file], file, is_whole=False))

    def _show(self, kernel: Shown) -> None:
        if all(other.file != kernel.file for other in self.shown):
            self.shown.append(kernel)

    def timed_cells(self, kernel: Shown) -> set[int]:
        """Those whose output may rest on a measurement of the kernel, or of one that is made from it."""
        return {
            statement.cell
            for statement in self.code.statements
            if not isinstance(statement.node, ast.Assign | ast.AugAssign)  # which show nothing
            and kernel.is_used_by(statement.needs)
            and any("measurement" in one.words for one in statement.needs)
        }


def _exercises(texts: dict[int, str]) -> set[int]:
    """The cells that check one, and those that hold its starter."""
    found = set[int]()
    for index, text in texts.items():
        for kernel in _EXERCISE.findall(text):
            cells = [i for i in texts if i < index and MAGIC.match(texts[i])]
            found |= {index, *[i for i in cells if kernel in kernel_names(texts[i])][-1:]}
    return found
