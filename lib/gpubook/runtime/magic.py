"""The `%%cuda_run` cell magic: `gpubook run` on the cell, with the same options."""

import argparse
import codecs
import shlex
import sys
import tempfile
from subprocess import DEVNULL
from typing import IO, NoReturn, TextIO

from gpubook.errors import Error, KernelFault
from gpubook.runtime import program, request
from gpubook.runtime.builder import cache


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"%%cuda_run: {message}.")


class _Relay:
    """A notebook does not see what a child process prints, so that goes to a file, and is passed on."""

    def __init__(self, file: IO[bytes], target: TextIO) -> None:
        self.file, self._target = file, target
        self._decoder, self._position = codecs.getincrementaldecoder("utf-8")("replace"), 0

    def catch_up(self) -> None:
        self.file.seek(self._position)
        data = self.file.read()
        self._position += len(data)
        print(self._decoder.decode(data), end="", file=self._target, flush=True)


def cuda_run(line: str, cell: str) -> None:
    """A fault is raised once the program has ended, and so is an exit status other than 0."""
    parser = _Parser("%%cuda_run", add_help=False, allow_abbrev=False)
    request.configure(parser)
    try:
        words = shlex.split(line)
    except ValueError as error:
        parser.error(str(error).lower())
    text = "\n" + cell  # the editor counts the magic as line 1
    folder = cache.entry(text, lambda draft: (draft / "cell.cu").write_text(text, "utf-8", "replace"))
    wanted = request.parse(parser, [str(folder / "cell.cu"), "-I.", *words])
    faults: list[KernelFault] = []
    with tempfile.TemporaryFile("a+b") as out, tempfile.TemporaryFile("a+b") as err:
        relays = _Relay(out, sys.stdout), _Relay(err, sys.stderr)

        def say(news: str | KernelFault) -> None:
            for relay in relays:
                relay.catch_up()
            if isinstance(news, KernelFault):
                faults.append(news)
            elif news:
                print(news.replace(f"{folder}/", ""), file=sys.stderr, flush=True)

        try:
            status = program.run(wanted, say, stdin=DEVNULL, stdout=out, stderr=err)
        except Error as error:
            raise type(error)(str(error).replace(f"{folder}/", "")) from None
        finally:
            say("")
    if faults:
        raise KernelFault("\n\n".join(map(str, faults)), faults[0].kind, faults[0].line)
    if status:
        raise Error(f"The program ended with exit status {status}.")
