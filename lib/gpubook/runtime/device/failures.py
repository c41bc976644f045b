"""The ways in which a call can go wrong."""

import enum
from collections.abc import Iterable


class Code(enum.IntEnum):
    """The values of cudaError_t that the emulator returns."""

    SUCCESS = 0
    INVALID_VALUE = 1
    MEMORY_ALLOCATION = 2
    INVALID_PITCH = 12
    INVALID_SYMBOL = 13
    INVALID_CHANNEL_DESCRIPTOR = 20
    INVALID_MEMCPY_DIRECTION = 21
    INVALID_DEVICE = 101
    UNSUPPORTED_LIMIT = 215
    PEER_ACCESS_UNSUPPORTED = 217
    INVALID_RESOURCE_HANDLE = 400
    ILLEGAL_STATE = 401
    NOT_READY = 600
    ILLEGAL_ADDRESS = 700
    LAUNCH_OUT_OF_RESOURCES = 701
    ASSERT = 710
    HOST_MEMORY_ALREADY_REGISTERED = 712
    HOST_MEMORY_NOT_REGISTERED = 713
    MISALIGNED_ADDRESS = 716
    LAUNCH_FAILURE = 719
    COOPERATIVE_LAUNCH_TOO_LARGE = 720
    CAPTURE_UNSUPPORTED = 900
    CAPTURE_INVALIDATED = 901
    CAPTURE_UNJOINED = 904
    CAPTURE_IMPLICIT = 906
    GRAPH_UPDATE_FAILURE = 910
    INVALID_CLUSTER_SIZE = 912


class CudaError(Exception):
    """A call fails as it would on a GPU, and a correct program may expect that. `why` is for the reader."""

    def __init__(self, code: Code, why: str = "") -> None:
        self.code, self.why = code, why


class Mistake(Exception):
    """A fault of the host's code. With a `code` the program is told, as on a GPU; without, it is stopped.

    `about` are the allocations to describe after it.
    """

    def __init__(
        self, title: str, what: str, advice: str = "", code: Code | None = None, about: Iterable[object] = ()
    ) -> None:
        self.title, self.what, self.advice, self.code, self.about = title, what, advice, code, tuple(about)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
