"""Build a whole CUDA program, and run it on the GPU or with its launches on the emulator."""

import argparse
import sys
from collections.abc import Sequence

from gpubook.runtime import request


def main(words: Sequence[str]) -> int:
    """Unlike the other commands it prints no report, since standard output is the program's."""
    usage = "%(prog)s [options] FILE... [-- ARGUMENTS]"
    parser = argparse.ArgumentParser("gpubook run", usage, __doc__, allow_abbrev=False)
    request.configure(parser)
    wanted = request.parse(parser, words)
    from gpubook.runtime import program

    return program.run(wanted, lambda text: print(f"gpubook run: {text}", file=sys.stderr, flush=True))
