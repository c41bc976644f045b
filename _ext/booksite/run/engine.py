"""Puts on the site the archives that run a kernel, a list of them, and the licences of what it serves."""

import json
import shutil
from pathlib import Path

from sphinx.application import Sphinx

from booksite.run import licences
from booksite.run.archives import archives
from gpubook.show.widgets import bundle


def write(folder: Path) -> None:
    """`folder` is the site's `_static/run`."""
    wanted, parts = archives(), folder / "parts"
    parts.mkdir(parents=True, exist_ok=True)
    for old in {*parts.glob("*.bin")} - {parts / archive.name for archive in wanted}:
        old.unlink()
    for archive in wanted:
        shutil.copyfile(archive, parts / archive.name)
    sizes = [{"name": archive.name, "bytes": archive.stat().st_size} for archive in wanted]
    (parts / "index.json").write_text(json.dumps(sizes), encoding="utf-8")
    (parts / "stepper.js").write_text(bundle.module("stepper"), encoding="utf-8")
    (parts / "widgets.css").write_text(bundle.stylesheet(), encoding="utf-8")
    (folder / "licences.txt").write_text(licences.text(), encoding="utf-8-sig")  # a host may name no charset


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", lambda app: write(Path(app.outdir, "_static", "run")))
