"""What a kernel's parameters are. Types come from the compiler, so typedefs and templates resolve."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from gpubook.compiler import choice
from gpubook.compiler.clang import build as clang
from gpubook.compiler.number_types import LIBRARY_NUMBERS, number_type
from gpubook.compiler.nvrtc import compile_source
from gpubook.compiler.program import Parameter
from gpubook.compiler.source import Source
from gpubook.compiler.text import without_comments
from gpubook.errors import CompileError

# __PRETTY_FUNCTION__ spells out a template's arguments, and lands in the PTX as a string.
# Every name has a prefix, since the reader's macros (`#define T float`) are still in force here.
_PROBE = """
template <class GB_T> struct gb_pointee { static constexpr int gb_size = 0; };
// What has no size, such as void or a function, is taken as bytes.
template <class GB_T> __device__ char (&gb_bytes(char (*)[sizeof(GB_T)]))[sizeof(GB_T)];
template <class GB_T> __device__ char gb_bytes(...);
template <class GB_T> struct gb_pointee<GB_T*> { static constexpr int gb_size = sizeof(gb_bytes<GB_T>(0)); };
template <int GB_INDEX, int GB_SIZE, int GB_POINTEE, int GB_ENUM, class GB_TYPE>
__device__ void gb_describe(const char** gb_out) { gb_out[GB_INDEX] = __PRETTY_FUNCTION__; }
template <int GB_I> __device__ void gb_each(const char**, void (*)()) {}
template <int GB_I, class GB_T, class... GB_REST>
__device__ void gb_each(const char** gb_out, void (*)(GB_T, GB_REST...)) {
  gb_describe<GB_I, sizeof(GB_T), gb_pointee<GB_T>::gb_size, __is_enum(GB_T), GB_T>(gb_out);
  gb_each<GB_I + 1>(gb_out, (void (*)(GB_REST...)) nullptr);
}
// A kernel may share its name with a built-in such as `norm`, but only the kernel returns nothing.
template <class... GB_ALL> __device__ auto gb_kernel(void (*gb_it)(GB_ALL...)) -> decltype(gb_it);
__global__ void gb_signature(const char** gb_out) { gb_each<0>(gb_out, (decltype(gb_kernel(&%s))) nullptr); }
"""
_DESCRIPTION = re.compile(
    r"GB_INDEX = (\d+).*GB_SIZE = (\d+).*GB_POINTEE = (\d+).*GB_ENUM = (\d+).*GB_TYPE = (.*)\]"
)

_INTEGER_BITS = {"char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}
_NUMBERS: dict[str, Any] = {
    **{c_type: f"int{bits}" for c_type, bits in _INTEGER_BITS.items()},
    **{f"unsigned {c_type}": f"uint{bits}" for c_type, bits in _INTEGER_BITS.items()},
    **{"signed char": "int8", "unsigned": "uint32", "dim3": "uint32"},
    **{"bool": "bool", "float": "float32", "double": "float64"},
}
_VECTOR = re.compile(r"(u?)(char|short|int|long ?long|long|float|double|__half|__nv_bfloat16)[1-4](?:_\d+a)?")


def parameters(source: Source, arch: str, name: str) -> tuple[Parameter, ...]:
    probed = replace(source, text=source.text + "\n" + _PROBE % name)
    strings = clang.strings(probed, arch) if choice.is_clang() else _strings(_quickly(probed, arch))
    matches = sorted(filter(None, map(_DESCRIPTION.search, strings)), key=lambda match: int(match[1]))
    names = _declared_names(source, name, len(matches))
    return tuple(
        _parameter(label, match[5], int(match[2]), int(match[3]), match[4] == "1")
        for label, match in zip(names, matches, strict=True)
    )


def _quickly(source: Source, arch: str) -> str:
    """Optimizing a file's kernels would take most of the time. Old compilers and some sources insist."""
    try:
        return compile_source(replace(source, options=(*source.options, "--Ofast-compile=max")), arch).ptx
    except CompileError:
        return compile_source(source, arch).ptx


def _strings(ptx: str) -> tuple[str, ...]:
    return tuple(
        bytes(int(byte) & 0xFF for byte in body.split(",")).decode(errors="replace")
        for body in re.findall(r"\.b8 \S+\[\d+\] = \{([-\d, ]+)\}", ptx)
    )


def _parameter(name: str, c_type: str, size: int, pointee_size: int, is_enum: bool) -> Parameter:
    c_type = re.sub(r"\s*\*", "*", re.sub(r"\s*\b(__)?restrict(__)?\b", "", c_type)).strip()
    c_type = c_type.replace("__nv_bool", "bool")
    element = re.sub(r"\b(const|volatile)\b|\(\*\)(\[\d+\])+|\*$", "", c_type).strip()
    if vector := _VECTOR.fullmatch(element):
        element = ("unsigned " if vector[1] else "") + vector[2].replace("longlong", "long long")
    number = f"i{size}" if is_enum else np.uint64 if element.endswith("*") else _NUMBERS.get(element)
    if element in LIBRARY_NUMBERS:
        number = number_type(LIBRARY_NUMBERS[element])
    dtype = None if number is None else np.dtype(number)
    is_const = c_type.startswith("const ") and c_type.count("*") == 1
    return Parameter(name, c_type, dtype, pointee_size or size, pointee_size > 0, is_const)


def _declared_names(source: Source, kernel: str, count: int) -> list[str]:
    """The compiler keeps no parameter names, so read them off the declaration where that is plain."""
    base = re.sub(r"<.*", "", kernel).split("::")[-1].strip()
    text = without_comments("\n".join([source.text, *(text for _, text in source.headers)]))
    pattern = rf"__global__[^;{{}}]*?\b{re.escape(base)}\s*\(((?:[^()]|\([^()]*\))*)\)\s*\{{"
    for declaration in re.findall(pattern, text):
        parts = re.sub(r"<[^<>]*>|\[[^\]]*\]|=[^,]*", "", declaration).split(",")
        names = [re.search(r"[\w*&][\s*&(]+(\w+)[\s)]*$", part) for part in parts]
        if len(names) == count:
            return [name[1] if name else f"argument {i + 1}" for i, name in enumerate(names)]
    return [f"argument {i + 1}" for i in range(count)]
