"""Instructions of our own, which only check. They compute nothing, and are not counted."""

import numpy as np

from gpubook.emulator.faults.triton_report import TritonReporter
from gpubook.emulator.faults.undefined import Taint
from gpubook.emulator.instructions.decoder import Decoder, handles
from gpubook.emulator.machine.batch import Batch
from gpubook.emulator.machine.routine import Step
from gpubook.emulator.ptx.syntax import Immediate, Register
from gpubook.emulator.ptx.types import TYPES, U32

OPCODES = ("undefine", "masked", "subscript", "within", "overflow")
_EXACT = {"add": np.add, "sub": np.subtract, "mul": np.multiply}


@handles("undefine")
def undefine(decoder: Decoder) -> Step:
    """A register or a local variable holds no value from here on."""
    target, is_result = decoder.operands[0], bool(decoder.take("result"))
    if not isinstance(target, Register):
        variable = decoder.variable(target)
        return lambda batch: batch.memory.forget(variable, batch.depth, batch.lanes)
    declared = decoder.surroundings.function.holds.get(target.number)

    def step(batch: Batch) -> None:
        if batch.context.is_checked:
            report = batch.report
            origin = report.no_result(decoder.line) if is_result else report.unset(declared, decoder.line)
            batch.mark(target, Taint.whole(np.array([origin], np.int32)))

    return step


@handles("masked")
def masked(decoder: Decoder) -> Step:
    """What a masked load of Triton's gives where it has no `other`: a zero that nothing may rely on."""
    write = decoder.writer(decoder.operands[0], TYPES["u64"])

    def step(batch: Batch) -> None:
        assert isinstance(batch.report, TritonReporter)
        write(batch, np.zeros(1, np.uint64))
        origin = batch.report.masked_out(decoder.line)
        batch.mark(decoder.operands[0], Taint.whole(np.array([origin], np.int32)))

    return step


@handles("overflow")
def overflow(decoder: Decoder) -> Step:
    """It has the operands of the instruction before it, whose result may be undefined in C++."""
    operation, type_ = decoder.require(*_EXACT, "shl", "shr", "wide"), decoder.type()
    exact, bits = _EXACT.get(operation), 128 if operation == "wide" else type_.bits
    result, *sources = decoder.operands
    first, second = decoder.reader(sources[0], type_), decoder.reader(sources[1], type_ if exact else U32)
    wrapped = decoder.reader(result, type_)

    def step(batch: Batch) -> None:
        if exact:
            is_wrong = exact(first(batch), second(batch), dtype=np.int64) != wrapped(batch)
        else:
            is_wrong = second(batch) >= bits
        if np.count_nonzero(is_wrong):
            report, line = batch.report, decoder.line
            origin = report.overflow(line) if exact else report.long_shift(line, bits)
            batch.mark(result, batch.taint(result) or Taint.whole(is_wrong * np.int32(origin)))

    return step


@handles("subscript")
def subscript(decoder: Decoder) -> Step:
    """An index must lie within one dimension of an array."""
    index, array, axis = decoder.operands
    declared = decoder.variable(array).declared
    assert declared and isinstance(index, Register) and isinstance(axis, Immediate)
    read, length = decoder.reader(index, TYPES[f"s{index.bits}"]), declared.dtype.shape[int(axis.value)]
    decoder.effort = 4

    def step(batch: Batch) -> None:
        indices = read(batch)
        if (outside := (indices < 0) | (indices >= length)).any():
            culprit = int(outside.argmax())
            place = int(axis.value), int(indices[culprit])
            batch.report.note(
                batch.report.bad_subscript(decoder.line, batch.lanes, culprit, declared, *place)
            )

    return step


@handles("within")
def within(decoder: Decoder) -> Step:
    """The same for an array with no name of its own: one of Numba's, or a member of a struct."""
    index, length, axis = (decoder.reader(operand, TYPES["s64"]) for operand in decoder.operands)

    def step(batch: Batch) -> None:
        indices, lengths = np.broadcast_arrays(index(batch), length(batch))
        if not batch.context.last_resort and (outside := (indices < 0) | (indices >= lengths)).any():
            culprit = int(outside.argmax())
            place = int(axis(batch)[0]), int(indices[culprit]), int(lengths[culprit])
            batch.context.last_resort.append(
                batch.report.bad_index(decoder.line, batch.lanes, culprit, *place)
            )

    return step
