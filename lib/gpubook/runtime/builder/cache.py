"""Keeps what has been built, since nvcc takes seconds and a program is often run again unchanged."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from gpubook.errors import Error

_MOST_ENTRIES = 200


def entry(identity: object, fill: Callable[[Path], object]) -> Path:
    """The folder that `fill` has filled for this identity. It appears whole or not at all."""
    root = platformdirs.user_cache_path("gpubook") / "programs"
    folder = root / hashlib.sha256(repr(identity).encode(errors="replace")).hexdigest()[:24]
    try:
        root.mkdir(parents=True, exist_ok=True)
        if not folder.is_dir():
            _add(folder, fill)
        os.utime(folder)
    except OSError as error:
        raise Error(
            f"Builds are kept in {root}, which cannot be written: {error.strerror}. "
            "Set XDG_CACHE_HOME to another folder."
        ) from None
    return folder


def _add(folder: Path, fill: Callable[[Path], object]) -> None:
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=folder.parent))
    try:
        fill(draft)
        draft.rename(folder)
    except OSError:
        if not folder.is_dir():  # or else another run has built the same meanwhile
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    finished = [path for path in folder.parent.iterdir() if not path.name.startswith("draft-")]
    for old in sorted(finished, key=os.path.getmtime)[:-_MOST_ENTRIES]:
        shutil.rmtree(old, ignore_errors=True)
