import numpy as np

import gpubook as gb
from gpubook.experiments.probes_tensor import fp8_linear, tensor_runs
from gpubook.experiments.probes_tensor.tensor_forms import TYPES, mma, wgmma


def run_mma():
    tensor_runs.chain_timer(mma(short=True))(length=96, warps=3)


def run_wgmma():
    """The hardware suite has the other forms."""
    for kind, a_in, sparse in zip(TYPES, ("shared", "registers"), (False, True), strict=False):
        form = wgmma(kind, 24, a_in, sparse)
        a, b = tensor_runs.make_operands(form)
        sums, _ = tensor_runs.on_one_sm(form, a, b)(8, 1, 2)  # two warpgroups run two batches of nine
        tensor_runs.check_accumulators(form, sums, 9 * a @ b.T)


def run_to_fp8():
    x = np.random.default_rng(0).normal(size=4 * 1237).astype(np.float16)
    codes, found = np.full(1237, 2**32 - 1, np.uint32), np.zeros(2, np.float32)
    # A stale guess at the largest value, so that some are clipped.
    fp8_linear.to_fp8[3, 64](x, codes, np.float32([1.75]), found[:1], found[1:], len(codes))
    fp8_linear.check_converted(x, codes, 1.75)
    gb.check(found, [abs(x).max(), 1.75 / 448])


RUNS = {
    "probes_tensor/mma_chain.cu": run_mma,
    "probes_tensor/wgmma_batches.cu": run_wgmma,
    "probes_tensor/to_fp8.cu": run_to_fp8,
}
