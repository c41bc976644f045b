"""Holds a launch's outputs against the recorded ones."""

import numpy as np

from hardware_suite import expected
from hardware_suite.case import arrays


def differences(case, arguments):
    """One line for each argument that is not as the GPU left it."""
    recorded, found = expected.outputs(case.name), []
    for place, (ours, before) in enumerate(zip(arrays(arguments), arrays(case.arguments()), strict=True)):
        if isinstance(ours, np.ndarray) and ours.dtype.names is None:
            theirs = recorded[place].view(ours.dtype).reshape(ours.shape) if place in recorded else before
            if (wrong := np.argwhere(~_agree(ours, theirs, case.tolerance))).size:
                first = tuple(wrong[0].tolist())
                found.append(
                    f"argument {place}: {len(wrong)} differ, as at {first}: {ours[first]} for {theirs[first]}"
                )
    return found


def _agree(ours, theirs, tolerance):
    if ours.dtype.kind in "iu":
        return ours == theirs
    with np.errstate(invalid="ignore"):
        ours, theirs = ours.astype(np.float64), theirs.astype(np.float64)
        is_close = np.abs(ours - theirs) < tolerance * np.maximum(np.abs(theirs), 1)
    return is_close | (ours.view(np.uint64) == theirs.view(np.uint64)) | (np.isnan(ours) & np.isnan(theirs))
