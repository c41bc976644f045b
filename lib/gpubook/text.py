"""From a path to the text of a user's file, however an editor or a spreadsheet saved it."""

import json
import os
from pathlib import Path

from gpubook.errors import Error


def read_text(path: str | os.PathLike[str], max_bytes: int, what: str) -> str:
    """The text, with "\\n" ending its lines. `what` names the file that is wanted: "a config.json"."""
    name = printable(os.fspath(path))
    try:
        file = Path(path).expanduser()
        if file.is_dir():
            raise Error(f"{name} is a folder, not {what}.")
        # A pipe has no size to ask for, so the limit is applied by reading.
        with file.open("rb") as stream:
            data = stream.read(max_bytes + 1)
    except FileNotFoundError:
        raise Error(f"There is no file {name}.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise Error(f"{name} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > max_bytes:
        raise Error(f"{name} is larger than {max_bytes / 1e6:.3g} MB, the limit for {what}.")
    text = decoded(data)
    if "\0" in text:
        raise Error(f"{name} is a binary file, not {what}.")
    if not text.strip():
        raise Error(f"{name} is empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decoded(data: bytes) -> str:
    """Unicode in any of its encodings, or else what Windows programs write when not asked for Unicode."""
    from bs4.dammit import UnicodeDammit  # it tries these in order, where a detector would guess

    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"]).unicode_markup or ""


def printable(text: str, longest: int = 200) -> str:
    """A user's text, made fit for a message of one line."""
    shown = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text[:longest])
    return shown + "..." * (len(text) > longest)
