"""`kernel[grid](...)` for a Triton kernel, whose block and shared memory are the compiler's choice."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from gpubook import emulator
from gpubook.compiler.buffers import Buffer, Value
from gpubook.compiler.front_ends.triton import DoesNotFit, TritonProgram, require_fit
from gpubook.compiler.geometry import Geometry
from gpubook.compiler.triton import addresses, functions
from gpubook.compiler.triton.configs import Tuning
from gpubook.compiler.triton.pipeline import RuledOut
from gpubook.compiler.triton.specialization import Call
from gpubook.emulator import Trace
from gpubook.errors import LaunchError, NeedsGPU
from gpubook.facts.chips import short_name
from gpubook.gpu import device, timer, transfer, triton_launcher

_NO_SCRATCH = [Value("scratch", bytes(8))] * 2  # every kernel ends in two such pointers


@dataclass(frozen=True)
class TritonLaunch:
    """A kernel with its grid, waiting for arguments. The grid may be a function of those."""

    program: TritonProgram
    grid: Any

    def __call__(self, /, *values: object, **keywords: object) -> None:
        program, gpu = self.program.with_constants(keywords), device.current()
        if gpu:
            self._on_gpu(program, gpu, values)
        else:
            self._emulate(program, values, counted=False, all_faults=False)

    def trace(self, /, *values: object, all_faults: bool = False, **keywords: object) -> Trace:
        """Run on the emulator, even where there is a GPU, and return what the kernel did."""
        trace = self._emulate(self.program.with_constants(keywords), values, True, all_faults)
        if trace is None:
            raise LaunchError("The grid is empty, so there is nothing to trace.")
        return trace

    def _geometry(self, call: Call) -> Geometry | None:
        """None for an empty grid, which Triton takes as nothing to do."""
        grid = self.grid(call.meta) if callable(self.grid) else self.grid
        sizes = tuple(grid) if isinstance(grid, tuple | list) else (grid,)
        if any(isinstance(size, tuple | list) for size in sizes):
            raise LaunchError("Launch a Triton kernel as kernel[grid](...). Its block comes from num_warps.")
        sizes = tuple(getattr(size, "item", lambda size=size: size)() for size in sizes)
        if any(type(size) is int and size == 0 for size in sizes):
            return None
        metadata = call.code.metadata
        geometry = Geometry.parse((sizes, 32 * metadata["num_warps"], metadata["shared"]))
        blocks, (x, y, z) = metadata["num_ctas"], geometry.grid
        is_cooperative = metadata["launch_cooperative_grid"]
        return replace(
            geometry, grid=(x * blocks, y, z), cluster=(blocks, 1, 1), is_cooperative=is_cooperative
        )

    def _emulate(
        self, program: TritonProgram, values: Sequence[object], counted: bool, all_faults: bool
    ) -> Trace | None:
        call, chosen = program.call(None, values)
        require_fit(program.name, call)
        if not (geometry := self._geometry(call)):
            return None
        code = call.code
        if code.metadata["global_scratch_size"]:
            raise NeedsGPU(
                f"For {code.arch}, {program.name} writes tensor maps, which the emulator does not model."
            )
        with transfer.on_host([*call.arguments, *_NO_SCRATCH, *_reached(call)]) as moved:
            trace = emulator.run(code.for_emulator, geometry, moved, counted, code.checked, {}, all_faults)
        settings = (f"{name}={value}" for config in chosen for name, value in config.all_kwargs().items())
        return replace(trace, config=", ".join(settings))

    def _on_gpu(self, program: TritonProgram, gpu: device.Device, values: Sequence[object]) -> None:
        call, _ = program.call(gpu.arch, values, functools.partial(self._fastest, program, gpu))
        with self._ready(program.name, gpu, call) as launch:
            launch()

    @contextlib.contextmanager
    def _ready(self, name: str, gpu: device.Device, call: Call) -> Iterator[triton_launcher.Launcher]:
        require_fit(name, call, gpu.shared_bytes_per_block, f"this {short_name(gpu.name)}")
        if transfer.is_needed(call.buffers) and transfer.is_needed(reached := _reached(call)):
            raise LaunchError(
                f"`{reached[0].name}` holds the address of an array in the CPU's memory, which the GPU "
                "cannot reach. Make that array on the GPU."
            )
        with triton_launcher.prepared(call, self._geometry(call)) as launcher:
            yield launcher

    def _fastest(self, program: TritonProgram, gpu: device.Device, tuning: Tuning) -> Any:
        cache, key = tuning.tuner.cache, tuning.key
        if key not in cache:
            candidates = tuning.candidates()
            cache[key] = (
                candidates[0] if len(candidates) == 1 else self._tune(program, gpu, tuning, candidates)
            )
        return cache[key]

    def _tune(self, program: TritonProgram, gpu: device.Device, tuning: Tuning, candidates: list[Any]) -> Any:
        """Each configuration is timed on the launch's own arrays, which are then put back as they were."""
        seconds, refusal = {}, None
        for index, config in enumerate(candidates):
            try:
                call, _ = program.inside(tuning, config).call(gpu.arch, tuning.values)
                arrays = [*call.buffers, *_reached(call)]
                with transfer.kept(arrays), self._ready(program.name, gpu, call) as launcher:
                    seconds[index] = _time(tuning, config, launcher)
            except (RuledOut, DoesNotFit) as error:
                refusal = error
        if refusal and not seconds:
            raise refusal
        return candidates[min(seconds, key=seconds.__getitem__)]


def _reached(call: Call) -> list[Buffer]:
    if not call.code.lowered.follows_addresses:
        return []
    with transfer.on_host(call.arguments) as moved:
        return addresses.reached(moved)


def _time(tuning: Tuning, config: Any, launcher: triton_launcher.Launcher) -> float:
    tuner, named = tuning.tuner, tuning.named() | config.all_kwargs()
    restore = launcher.restorer([*tuner.reset_to_zero, *tuner.restore_value])

    def work() -> None:
        restore()
        if config.pre_hook:
            config.pre_hook(named)
        if functions.is_given(tuner, "pre_hook"):
            tuner.pre_hook(named)
        launcher()
        if functions.is_given(tuner, "post_hook"):
            tuner.post_hook(named, exception=None)

    return timer.time(work).seconds if launcher.geometry else 0.0
