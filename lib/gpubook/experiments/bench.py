"""The book's best kernels beside their peers."""

import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from gpubook.experiments import add, attention, gemv, hgemm, reduce, sgemm, softmax, transpose, wgmma
from gpubook.experiments.decoder.bench import decode_8b, decode_70b
from gpubook.experiments.decoder.peer import decode_8b_in_transformers
from gpubook.experiments.ops import bench as ops
from gpubook.experiments.timing.launch import launch_against_cupy
from gpubook.gpu.timing import Timing
from gpubook.measure.measurement import Measurement
from gpubook.measure.result import Result


@dataclass(frozen=True)
class Benchmark:
    """`measure` times "ours" and its rivals in turn, in one run. Those `beside` are only shown.

    So are the rivals in `recorded`, which are too slow to run unasked, if the same GPU has their recording.
    One `over_shapes` gives such timings for each of many shapes.
    """

    work: str
    measure: Callable[[], Result]
    beside: tuple[str, ...] = ()
    recorded: Mapping[str, Measurement] = field(default_factory=dict)
    over_shapes: bool = False


_HEADS = "4 × 16 heads × 4096 × 128"

BENCHMARKS = {
    "launch": Benchmark("one small kernel, from Python", launch_against_cupy, ("ours with PyTorch tensors",)),
    "add": Benchmark("2²⁸ floats", add.add_against_libraries),
    "transpose": Benchmark("16384² floats", transpose.transpose_against_copy),
    "gemv": Benchmark("28672 × 8192 in BF16", gemv.gemv_against_cublas),
    "reduce": Benchmark("2²⁸ floats", reduce.reduce_against_cub),
    "softmax": Benchmark("16384² floats", softmax.softmax_against_pytorch, ("copy",)),
    "sgemm": Benchmark("4096³ in FP32", sgemm.sgemm_against_cublas),
    "hgemm_mma": Benchmark("4096³ in FP16", hgemm.hgemm_against_cublas),
    "hgemm_wgmma": Benchmark("4096³ in BF16", wgmma.wgmma_against_cublas),
    "hgemm_wgmma_8192": Benchmark("8192³ in BF16", wgmma.wgmma_against_cublas_8192),
    "attention_mma": Benchmark(_HEADS, attention.attention_against_pytorch, ("cuDNN",)),
    "attention": Benchmark(_HEADS, attention.hopper_attention_against_pytorch, ("cuDNN",)),
    "decode_8b": Benchmark(
        "Llama 3 8B in BF16", decode_8b, recorded={"transformers": decode_8b_in_transformers}
    ),
    "decode_70b": Benchmark("Llama 3 70B in INT8", decode_70b),
    "gemm_shapes": Benchmark("squares, GPT-2 and Llama 3 8B in BF16", ops.gemm_shapes, over_shapes=True),
    "gemm_fp8": Benchmark("4096³ and 8192³ in FP8", ops.gemm_fp8, over_shapes=True),
    "gemm_int4": Benchmark("28672 × 8192 in 4 bits, batch 1 and 16", ops.gemm_int4, over_shapes=True),
    "gemm_grouped": Benchmark("8 to 128 experts in BF16", ops.gemm_grouped, over_shapes=True),
    "attention_shapes": Benchmark("512 to 16,384 tokens", ops.attention_shapes, over_shapes=True),
    "softmax_shapes": Benchmark("rows of 32 to 131,072", ops.softmax_shapes, over_shapes=True),
}


@dataclass(frozen=True)
class Row:
    """`peer` is the fastest rival, and `ratio` its time over ours. `beside` has other such ratios.

    Over many `shapes`, each has its own fastest rival, the times and the ratio are geometric means, and
    `worst` is the lowest ratio.
    """

    name: str
    work: str
    peer: str
    ratio: float
    seconds: float
    peer_seconds: float
    device: str | None
    live: bool
    origin: str
    beside: dict[str, float]
    worst: float
    shapes: dict[str, float]


def row(name: str) -> Row:
    benchmark = BENCHMARKS[name]
    result = benchmark.measure()
    origin = result.origin if result.live else f"{result.origin}, because {result.reason}"
    cases = dict(result.items()) if benchmark.over_shapes else {"": dict(result.items())}
    peers = {shape: _fastest(timings, benchmark.beside) for shape, timings in cases.items()}
    times = {
        shape: (cases[shape]["ours"].seconds, cases[shape][peer].seconds) for shape, peer in peers.items()
    }
    ours, theirs = (
        float(f"{statistics.geometric_mean(column):.6g}") for column in zip(*times.values(), strict=True)
    )
    ratios = {shape: round(peer / own, 4) for shape, (own, peer) in times.items()}
    beside = {
        rival: round(result[rival].seconds / ours, 4) for rival in benchmark.beside if rival in cases[""]
    }
    for library, measurement in benchmark.recorded.items():
        if not (found := measurement.on(str(result.gpu))()).missing:
            beside |= {f"{library} {way} (recorded)": round(t.seconds / ours, 4) for way, t in found.items()}
    return Row(
        name,
        benchmark.work,
        " or ".join(sorted(set(peers.values()))),
        round(theirs / ours, 4),
        ours,
        theirs,
        result.gpu,
        result.live,
        origin,
        beside,
        min(ratios.values()),
        ratios if benchmark.over_shapes else {},
    )


def _fastest(timings: Mapping[str, Timing], beside: tuple[str, ...]) -> str:
    rivals = [rival for rival in timings if rival != "ours" and rival not in beside]
    return min(rivals, key=lambda rival: timings[rival].seconds)
