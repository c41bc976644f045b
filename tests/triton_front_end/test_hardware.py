"""The emulator against what an H100 and Nsight Compute made of the same Triton kernels."""

import json

import pytest

triton = pytest.importorskip("triton")

from hardware_suite import expected  # noqa: E402
from hardware_suite.compare import differences  # noqa: E402
from hardware_suite.triton_cases import TRITON  # noqa: E402

import gpubook as gb  # noqa: E402

FACTS = json.loads((expected.FOLDER / "triton" / "facts.json").read_text())

# For sm_90 it makes its tensor maps on the device, which the emulator refuses.
FOR_SM_80 = {"triton_descriptors"}
# How often it looks at the lock is not fixed.
UNSTEADY = {"triton_lock"}
# Later releases than the recorded one share the elements of these among the threads in another way.
OTHER_CODE = (
    set() if FACTS["compiler"] == f"Triton {triton.__version__}" else {"triton_strided", "triton_sort"}
)


@pytest.mark.parametrize("case", TRITON, ids=lambda case: case.name)
def test_outputs_and_counts(case):
    arguments = case.arguments()
    kernel = gb.Kernel(case.source, options="" if case.name in FOR_SM_80 else "-arch=sm_90")
    trace = kernel[case.launch].trace(*arguments, **case.keywords)
    assert not differences(case, arguments)
    if case.name not in FOR_SM_80 | UNSTEADY | OTHER_CODE:
        recorded = FACTS["counters"][case.name]
        assert {name: getattr(trace, name) for name in recorded} == recorded
