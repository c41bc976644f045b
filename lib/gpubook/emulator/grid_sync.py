"""How large a cooperative launch can be."""

from gpubook.models.occupancy import occupancy

_SMS = 132  # an H100's
_FEWEST_REGISTERS = 16


def most_blocks(threads: int, shared_bytes: int) -> int:
    """On an H100. It may hold fewer, since PTX does not say how many registers a thread will have."""
    return _SMS * occupancy(threads, _FEWEST_REGISTERS, shared_bytes).blocks
