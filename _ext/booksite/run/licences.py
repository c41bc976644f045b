"""One text with the licence of every package that the site serves."""

import re
from pathlib import Path

from sphinx.errors import ExtensionError

from booksite.run.parts import PARTS, Part

_FOLDER = Path(__file__).with_name("licence_texts")
_LICENCE = re.compile(r"(^|/)[^/]*(licen[cs]e|copying)[^/]*$", re.I)
# Two packages hold no licence. These are the texts for them and for what is compiled into them.
_KEPT_HERE = {
    "pyodide": ("pyodide.txt", "python.txt", "emscripten.txt", "musl.txt"),
    "@yowasp/clang": ("llvm.txt", "musl.txt"),
}
_SOURCES = {
    "pyodide": "https://github.com/pyodide/pyodide",
    "@yowasp/clang": "https://github.com/YoWASP/clang",
}
_RULE = "=" * 80


def text() -> str:
    contents = [f"{part.name} {part.version}: {part.licence}" for part in PARTS.values()]
    opening = (
        "This site serves the packages below. Their code is unchanged, but unused files are left out,\n"
        "Python is compiled to bytecode, and the names of imported modules are made addresses."
    )
    return "\n\n".join([opening, "\n".join(contents), *map(_section, PARTS.values())]) + "\n"


def _section(part: Part) -> str:
    kept = {name: (_FOLDER / name).read_bytes() for name in _KEPT_HERE.get(part.name, ())}
    texts = kept or {name: data for name, data in part.files().items() if _LICENCE.search(name)}
    if not texts:
        raise ExtensionError(f"{part.name} holds no licence. Put its text in {_FOLDER}.")
    source = f"Its source is at {_SOURCES[part.name]}\n" if part.name in _SOURCES else ""
    bodies = (f"--- {name} ---\n\n{data.decode(errors='replace').strip()}" for name, data in texts.items())
    return "\n\n".join([f"{_RULE}\n{part.name} {part.version}, from {part.url}\n{source}{_RULE}", *bodies])
