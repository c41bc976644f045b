"""Wrong Triton kernels are found, at the Python line and in Triton's words."""

import linecache
import re

import numpy as np
import pytest

import gpubook as gb

triton = pytest.importorskip("triton")
tl = pytest.importorskip("triton.language")


def floats(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def fault(function, grid, *values, **keywords):
    """Every one must blame the line that ends in `# here`."""
    with pytest.raises(gb.KernelFault) as raised:
        gb.Kernel(function)[grid].trace(*values, **keywords)
    assert linecache.getline(__file__, raised.value.line).endswith("# here\n"), raised.value
    assert not re.search(r"thread \d|__sync|cuda\.", str(raised.value))
    return str(raised.value)


@triton.jit
def unmasked(x, out, n):
    i = tl.program_id(0) * 128 + tl.arange(0, 128)
    values = tl.load(x + i)  # here
    tl.store(out + i, values, mask=i < n)


def test_a_missing_mask():
    message = fault(unmasked, (3,), floats(300), floats(300), 300)
    assert "program 2 reads element 300 of `x`, but `x` has 300 elements" in message and "`mask=`" in message


def test_a_view_that_is_taken_as_contiguous():
    message = fault(unmasked, (1,), floats(16, 16)[:, :8], floats(128), 128)
    assert "element 8 of `x`, but that is no part of this view" in message and "its strides" in message


def test_all_faults_goes_on():
    out = np.zeros(300, np.float32)
    trace = gb.Kernel(unmasked)[3,].trace(floats(300), out, 300, all_faults=True)
    assert [one.kind for one in trace.faults] == ["Out-of-bounds access"] and (out == floats(300)).all()


@triton.jit
def put(pointers, values):
    tl.store(pointers, values)  # here


@triton.jit
def calls_a_helper(out):
    put(out + tl.arange(0, 128), 1.0)


def test_a_fault_in_a_helper_names_the_call():
    assert "put(out + tl.arange(0, 128), 1.0)" in fault(calls_a_helper, (1,), floats(100))


@triton.jit
def forgets_its_program_id(out):
    tl.store(out + tl.arange(0, 128), tl.program_id(1))  # here


@triton.jit
def adds_without_an_atomic(x, total):
    part = tl.sum(tl.load(x + tl.program_id(0) * 128 + tl.arange(0, 128)))
    tl.store(total, tl.load(total) + part)  # here


def test_programs_that_race():
    message = fault(forgets_its_program_id, (1, 2), floats(128))
    assert "program (0, 0)" in message and "program (0, 1)" in message and "tl.program_id" in message
    assert "tl.atomic_add" in fault(adds_without_an_atomic, (2,), floats(256), floats(1))


@triton.jit
def lacks_a_barrier(x, scratch):
    i = tl.arange(0, 256)
    tl.store(scratch + i, tl.load(x + i))
    tl.store(x + i, tl.load(scratch + 255 - i))  # here


@triton.jit
def scatters_twice(out):
    i = tl.arange(0, 32)
    tl.store(out + i // 2, i)  # here


def test_races_within_a_program():
    assert "tl.debug_barrier()" in fault(lacks_a_barrier, (1,), floats(256), floats(256))
    assert "the same pointer" in fault(scatters_twice, (1,), floats(16), num_warps=1)


@triton.jit
def has_a_relaxed_lock(total, lock):
    while tl.atomic_cas(lock, 0, 1, sem="relaxed") == 1:
        pass
    i = tl.arange(0, 128)
    tl.store(total + i, tl.load(total + i) + 1)  # here
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0, sem="relaxed")


def test_a_lock_that_orders_nothing():
    assert "acq_rel" in fault(has_a_relaxed_lock, (2,), floats(128), np.zeros(1, np.int32))


@triton.jit
def lacks_other(x, out, n):
    i = tl.arange(0, 128)
    values = tl.load(x + i, mask=i < n)
    tl.store(out, tl.max(values))  # here


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_a_masked_out_element_that_counts(dtype):
    x, out = -np.arange(1, 129).astype(dtype), np.zeros(1, dtype)
    assert "`other=`" in fault(lacks_other, (1,), x, out, 99)
    gb.Kernel(lacks_other)[1,].trace(x, out, 128)
    assert out[0] == -1


@triton.jit
def asserts(x):
    tl.device_assert(tl.load(x + tl.arange(0, 128)) < 100, "too large")  # here


@triton.jit
def assumes(x, n):
    tl.assume(n > 0)  # here
    tl.store(x, n)


@triton.jit
def promises_alignment(x, start):
    pointers = x + tl.multiple_of(start + tl.program_id(0), 16) + tl.arange(0, 512)
    tl.store(pointers, 0.0)  # here


@triton.jit
def describes_odd_rows(x, columns):
    rows = tl.make_tensor_descriptor(x, [16, columns], [columns, 1], [16, 16])  # here
    rows.store([0, 0], tl.zeros((16, 16), tl.float32))


def test_broken_promises():
    assert "in program 0, too large" in fault(asserts, (1,), floats(128))
    gb.Kernel(asserts)[1,].trace(np.zeros(128, np.float32))
    assert "tl.assume" in fault(assumes, (1,), floats(1), -3)
    assert "tl.multiple_of" in fault(promises_alignment, (1,), floats(600), 3)
    assert "multiples of 16 bytes" in fault(describes_odd_rows, (1,), floats(16, 15), 15)


@triton.jit
def follows_a_table(table):
    array = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(array + tl.arange(0, 128), 1.0)  # here


def test_arrays_that_are_reached_by_address():
    arrays = [np.zeros(length, np.float32) for length in (128, 128, 100)]
    table = np.array([array.ctypes.data for array in arrays])
    gb.Kernel(follows_a_table)[2,].trace(table)
    assert [array.sum() for array in arrays] == [128, 128, 0]
    assert "element 100 of `table[0]`" in fault(follows_a_table, (1,), table[2:].repeat(2))


def test_a_read_only_array_is_not_written():
    assert "read-only" in fault(forgets_its_program_id, (1,), np.frombuffer(bytes(512), np.float32))


def test_both_sides_of_a_race_can_be_watched():
    with pytest.raises(gb.KernelFault) as raised:
        gb.Kernel(forgets_its_program_id)[1, 2].trace(floats(128))
    assert {warp.block for warp in raised.value.watch().warps} == {"(0, 0)", "(0, 1)"}
