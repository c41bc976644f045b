"""The hardware suite and the tests of faults once more, with Clang in place of NVRTC."""

import pytest
import test_faults
import test_undefined
from hardware_suite import exceptions, expected
from hardware_suite.case import KERNELS
from hardware_suite.compare import differences
from hardware_suite.correct import CORRECT
from hardware_suite.planted import PLANTED
from test_hardware import CONFLICTS, GLOBAL, SHARED_REQUESTS, each

import gpubook as gb
from gpubook.errors import KernelFault

pytestmark = pytest.mark.usefixtures("clang")

# Where the counts are not those that the emulator gives with NVRTC. docs/lowering.md has the reasons.
COUNTS = {
    "scan_work_efficient": {"shared_load_requests": 56, "shared_load_conflicts": 140},
    "life_with_halo": {"shared_load_requests": 320},
    "tiles_of_two_warps": {"global_load_sectors": 18, "shared_load_requests": 12, "shared_store_requests": 6},
    "math_library<float>": {"global_load_requests": 12, "global_load_sectors": 48},
    "math_library<double>": {"global_load_requests": 12, "global_load_sectors": 96},
    "small_atomics": {"global_load_requests": 2, "global_load_sectors": 4},
}


@pytest.fixture
def clang(monkeypatch):
    monkeypatch.setenv("GPUBOOK_COMPILER", "clang")


def emulated(case):
    kernel = gb.Kernel.load(KERNELS / case.source[0], name=case.source[1], options=case.options)
    arguments = case.arguments()
    return kernel[case.launch].trace(*arguments), arguments


def counts_with_nvrtc(name):
    counts = {count: expected.counters(name)[count] for count in (*GLOBAL, *SHARED_REQUESTS, *CONFLICTS)}
    for names, differing in ((GLOBAL, exceptions.GLOBAL_COUNTS), (SHARED_REQUESTS, exceptions.SHARED_COUNTS)):
        counts.update(zip(names, differing[name][0], strict=True) if name in differing else ())
    return counts


@each([case for case in CORRECT if isinstance(case.source, tuple) and not case.name.startswith("cub_")])
def test_outputs_and_counts(case):
    trace, arguments = emulated(case)
    assert not differences(case, arguments)
    if case.name not in exceptions.TIMING:
        wanted = counts_with_nvrtc(case.name) | COUNTS.get(case.name, {})
        assert {count: getattr(trace, count) for count in wanted} == wanted
        assert trace.active_lanes == pytest.approx(expected.counters(case.name)["lanes"], rel=0.15)


@pytest.mark.parametrize("planted", PLANTED, ids=lambda planted: planted.case.name)
def test_planted_faults_are_found(planted):
    with pytest.raises(KernelFault) as raised:
        emulated(planted.case)
    for phrase in (f"at line {planted.line}", *planted.phrases):
        assert phrase in str(raised.value)


@pytest.mark.usefixtures("small_budget")
class TestFaults:
    test_mistake_is_found = staticmethod(test_faults.test_mistake_is_found)
    test_the_whole_message = staticmethod(test_faults.test_the_whole_message)
    test_wrong = staticmethod(test_undefined.test_wrong)
    test_right = staticmethod(test_undefined.test_right)
    test_wide_shifts = staticmethod(test_undefined.test_a_128_bit_shift_is_judged_by_its_own_width)
    test_other_shifts = staticmethod(test_undefined.test_a_128_bit_integer_excuses_no_other_shift)
    test_padding = staticmethod(test_undefined.test_a_structs_padding_may_be_stored_but_not_its_members)


@pytest.mark.parametrize(
    "target",
    [
        "*(float4*)&tile[i]",
        "((float4 *) (tile + i))[0]",
        "(float4&)tile[i]",
        "*reinterpret_cast<float4*>(&tile[i])",
        "reinterpret_cast<float4&>(tile[i])",
    ],
)
def test_an_access_through_a_cast_is_as_wide_as_its_type(target):
    kernel = gb.Kernel(f"""__global__ void k(const float4* in, float* out, int shift) {{
        __shared__ __align__(16) float tile[132];
        int i = 4 * threadIdx.x + shift;
        {target} = in[threadIdx.x];
        __syncthreads();
        out[threadIdx.x] = tile[threadIdx.x + shift];
    }}""")
    values, out = gb.random(128), gb.poisoned(32)
    trace = kernel[1, 32].trace(values, out, 0)
    assert (trace.shared_store_requests, trace.shared_store_conflicts) == (1, 0)
    with pytest.raises(KernelFault, match="Misaligned"):
        kernel[1, 32].trace(values, out, 1)
