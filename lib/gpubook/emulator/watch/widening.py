"""Joins the pieces in which unoptimized code moves a `float2` or a struct, as the optimizer does.

In pieces they would show sectors and bank conflicts that the kernel does not have.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gpubook.emulator.watch.steps import Step, WarpAccess, WatchedArray

_WIDTHS = (16, 8, 4, 2)


def has_pieces(steps: Sequence[Step], arrays: Sequence[WatchedArray]) -> bool:
    """Whether any two accesses could be parts of one."""
    pieces = defaultdict(set)
    for access in _accesses(steps):
        pieces[_request(access, arrays, _WIDTHS[0])].add(access.offsets)
    return any(len(found) > 1 for found in pieces.values())


def widened(
    steps: Sequence[Step], optimized: Sequence[Step], arrays: Sequence[WatchedArray], blamed: Sequence[Step]
) -> list[Step]:
    """The first piece of each wide request takes its place, and the others go. It changes the steps."""
    made = {_request(access, arrays, access.size): access for access in _accesses(optimized)}
    seen: dict[object, set[object]] = defaultdict(set)
    kept: list[Step] = []
    for position, step in enumerate(steps):
        step.number -= position - len(kept)
        if (piece := step.access) and _request(piece, arrays, piece.size) not in made:
            wider = (_request(piece, arrays, width) for width in _WIDTHS if width > piece.size)
            if request := next(filter(made.__contains__, wider), None):
                if piece.offsets in seen[request]:  # a loop has come round again
                    seen[request].clear()
                is_shown = not seen[request] or any(step is other for other in blamed)
                seen[request].add(piece.offsets)
                step.access = made[request] if is_shown else None
                if not is_shown and (kept[-1].line, kept[-1].mask) == (step.line, step.mask):
                    continue
        kept.append(step)
    return kept


def _accesses(steps: Sequence[Step]) -> Iterator[WarpAccess]:
    return (step.access for step in steps if step.access)


def _request(access: WarpAccess, arrays: Sequence[WatchedArray], width: int) -> tuple[object, ...]:
    """Equal for the accesses that lie inside one request of this width."""
    places = (
        None
        if array is None or offset is None
        else (arrays[array].name, (arrays[array].skew + offset) // width)
        for array, offset in zip(access.arrays, access.offsets, strict=True)
    )
    return access.operation, width, *places
