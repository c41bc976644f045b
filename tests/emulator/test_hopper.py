"""Hopper on the emulator: outputs against NumPy, planted mistakes, and refusals."""

import re

import numpy as np
import pytest
from hardware_suite import hopper
from hardware_suite.case import KERNELS

import gpubook as gb
from gpubook.errors import KernelFault, LaunchError, NeedsGPU

CASES = {case.name: case for case in hopper.CASES}
FAULTS = (KERNELS / "hopper_faults.cu").read_text()
NUMBERS = re.findall(r"\w+", re.search(r"enum Mistake {(.*?)}", FAULTS, re.S)[1])

READ, RELEASE = "Tile read before its barrier", "Stage released before wgmma has finished"
BYTES, PHASE, COUNT = "Wrong byte count", "Wrong phase", "Wrong arrival count"
OVERWRITE, EXIT = "Stage overwritten while in use", "Block exits during a copy"
# For each kernel and mistake: the kind of fault, and something that its message must say.
MISTAKES = {
    "pipeline": {
        "NO_WAIT": (READ, "Wait on the copy's mbarrier"),
        "WAIT_ON_OTHER_STAGE": (READ, "`tiles`"),
        "EARLY_RELEASE": (RELEASE, "only after the wgmma.wait_group"),
        "NO_COMMIT": (RELEASE, "Commit it"),
        "NO_EMPTY_WAIT": (OVERWRITE, "`empty` mbarrier"),
        "TOO_MANY_BYTES": (BYTES, "expect 18,432 bytes, but its copies bring only 9,216"),
        "TOO_FEW_BYTES": (BYTES, "expect 4,608 bytes"),
        "ONE_BOX_COUNTED": (BYTES, "expect 8,192 bytes, but its copies bring at least 9,216"),
        "NO_BYTES": (BYTES, "expect 0 bytes"),
        "PARITY_STUCK": (PHASE, "whose end it has seen already"),
        "PARITY_FLIPPED": (PHASE, "`full[0]` with parity 1"),
        "PRODUCER_FLIPPED": ("Phase that never ends", "it uses parity 1"),
        "PRODUCER_STUCK": (PHASE, "flip the parity"),
        "TOO_MANY_EXPECTED": (COUNT, "expects 2 arrivals and gets 1"),
        "TOO_FEW_EXPECTED": (COUNT, "has had its 1 arrival"),
        "NO_INIT": ("Uninitialized mbarrier", "has not been initialized"),
        "NO_INIT_BARRIER": ("Uninitialized mbarrier", "__syncthreads()"),
        "EARLY_SUMS": ("Accumulator read before wgmma has finished", "only 0 waits for all"),
        "NO_WGMMA_FENCE": ("Missing wgmma.fence", "before the first wgmma"),
        "THREE_WARPS": ("Incomplete warpgroup", "All 128 threads"),
        "WILD_DESCRIPTOR": ("Bad descriptor", "descriptor of B"),
    },
    "reverse": {
        "LOAD_TOO_EARLY": (READ, "thread 0 of block 0 reads element 63"),
        "ONE_LANE_WAITS": (READ, "thread 1 of block 0"),
        "NO_SYNCWARP": (OVERWRITE, "__syncwarp()"),
        "NO_PROXY_FENCE": ("Missing proxy fence", "fence.proxy.async in each thread that writes"),
        "STORE_TOO_EARLY": ("Data race in shared memory", "thread 1 of block 0 writes it"),
        "NO_STORE_WAIT": (OVERWRITE, "cp.async.bulk.wait_group.read"),
        "EXIT_IN_STORE": (EXIT, "before the thread ends"),
        "EXIT_IN_LOAD": (EXIT, "Wait on the copy's mbarrier"),
        "ODD_SIZE": ("Misaligned access", "252 bytes"),
        "READ_BACK": ("Unfinished cp.async", "leave `.read` out"),
    },
    "swap": {
        "NO_FIRST_SYNC": ("Block that may not have started", "cluster barrier"),
        "NO_LAST_SYNC": ("Block exits while its shared memory is in use", "End the kernel with a cluster"),
        "RELAXED_SYNC": ("Data race in shared memory", "relaxed cluster barrier"),
        "WRONG_RANK": ("Out-of-bounds access", "It is not blockIdx"),
        "ONE_THREAD_STAYS": ("Barrier that not all threads reach", "thread 0 of block 0 never comes"),
    },
}
PLANTED = [pytest.param(kernel, name, id=name) for kernel, names in MISTAKES.items() for name in names]


def product_of(a, b):
    return a.described[1].owner.astype(float) @ b.described[1].owner.astype(float).T


# For some launches: the place of the output, and its value from the other arguments.
REFERENCES = {
    "pipeline": (3, lambda _, a, b, *rest: product_of(a, b)),
    "reverse": (2, lambda _, words, *rest: words.reshape(-1, 64)[:, ::-1].ravel()),
    "swap": (2, lambda _, words, *rest: words.reshape(-1, 2, 32)[:, ::-1].ravel()),
}


def assert_right(kernel, case, *first, **options):
    (place, reference), arguments = REFERENCES[case.name], [*first, *case.arguments()[len(first) :]]
    wanted = reference(*arguments)
    trace = kernel[case.launch].trace(*arguments, **options)
    assert np.array_equal(arguments[place], wanted)
    return trace


def assert_found(kernel, case, name):
    with pytest.raises(KernelFault) as raised:
        kernel[case.launch].trace(NUMBERS.index(name), *case.arguments()[1:])
    (kind, says), fault = MISTAKES[case.name][name], raised.value
    assert (fault.kind, name in FAULTS.split("\n")[fault.line - 1].partition("  //")[2].split()) == (
        kind,
        True,
    )
    assert says in str(fault)


def changed(name, **values):
    """Runs a launch of the suite with other values at some places, as in `at_1=...`."""
    arguments = list(CASES[name].arguments())
    for place, value in values.items():
        arguments[int(place.removeprefix("at_"))] = value
    return CASES[name].kernel[CASES[name].launch].trace(*arguments), arguments


@pytest.mark.parametrize("name", REFERENCES)
def test_a_right_kernel_raises_no_alarm(name):
    assert_right(CASES[name].kernel, CASES[name])


def test_every_mistake_is_tried():
    assert {name for names in MISTAKES.values() for name in names} == set(NUMBERS[1:])


@pytest.mark.parametrize(("kernel", "name"), PLANTED)
def test_a_mistake_is_found_at_its_line(kernel, name):
    assert_found(CASES[kernel].kernel, CASES[kernel], name)


def test_a_trace_can_go_on_past_a_mistake():
    case = CASES["reverse"]
    trace = assert_right(case.kernel, case, NUMBERS.index("NO_PROXY_FENCE"), all_faults=True)
    assert [fault.kind for fault in trace.faults] == ["Missing proxy fence"]


def test_with_clang(monkeypatch):
    monkeypatch.setenv("GPUBOOK_COMPILER", "clang")
    for name in ("pipeline", "swap"):
        case = CASES[name]
        kernel = gb.Kernel.load(KERNELS / case.source[0], name=name)
        assert_right(kernel, case)
        for mistake in MISTAKES[name]:
            assert_found(kernel, case, mistake)


def test_the_tma_counts_bytes_and_no_requests():
    trace, _ = changed("pipeline")
    assert (trace.global_load_requests, trace.shared_store_requests) == (0, 0)
    assert (trace.global_load_bytes, trace.shared_store_bytes) == (72 * 312 * 2, 72 * 320 * 2)
    assert trace.flops == 2 * 64 * 8 * 320


@pytest.mark.parametrize(
    ("name", "values", "says"),
    [
        ("box_load_2d", {"at_1": hopper.corner((0, 3))}, "element 3 of a row, which is no multiple of 16"),
        ("box_load_2d", {"at_2": 3}, "3 coordinates to a tensor map of 2 axes"),
        ("box_load_2d", {"at_4": 16}, "not a multiple of 128"),
        ("box_load_2d", {"at_4": 3968}, "Out-of-bounds"),
        ("box_load_2d", {"at_0": np.zeros(1, [("bytes", "u1", 128)])}, "no tensor map"),
        ("box_store_2d", {"at_2": hopper.corner((-1, 0))}, "Only a load may start before"),
        ("wgmma_k_major", {"at_2": hopper.descriptor(16, 128, 8192)}, "Out-of-bounds"),
        ("wgmma_sparse", {"at_6": np.zeros(128, np.uint32)}, "two elements of A in one place"),
    ],
)
def test_what_would_stop_a_gpu_is_a_fault(name, values, says):
    with pytest.raises(KernelFault, match=says):
        changed(name, **values)


def test_a_store_overruns_a_row_that_ends_within_16_bytes():
    with pytest.raises(KernelFault, match="past the end of a row of `map`"):
        changed("box_store_padded_rows", at_1=None)


def test_a_map_that_is_only_bytes_needs_its_array_passed_too():
    tiles, array, *_ = CASES["box_store_2d"].arguments()
    changed("box_store_2d", at_0=np.array(tiles), at_1=array)
    assert array.any()
    assert np.array_equal(array, changed("box_store_2d")[1][1])
    with pytest.raises(NeedsGPU, match="pass that array too"):
        changed("box_store_2d", at_0=np.array(tiles))


def test_a_grid_is_made_of_whole_clusters():
    with pytest.raises(LaunchError, match=r"clusters of \(2, 1, 1\) blocks, which do not divide"):
        CASES["swap"].kernel[3, 32].trace(*CASES["swap"].arguments())


def test_clusters_stay_whole_in_a_launch_of_several_batches():
    words, out = np.arange(32 * 1030, dtype=np.int32), np.zeros(32 * 1030, np.int32)
    CASES["swap"].kernel[1030, 32].trace(0, words, out)
    assert (out == words ^ 32).all()


def test_registers_that_do_not_exist_are_never_given():
    greedy = CASES["ping_pong"].kernel.source.replace("shrink_registers<24>", "shrink_registers<40>")
    with pytest.raises(KernelFault, match="would then hold at least 66,560"):
        gb.Kernel(greedy, name="ping_pong")[1, 384].trace(np.zeros(6, np.int32))


@pytest.mark.parametrize(
    ("array", "options", "says"),
    [
        (np.ones((4, 8), "f4"), {}, "either `box_rows` or `box`"),
        (np.ones((4, 8), "f4"), {"box": (4,)}, "need 2 numbers"),
        (np.ones((4, 8), "f4"), {"box": (4, 2.5)}, "whole number"),
        (np.ones((4, 8), "f4"), {"box": (4, 2)}, "multiples of 16 bytes"),
        (np.ones((4, 8), "f4"), {"box": (4, 64), "swizzle": 128}, "more than the swizzle's 128"),
        (np.ones((4, 8), "f4"), {"box": (4, 4), "swizzle": 16}, "32, 64 or 128"),
        (np.ones((4, 8), "f4"), {"box": (4, 4), "steps": (9, 1)}, "1 to 8"),
        (np.ones((4, 8), "i4"), {"box": (4, 4), "fill_nan": True}, "floats"),
        (np.ones((4, 8), "f4")[::-1], {"box": (4, 4)}, "reversed"),
        (np.ones((1,) * 5 + (4,), "f4"), {"box": (1,) * 5 + (4,)}, "1 to 5 axes"),
        (np.ones((4, 8), "c16"), {"box": (4, 4)}, "1, 2, 4 or 8 bytes"),
        ([1, 2], {"box": (4,)}, "describes an array"),
    ],
)
def test_a_tensor_map_refuses_by_name(array, options, says):
    with pytest.raises(LaunchError, match=says):
        gb.tensor_map(array, **options)
