"""Fills a struct that is passed by value from Python values, among which may be arrays."""

import dataclasses
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gpubook.compiler.buffers import as_buffer
from gpubook.compiler.program import Parameter
from gpubook.compiler.tensor_maps import TensorMap
from gpubook.errors import LaunchError

_ACCESSOR = ("data_", "sizes_", "strides_")  # PyTorch's PackedTensorAccessor


class Leaf(NamedTuple):
    """A number or a pointer, `offset` bytes into the struct. It is checked as a parameter would be."""

    offset: int
    parameter: Parameter
    value: object


def leaves(name: str, dtype: np.dtype[Any], value: Any, offset: int = 0) -> Iterator[Leaf]:
    dtype = _unwrapped(dtype)
    if isinstance(value, TensorMap):
        yield Leaf(offset, Parameter(name, "a tensor map", None, dtype.itemsize, False, True), value)
    elif dtype.subdtype:
        item = np.dtype((dtype.base, dtype.shape[1:])) if dtype.shape[1:] else dtype.base
        is_sequence = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim)
        if not is_sequence or len(value) != dtype.shape[0]:
            raise LaunchError(
                f"Argument `{name}` is an array of {dtype.shape[0]}, and needs a list of as many."
            )
        for index, each in enumerate(value):
            yield from leaves(f"{name}[{index}]", item, each, offset + index * item.itemsize)
    elif dtype.names == _ACCESSOR and (buffer := as_buffer(name, value, written=False, strided=True)):
        if len(buffer.shape) != (axes := dtype["sizes_"].shape[0]):
            raise LaunchError(
                f"Argument `{name}` is an accessor with {axes} axes, but has the shape {buffer.shape}."
            )
        size = buffer.dtype.itemsize
        packed = [int(np.prod(buffer.shape[axis + 1 :])) for axis in range(axes)]
        strides = [stride // size for stride in buffer.strides] if buffer.strides else packed
        pointer, *rest = leaves(name, dtype, (None, buffer.shape, strides), offset)
        yield Leaf(offset, dataclasses.replace(pointer.parameter, name=name, takes_strides=True), value)
        yield from rest
    elif dtype.names is not None:
        members = dict(_members(dtype))
        for member, each in _by_member(name, members, value).items():
            yield from leaves(f"{name}.{member}", members[member][0], each, offset + members[member][1])
    else:
        yield Leaf(offset, _parameter(name, dtype), value)


def _members(dtype: np.dtype[Any], start: int = 0) -> Iterator[tuple[str, tuple[np.dtype[Any], int]]]:
    """With their types and offsets. Those of a base class or of a nameless union count as its own."""
    for name, (member, offset, *_) in (dtype.fields or {}).items():
        if member.names is None or (name.isidentifier() and not name.startswith("__b_")):
            yield name, (member, start + offset)
        else:
            yield from _members(member, start + offset)


def _by_member(name: str, members: Mapping[str, tuple[np.dtype[Any], int]], value: Any) -> Mapping[str, Any]:
    if isinstance(value, np.void):
        value = value.item()
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, SimpleNamespace):
        value = vars(value)
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, tuple | list) and len(value) == len(members):
        value = dict(zip(members, value, strict=True))
    listed = f"Argument `{name}` is a struct with the members {', '.join(members)}"
    if not isinstance(value, Mapping):
        raise LaunchError(f"{listed}. Give a dict of them, or a tuple of all {len(members)}.")
    if unknown := [key for key in value if key not in members]:
        raise LaunchError(f"{listed}. It has no {unknown[0]!r}.")
    spans = {member: range(offset, offset + dtype.itemsize) for member, (dtype, offset) in members.items()}
    for member, span in spans.items():
        # Members of a union overlap, and exactly one of them is given.
        sharing = [key for key in value if spans[key].start < span.stop and span.start < spans[key].stop]
        if span and not sharing:
            raise LaunchError(f"{listed}. Missing: {member}.")
        if member in value and len(sharing) > 1:
            raise LaunchError(f"{listed}. Give only one of {' and '.join(sharing)}, which are in a union.")
    return value


def _parameter(name: str, dtype: np.dtype[Any]) -> Parameter:
    if not dtype.metadata:
        return Parameter(name, str(dtype), None if dtype.char == "V" else dtype, dtype.itemsize, False, False)
    pointee, is_const = _unwrapped(dtype.metadata["pointee"]()), dtype.metadata["is_const"]
    number = _component(pointee)
    c_type = f"a pointer to {'const ' * is_const}{'structs' if number is None else number}"
    return Parameter(name, c_type, number, max(pointee.itemsize, 1), True, is_const)


def _component(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The type of a number, or of the numbers in a vector type such as float4."""
    if dtype.names and set(dtype.names) <= set("xyzw") and len({dtype[name] for name in dtype.names}) == 1:
        dtype = dtype[0]
    return None if dtype.base.char == "V" else dtype.base


def _unwrapped(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """at::Half is a struct around CUDA's type."""
    return dtype[0] if dtype.names == ("gb_value",) else dtype
