import gpubook as gb
from gpubook.experiments import attention
from gpubook.paths import KERNELS

# One token, whole tiles, and enough for the loop without edges to run when causal.
LENGTHS = (1, 128, 277)


def three_kernels():
    for n in LENGTHS:
        for causal in (False, True):
            attention.checked_three_kernels(*attention.inputs(2, n), causal)


def warpgroups():
    """Two blocks share the jobs, of which each has several."""
    for n, causal in (1, False), (277, True):
        *inputs, out = attention.inputs(2, n, rising=causal)
        maps = (attention.tensor_map(a.reshape(-1, attention.D), 128) for a in inputs)
        attention.best_on_hopper[2, 384, 227 * 1024](*maps, out, 2, n, causal)
        attention.check_attention(*inputs, out, causal)


RUNS = {"attention/1_three_kernels.cu": three_kernels, "attention/9_warpgroups.cu": warpgroups} | {
    f"attention/{file.name}": lambda file=file: attention.check_lengths(gb.Kernel.load(file), LENGTHS)
    for file in (KERNELS / "attention").glob("[2-8]_*.cu")
}
