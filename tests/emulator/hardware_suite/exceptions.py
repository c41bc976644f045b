"""Where the H100's counters differ from the emulator's, and why.

The reasons come from comparing each kernel's PTX with its SASS; those about reconvergence are inferred from
the counters. A test fails if either side of a difference changes.
"""


def by_case(reasons):
    return {name: reason for reason, names in reasons.items() for name in names.split()}


# Waiting takes as many rounds as it takes, so these counters differ from run to run on the GPU itself.
TIMING = {"lane_waits_for_lane", "release_and_acquire"}

GLOBAL_TRAFFIC = by_case(
    {
        "ptxas drops loads of an address that it has already loaded": "tiles mma_shapes",
        "ptxas unrolls the loop further, "
        "so lanes with different trip counts part in other places": "sparse_rows",
        "the GPU does not reconverge after the call, "
        "and stores in several requests": "calls function_pointers",
        "a generic load that reaches several spaces at once is counted otherwise": "generic_pointers",
        "ptxas turns an atomic on one half into a load and a loop": "small_atomics",
        "on sm_90 the library copies with Hopper's bulk instruction": "copy_with_a_barrier_object",
    }
)

# Nsight Compute's shared requests are instructions issued, which is not quite what the emulator counts.
SHARED_REQUESTS = by_case(
    {
        "it counts a predicated access even in a warp where no lane takes part": "transpose<0> transpose<1> "
        "sum_modulo sum_interleaved sum_of_doubles scan_work_efficient bitonic_sort named_barriers histogram "
        "last_block_adds_up sum_by_halves",
        "ptxas merges neighbouring loads into wider ones": "matmul_tiled cub_reduce_and_scan "
        "leader_does_the_work",
        "ptxas turns an atomic addition of floats into a loop around a load": "float_histogram",
        "it counts ldmatrix apart": "wmma_from_shared<16> wmma_from_shared<24> wmma_from_shared<64> "
        "mma_with_ldmatrix<false> mma_with_ldmatrix<true>",
        "it counts generic accesses apart": "generic_pointers tiles_of_two_warps",
        "ptxas puts loads that never run before a cp.async": "staged_by_the_block double_buffered "
        "copy_with_zero_fill",
    }
)

# The emulator's counts and the H100's: requests and sectors of loads, and then of stores.
GLOBAL_COUNTS = {
    "sparse_rows": ((140, 1790, 4, 16), (188, 1869, 4, 16)),
    "calls": ((4, 16, 4, 32), (4, 16, 16, 64)),
    "function_pointers": ((4, 10, 2, 8), (4, 10, 6, 24)),
    "generic_pointers": ((4, 16, 2, 8), (3, 28, 2, 8)),
    "tiles": ((12, 48, 4, 16), (4, 16, 4, 16)),
    "copy_with_a_barrier_object": ((6, 96, 6, 96), (0, 0, 6, 96)),
    "small_atomics": ((4, 6, 0, 0), (6, 8, 0, 0)),
    "mma_shapes": ((43, 1012, 29, 116), (34, 796, 29, 116)),
}

# The same for the requests of loads and of stores.
SHARED_COUNTS = {
    "transpose<0>": ((140, 150), (176, 192)),
    "transpose<1>": ((140, 150), (176, 192)),
    "matmul_tiled": ((6912, 432), (4320, 432)),
    "sum_modulo": ((285, 165), (387, 216)),
    "sum_interleaved": ((75, 60), (387, 216)),
    "sum_of_doubles": ((68, 48), (228, 128)),
    "scan_work_efficient": ((68, 45), (108, 68)),
    "bitonic_sort": ((432, 430), (432, 432)),
    "named_barriers": ((3, 3), (6, 4)),
    "generic_pointers": ((2, 2), (0, 2)),
    "sum_by_halves": ((50, 40), (258, 144)),
    "float_histogram": ((2, 2), (38, 4)),
    "leader_does_the_work": ((128, 4), (32, 4)),
    "histogram": ((6, 6), (6, 12)),
    "last_block_adds_up": ((200, 80), (200, 200)),
    "tiles_of_two_warps": ((26, 8), (0, 0)),
    "staged_by_the_block": ((6, 0), (24, 0)),
    "cub_reduce_and_scan": ((14, 12), (16, 12)),
    "wmma_from_shared<16>": ((16, 24), (8, 24)),
    "wmma_from_shared<24>": ((16, 24), (8, 24)),
    "wmma_from_shared<64>": ((16, 24), (8, 24)),
    "mma_with_ldmatrix<false>": ((8, 6), (0, 6)),
    "mma_with_ldmatrix<true>": ((8, 6), (0, 6)),
    "double_buffered": ((10, 0), (46, 0)),
    "copy_with_zero_fill": ((2, 0), (8, 0)),
}
