"""The emulator against what an H100, Nsight Compute and compute-sanitizer made of the same kernels."""

import functools

import pytest
from hardware_suite import exceptions, expected
from hardware_suite.compare import differences
from hardware_suite.correct import CORRECT
from hardware_suite.parts import PARTS
from hardware_suite.planted import PLANTED
from hardware_suite.requests import REQUESTS

from gpubook.errors import KernelFault
from gpubook.gpu import device

GLOBAL = ("global_load_requests", "global_load_sectors", "global_store_requests", "global_store_sectors")
CONFLICTS = ("shared_load_conflicts", "shared_store_conflicts")
SHARED_REQUESTS = ("shared_load_requests", "shared_store_requests")
STEADY = [case for case in CORRECT if case.name not in exceptions.TIMING]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@functools.cache
def emulated(case):
    arguments = case.arguments()
    return case.kernel[case.launch].trace(*arguments), arguments


def counts(case, names):
    """Ours and the GPU's."""
    trace, recorded = emulated(case)[0], expected.counters(case.name)
    return {name: getattr(trace, name) for name in names}, {name: recorded[name] for name in names}


@each(CORRECT)
def test_outputs(case):
    assert not differences(case, emulated(case)[1])


@each(PARTS["textures"])
def test_textures_and_grid_syncs(case):
    assert not differences(case, emulated(case)[1])


@each(CORRECT)
def test_bank_conflicts(case):
    ours, theirs = counts(case, CONFLICTS)
    assert ours == theirs


@each(STEADY)
def test_global_requests_and_sectors(case):
    ours, theirs = (tuple(side.values()) for side in counts(case, GLOBAL))
    assert (ours, theirs) == exceptions.GLOBAL_COUNTS.get(case.name, (theirs, theirs))


@each(STEADY)
def test_shared_requests(case):
    ours, theirs = (tuple(side.values()) for side in counts(case, SHARED_REQUESTS))
    assert (ours, theirs) == exceptions.SHARED_COUNTS.get(case.name, (theirs, theirs))


def test_every_difference_has_its_reason():
    assert exceptions.GLOBAL_COUNTS.keys() == exceptions.GLOBAL_TRAFFIC.keys()
    assert exceptions.SHARED_COUNTS.keys() == exceptions.SHARED_REQUESTS.keys()


@each(STEADY)
def test_active_lanes(case):
    assert emulated(case)[0].active_lanes == pytest.approx(expected.counters(case.name)["lanes"], rel=0.15)


@each(REQUESTS)
def test_single_requests(case):
    ours, theirs = counts(case, expected.counters(case.name))
    assert ours == theirs


@pytest.mark.parametrize("planted", PLANTED, ids=lambda planted: planted.case.name)
def test_planted_faults_are_found(planted):
    with pytest.raises(KernelFault) as raised:
        emulated(planted.case)
    for phrase in (f"at line {planted.line}", *planted.phrases):
        assert phrase in str(raised.value)


def test_every_fault_that_the_sanitizer_was_shown_is_still_planted():
    assert set(expected.facts()["sanitizer"]) == {planted.case.name for planted in PLANTED}


@pytest.mark.skipif(device.current() is None, reason="needs a GPU")
@each(CORRECT)
def test_outputs_on_this_gpu(case):
    if device.current().name != expected.facts()["device"]:
        pytest.skip("recorded on another kind of GPU")
    arguments = case.arguments()
    case.kernel[case.launch](*arguments)
    assert not differences(case, arguments)
