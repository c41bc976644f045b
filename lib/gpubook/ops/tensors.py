"""An op's arrays, whichever library they come from, with the strides that a `Kernel` does not take."""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gpubook.compiler.buffers import as_buffer
from gpubook.compiler.number_types import number_type
from gpubook.errors import LaunchError
from gpubook.gpu import device, launcher
from gpubook.ops.target import FORMATS

_LONGEST_AXIS = 2**30  # kernels count rows and columns in an int


class Tensor(NamedTuple):
    """`memory` is a contiguous array from the first element to the last. Strides count elements."""

    name: str
    memory: Any
    address: int  # as the kernel will find it; only its alignment holds on the emulator
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def T(self) -> "Tensor":
        return self._replace(shape=self.shape[::-1], strides=self.strides[::-1])

    @property
    def has_rows(self) -> bool:
        """Whether neighbours along the last axis are neighbours in memory."""
        return self.strides[-1] == 1 or self.shape[-1] <= 1

    @property
    def has_aligned_rows(self) -> bool:
        """Whether each row starts at its own multiple of 16 bytes."""
        steps = [
            stride * self.dtype.itemsize
            for size, stride in zip(self.shape[:-1], self.strides[:-1], strict=True)
            if size > 1
        ]
        return self.has_rows and self.address % 16 == 0 and all(step and step % 16 == 0 for step in steps)

    def merged(self) -> "Tensor":
        """With as few axes before the last as its strides allow, and at least one."""
        axes: list[tuple[int, int]] = []
        for size, stride in zip(self.shape[:-1], self.strides[:-1], strict=True):
            if axes and axes[-1][1] == size * stride:
                axes[-1] = axes[-1][0] * size, stride
            elif size != 1:
                axes.append((size, stride))
        sizes, strides = zip(*(axes or [(1, 0)]), strict=True)
        return self._replace(shape=(*sizes, self.shape[-1]), strides=(*strides, self.strides[-1]))


def tensor(name: str, value: Any, dtypes: Sequence[str] = tuple(FORMATS)) -> Tensor:
    """An input. One in the CPU's memory is copied to the GPU, if there is one."""
    if _is_torch(value):
        dtype_name = str(value.dtype).removeprefix("torch.")
    elif isinstance(value, np.ndarray) or hasattr(value, "__cuda_array_interface__"):
        dtype_name = str(value.dtype)
    else:
        raise LaunchError(f"`{name}` is a {type(value).__name__}. Pass a NumPy, CuPy or PyTorch array.")
    if dtype_name not in dtypes:
        raise LaunchError(f"`{name}` holds {dtype_name}, and this op takes only {' or '.join(dtypes)} there.")
    dtype, shape = number_type(dtype_name), tuple(value.shape)
    if max(shape, default=0) > _LONGEST_AXIS or math.prod(shape[:-1]) > _LONGEST_AXIS:
        raise LaunchError(f"`{name}` has the shape {shape}, and an op takes at most 2³⁰ rows or columns.")
    memory, strides = _memory_and_strides(name, value, dtype)
    if isinstance(memory, np.ndarray) and device.current():
        with device.explained(), launcher.current_stream():
            memory = device.cupy().asarray(memory.view(np.uint8)).view(dtype)
    return Tensor(name, memory, _address(memory), dtype, shape, strides)


def empty(like: Tensor, shape: tuple[int, ...], dtype: np.dtype[Any] | None = None) -> Tensor:
    """From the allocator of `like`'s library, which knows the stream and any graph that is being captured."""
    dtype = like.dtype if dtype is None else dtype
    with device.explained():
        if _is_torch(like.memory):
            memory = like.memory.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype.name))
        elif isinstance(like.memory, np.ndarray):
            memory = np.zeros(shape, dtype)
        else:
            with launcher.current_stream():
                memory = device.cupy().empty(shape, f"u{dtype.itemsize}").view(dtype)  # it makes no FP8
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return Tensor("out", memory, _address(memory), dtype, shape, strides)


def output(out: Any, shape: tuple[int, ...], dtype: np.dtype[Any], inputs: Sequence[Tensor]) -> Tensor:
    """Where the kernel writes: `out` itself if it is on the GPU, or else a new array."""
    if out is None:
        return empty(inputs[0], shape, dtype)
    given = tensor("out", out, [dtype.name])
    if given.shape != shape:
        raise LaunchError(f"`out` has the shape {given.shape}, and the result has {shape}.")
    if _is_on_host(out):
        if isinstance(out, np.ndarray) and not out.flags.writeable:
            raise LaunchError("`out` is read-only.")
        return empty(given, shape)
    if not math.prod(shape):
        return given
    if not given.has_rows or _overlaps_itself(given):
        raise LaunchError("`out` is a transposed, strided or broadcast view. Its rows must be contiguous.")
    if (rows := given.merged()).strides[-2] >= 2**31 and rows.shape[-2] > 1:
        raise LaunchError("The rows of `out` are 2³¹ numbers apart or more.")
    for other in inputs:
        if (
            given.address < other.address + other.memory.nbytes
            and other.address < given.address + given.memory.nbytes
        ):
            raise LaunchError(
                f"`out` shares memory with `{other.name}`, which would change while it is read."
            )
    return given


def result(written: Tensor, out: Any, first_input: Any) -> Any:
    """`out` if there is one. Otherwise the same kind of array as the first input, on the same device."""
    like = first_input if out is None else out
    if not _is_on_host(like):
        return written.memory if out is None else out
    values = written.memory
    if not isinstance(values, np.ndarray):
        with device.explained(), launcher.current_stream():
            values = values.get()
    if _is_torch(like):
        torch = sys.modules["torch"]
        values = torch.from_numpy(values.view(f"i{values.itemsize}")).view(getattr(torch, values.dtype.name))
    if out is None:
        return values
    out[...] = values
    return out


def same_dtype(*tensors: Tensor) -> None:
    first = tensors[0]
    for other in tensors:
        if other.dtype != first.dtype:
            raise LaunchError(
                f"`{first.name}` holds {first.dtype} and `{other.name}` holds {other.dtype}. Convert one."
            )


def _memory_and_strides(name: str, value: Any, dtype: np.dtype[Any]) -> tuple[Any, tuple[int, ...]]:
    if _is_torch(value):
        if str(value.layout) != "torch.strided":
            raise LaunchError(f"`{name}` has the layout {value.layout}, and an op takes only dense arrays.")
        value = value.detach()
        if value.is_cuda:
            strides = tuple(value.stride())
            return value.as_strided((_span(value.shape, strides),), (1,)), strides
        bits = getattr(sys.modules["torch"], f"int{8 * dtype.itemsize}")
        value = value.cpu().view(bits).numpy().view(dtype)
    is_plain = all(step >= 0 and step % dtype.itemsize == 0 for step in getattr(value, "strides", ()))
    if isinstance(value, np.ndarray):
        value = np.asarray(value if is_plain else value.copy())
        strides = tuple(step // dtype.itemsize for step in value.strides)
        bits = value.view(f"u{dtype.itemsize}")  # as_strided knows only NumPy's own types
        span = np.lib.stride_tricks.as_strided(bits, (_span(value.shape, strides),), (dtype.itemsize,))
        return span.view(dtype), strides
    if not is_plain:
        raise LaunchError(f"`{name}` is a reversed view, with negative strides. Pass a copy.")
    cupy = device.cupy()
    value = cupy.asarray(value)
    strides = tuple(step // dtype.itemsize for step in value.strides)
    return cupy.ndarray((_span(value.shape, strides),), dtype, value.data), strides


def _span(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 1 + sum((size - 1) * step for size, step in zip(shape, strides, strict=True)) if all(shape) else 0


def _overlaps_itself(given: Tensor) -> bool:
    reach = 1
    for stride, size in sorted(zip(given.strides, given.shape, strict=True)):
        if size > 1 and stride < reach:
            return True
        reach += (size - 1) * stride
    return False


def _address(memory: Any) -> int:
    if isinstance(memory, np.ndarray):
        buffer = as_buffer("memory", memory, written=False)
        return buffer.offset if buffer else 0
    return int(memory.data_ptr() if _is_torch(memory) else memory.data.ptr)


def _is_torch(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _is_on_host(value: Any) -> bool:
    return not value.is_cuda if _is_torch(value) else isinstance(value, np.ndarray)


def as_array(given: Tensor) -> Any:
    """A view of it in CuPy, or with no GPU in NumPy."""
    strides = [step * given.dtype.itemsize for step in given.strides]
    if isinstance(given.memory, np.ndarray):
        return np.ndarray(given.shape, given.dtype, given.memory.view(np.uint8), strides=strides)
    cupy = device.cupy()
    memory = cupy.cuda.UnownedMemory(given.address, given.memory.nbytes, given.memory)
    return cupy.ndarray(given.shape, given.dtype, cupy.cuda.MemoryPointer(memory, 0), strides)
