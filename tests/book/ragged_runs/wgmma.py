import functools

import gpubook as gb
from gpubook.experiments import wgmma

RUNGS = ("1_tma_and_wgmma", "2_warp_specialized", "3_persistent", "4_overlapped_store", "5_cluster")
# The second has more steps than there are stages, and two tiles for each persistent block.
SHAPES = ((1, 8, 8), (130, 264, 264))


def run_rung(path):
    kernel = gb.Kernel.load(path)
    threads, _, is_persistent, stores_by_tma = wgmma.LAUNCHES[kernel.name]
    for m, n, k in SHAPES:
        a, b, c = wgmma.operands(m, n, k)
        maps = (
            wgmma.tensor_map(a, 128),
            wgmma.tensor_map(b, 128),
            wgmma.tensor_map(c, 16) if stores_by_tma else c,
        )
        blocks = 2 if is_persistent else -(-m // 128) * -(-n // 256)
        kernel[blocks, threads, wgmma.SHARED_BYTES](*maps, m, n, k)
        wgmma.check_product(a, b, c)


def run_stamp():
    marks = gb.poisoned((2, 2), "int64")
    wgmma.stamp[3, 1](marks[0])
    gb.check(marks == gb.poisoned(1, "int64"), [[False, False], [True, True]])


def run_blackwell():
    for m, n, k in SHAPES:
        a, b, c = wgmma.operands(m, n, k)
        launch = gb.Kernel.load("wgmma/blackwell.cu")[-(-m // 128) * -(-n // 256), 128, 49 * 1024]
        launch(wgmma.tensor_map(a, 128), wgmma.tensor_map(b, 128), c, m, n, k)
        wgmma.check_product(a, b, c)


RUNS = {f"wgmma/{name}.cu": functools.partial(run_rung, f"wgmma/{name}.cu") for name in RUNGS}
RUNS["wgmma/stamp.cu"] = run_stamp
RUNS["wgmma/blackwell.cu"] = run_blackwell
