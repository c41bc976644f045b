"""How each instruction passes on undefined bits, and which of its operands must be defined.

Loads, stores and warp-wide instructions move their own: only their addresses and masks are checked here.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from gpubook.emulator.faults.undefined import Taint, union
from gpubook.emulator.instructions import checks
from gpubook.emulator.instructions.async_copy import bytes_wanted
from gpubook.emulator.instructions.decoder import Decoder, decode
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Ending, Step
from gpubook.emulator.ptx.rewriting import substitute
from gpubook.emulator.ptx.syntax import Address, Group, Immediate, Operand, Register, leaves
from gpubook.emulator.ptx.types import TYPES, Array, as_bits, unsigned

# These only move the bits of some operands, so the same instruction can move the marks of undefined ones.
_MOVED = {
    **dict.fromkeys(("mov", "cvt", "cvta", "shl", "shr", "bfe", "brev", "szext"), (1,)),
    **dict.fromkeys(("selp", "slct", "prmt", "shf", "bfi"), (1, 2)),
}
_MATRIX = ("mma", "wmma", "ldmatrix", "stmatrix", "movmatrix")
_HALVES = {**dict.fromkeys(("f16x2", "bf16x2", "s16x2", "u16x2"), 16), "e4m3x2": 8, "e5m2x2": 8}  # in bits
_MASKED = ("shfl", "vote", "match", "redux")
_ADDRESS, BRANCH = "computes an address from", "branches on"


def follower(decoder: Decoder) -> Step:
    """A step to run before the instruction, when one of its registers is undefined in some thread."""
    rule = functools.cache(lambda: _rule(Decoder(decoder.instruction, decoder.surroundings)))
    return lambda batch: rule()(batch)


def checker(decoder: Decoder, deed: str, *operands: Operand) -> Step:
    def check(batch: Batch) -> None:
        if taint := batch.taint(*operands):
            batch.report.use(taint, decoder.line, batch.lanes, deed)

    return check


def _rule(decoder: Decoder) -> Step:
    opcode, operands, modifiers = decoder.opcode, decoder.operands, decoder.instruction.modifiers
    addresses = [operand for operand in operands if isinstance(operand, Address)]
    if opcode == "cp" and not {"ca", "cg"}.isdisjoint(modifiers):
        return _copying(decoder)
    if opcode in ("st", "sust", "cp", "prefetch", *checks.OPCODES) or opcode in _MATRIX:
        stride = operands[2:] if opcode == "cp" or (opcode == "wmma" and "mma" not in modifiers) else ()
        return checker(decoder, _ADDRESS, *addresses, *stride)
    if opcode == "wgmma":
        return checker(
            decoder, _ADDRESS, *(operand for operand in operands if not isinstance(operand, Group))
        )
    if opcode in _MASKED:
        return checker(decoder, "chooses lanes by", *operands[2:])
    if opcode in ("bra", "brx", "call"):
        return checker(decoder, BRANCH, *operands)
    if opcode in ("ld", "ldu", "tex", "tld4", "suld"):
        return _then_defined(decoder, checker(decoder, _ADDRESS, *addresses))
    sources = operands[bool(decoder.instruction.writes) :]
    if opcode in ("atom", "red", "mbarrier"):
        return _then_defined(decoder, checker(decoder, "makes an atomic update with", *sources))
    if opcode in ("bar", "barrier"):
        return _then_defined(decoder, checker(decoder, "arrives at a barrier with", *sources))
    if (halves := [_HALVES[modifier] for modifier in modifiers if modifier in _HALVES]) and opcode != "setp":
        return _writing(decoder, _in_halves(decoder, halves[0], halves[-1]))
    types = [TYPES[modifier] for modifier in modifiers if modifier in TYPES]
    is_integer = not any(type_.is_float for type_ in types) and "sat" not in modifiers
    if opcode in _MOVED and (is_integer or opcode != "cvt"):
        return _moving(decoder)
    if opcode in ("and", "or", "xor", "not", "lop3"):
        return _writing(decoder, _logic(decoder))
    if is_integer and opcode in ("add", "sub", "mul", "mad") and "hi" not in modifiers:
        return _writing(decoder, _arithmetic(decoder))
    return _writing(decoder, lambda batch: _whole(batch.taint(*sources)))


def _copying(decoder: Decoder) -> Step:
    """A `cp.async` that reads no bytes may have any source, as where a pipeline runs past its last step."""
    target, source, size, *rest = decoder.operands
    limit = rest[: len(rest) - ("L2::cache_hint" in decoder.instruction.modifiers)]
    assert isinstance(size, Immediate)
    check, wanted = checker(decoder, _ADDRESS, target, *rest), bytes_wanted(decoder, int(size.value), limit)

    def follow(batch: Batch) -> None:
        check(batch)
        if (taint := batch.taint(source)) and (taint := taint.narrowed(taint.bits * (wanted(batch) != 0))):
            batch.report.use(taint, decoder.line, batch.lanes, _ADDRESS)

    return follow


def _then_defined(decoder: Decoder, check: Step) -> Step:
    define = _writing(decoder, lambda _: None)

    def follow(batch: Batch) -> None:
        check(batch)
        define(batch)

    return follow


def _writing(decoder: Decoder, compute: Callable[[Batch], Taint | None]) -> Step:
    results = decoder.items(0) if decoder.instruction.writes else ()

    def follow(batch: Batch) -> None:
        taint = compute(batch)
        for result in results:
            batch.mark(result, taint)

    return follow


def _whole(taint: Taint | None) -> Taint | None:
    return taint and Taint.whole(taint.origins)


def _moving(decoder: Decoder) -> Step:
    """Runs a twin of the instruction on spare registers, which have negative numbers."""
    instruction, places = decoder.instruction, (0, *_MOVED[decoder.opcode])
    moved = [operand for place, operand in enumerate(decoder.operands) if place in places[1:]]
    steering = [operand for place, operand in enumerate(decoder.operands) if place not in places]
    sources, results = (
        [r for r in leaves(*side) if isinstance(r, Register)] for side in (moved, decoder.items(0))
    )

    def spare(operand: Operand) -> Operand:
        return Register(-1 - operand.number, operand.bits) if isinstance(operand, Register) else Immediate(0)

    spares = substitute(instruction, spare).operands
    operands = [(spares if place in places else decoder.operands)[place] for place in range(len(spares))]
    if not sources or len(results) < len(decoder.items(0)) or isinstance(moved[0], Address):
        return _writing(decoder, lambda batch: _whole(batch.taint(*decoder.operands[1:])))
    twin = decode(Decoder(replace(instruction, operands=tuple(operands)), decoder.surroundings))
    assert not isinstance(twin, Ending)

    def follow(batch: Batch) -> None:
        registers, taints = batch.registers, [batch.taint(source) for source in sources]
        merged, steered = union(taints), _whole(batch.taint(*steering))
        for source, taint in zip(sources, taints, strict=True):
            bits = taint.bits if taint else np.zeros(1, np.uint64)
            registers[-1 - source.number] = bits.astype(unsigned(source.bits).dtype)
        twin(batch)
        for result in results:
            bits = as_bits(registers[-1 - result.number]).astype(np.uint64)
            batch.mark(result, union([merged and merged.narrowed(bits), steered]))
        for register in sources + results:
            registers.pop(-1 - register.number, None)

    return follow


def _in_halves(decoder: Decoder, width: int, given: int) -> Callable[[Batch], Taint | None]:
    """Each number of a pair, such as f16x2, has its own result. A `cvt` takes the upper one first."""
    sources, is_cvt = decoder.operands[1:], decoder.opcode == "cvt"

    def half(taint: Taint | None, place: int, bits: int) -> Taint | None:
        filled = np.uint64(2**width - 1 << place * width)
        return taint and taint.narrowed(((taint.bits & np.uint64(bits)) != 0) * filled)

    def compute(batch: Batch) -> Taint | None:
        if is_cvt and len(sources) == 2:
            return union(half(batch.taint(sources[1 - place]), place, 2**64 - 1) for place in (0, 1))
        taint = batch.taint(*sources)
        return union(half(taint, place, 2**given - 1 << place * given) for place in (0, 1))

    return compute


def _logic(decoder: Decoder) -> Callable[[Batch], Taint | None]:
    """A defined 0 decides an `and`, and a defined 1 an `or`."""
    type_, sources = unsigned(decoder.type().bits), decoder.operands[1:]
    readers = [decoder.reader(source, type_) for source in sources]

    def compute(batch: Batch) -> Taint | None:
        taints = [batch.taint(source) for source in sources]
        merged = union(taints)
        if not merged or decoder.opcode not in ("and", "or"):
            return merged
        bits = merged.bits
        for read, taint in zip(readers, taints, strict=True):
            values = read(batch).astype(np.uint64)
            bits = bits & ((values if decoder.opcode == "and" else ~values) | (taint.bits if taint else 0))
        return merged.narrowed(bits)

    return compute


def _arithmetic(decoder: Decoder) -> Callable[[Batch], Taint | None]:
    """A carry spreads an undefined bit upwards only, and a defined 0 decides a product."""
    factors = decoder.operands[1:3] if decoder.opcode in ("mul", "mad") else ()
    terms = decoder.operands[1 + len(factors) :]
    type_ = decoder.type()
    readers = [decoder.reader(factor, type_) for factor in factors]

    def compute(batch: Batch) -> Taint | None:
        taints = [batch.taint(factor) for factor in factors]
        product = union(taints)
        for read, taint in zip(readers, taints, strict=True):
            matters: Array = (read(batch) != 0) | (taint.bits != 0 if taint else False)
            product = product and product.narrowed(product.bits * matters)
        merged = union([product, batch.taint(*terms)])
        return merged and Taint(merged.bits | -merged.bits, merged.origins)

    return compute
