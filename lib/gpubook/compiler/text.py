"""CUDA C++ text: reading it, cleaning it, and cutting it into tokens."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

from gpubook.errors import CompileError
from gpubook.text import decoded

MAX_SOURCE_BYTES = 1 << 20

# What is never closed runs to the end, so that the text is not searched again from each opening.
_COMMENT = r"//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)"
_RAW_STRING = r'\b(?:u8|[uUL])?R"(?P<fence>\w*)\(.*?(?:\)(?P=fence)"|\Z)'
_LITERAL = _RAW_STRING + r"""|(?<!\\)"(?:\\.|[^"\\\n])*"|(?<![\w\\])'(?:\\.|[^'\\\n])*'"""
_COMMENT_OR_LITERAL = re.compile(f"(?P<comment>{_COMMENT})|{_LITERAL}", re.S)
_CURLY_STRING = r"[“”„](?P<curly>(?:\\.|[^“”\"\\\n])*)[“”\"]"
_PASTED = re.compile(f"{_COMMENT}|{_LITERAL}|{_CURLY_STRING}|(?P<odd>[^\\x00-\\x7f])", re.S)
_OPERATOR = r"<<=|>>=|\.\.\.|->|::|##|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^<>=!]="
_TOKEN = re.compile(f"{_LITERAL}|[\\w.]+|{_OPERATOR}|\\S", re.S)

# What word processors, slides and web pages put in place of the characters that C++ knows.
_PLAIN = {
    **dict.fromkeys("‘’‚", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("\u2212\u2010\u2011\u2012\u2013", "-"),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad", ""),
    "\u2217": "*",
}

_edited: dict[Path, str] = {}


@contextlib.contextmanager
def edited(path: Path, text: str) -> Iterator[None]:
    """Meanwhile the file is read as this text, whether it is loaded or included. Nothing is written."""
    _edited[path.resolve()] = text
    try:
        yield
    finally:
        del _edited[path.resolve()]


def read_text(path: Path) -> str:
    """A source file's text, however an editor encoded it."""
    if _edited and path.resolve() in _edited:
        return _edited[path.resolve()]
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_SOURCE_BYTES + 1)
    except OSError as error:
        raise CompileError(f"Cannot read {path}: {error.strerror}.") from None
    if len(raw) > MAX_SOURCE_BYTES:
        raise CompileError(f"{path} is larger than the limit of 1 MiB of source.")
    return decoded(raw)


def clean(text: str) -> str:
    """Undo what pasting does to code. Comments, string contents and line numbers stay as they are."""

    def plain(match: re.Match[str]) -> str:
        if match["curly"] is not None:
            return f'"{match["curly"]}"'
        if odd := match["odd"]:
            return " " if odd.isspace() else _PLAIN.get(odd, odd)
        return match[0]

    return _PASTED.sub(plain, re.sub(r"\r\n?", "\n", text).rstrip("\x1a"))


def blank(text: str) -> str:
    """Spaces in place of all but the ends of lines."""
    return re.sub(r"[^\n]", " ", text)


def without_comments(text: str) -> str:
    """The text with comments blanked out, so that positions in it stay valid."""
    return _COMMENT_OR_LITERAL.sub(lambda m: blank(m[0]) if m["comment"] else m[0], text)


def only_code(text: str) -> str:
    """Like `without_comments`, and each literal is a run of quotes, so that no bracket in it is counted."""
    return _COMMENT_OR_LITERAL.sub(lambda m: re.sub(r"[^\n]", " " if m["comment"] else '"', m[0]), text)


def tokens(text: str) -> list[str]:
    joined = text.replace("\\\n", "")
    bare = _COMMENT_OR_LITERAL.sub(lambda m: " " if m["comment"] else m[0], joined)
    found: list[str] = []
    for index, part in enumerate(re.split(r"^[ \t]*(#.*)$", bare, flags=re.M)):
        words = [match[0] for match in _TOKEN.finditer(part)]
        if index % 2:
            # Layout has meaning in a directive: where it ends, and `F(x)` against `F (x)`.
            words.append("\n(" if re.match(r"#\s*define\s+\w+\(", part) else "\n")
        found += words
    return found
