"""Right Triton kernels raise no alarm, and give what NumPy gives."""

import numpy as np
import pytest

pytest.importorskip("triton")

from hardware_suite.triton_cases import TRITON


def softmax(x, _):
    return {0: np.exp(x) / np.exp(x).sum(1, keepdims=True)}


def product(a, b, *_):
    return {2: a.astype(float) @ b}


def statistics(x, *_):
    return {1: np.bincount((x * 4 + 4).astype(int)), 2: x.max()}


# By kernel: from its arguments, what some of them hold afterwards.
EXPECTED = {
    "add": lambda x, y, *_: {2: x + y},
    "copy": lambda x, *_: {1: x},
    "gather": lambda table, indices, *_: {2: np.where(indices < 0, -1, table[indices])},
    "softmax_in_place": softmax,
    **dict.fromkeys(("matmul", "matmul_with_no_other", "matmul_by_descriptors"), product),
    "column_sums_under_a_lock": lambda x, *_: {1: x.sum(0), 2: 0},
    "statistics": statistics,
    "library_functions": lambda x, *_: {1: np.tanh(x) + np.arcsin(x) + np.sin(x)},
    "sort_and_scan": lambda x, *_: {1: np.sort(x), 2: x.cumsum()},
    "reverse_through_memory": lambda x, _: {0: x[::-1]},
}


@pytest.mark.parametrize("case", TRITON, ids=lambda case: case.name)
def test_results_with_no_false_alarm(case):
    arguments = case.arguments()
    trace = case.kernel[case.launch].trace(*arguments, all_faults=True)
    assert not trace.faults and trace.active_lanes > 8
    if case.kernel.name == "random_numbers":
        uniform, whole, _ = arguments
        assert np.histogram(uniform, 4, (0, 1))[0].min() > 45 and len(set(whole)) == 256
        return
    for place, values in EXPECTED[case.kernel.name](*case.arguments()).items():
        np.testing.assert_allclose(arguments[place], values, rtol=case.tolerance, atol=case.tolerance)
