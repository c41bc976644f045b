"""The three archives that a page downloads at its first run: Clang, Python, and the book's library.

Each is compressed here, since a host need not do it, and is named by its contents, so that it can be cached.
"""

import gzip
import hashlib
import io
import json
import re
import time
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from booksite.run import bytecode
from booksite.run.parts import CACHE, PARTS, keep
from gpubook import paths
from gpubook.course import catalogue

Files = Mapping[str, bytes]

_SITE_PACKAGES = "lib/python3.14/site-packages/"
_WHEELS = ("numpy", "beautifulsoup4", "typing-extensions")
_UNUSED_IN_WHEELS = re.compile(
    r"/(tests|f2py|_pyinstaller|_examples)/|_tests\.|\.dist-info/|\.(pyi|pxd|h|a)$"
)
_UNUSED_IN_PYTHON = re.compile(
    r"(xml|xmlrpc|wsgiref|dbm|sqlite3|_pyrepl|multiprocessing|http)/"
    r"|(pdb|bdb|doctest|pickletools|mailbox|imaplib|smtplib|ftplib|poplib|optparse|_pyio|_pydatetime)\.py"
    r"|encodings/(cp(?!437|1252)|mac|iso|koi|euc|shift|big5|gb)"
)
_UNUSED_IN_LIBRARY = re.compile(
    r"(cli|profiles|runtime)/|course/(bundling|grading|sandbox)/|.*/(recordings|listings|__pycache__)/"
)
# An assignment is run from its source, and a measurement reads its own.
_UNREAD_SOURCE = re.compile(r"/gpubook/(?!assignments/|experiments/).*\.py$")
_FOR_DISPLAY = (".svg", ".js", ".css", ".html", ".pyi")
# By name, since an assignment's folder also holds its solutions.
_OF_AN_ASSIGNMENT = ("assignment.py", "starter.cu")
_KEPT_SECONDS = 14 * 24 * 3600


def archives() -> list[Path]:
    """In the cache, where each is made unless it is there."""
    library, python = library_files(), PARTS["pyodide"].integrity
    return [
        _cached("clang", [PARTS["@yowasp/clang"].integrity], _clang),
        _cached("python", [python, *(PARTS[name].integrity for name in _WHEELS)], _python),
        _cached("gpubook", [python, *library.items()], lambda: _library(library)),
    ]


def library_files() -> dict[str, bytes]:
    """Laid out as in the wheel."""
    package = {
        name: path
        for path in paths.PACKAGE.rglob("*")
        if path.is_file() and path.suffix not in _FOR_DISPLAY
        if not _UNUSED_IN_LIBRARY.match(name := path.relative_to(paths.PACKAGE).as_posix())
    }
    for path in (*paths.KERNELS.glob("*/*.cu"), *paths.KERNELS.glob("*/*.cuh")):
        package[f"kernels/{path.parent.name}/{path.name}"] = path
    for name, folder in catalogue.built_in().items():
        public = (folder / file for file in _OF_AN_ASSIGNMENT)
        package |= {f"assignments/{name}/{path.name}": path for path in public if path.is_file()}
    return {f"{_SITE_PACKAGES}gpubook/{name}": package[name].read_bytes() for name in sorted(package)}


def _library(files: Files) -> Files:
    """A module's file must be there for its bytecode to be used, but it may be empty."""
    compiled = bytecode.compiled(files, keeps_source=True)
    return {name: b"" if _UNREAD_SOURCE.search(name) else data for name, data in compiled.items()}


def _clang() -> Files:
    """Without its 30 MB of C++ headers: we have our own."""
    files = PARTS["@yowasp/clang"].files()
    wanted = (name for name in files if name.startswith("gen/") and not name.endswith(".tar"))
    return {name.removeprefix("gen/"): files[name] for name in wanted}


def _python() -> Files:
    pyodide = PARTS["pyodide"].files()
    with zipfile.ZipFile(io.BytesIO(pyodide["python_stdlib.zip"])) as sources:
        names = (
            name for name in sources.namelist() if not (name.endswith("/") or _UNUSED_IN_PYTHON.match(name))
        )
        standard = bytecode.compiled({name: sources.read(name) for name in names}, keeps_source=False)
    with zipfile.ZipFile(stored := io.BytesIO(), "w") as library:
        for name, data in standard.items():
            library.writestr(zipfile.ZipInfo(name), data)
    installed = {
        _SITE_PACKAGES + name: data
        for wheel in _WHEELS
        for name, data in PARTS[wheel].files().items()
        if not _UNUSED_IN_WHEELS.search(name)
    }
    return {
        **{name: pyodide[name] for name in ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm")},
        "python_stdlib.zip": stored.getvalue(),
        **bytecode.compiled(installed, keeps_source=False),
    }


def _cached(name: str, inputs: Iterable[object], make: Callable[[], Files]) -> Path:
    recipe = [Path(module).read_bytes() for module in (__file__, bytecode.__file__)]
    digest = hashlib.sha256(repr([*recipe, *inputs]).encode()).hexdigest()[:16]
    # Not .gz, which some hosts would tell the browser to unpack.
    file = CACHE / "archives" / f"{name}-{digest}.bin"
    if not file.exists():
        keep(file, _packed(make()))
    file.touch()
    for other in file.parent.glob(f"{name}-*.bin"):
        if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
            other.unlink(missing_ok=True)
    return file


def _packed(files: Files) -> bytes:
    """A line of JSON with each file's size, and then the files."""
    index = json.dumps([[name, len(data)] for name, data in files.items()]).encode()
    return gzip.compress(b"".join([index, b"\n", *files.values()]), mtime=0)
