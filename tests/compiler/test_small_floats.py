"""BF16 and FP8 on integers, against ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

from gpubook.compiler import small_floats
from gpubook.errors import Error

each = pytest.mark.parametrize("name", small_floats.BITS)


def every(name):
    return np.arange(np.iinfo(small_floats.BITS[name]).max + 1).astype(small_floats.BITS[name])


def assert_same(ours, theirs):
    assert np.array_equal(ours, theirs, equal_nan=True)
    assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


@each
def test_every_code_has_its_value(name):
    theirs = every(name).view(getattr(ml_dtypes, name)).astype(np.float32)
    assert_same(small_floats.decode(every(name), name), theirs)


@each
@np.errstate(all="ignore")
def test_rounding_at_and_around_every_tie(name):
    upper = np.arange(1 << 16, dtype=np.uint32)[:, None] << 16
    values = (upper + np.uint32([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF])).view(np.float32)
    theirs = values.astype(getattr(ml_dtypes, name)).astype(np.float32)
    assert_same(np.asarray(small_floats.narrow(values, name)), theirs)


def test_an_array_is_read_as_float32_and_cannot_be_changed_through_that():
    array = small_floats.narrow([[1.5, 2], [3, 300]], "float8_e4m3fn")
    assert (array.shape, array[1, 1], np.asarray(array[0]).tolist()) == ((2, 2), 288, [1.5, 2])
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(array)[0] = 1
    with pytest.raises(Error, match="There are: bfloat16"):
        small_floats.narrow([1], "bf16")
