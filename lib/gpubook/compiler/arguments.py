"""Checks Python values against a kernel's parameters, and turns them into what both back ends take."""

import numbers
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpubook.compiler import structs, tensor_maps, textures
from gpubook.compiler.buffers import Argument, Buffer, Value, as_buffer
from gpubook.compiler.number_types import stood_in_for
from gpubook.compiler.program import Parameter
from gpubook.compiler.small_floats import narrow
from gpubook.errors import LaunchError


def bind(kernel: str, parameters: Sequence[Parameter], values: Sequence[object]) -> list[Argument]:
    check_count(kernel, parameters, values)
    return [bind_one(parameter, value) for parameter, value in zip(parameters, values, strict=True)]


def bind_one(parameter: Parameter, value: object) -> Argument:
    if isinstance(value, textures.Texture | textures.Surface):
        if parameter.is_pointer or parameter.dtype != np.uint64 or parameter.item_bytes != 8:
            raise _refuse(
                parameter, f"a {value.layout.noun} needs a cuda{value.layout.noun.title()}Object_t."
            )
        return textures.bind(parameter.name, value)
    return _pointer(parameter, value) if parameter.is_pointer else _by_value(parameter, value)


def check_count(kernel: str, parameters: Sequence[object], values: Sequence[object]) -> None:
    if len(values) != len(parameters):
        declared = [str(parameter) for parameter in parameters]
        absent = declared[len(values) :]
        raise LaunchError(
            f"{kernel}({', '.join(declared)}) takes {len(parameters)} "
            f"argument{'s' * (len(parameters) != 1)}, but was given {len(values)}."
            + (f" Missing: {', '.join(absent)}." if absent else "")
        )


def _refuse(parameter: Parameter, why: str) -> LaunchError:
    return LaunchError(f"Argument `{parameter.name}` is declared {parameter.c_type}, but {why}")


def _pointer(parameter: Parameter, value: object) -> Argument:
    if value is None:
        return Value(parameter.name, bytes(8))
    buffer = as_buffer(parameter.name, value, written=not parameter.is_const, strided=parameter.takes_strides)
    if buffer is None:
        raise _refuse(parameter, f"was given a {type(value).__name__}. Pass a NumPy, CuPy or PyTorch array.")
    if parameter.dtype is None:
        wrong_record = buffer.dtype.names is not None and buffer.dtype.itemsize != parameter.item_bytes
        if parameter.item_bytes > 1 and (wrong_record or buffer.nbytes % parameter.item_bytes):
            raise _refuse(parameter, f"the array is not made of {parameter.item_bytes}-byte items.")
    elif buffer.dtype != parameter.dtype and not _same_memory(parameter, buffer.dtype):
        held = stood_in_for(buffer.dtype) or buffer.dtype
        raise _refuse(parameter, f"the array holds {held}. {_how_to_convert(parameter, buffer.dtype)}")
    return buffer


def _how_to_convert(parameter: Parameter, given: np.dtype[Any]) -> str:
    """A narrow float often travels as an integer of its size, where converting its value would ruin it."""
    wanted = np.dtype(parameter.dtype)
    if name := stood_in_for(wanted):
        return f'Make it with narrow(x, "{name}").'
    if stood_in_for(given):
        return f"Pass its `.bits`, or its values with .astype({_spelled(wanted)})."
    if given.itemsize <= 2 and given.kind in "fV" and wanted.kind in "iu":
        return f"To pass the bits of its values, use .view({_spelled(wanted)})."
    if given.kind == "f" and wanted.kind == "u" and wanted.itemsize <= 2:
        return (
            f"If the kernel takes them as FP8 or 16-bit floats, round to that type and use "
            f".view({_spelled(wanted)}). Only for whole numbers, use .astype."
        )
    if given.kind == "u" and wanted.kind in "fV" and given.itemsize == wanted.itemsize <= 2:
        return f"If those are its bits, use .view({_spelled(wanted)}). Only for whole numbers, use .astype."
    return f"Make it {wanted}, for example with .astype."


def _spelled(dtype: np.dtype[Any]) -> str:
    return f"{'np' if hasattr(np, dtype.name) else 'ml_dtypes'}.{dtype.name}"


def _same_memory(parameter: Parameter, given: np.dtype[Any]) -> bool:
    """Text as `char*`, and complex numbers or records of the component type as a vector type."""
    if parameter.c_type.removeprefix("const ") == "char*":
        return given.itemsize == 1 or given.kind == "S"
    if given.itemsize != parameter.item_bytes or stood_in_for(given):
        return False
    if given.kind == "c":
        return given.isnative and np.finfo(given).dtype == parameter.dtype
    return given.names is not None and all(given[field].base == parameter.dtype for field in given.names)


def _by_value(parameter: Parameter, value: object) -> Value:
    dtype = parameter.dtype
    if dtype is None:
        is_record = isinstance(value, np.void | np.ndarray) and value.dtype.names and value.size == 1
        if not is_record and (members := parameter.struct()) is not None:
            return _struct(parameter, members, value)
        data = np.asarray(value).tobytes() if is_record else b""
        if len(data) != parameter.item_bytes:
            raise _refuse(parameter, f"a struct needs one NumPy record of {parameter.item_bytes} bytes.")
        if isinstance(value, tensor_maps.TensorMap) and value.described:
            return tensor_maps.bind(parameter.name, *value.described)
        return Value(parameter.name, data)
    count = parameter.item_bytes // dtype.itemsize
    if count == 1:
        return Value(parameter.name, _number(parameter, dtype, value))
    if not isinstance(value, tuple | list | np.ndarray) or np.shape(value) != (count,):
        raise _refuse(parameter, f"was not given {count} numbers.")
    return Value(parameter.name, b"".join(_number(parameter, dtype, item) for item in value))


def _struct(parameter: Parameter, members: np.dtype[Any], value: object) -> Value:
    data, arrays = bytearray(parameter.item_bytes), []
    for offset, member, given in structs.leaves(parameter.name, members, value):
        if isinstance(bound := bind_one(member, given), Buffer):
            arrays.append((offset, bound))
        else:
            data[offset : offset + len(bound.data)] = bound.data
            arrays += [(offset + at, buffer) for at, buffer in bound.arrays]
    return Value(parameter.name, bytes(data), tuple(arrays))


def _number(parameter: Parameter, dtype: np.dtype[Any], value: Any) -> bytes:
    if type(value) in (int, float) and dtype.char in "ilfd":  # the usual case, kept quick for every launch
        try:
            return struct.pack("<q" if dtype == np.int64 else f"<{dtype.char}", value)
        except (struct.error, OverflowError):
            pass  # the checks below convert it, or say what is wrong
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise _refuse(parameter, f"was given a {type(value).__name__} and not a number.")
    number: Any = value
    if dtype.kind in "iub":
        if not isinstance(number, numbers.Integral) and not float(number).is_integer():
            raise _refuse(parameter, f"{number} is not a whole number.")
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        if not low <= number <= high:
            shown = number if abs(number) < 10**40 else "the number"
            raise _refuse(parameter, f"{shown} does not fit: its range is {low} to {high}.")
        return np.array(int(number), dtype).tobytes()
    name = stood_in_for(dtype)
    try:
        with np.errstate(over="ignore"):
            converted: Any = narrow(float(number), name) if name else np.array(float(number)).astype(dtype)
    except OverflowError:
        raise _refuse(parameter, "the number is too large for it.") from None
    if np.isfinite(float(number)) and not np.isfinite(converted):
        raise _refuse(parameter, f"{number} is too large for it.")
    return (converted.bits if name else converted).tobytes()
