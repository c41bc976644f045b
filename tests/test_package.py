import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "lib" / "gpubook"


def test_a_folder_of_kernels_has_a_topic_of_the_same_name():
    folders = {path.name for path in (ROOT / "kernels").iterdir() if path.is_dir()}
    topics = {path.parent.name for path in PACKAGE.glob("experiments/*/__init__.py")}
    assert folders - topics == {"ptx"}  # headers that every topic may include


def test_no_two_diagrams_share_a_name():
    names = Counter(path.stem for path in PACKAGE.rglob("*.svg"))
    assert set(names.values()) == {1}, names.most_common(1)


def test_the_wheel_is_whole_and_works_away_from_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("lib", "kernels", "assignments", "chapters"):
        shutil.copytree(
            ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    wanted = {f"{p.relative_to(source / 'lib')}" for p in (source / "lib").rglob("*") if p.is_file()}
    wanted |= {f"gpubook/{p.relative_to(source)}" for p in (source / "kernels").rglob("*") if p.is_file()}
    build = "from setuptools import build_meta; build_meta.build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert wanted - set(wheel.namelist()) == set()
        wheel.extractall(site)

    script = """
import gpubook.cli, gpubook.measure.recording
print(gpubook.measure.recording.own_folder())
gpubook.cli.main(["bench"])
"""
    environment = {**os.environ, "PYTHONPATH": str(site), "GPUBOOK_MODE": "replay"}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert not Path(output.splitlines()[0]).is_relative_to(ROOT)
    assert re.search(r"decode_8b, decode_70b.*: recorded on an NVIDIA H100", output)
