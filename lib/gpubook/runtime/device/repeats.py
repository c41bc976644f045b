"""Spares the emulator a launch that it has already run on the same bytes, as in a loop that times a kernel.

The emulator is deterministic. If the arguments, and every byte that the launch read, are as they were, it
would do all the same again, faults and printing included.
"""

from collections import OrderedDict
from dataclasses import dataclass, replace

import numpy as np

from gpubook.emulator.memory.regions import Kind
from gpubook.emulator.ptx.types import Array
from gpubook.runtime.device.heap import Effect, LaunchHeap

_MOST_BYTES = 1 << 29


@dataclass
class Outcome:
    """`inputs` has, for each effect, the bytes that the launch found, and which of them had been written."""

    effects: list[Effect]
    inputs: list[tuple[Array, Array | None]]
    printed: str
    _settled_at: list[int] | None = None

    @property
    def is_settled(self) -> bool:
        """Whether a repeat has changed nothing, and nothing has been stored in its allocations since."""
        used = [effect.allocation for effect in self.effects]
        is_ours = not any(allocation.is_on_host or allocation.freed for allocation in used)
        return is_ours and self._settled_at == [allocation.stores for allocation in used]

    def settle(self) -> None:
        self._settled_at = [effect.allocation.stores for effect in self.effects]

    def still_holds(self) -> bool:
        for effect, (data, is_written) in zip(self.effects, self.inputs, strict=True):
            if effect.allocation.freed:
                return False
            now, is_written_now = effect.allocation.load(effect.address, len(data))
            differs = now != data
            if is_written_now is not None:
                differs |= ~is_written_now if is_written is None else is_written & ~is_written_now
            if any((differs & mask).any() for kind, mask in effect.masks.items() if kind is not Kind.WRITE):
                return False
        return True

    def changes_nothing(self) -> bool:
        for effect in self.effects:
            now, _ = effect.allocation.load(effect.address, len(effect.after))
            if (
                Kind.UPDATE in effect.masks
                or ((now != effect.after) & effect.masks.get(Kind.WRITE, False)).any()
            ):
                return False
        return True


class Repeats:
    def __init__(self) -> None:
        self._outcomes: OrderedDict[object, Outcome] = OrderedDict()

    def recall(self, key: object) -> Outcome | None:
        outcome = self._outcomes.get(key)
        return outcome if outcome and (outcome.is_settled or outcome.still_holds()) else None

    def remember(self, key: object, heap: LaunchHeap, printed: str) -> Outcome:
        effects, inputs = [], []
        for effect in heap.effects():
            start = effect.address - effect.allocation.origin
            data, is_written = (
                heap.before.get(effect.allocation, effect.allocation.data),
                effect.allocation.is_written,
            )
            part = slice(start, start + len(effect.after))
            inputs.append((data[part].copy(), None if is_written is None else is_written[part].copy()))
            masks = {kind: np.array(mask) for kind, mask in effect.masks.items()}
            effects.append(replace(effect, masks=masks, after=effect.after.copy()))
        self._outcomes.pop(key, None)
        outcome = Outcome(effects, inputs, printed)
        if heap.is_exact:
            self._outcomes[key] = outcome
        while len(self._outcomes) > 256 or self._bytes() > _MOST_BYTES:
            self._outcomes.popitem(last=False)
        return outcome

    def _bytes(self) -> int:
        effects = (effect for outcome in self._outcomes.values() for effect in outcome.effects)
        return sum(len(effect.after) * (2 + len(effect.masks)) for effect in effects)
