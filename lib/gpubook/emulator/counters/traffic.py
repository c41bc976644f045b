"""What a warp's request costs: sectors in global memory, and passes over the banks in shared memory.

Addresses come as a row of 32 for each warp, with ABSENT for the lanes that take no part.
"""

import numpy as np

from gpubook.emulator.memory.regions import Kind, Site
from gpubook.emulator.ptx.types import Array

ABSENT = -1
SECTOR_BYTES = 32
BANKS = 32
BANK_BYTES = 4


def sectors(addresses: Array) -> int:
    """An aligned access never crosses a sector, so this is the number of different sectors in each row."""
    return int(np.count_nonzero(_first_of_each(np.sort(addresses >> 5, axis=1))))


def bank_conflicts(addresses: Array, site: Site) -> int:
    """The passes beyond those that so many bytes need in any case.

    One pass moves 128 bytes, so a warp's 8-byte accesses are served by halves and its 16-byte ones by
    quarters. Loads are served twice as many at a time where neighbouring lanes ask for the same address.
    """
    size = site.size
    if size <= BANK_BYTES:
        return _extra_passes(addresses >> 2, BANKS)
    units, lanes = addresses // size, BANKS * BANK_BYTES // size
    paired = _are_served_in_pairs(units, site)
    apart, together = units[~paired].reshape(-1, lanes), units[paired].reshape(-1, 2 * lanes)
    return _extra_passes(apart, lanes) + _extra_passes(together, lanes)


def passes(row: Array, site: Site) -> tuple[int | None, ...]:
    """For one warp, the pass in which each lane is served, counted from 0."""
    size = max(site.size, BANK_BYTES)
    units, banks = row // size, BANKS * BANK_BYTES // size
    together = banks * (1 + bool(size > BANK_BYTES and _are_served_in_pairs(units[None], site)[0]))
    found: list[int | None] = []
    for group in units.reshape(-1, together).tolist():
        first = max((number + 1 for number in found if number is not None), default=0)
        wanted = [unit for unit in dict.fromkeys(group) if unit >= 0]
        turns = {unit: sum((unit - u) % banks == 0 for u in wanted[:n]) for n, unit in enumerate(wanted)}
        found += [first + turns[unit] if unit >= 0 else None for unit in group]
    return tuple(found)


def _are_served_in_pairs(units: Array, site: Site) -> Array:
    if site.kind < Kind.WRITE and not site.is_matrix:
        return _are_paired(units, 1) | _are_paired(units, 2)
    return np.zeros(len(units), bool)


def _extra_passes(units: Array, banks: int) -> int:
    """Each row is served together. A bank gives one unit a pass, to all the lanes that want it."""
    if not len(units):
        return 0
    units = np.sort(units.astype(np.int32), axis=1)
    slots = (units & (banks - 1)) + np.arange(0, len(units) * banks, banks)[:, None]
    depth = np.bincount(slots[_first_of_each(units)], minlength=len(units) * banks)
    if depth.max() <= 1:
        return 0
    return int(np.maximum(depth.reshape(-1, banks).max(axis=1) - 1, 0).sum())


def _are_paired(units: Array, distance: int) -> Array:
    partners = units[:, np.arange(units.shape[1]) ^ distance]
    return np.asarray(((units == partners) | (units < 0) | (partners < 0)).all(axis=1))


def _first_of_each(ordered: Array) -> Array:
    is_first = ordered >= 0
    is_first[:, 1:] &= ordered[:, 1:] != ordered[:, :-1]
    return is_first
