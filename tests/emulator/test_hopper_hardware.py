"""Hopper on the emulator, against what a GPU made of the same launches."""

import pytest
from hardware_suite import hopper
from hardware_suite.compare import differences
from test_hardware import each

from gpubook.gpu import device


@each(hopper.CASES)
def test_outputs(case):
    arguments = case.arguments()
    case.kernel[case.launch].trace(*arguments)
    assert not differences(case, arguments)


@pytest.mark.skipif(not (device.current() and device.current().arch == "sm_90"), reason="needs Hopper")
@each(hopper.CASES)
def test_outputs_on_this_gpu(case):
    arguments = case.arguments()
    case.kernel[case.launch](*arguments)
    assert not differences(case, arguments)
