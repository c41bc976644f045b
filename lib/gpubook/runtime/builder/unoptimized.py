"""A file's device code once more, with -G, from the same preprocessed text.

nvcc names a file's private symbols by a digest of its path, and both builds must use the same names. So its
own command for the device compiler is run again, and not nvcc on an edited copy.
"""

import re
from collections.abc import Callable
from pathlib import Path

from gpubook.compiler.unoptimized import with_shared_types, with_unset_variables_kept
from gpubook.runtime.builder import nvcc
from gpubook.runtime.builder.toolchain import Toolchain, output_of

_SHARED = "__attribute__((shared))"
_MARKER = re.compile(r'# (\d+) "(.*)"')


def compile_unoptimized(tools: Toolchain, log: str, is_own: Callable[[str], bool]) -> str | None:
    """`log` is that of the optimized build. None if the file needs the optimizer to compile."""
    _, *options, source, _, target = nvcc.step(log, "cicc")
    options = [option for option in options if option != "-generate-line-info"]
    command = [str(tools.root / "nvvm/bin/cicc"), "--debug_mode", *options, "-g", "-O0", source, "-o", target]
    text = Path(source).read_text(errors="surrogateescape")
    places = _places(text)

    def attempt(edited: str) -> str | None:
        Path(source).write_text(edited, errors="surrogateescape")
        return nvcc.read_ptx(Path(target)) if output_of(command)[0] else None

    def in_this_text(warning: re.Match[str]) -> str:
        rows = [row for row, place in enumerate(places, 1) if place == (warning[1], int(warning[2]))]
        return "\n".join(f"unit({row}){warning[3]}" for row in rows)

    warnings = re.sub(r"^(.*)\((\d+)\)(: warning #549-D.*\n.*\n.*)", in_this_text, log, flags=re.M)
    lines = with_unset_variables_kept(text, "unit", warnings).split("\n")
    own = {file for file in {file for file, _ in places} if is_own(file)}
    for row, (file, _) in enumerate(places):
        if file in own:
            lines[row] = lines[row].replace(_SHARED, "__shared__")
    edited = with_shared_types("\n".join(lines)).replace("__shared__", _SHARED)
    return attempt(edited) or (attempt(text) if edited != text else None)


def _places(text: str) -> list[tuple[str, int]]:
    """The file and line that each line of preprocessed text came from."""
    places, file, number = [], "", 0
    for line in text.split("\n"):
        if marker := line.startswith("# ") and _MARKER.match(line):
            places.append(("", 0))
            file, number = marker[2], int(marker[1])
        else:
            places.append((file, number))
            number += 1
    return places
