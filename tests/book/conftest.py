import re
from dataclasses import dataclass
from pathlib import Path

import jupytext
import pytest

import gpubook as gb

FOLDER = Path(__file__).parents[2] / "chapters"


@dataclass
class Chapter:
    path: Path

    def __post_init__(self):
        self.is_short_version = self.path.stem == "the-short-version"
        self.cells = jupytext.read(self.path).cells
        self.code = [cell.source for cell in self.cells if cell.cell_type == "code"]
        self.prose = "\n\n".join(cell.source for cell in self.cells if cell.cell_type == "markdown")
        self.kernels = [text.split("\n", 1)[1] for text in self.code if re.match(r"%%cuda\b", text)]
        self.answers = re.findall(r"```cuda\n(.*?)```", self.prose, re.S)
        self.exercises = dict(re.findall(r'gb\.exercise\("([\w-]+)", (\w+)\)', "\n".join(self.code)))


def pytest_generate_tests(metafunc):
    if "chapter" in metafunc.fixturenames:
        paths = sorted(FOLDER.glob("*.md"))
        metafunc.parametrize(
            "chapter", [Chapter(path) for path in paths], ids=[path.stem.split("-")[0] for path in paths]
        )


@pytest.fixture(scope="session")
def exercises():
    """Each exercise's starter and answer, exactly as its chapter prints them."""
    found = {}
    for chapter in map(Chapter, FOLDER.glob("*.md")):
        for name, kernel in chapter.exercises.items():
            (starter,) = [text for text in chapter.kernels if f"void {kernel}(" in text]
            (answer,) = [text for text in chapter.answers if f"void {kernel}(" in text]
            found[name] = gb.Kernel(starter), gb.Kernel(answer)
    return found
