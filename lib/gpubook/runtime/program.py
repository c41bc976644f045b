"""Builds a program and runs it, on the GPU or on the emulator."""

import contextlib
import os
import signal
import socket
import subprocess
from collections.abc import Iterator
from typing import Any

from gpubook.errors import Error
from gpubook.runtime.builder import toolchain
from gpubook.runtime.builder.executable import Executable, build
from gpubook.runtime.builder.toolchain import Toolchain
from gpubook.runtime.host.process import Process
from gpubook.runtime.request import Request
from gpubook.runtime.server import Say, Server
from gpubook.runtime.stand_in import stand_in

_SHELLS_SIGNAL_BASE = 128


def run(request: Request, say: Say, **streams: Any) -> int:
    """Returns the program's own exit status, or 1 after a fault.

    `say` gets all that is ours to tell. `streams` are the program's stdin, stdout and stderr, if not ours.
    """
    gpu = None if request.emulate else toolchain.gpu()
    tools = toolchain.find(gpu)
    executable = build(tools, request, gpu or stand_in())
    for remark in executable.remarks:
        say(remark)
    if not gpu:
        say(f"Launches run on the emulator, as {executable.arch}, with every check on.")
        return _emulate(tools, executable, request, say, streams)
    say(f"Running on the {gpu.name}. To have every access checked, add --emulate.")
    with _started(executable, request, streams) as child:
        return _exit_status(child.wait(), say)


def _emulate(
    tools: Toolchain, executable: Executable, request: Request, say: Say, streams: dict[str, Any]
) -> int:
    ours, theirs = socket.socketpair()
    line = {"pass_fds": [theirs.fileno()], "env": os.environ | {"GPUBOOK_SOCKET": str(theirs.fileno())}}
    with ours, theirs, _started(executable, request, streams | line) as child:
        theirs.close()
        server = Server(tools, executable, Process(ours), say, traced=bool(request.trace))
        with contextlib.closing(server.device.places):
            try:
                server.serve()
            except Error:
                child.wait()  # for it to flush what it has printed
                raise
            finally:
                _write_trace(request, server, say)
        status = child.wait()
    return 1 if server.fault else _exit_status(status, say)


def _write_trace(request: Request, server: Server, say: Say) -> None:
    if request.trace:
        from gpubook.runtime import trace_page  # it loads the whole display library

        trace_page.write(
            request.trace, request.files[0].name, server.device.launcher.traces.values(), server.fault
        )
        say(f"The trace is in {request.trace}.")


@contextlib.contextmanager
def _started(
    executable: Executable, request: Request, more: dict[str, Any]
) -> Iterator[subprocess.Popen[bytes]]:
    """It takes itself to lie beside its source, since programs look for their data from there."""
    name = os.path.join(request.files[0].parent, request.files[0].stem)  # noqa: PTH118, which drops "./"
    try:
        with contextlib.ExitStack() as files:
            if request.input:
                more["stdin"] = files.enter_context(request.input.open("rb"))
            child = subprocess.Popen([name, *request.arguments], executable=executable.path, **more)
    except OSError as error:
        raise Error(f"The program, {executable.path}, cannot be started: {error.strerror}.") from None
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def _exit_status(status: int, say: Say) -> int:
    if status < 0 and -status != signal.SIGPIPE:
        say(f"The program was ended by a signal: {signal.strsignal(-status)}.")
    return status if status >= 0 else _SHELLS_SIGNAL_BASE - status
