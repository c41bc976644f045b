"""Puts CodeMirror's modules on the site as its authors publish them, so that no bundler is needed."""

import re
from pathlib import Path

from sphinx.application import Sphinx

from booksite.run import parts

FOLDER = "_static/run/codemirror"
# Each module's name on the site, with its package and its file there.
_MODULES = {
    "state": ("@codemirror/state", "dist/index.js"),
    "view": ("@codemirror/view", "dist/index.js"),
    "language": ("@codemirror/language", "dist/index.js"),
    "commands": ("@codemirror/commands", "dist/index.js"),
    "streamparser": ("@codemirror/streamparser", "dist/index.js"),
    "clike": ("@codemirror/legacy-modes", "mode/clike.js"),
    "python": ("@codemirror/legacy-modes", "mode/python.js"),
    "common": ("@lezer/common", "dist/index.js"),
    "highlight": ("@lezer/highlight", "dist/index.js"),
    "find-cluster-break": ("@marijn/find-cluster-break", "src/index.js"),
    "crelt": ("crelt", "index.js"),
    "style-mod": ("style-mod", "src/style-mod.js"),
    "w3c-keyname": ("w3c-keyname", "index.js"),
}
_IMPORT = re.compile(r"^((?:import|export) .* from )'([^']+)';$", re.MULTILINE)


def write(site: Path) -> None:
    folder = site / FOLDER
    folder.mkdir(parents=True, exist_ok=True)
    names = {package: name for name, (package, _) in _MODULES.items()}
    for name, (package, file) in _MODULES.items():
        text = parts.PARTS[package].files()[file].decode()
        # A browser finds a module by its address, not by its package's name.
        text = _IMPORT.sub(lambda found: f"{found[1]}'./{names[found[2]]}.js';", text)
        (folder / f"{name}.js").write_text(text, encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", lambda app: write(Path(app.outdir)))
