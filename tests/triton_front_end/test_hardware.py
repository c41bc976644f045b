"""The emulator against what an H100 and Nsight Compute made of the same Triton kernels."""

import pytest

pytest.importorskip("triton")

from hardware_suite.triton_cases import TRITON


@pytest.mark.parametrize("case", TRITON, ids=lambda case: case.name)
def test_no_false_alarm(case):
    trace = case.kernel[case.launch].trace(*case.arguments(), all_faults=True)
    assert not trace.faults and trace.active_lanes > 8
