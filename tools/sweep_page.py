"""Runs the book's kernels in the page, in Chromium with no network, and holds them to NVRTC and the H100.

    python tools/sweep_page.py                   all: exercise, launch, request, fault, cell and assignment
    python tools/sweep_page.py exercise/disc     those whose names start so

It goes on where it stopped, and tries again whatever was wrong. It fails if a verdict or an output is wrong.
Other counts, and other words for the same verdict, are only listed.
"""

import argparse
import dataclasses
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import page_driver
from page_subjects import Subject, subjects


def sweep(pending: dict[str, Subject], log: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        page_driver.served(page_driver.write_site(Path(folder))) as address,
        page_driver.chromium() as browser,
    ):
        page = browser.new_page()
        page.goto(address)
        seconds = []

        def run(**request: Any) -> dict[str, Any]:
            reply = page_driver.run(page, **request)
            seconds.append(round(reply.get("seconds", 0), 1))
            return reply

        for name, subject in pending.items():
            finding = dataclasses.asdict(subject(run))
            with log.open("a", encoding="utf-8") as file:
                print(json.dumps([name, finding | {"seconds": seconds[-1]}]), file=file)


def found(log: Path) -> dict[str, Any]:
    return dict(map(json.loads, log.read_text(encoding="utf-8").splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("starts", nargs="*", default=[""])
    parser.add_argument("--log", type=Path, default=page_driver.ROOT / "_build" / "page-sweep.jsonl")
    parser.add_argument("--report", action="store_true", help="run nothing, and list what the log has")
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.touch()
    chosen = {name: one for name, one in subjects().items() if name.startswith(tuple(options.starts))}
    right = {name for name, finding in found(options.log).items() if not finding["wrong"]}
    if not options.report and chosen.keys() - right:
        sweep({name: one for name, one in chosen.items() if name not in right}, options.log)

    findings = {name: finding for name, finding in found(options.log).items() if name in chosen}
    for name, finding in findings.items():
        for label, key in (("WRONG", "wrong"), ("differs", "notes")):
            for text in finding[key]:
                print(f"{label} {name}\n  {text}")
    right = {name for name, finding in findings.items() if not finding["wrong"]}
    total, ran, good = (Counter(name.split("/")[0] for name in names) for names in (chosen, findings, right))
    for kind, count in total.items():
        print(f"{kind}: {good[kind]} right of {ran[kind]} run, of {count}")
    sys.exit(good != total)


if __name__ == "__main__":
    main()
