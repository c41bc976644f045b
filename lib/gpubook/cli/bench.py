"""Time the book's best kernels beside their peers, or show the H100's recording."""

import argparse
import dataclasses

from gpubook.cli.report import Report, columns
from gpubook.errors import Error
from gpubook.experiments.bench import BENCHMARKS, Row, row
from gpubook.show import units


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rows", nargs="*", metavar="ROW", help=f"any of {', '.join(BENCHMARKS)} (default: all)"
    )


def run(options: argparse.Namespace) -> Report:
    if unknown := [name for name in options.rows if name not in BENCHMARKS]:
        raise Error(f"There is no row called {unknown[0]!r}. The rows are: {', '.join(BENCHMARKS)}.")
    rows = [row(name) for name in options.rows or BENCHMARKS]
    table = [("row", "work", "ours", "peer", "its time", "ratio", "worst", "beside it"), *map(_cells, rows)]
    origins = [
        f"{', '.join(r.name for r in rows if r.origin == origin)}: {origin}."
        for origin in dict.fromkeys(r.origin for r in rows)
    ]
    data = {
        "device": next((r.device for r in rows if r.live), rows[0].device),
        "live": all(r.live for r in rows),
        "rows": [dataclasses.asdict(r) for r in rows],
    }
    tables = [columns(table)]
    if len(rows) == 1 and rows[0].shapes:
        tables += ["", columns([("shape", "ratio"), *((s, f"{x:.3f}") for s, x in rows[0].shapes.items())])]
    meaning = "The ratio is the peer's time over ours."
    if any(r.shapes for r in rows):
        meaning += " Over many shapes, it and the times are geometric means."
    return Report(data, "\n".join([*tables, "", meaning, *origins]))


def _cells(r: Row) -> tuple[str, ...]:
    ours, theirs = units.seconds(r.seconds), units.seconds(r.peer_seconds)
    beside = ", ".join(f"{rival} {ratio:.3f}" for rival, ratio in r.beside.items())
    return r.name, r.work, ours, r.peer, theirs, f"{r.ratio:.3f}", f"{r.worst:.3f}" * bool(r.shapes), beside
