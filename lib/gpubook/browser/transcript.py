"""What a run prints and shows, in order, and no more of it than a page can hold."""

import io
from typing import Any

from gpubook.errors import Error

MOST_CHARACTERS = 50_000
MOST_OUTPUTS = 200


class Transcript(io.TextIOBase):
    def __init__(self) -> None:
        self.outputs: list[dict[str, Any]] = []
        self._room = MOST_CHARACTERS

    def write(self, text: str) -> int:
        if self._room > 0 and text:
            if not self.outputs or self.outputs[-1]["type"] != "text":
                self.outputs.append({"type": "text", "text": ""})
            self.outputs[-1]["text"] += text[: self._room]
            self._room -= len(text)
            if self._room <= 0:
                self.outputs.append(
                    {"type": "note", "text": f"Printing stops at {MOST_CHARACTERS:,} characters."}
                )
        return len(text)

    def show(self, outputs: list[dict[str, Any]]) -> None:
        if len(self.outputs) >= MOST_OUTPUTS:
            raise Error(f"The page shows at most {MOST_OUTPUTS} outputs for one run.")
        self.outputs += outputs
