"""Integers of 128 bits, each in two registers: the low half, and then the high one."""

from gpubook.compiler.clang.lowering.numbers import Numbers
from gpubook.compiler.clang.lowering.syntax import Instruction, Unsupported
from gpubook.compiler.clang.lowering.types import I1, I32, I64


def is_wide(instruction: Instruction) -> bool:
    return instruction.type.element.bits > 64 or instruction.operands[0].type.element.bits > 64


def lower(numbers: Numbers, instruction: Instruction, operands: list[list[str]]) -> list[str]:
    opcode, source, target = instruction.opcode, instruction.operands[0].type, instruction.type
    if max(source.bits, target.bits) == 128 and not 64 < min(source.bits, target.bits) < 128:
        if opcode == "trunc":
            return [numbers.resize(I64, operands[0][0], target)]
        if opcode in ("zext", "sext"):
            low = numbers.resize(source, operands[0][0], I64, opcode == "sext")
            return [low, numbers.binary("ashr", I64, low, "63") if opcode == "sext" else "0"]
        if opcode == "icmp":
            return [_compare(numbers, instruction.words[-1], *operands)]
        if opcode in ("shl", "lshr", "ashr"):
            return _shift(numbers, opcode, operands[0], operands[1][0])
        if opcode in ("and", "or", "xor"):
            return [numbers.binary(opcode, I64, a, b) for a, b in zip(*operands, strict=True)]
        if opcode in ("add", "sub", "mul"):
            return _arithmetic(numbers, opcode, *operands)
        if opcode in ("udiv", "urem", "sdiv", "srem"):
            return _divide(numbers, opcode, *operands)
    raise Unsupported(f"{opcode}.i{max(source.element.bits, target.element.bits)}")


def _arithmetic(numbers: Numbers, opcode: str, a: list[str], b: list[str]) -> list[str]:
    compute = numbers.writer.compute
    if opcode != "mul":
        return [compute(64, f"{opcode}.cc.u64", a[0], b[0]), compute(64, f"{opcode}c.u64", a[1], b[1])]
    high = compute(64, "mad.lo.u64", a[0], b[1], compute(64, "mul.hi.u64", a[0], b[0]))
    return [compute(64, "mul.lo.u64", a[0], b[0]), compute(64, "mad.lo.u64", a[1], b[0], high)]


def _divide(numbers: Numbers, opcode: str, a: list[str], b: list[str]) -> list[str]:
    """Long division of the magnitudes, a bit at a time. The quotient takes the dividend's place."""
    writer = numbers.writer

    def negated_if(condition: str, value: list[str]) -> list[str]:
        pairs = zip(_arithmetic(numbers, "sub", ["0", "0"], value), value, strict=True)
        return [numbers.select(I64, condition, *pair) for pair in pairs]

    signs = [numbers.compare("slt", I64, x[1], "0") if opcode[0] == "s" else "0" for x in (a, b)]
    divisor, count, again = negated_if(signs[1], b), writer.copy(32, "128"), writer.label()
    words = [*negated_if(signs[0], a), writer.copy(64, "0"), writer.copy(64, "0")]
    writer.place(again)
    doubled = [writer.compute(64, f"add{'c' * (n > 0)}.cc.u64", word, word) for n, word in enumerate(words)]
    fits = _compare(numbers, "uge", doubled[2:], divisor)
    taken = [numbers.binary("or", I64, doubled[0], "1"), doubled[1]]
    taken += _arithmetic(numbers, "sub", doubled[2:], divisor)
    for word, new, old in zip(words, taken, doubled, strict=True):
        writer.emit("selp.b64", word, new, old, fits)
    writer.emit("sub.u32", count, count, 1)
    writer.emit(f"@{numbers.compare('ne', I32, count, '0')} bra", again)
    is_negative = signs[0] if "rem" in opcode else numbers.binary("xor", I1, *signs)
    result = negated_if(is_negative, words[2:] if "rem" in opcode else words[:2])
    # The emulator knows that a division of 64 bits by zero is undefined.
    either = numbers.binary("or", I64, *b)
    is_zero, undefined = numbers.compare("eq", I64, either, "0"), numbers.binary("udiv", I64, "1", either)
    return [numbers.select(I64, is_zero, undefined, half) for half in result]


def _compare(numbers: Numbers, relation: str, a: list[str], b: list[str]) -> str:
    low = numbers.compare(relation.replace("s", "u"), I64, a[0], b[0])
    high = numbers.compare(relation, I64, a[1], b[1])
    return numbers.select(I1, numbers.compare("eq", I64, a[1], b[1]), low, high)


def _shift(numbers: Numbers, opcode: str, value: list[str], distance: str) -> list[str]:
    """Bits leave the half `first` and enter the other. PTX's shifts by 64 or more leave no bits.

    These are NVRTC's nine instructions, by which the emulator knows them for one shift.
    """
    compute, order = numbers.writer.compute, 1 if opcode == "shl" else -1
    (first, second), (along, back) = value[::order], ("shl.b64", "shr.u64")[::order]
    shift = "shr.s64" if opcode == "ashr" else along
    by = numbers.writer.in_register(32, numbers.resize(I64, distance, I32))
    crossing = compute(64, back, first, compute(32, "sub.s32", 64, by))
    near = compute(64, "or.b64", compute(64, along, second, by), crossing)
    far = compute(64, shift, first, compute(32, "sub.s32", by, 64))
    entered = compute(64, "selp.b64", far, near, compute(1, "setp.ge.s32", by, 64))
    return [compute(64, shift, first, by), entered][::order]
