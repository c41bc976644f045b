"""Rewrites the `.loc` directives of Triton's PTX, so that each names only lines of the reader's file."""

import re
from pathlib import PurePath

_FILE = re.compile(r'^\s*\.file\s+(\d+)\s+"([^"]*)".*\n', re.M)
_PLACE = re.compile(r"(?:\.loc|inlined_at)\s+(\d+) (\d+) (\d+)")


def for_listings(ptx: str, filename: str) -> str:
    """Code from elsewhere gets the line that calls it."""
    return _rewritten(ptx, filename, has_callers=False)


def for_emulator(ptx: str, filename: str) -> str:
    """Each directive also has all the calls that led to it, which ptxas would not accept in this form."""
    own = _own_numbers(ptx, filename)
    code = re.sub(r"\.section\s[^{]*\{[^}]*\}", "", _rewritten(ptx, filename, has_callers=True))
    return _FILE.sub(lambda file: file[0] if file[1] in own else "", code)


def _own_numbers(ptx: str, filename: str) -> list[str]:
    """Triton's own files have such names as math.py, and so may the reader's."""
    files = {number: PurePath(path) for number, path in _FILE.findall(ptx)}
    own = PurePath(filename)
    return [n for n, path in files.items() if path == own] or [
        n for n, path in files.items() if path.name == own.name
    ]


def _rewritten(ptx: str, filename: str, has_callers: bool) -> str:
    own, name = _own_numbers(ptx, filename), re.escape(PurePath(filename).name)
    chains: dict[tuple[str, ...], list[str]] = {}
    kept, is_inline_asm = [], False
    for text in ptx.splitlines(keepends=True):
        if text.lstrip().startswith(("// begin inline asm", "// end inline asm")):
            is_inline_asm = "begin" in text
        if not text.lstrip().startswith(".loc\t"):
            kept.append(text)
        elif not is_inline_asm:  # where the lines of the assembly are counted on as if they were Python's
            place, *caller = _PLACE.findall(text)
            chain = [place[1]] * (place[0] in own and place[1] != "0")
            if caller:
                chain += chains.get(caller[0]) or [caller[0][1]] * (caller[0][0] in own)
            else:  # Triton 3.6 has the calls only in a comment
                chain += re.findall(rf"@\[ {name}:([1-9]\d*)", text)
            chains[place] = chain
            if chain:
                callers = "".join(f", inlined_at {own[0]} {line} 0" for line in chain[1:] if has_callers)
                kept.append(f"\t.loc\t{own[0]} {chain[0]} 1{callers}\n")
    return "".join(kept)
