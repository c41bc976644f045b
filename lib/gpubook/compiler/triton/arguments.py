"""A launch's values as Triton's specializer wants to see them, and then as the kernel receives them."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpubook.compiler import tensor_maps
from gpubook.compiler.arguments import bind_one
from gpubook.compiler.buffers import Argument, Buffer, as_buffer
from gpubook.compiler.number_types import number_type
from gpubook.compiler.program import Parameter
from gpubook.compiler.triton.functions import is_a
from gpubook.errors import LaunchError

_NUMBERS = {
    **{f"{sign}{bits}": f"{'u' * (sign == 'u')}int{bits}" for sign in "iu" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{"i1": "bool_", "u1": "bool_", "bf16": "bfloat16"},
}


@dataclass(frozen=True, eq=False)
class Pointer:
    """Triton asks an array only for its type and address. It compiles other code for an aligned one."""

    buffer: Buffer
    dtype: Any

    def data_ptr(self) -> int:
        return self.buffer.offset


def stand_in(name: str, value: Any, is_constexpr: bool) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        items = [stand_in(f"{name}[{i}]", item, is_constexpr) for i, item in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if isinstance(value, int) and not is_constexpr and not -(2**63) <= value < 2**64:
        raise LaunchError(f"Argument `{name}` does not fit in 64 bits.")
    if value is None or isinstance(value, int | float | str):
        return value
    if is_a(value, "TensorDescriptor"):
        descriptor = copy.copy(value)
        descriptor.base = stand_in(name, value.base, is_constexpr)
        return descriptor
    is_reinterpreted = is_a(value, "TensorWrapper")
    array = value.base if is_reinterpreted else value
    is_read_only = isinstance(array, np.ndarray) and not array.flags.writeable
    if buffer := as_buffer(name, array, written=not is_read_only, strided=True):
        if is_constexpr:
            raise LaunchError(f"Argument `{name}` is declared tl.constexpr, but was given an array.")
        return Pointer(buffer, value.dtype if is_reinterpreted else _element_type(buffer))
    if is_constexpr or any(is_a(value, kind) for kind in ("constexpr", "JITCallable")):
        return value
    raise LaunchError(
        f"Argument `{name}` is a {type(value).__name__}. Pass a NumPy, CuPy or PyTorch array, a number or "
        "a tuple, or declare it tl.constexpr."
    )


def flatten(
    signature: Mapping[str, Any], values: Mapping[str, Any], layouts: Sequence[Mapping[str, Any]]
) -> list[Argument]:
    """There are `layouts` only where descriptors are the TMA's. Elsewhere they become pointers and sizes."""
    remaining = iter(layouts)
    return [
        part for name, type_ in signature.items() for part in _parts(name, type_, values[name], remaining)
    ]


def _element_type(buffer: Buffer) -> np.dtype[Any]:
    from triton._utils import type_canonicalisation_dict

    if str(buffer.dtype) not in type_canonicalisation_dict:
        raise LaunchError(f"Triton has no type for argument `{buffer.name}`, which holds {buffer.dtype}.")
    return buffer.dtype


def _parts(name: str, type_: Any, value: Any, layouts: Iterator[Mapping[str, Any]]) -> Iterator[Argument]:
    if isinstance(type_, tuple):
        for index, (inner, item) in enumerate(zip(type_, value, strict=True)):
            yield from _parts(f"{name}[{index}]", inner, item, layouts)
    elif type_ == "constexpr":
        return
    elif type_.startswith("tensordesc"):
        yield from _descriptor(name, value, next(layouts, None))
    elif not type_.startswith("*"):
        yield _number(name, type_, value)
    elif isinstance(value, Pointer):
        yield value.buffer
    else:
        yield _number(name, "u64", value or 0)


def _descriptor(name: str, value: Any, layout: Mapping[str, Any] | None) -> Iterator[Argument]:
    if layout:
        yield tensor_maps.bind(name, _tiling(name, value, layout), value.base.buffer)
    else:
        yield value.base.buffer
        yield from (_number(name, "i64", number) for number in (*value.shape, *value.strides))
        yield _number(name, "u1", value.padding == "nan")
        if hasattr(value, "round_f32_to_tf32"):  # from Triton 3.7
            yield _number(name, "u1", value.round_f32_to_tf32)
    yield from (_number(name, "i32", length) for length in value.shape)
    yield from (_number(name, "i64", stride) for stride in value.strides)


def _tiling(name: str, value: Any, layout: Mapping[str, Any]) -> tensor_maps.Tiling:
    if getattr(value, "round_f32_to_tf32", False) or layout["fp4_padded"]:
        raise LaunchError(
            f"The descriptor `{name}` asks the TMA to convert its elements, which Kernel lacks."
        )
    # The compiler's numbers for the types are the driver's, but for these two.
    element = tensor_maps.ELEMENTS[{9: 8, 10: 9}.get(layout["elem_type"], layout["elem_type"])]
    strides = tuple(layout["elem_size"] * stride for stride in value.strides[:-1])[::-1]
    shape, box = tuple(value.shape)[::-1], tuple(layout["block_size"])[::-1]
    swizzle = tensor_maps.SWIZZLES[layout["swizzle"]]
    return tensor_maps.Tiling(element, shape, strides, box, (1,) * len(box), swizzle, value.padding == "nan")


def _number(name: str, type_: str, value: Any) -> Argument:
    if isinstance(value, Pointer) or type_ not in _NUMBERS:
        given = "an array" if isinstance(value, Pointer) else "a number, which Triton cannot pass as that"
        raise LaunchError(f"Argument `{name}` is declared {type_}, but was given {given}.")
    dtype = number_type(_NUMBERS[type_])
    return bind_one(Parameter(name, dtype.name, dtype, dtype.itemsize, False, False), value)
