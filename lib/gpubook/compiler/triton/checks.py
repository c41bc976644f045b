"""A second build for the emulator, which shows what Triton's own build leaves unsaid.

A masked load with no `other` gives undefined values, which the compiler happens to make zero. `device_assert`
is dropped unless the launch asks for `debug`. `assume` and a descriptor's alignment are taken on trust.
"""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

_TMA_ALIGNMENT = 16


@contextlib.contextmanager
def noticing() -> Iterator[list[str]]:
    """Lists the operations that the checked build would change. With none, it is not needed."""
    found: list[str] = []

    def note(name: str) -> Any:
        original = getattr(_semantic(), name)

        def operation(self: Any, *arguments: Any, **keywords: Any) -> Any:
            is_tritons = name == "device_assert" and "overflow detected" in str(arguments[1])
            if _lacks_other(*arguments) if name == "load" else not is_tritons:
                found.append(name)
            return original(self, *arguments, **keywords)

        return operation

    names = ("load", "device_assert", "assume", "make_tensor_descriptor")
    with mock.patch.multiple(_semantic(), **{name: note(name) for name in names}):
        yield found


@contextlib.contextmanager
def checking() -> Iterator[None]:
    """The build must also have the option `debug`."""
    import triton.language as tl

    plain_load, plain_descriptor = _semantic().load, _semantic().make_tensor_descriptor

    def load(self: Any, pointer: Any, mask: Any, other: Any, *more: Any, **keywords: Any) -> Any:
        if _lacks_other(pointer, mask, other):
            other = _undefined(self, pointer.type.scalar.element_ty)
        return plain_load(self, pointer, mask, other, *more, **keywords)

    def assume(self: Any, condition: Any) -> Any:
        return self.device_assert(condition, "tl.assume promised something that is not true", None)

    def make_tensor_descriptor(self: Any, base: Any, shape: Any, strides: Any, *more: Any) -> Any:
        descriptor = plain_descriptor(self, base, shape, strides, *more)
        size = base.type.element_ty.primitive_bitwidth // 8
        starts = [self.mul(stride, size, False) for stride in descriptor.strides.values[:-1]]
        for start in self.cast(base, tl.int64), *starts:
            is_aligned = self.equal(self.mod(start, _TMA_ALIGNMENT), self.to_tensor(0))
            self.device_assert(
                is_aligned,
                f"a descriptor's base and strides must be multiples of {_TMA_ALIGNMENT} bytes",
                None,
            )
        return descriptor

    changed: dict[str, Any] = {
        "load": load,
        "assume": assume,
        "make_tensor_descriptor": make_tensor_descriptor,
    }
    with mock.patch.multiple(_semantic(), **changed), _padding_block_pointers():
        yield


def _padding_block_pointers() -> Any:
    """Kernels rely on their zeros. Only in Triton 3.8 do they become masked loads this early."""
    from triton.language import core

    if not hasattr(core, "_block_ptr"):
        return contextlib.nullcontext()
    plain = core._block_ptr.load

    def load(self: Any, *arguments: Any, padding_option: Any = "", **keywords: Any) -> Any:
        return plain(self, *arguments, padding_option=padding_option or "zero", **keywords)

    return mock.patch.object(core._block_ptr, "load", load)


def _semantic() -> Any:
    from triton.language.semantic import TritonSemantic

    return TritonSemantic


def _lacks_other(pointer: Any, mask: Any, other: Any, *_: Any) -> bool:
    return mask is not None and other is None and pointer.type.scalar.is_ptr()


def _undefined(semantic: Any, dtype: Any) -> Any:
    """A zero that has passed through an instruction which only the emulator knows."""
    import triton.language as tl

    zero = tl.inline_asm_elementwise("masked $0;", "=l", [], tl.int64, False, 1, _semantic=semantic)
    bits = 64 if dtype.is_ptr() else max(dtype.primitive_bitwidth, 8)
    narrow = semantic.cast(zero, tl.dtype(f"int{bits}"))
    return semantic.bitcast(narrow, dtype) if dtype.is_floating() else semantic.cast(narrow, dtype)
