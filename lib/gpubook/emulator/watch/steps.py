"""A watched warp, as plain data."""

from dataclasses import asdict, dataclass
from typing import Any

PerLane = tuple[int | None, ...]  # None for a lane that takes no part


@dataclass(frozen=True)
class WatchedArray:
    """How an array's bytes are named: elements of `item` bytes, with `members` at these offsets in each.

    It has `size` bytes, and starts `skew` bytes into a 128-byte line. `shape` is empty if it takes one index.
    """

    name: str
    space: str
    size: int
    skew: int
    item: int
    shape: tuple[int, ...] = ()
    members: tuple[tuple[int, str], ...] = ()
    is_scalar: bool = False
    is_python: bool = False

    def element(self, offset: int, size: int) -> str:
        """As the source would have it, such as `tile[3][0]` or `points[7].y`."""
        index, rest = divmod(offset, self.item)
        indices = [index]
        for length in reversed(self.shape[1:] if index >= 0 else ()):
            indices[:1] = divmod(indices[0], length)
        subscript = (", " if self.is_python else "][").join(map(str, indices))
        name = self.name if self.is_scalar and not index else f"{self.name}[{subscript}]"
        if size < self.item and rest in dict(self.members):
            return f"{name}.{dict(self.members)[rest]}"
        return f"{name} + {rest} B" if rest else name


@dataclass(frozen=True)
class WarpAccess:
    """One request, of `size` bytes per lane. `operation` is "load", "store", "atomic" or "copy".

    Each lane has an index into the watch's `arrays`, and an offset in bytes. In shared memory it has the pass
    that serves it too. `cost` is in sectors, or in extra passes. Only loads and stores have one.
    """

    space: str
    operation: str
    size: int
    arrays: PerLane
    offsets: PerLane
    passes: PerLane
    cost: int


@dataclass
class Step:
    """The lanes in `mask` run one line, or the part of it that makes one access. `number` counts from 1.

    `event` is "barrier", "end", or the name of an instruction for the whole warp, such as "a shuffle".
    A loop that stays on its line, with the same lanes and no access, is one step of so many `rounds`.
    """

    number: int
    line: int
    mask: int
    access: WarpAccess | None = None
    event: str = ""
    rounds: int = 0


@dataclass(frozen=True)
class WarpSteps:
    """`block` is its blockIdx, and `threads` has the threadIdx of each lane that exists, as text.

    Where the steps' numbers jump, some were left out. It `is_cut` if the warp went on after the last.
    """

    block: str
    warp: int
    threads: tuple[str, ...]
    steps: tuple[Step, ...]
    is_cut: bool


@dataclass(frozen=True)
class Party:
    """A thread that a fault names: by its places in the watch's `warps`, in that warp's steps, and in it."""

    warp: int
    step: int
    lane: int


@dataclass(frozen=True, repr=False)
class Watch:
    """What some warps did, step by step. In a notebook it shows itself, and can be stepped through.

    `source` has numbered lines. With a `fault`, the steps end where its `parties` are: two for a race, in the
    order in which it names them. The view opens at `step` of the first warp.
    """

    name: str
    source: tuple[tuple[int, str], ...]
    arrays: tuple[WatchedArray, ...]
    warps: tuple[WarpSteps, ...]
    warps_per_block: int
    is_optimized: bool
    step: int = 0
    fault: str = ""
    parties: tuple[Party, ...] = ()

    @property
    def steps(self) -> tuple[Step, ...]:
        """Those of the first warp, which is the only one unless a fault names two."""
        return self.warps[0].steps

    def state(self) -> dict[str, Any]:
        """The widget's settings, as JSON would give them back."""
        return {"step": self.step, "shown": 0, "_run": _compact(asdict(self))}

    def __repr__(self) -> str:
        warps = " and ".join(f"warp {warp.warp} of block {warp.block}" for warp in self.warps)
        return f"{self.name}: the steps of {warps}, emulated"


def _compact(value: Any, key: str = "") -> Any:
    """A step's empty fields are dropped, and numbers that rise evenly from lane to lane become a rule."""
    if isinstance(value, dict):
        optional = ("access", "event", "rounds")
        return {name: _compact(item, name) for name, item in value.items() if item or name not in optional}
    if not isinstance(value, tuple):
        return value
    if key in ("arrays", "offsets", "passes") and value and all(isinstance(item, int) for item in value):
        first, stride = value[0], value[1] - value[0]
        if value == tuple(first + stride * lane for lane in range(len(value))):
            return {"first": first, "stride": stride}
    return [_compact(item) for item in value]
