"""The `gpubook` command. Each subcommand but `run` is a module with `configure` and `run`."""

import argparse
import importlib
import json
import os
import sys
from collections.abc import Sequence

from gpubook.cli import run
from gpubook.cli.report import Report
from gpubook.errors import Error

# Loaded only when needed, since a program that is run should start at once.
COMMANDS = ("doctor", "record", "bench", "probe", "decode", "roofline", "check", "grade", "bundle")


def _report(words: Sequence[str]) -> tuple[Report, bool]:
    """And whether it is wanted as JSON."""
    parser = argparse.ArgumentParser(prog="gpubook", description="The tools of GPUs, Measured.")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("run", help=run.__doc__)
    modules = {name: importlib.import_module(f"gpubook.cli.{name}") for name in COMMANDS}
    for name, module in modules.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.add_argument("--json", action="store_true", help="print JSON, for a program to read")
        module.configure(command)
    options = parser.parse_args(words)
    return modules[options.command].run(options), options.json


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        if words[:1] == ["run"]:
            return run.main(words[1:])
        report, as_json = _report(words)
    except Error as error:
        print(f"gpubook {words[0]}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    text = json.dumps(report.data, indent=2) if as_json else report.text
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(text.encode(encoding, errors="replace").decode(encoding), flush=True)
    except BrokenPipeError:  # as after `| head`; Python would otherwise try again when it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return report.status
