"""Names of GPU architectures, such as sm_90, and which of them can run which code."""

import functools
import re

from gpubook.compiler import choice, toolkit
from gpubook.errors import CompileError, NotInstalled

OLDEST = "sm_75"
EMULATED = "sm_80"
H100 = "sm_90"
_EMBEDDED = {87, 88, 101}  # Tegra chips, for which NVIDIA does not promise that machine code carries over


def number(arch: str) -> int:
    match = re.fullmatch(r"sm_(\d{2,3})a?", arch) if isinstance(arch, str) else None
    if not match:
        raise CompileError(f"{arch!r} is not an architecture. Write one like 'sm_75' or 'sm_90a'.")
    return int(match[1])


@functools.cache
def satisfies(arch: str, needs: str) -> bool:
    """Code for sm_90 runs on later chips too; code for sm_90a runs on that generation alone."""
    return number(arch) == number(needs) if needs.endswith("a") else number(arch) >= number(needs)


def is_emulated(needs: str) -> bool:
    """Code is compiled for `EMULATED` unless it asks for more, and the emulator has all up to Hopper."""
    return satisfies(H100, needs)


def target(arch: str, needs: str) -> str:
    """What to compile for, so that code with these needs runs on `arch`, or else the least that it needs."""
    if needs.endswith("a") or not satisfies(arch, needs):
        return needs
    return arch if choice.is_clang() else compilable(arch) or arch


@functools.cache
def compilable(arch: str) -> str | None:
    """`arch`, or if the compiler is older than it, the newest of its major version that the compiler has.

    Machine code for sm_100 runs on sm_103, but on no chip of another major version.
    """
    try:
        known = toolkit.nvrtc().nvrtcGetSupportedArchs()[1]
    except NotInstalled:
        return arch  # the first compilation says what to install
    wanted = number(arch)
    if wanted in known:
        return arch
    earlier = [one for one in known if one // 10 == wanted // 10 and one < wanted and one not in _EMBEDDED]
    return f"sm_{max(earlier)}" if earlier and wanted not in _EMBEDDED else None


def declared(text: str) -> str:
    """The architecture that a source asks for with a comment such as `// Needs sm_80`."""
    match = re.search(r"^\s*//\s*Needs:?\s+(sm_\d{2,3}a?)\b", text, re.M)
    return match[1] if match else OLDEST
