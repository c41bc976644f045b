"""Reads and writes what the GPU did. Only tools/emulator_record.py writes it."""

import functools
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

FORMAT = 1
FOLDER = Path(__file__).parent / "recorded"


def write(folder, facts, outputs):
    """`facts` has the device, the date, the counters and the sanitizer's verdicts."""
    folder.mkdir(exist_ok=True)
    parts = []
    for key, value in {"format": FORMAT, **facts}.items():
        if isinstance(value, dict):  # a line for each case keeps differences readable
            value = ",\n".join(f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in value.items())
            parts.append(f' "{key}": {{\n{value}\n }}')
        else:
            parts.append(f' "{key}": {json.dumps(value)}')
    (folder / "facts.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")
    arrays = {f"{name}#{place}": data for name, found in outputs.items() for place, data in found.items()}
    np.savez_compressed(folder / "outputs.npz", **arrays)


@functools.cache
def facts():
    found = json.loads((FOLDER / "facts.json").read_text())
    assert found["format"] == FORMAT, "Record again with tools/emulator_record.py."
    return found


def counters(name):
    return facts()["counters"][name]


@functools.cache
def all_outputs(folder=FOLDER):
    found = defaultdict(dict)
    with np.load(folder / "outputs.npz") as arrays:
        for key in arrays:
            name, place = key.split("#")
            found[name][int(place)] = arrays[key]
    return dict(found)


def outputs(name):
    folders = [path.parent for path in sorted(FOLDER.rglob("outputs.npz"))]
    return {name: found for folder in folders for name, found in all_outputs(folder).items()}[name]
