"""Loads every CUDA file under some folders with `gb.Kernel`, unedited, and counts those that compile.

    python tools/try_files.py FOLDER... [-I FOLDER]

A file counts if it defines kernels. It loads if they all compile and the first one's parameters are known.
Templates are compiled only in the instances that the file's own code spells out in full.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

import gpubook as gb
from gpubook.compiler import whole_file
from gpubook.compiler.front_ends.cuda import CudaProgram, kernel_names
from gpubook.compiler.source import Source
from gpubook.compiler.text import only_code, read_text

DEFINES_A_KERNEL = re.compile(r"__global__[^;]*\{")
PLAIN_INSTANCE = re.compile(r"\w+ ?<(?:[\s,]|\d+|float|double|int|unsigned|true|false)*>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("-I", dest="includes", action="append", default=[])
    given = parser.parse_args()
    options = tuple(f"-I{folder}" for folder in given.includes)
    for folder in given.folders:
        counts: Counter[bool] = Counter()
        for path in sorted(folder.rglob("*.cu")) if folder.is_dir() else [folder]:
            if DEFINES_A_KERNEL.search(only_code(read_text(path))):
                counts[loads(path, options)] += 1
        print(f"== {folder}: {counts[True]} of {counts.total()}", flush=True)


def loads(path: Path, options: tuple[str, ...]) -> bool:
    try:
        source = Source.from_text(read_text(path), path.name, path.parent, options)
        instances = [name for names in whole_file.templates(source).values() for name in names]
        names = [*kernel_names(source)[:1], *list(filter(PLAIN_INSTANCE.fullmatch, instances))[:1]]
        for name in names:
            assert CudaProgram(source, name).parameters is not None
        if not names and not whole_file.templates(source):
            raise gb.CompileError("No kernel was found.")
    except gb.Error as error:
        print(path, *str(error).splitlines()[:4], sep="\n    ", flush=True)
        return False
    return True


if __name__ == "__main__":
    main()
