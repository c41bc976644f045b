"""Turns a notebook of the book into one that stands alone, on Colab or in an empty folder."""

import copy
import re
from collections.abc import Callable
from string import Template
from typing import Any

Notebook = dict[str, Any]

# Which of the package's extras a notebook needs, by what its code says.
_RECORDS = '"gpubook", "record"'
_EXTRAS = {
    "numba": rf"\bnumba\b|{_RECORDS}",
    "models": r"\bdecoder\b",
    "programs": r"%%cuda_run\b",
    "record": _RECORDS,
    "triton": r"\bimport triton\b",
}
_RELATIVE_LINK = re.compile(r"\[([^\[\]]*)\]\((?![a-z]+:|#)([^()\s]+\.(?:ipynb|md))(#[^()\s]*)?\)")

_SET_UP = Template("""\
# @title Set up: run this cell first
# It installs the book's library and whatever else is missing, and replaces nothing.
import importlib.metadata, importlib.util, pathlib, subprocess, sys

if not importlib.util.find_spec("gpubook_setup"):
$find
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", str(wheel)]
    subprocess.run(pip, check=True)
    importlib.invalidate_caches()

if (installed := importlib.metadata.version("gpubook")) != "$edition":
    raise RuntimeError(
        f"This notebook belongs to gpubook $edition, but {installed} is installed. Take the notebook and its "
        "wheel together from the book's site or your course's zip, and start a new runtime."
    )
importlib.import_module("gpubook_setup").complete($extras)""")

_FIND_NEARBY = Template("""\
    def nearby():
        places = ["$wheel", "../$wheel", "gpubook-$edition-*.whl"]
        return [path for place in places for path in pathlib.Path().glob(place)]

    if not nearby() and "google.colab" in sys.modules:
        print("Choose $wheel, which came with this notebook.")
        importlib.import_module("google.colab.files").upload()
    if not nearby():
        raise FileNotFoundError("Put $wheel beside this notebook.")
    # A browser adds " (1)" to a second download, and pip refuses such a name.
    wheel = pathlib.Path("$wheel")
    wheel.write_bytes(nearby()[0].read_bytes())""")


def standing_alone(
    notebook: Notebook, wheel: str, link: Callable[[str], str | None] = lambda _: None
) -> Notebook:
    """`wheel` is the package's address, or its file name if it has none.

    `link` gives the address of another of the book's files. Where there is none, only the link's text stays.
    """
    notebook = copy.deepcopy(notebook)
    cells = notebook["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")

    def relink(found: re.Match[str]) -> str:
        address = link(found[2])
        return f"[{found[1]}]({address}{found[3] or ''})" if address else found[1]

    for cell in cells:
        source, tags = "".join(cell["source"]), cell["metadata"].get("tags", [])
        if cell["cell_type"] == "markdown":
            source = _RELATIVE_LINK.sub(relink, source)
        elif {"hide-input", "remove-input"} & set(tags) and not source.startswith("%%"):
            source, cell["metadata"]["cellView"] = f"# @title\n{source}", "form"  # Colab's way to fold code
        cell["source"] = source.splitlines(keepends=True)
    first_code = next((i for i, cell in enumerate(cells) if cell["cell_type"] == "code"), len(cells))
    cells.insert(first_code, _set_up_cell(wheel, code, has_id=notebook.get("nbformat_minor", 0) >= 5))
    notebook["metadata"].pop("jupytext", None)
    notebook["metadata"] |= {"accelerator": "GPU", "colab": {"gpuType": "T4"}}
    return notebook


def _set_up_cell(wheel: str, code: str, has_id: bool) -> dict[str, Any]:
    edition = wheel.rpartition("/")[2].split("-")[1]
    find = (
        f'    wheel = "{wheel}"' if "://" in wheel else _FIND_NEARBY.substitute(wheel=wheel, edition=edition)
    )
    extras = ", ".join(f'"{extra}"' for extra, sign in _EXTRAS.items() if re.search(sign, code))
    return {
        "cell_type": "code",
        "execution_count": None,
        **({"id": "set-up"} if has_id else {}),
        "metadata": {"cellView": "form", "tags": ["set-up", "nbval-ignore-output"]},
        "outputs": [],
        "source": _SET_UP.substitute(find=find, edition=edition, extras=extras).splitlines(keepends=True),
    }
