"""One launch of the suite."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import gpubook as gb
from gpubook.compiler.tensor_maps import TensorMap

KERNELS = Path(__file__).parent / "kernels"


@dataclass(frozen=True)
class Case:
    """`source` is a file in kernels/ and a kernel in it, or a Numba function. `arguments` makes fresh ones.

    Floats must agree to `tolerance`, relative to their size or to 1 if they are smaller; with 0, bit for bit.
    """

    name: str
    source: object
    launch: tuple
    arguments: Callable[[], tuple]
    tolerance: float = 0
    options: tuple = ()

    @property
    def kernel(self):
        return _kernel(self.source, self.options)

    def outputs(self, arguments):
        """The arrays that a launch has changed, as bytes, by their place among the arguments."""
        pairs = enumerate(zip(arrays(arguments), arrays(self.arguments()), strict=True))
        return {
            place: np.frombuffer(after.tobytes(), np.uint8)
            for place, (after, before) in pairs
            if isinstance(after, np.ndarray) and after.tobytes() != before.tobytes()
        }


def arrays(arguments):
    """The same, with its array in place of each surface. A tensor map holds an address, and is left out."""
    values = (None if isinstance(value, TensorMap) else value for value in arguments)
    return [value.texels if isinstance(value, gb.Surface) else value for value in values]


@functools.cache
def _kernel(source, options):
    if isinstance(source, tuple):
        return gb.Kernel.load(KERNELS / source[0], name=source[1], options=options)
    return gb.Kernel(source)


def in_file(file):
    def case(kernel, launch, arguments, tolerance=0, name=None, options=()):
        return Case(name or kernel, (file, kernel), launch, arguments, tolerance, options)

    return case
