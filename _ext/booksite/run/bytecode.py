"""Compiles Python for the page, which would otherwise spend most of its start on that.

Bytecode belongs to one version of Python, so Pyodide itself makes it, under the Node that Playwright brings.
"""

import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import playwright
from sphinx.errors import ExtensionError

from booksite.run.parts import PARTS

_NODE = Path(playwright.__file__).parent / "driver" / "node"
_PROGRAM = """
import compileall, py_compile
compileall.compile_dir(
    "/files", quiet=1, stripdir="/files", prependdir="/", legacy={alone}, optimize=2 * {alone},
    invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
) or print("failed")
"""


def compiled(files: Mapping[str, bytes], keeps_source: bool) -> dict[str, bytes]:
    """The same files and their bytecode. Without the source, docstrings are left out too."""
    with tempfile.TemporaryDirectory() as scratch:
        pyodide, folder = Path(scratch, "pyodide"), Path(scratch, "files")
        _write(pyodide, PARTS["pyodide"].files())
        _write(folder, files)
        script, program = Path(__file__).with_suffix(".mjs"), _PROGRAM.format(alone=not keeps_source)
        done = subprocess.run([_NODE, script, pyodide, folder, program], capture_output=True, text=True)
        if done.returncode or done.stdout:
            raise ExtensionError(f"Python for the page does not compile.\n{done.stdout}{done.stderr[-500:]}")
        kept = (
            path for path in folder.rglob("*") if path.is_file() and (keeps_source or path.suffix != ".py")
        )
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(kept)}


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
