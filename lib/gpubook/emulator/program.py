"""A build whose functions are decoded, once each."""

import functools
from collections.abc import Callable

from gpubook.compiler.program import Build
from gpubook.emulator.image import Image
from gpubook.emulator.instructions.translate import translate
from gpubook.emulator.machine.routine import Routine
from gpubook.emulator.ptx import grid_sync
from gpubook.emulator.ptx.syntax import Function


class Program(Image):
    def __init__(self, build: Build, unoptimized: Build | None) -> None:
        super().__init__(build, unoptimized)
        variables, addresses, counts = self.module.variables, self.function_addresses, not self.is_a_trial
        self.routine: Callable[[Function], Routine] = functools.cache(
            lambda function: translate(function, variables, addresses, counts)
        )
        self._by_address = {addresses[function.name]: function for function in self.functions}
        self.kernel = self.routine(self.entry)

    def routine_at(self, address: int) -> Routine | None:
        return self.routine(self._by_address[address]) if address in self._by_address else None


@functools.lru_cache(maxsize=256)
def load(build: Build, unoptimized: Build | None) -> Program:
    return Program(build, unoptimized)


@functools.lru_cache(maxsize=1024)
def syncs_grid(build: Build) -> bool:
    """Whether the kernel needs a cooperative launch."""
    return grid_sync.is_mentioned(build.ptx) and Image(build, None).syncs_grid
