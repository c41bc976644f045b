"""What NVIDIA's math library costs, for the `math` instructions that stand in for it under Clang.

tools/math_costs.py prints the table, from NVRTC 13.0.
"""

from typing import Any, NamedTuple

from gpubook.emulator.ptx.syntax import Instruction

# For floats, and then for doubles.
COSTS: dict[str, tuple[Any, Any]] = {
    "acos": ((26, 31), (35, 6, (0, 27), (0.57, 44), (1.0, 14))),
    "acosh": ((40, 42, (0, 4), (1.0, 0)), (23, 27, (0, 15), (1.0, 34), (1.1, 53))),
    "asin": ((24, 28), (36, 6, (0, 19), (0.57, 42))),
    "asinh": ((36, 40), (58, 29, (0, 34), (0.52, 53))),
    "atan": ((19, 22), (41, 35, (0, 0), (1.0, 7))),
    "atan2": ((20, 46), (44, 76)),
    "atanh": ((31, 36, (0, 0), (1.0, 4)), (50, 27, (0, 34), (0.25, 53), (1.0, 15))),
    "cbrt": ((11, 16), (20, 38)),
    "cos": ((18, 28, (0, 0), (110000.0, 93)), (24, 40)),
    "cosh": ((12, 18), (39, 6, (0, 29), (720.0, 3))),
    "cospi": ((15, 27), (22, 33)),
    "erf": ((15, 24), (80, 64)),
    "erfc": ((57, 56), (114, 100)),
    "erfcinv": ((23, 8, (0, 16), (2.0, 22)), (91, 11, (0, 67), (2.0, 52))),
    "erfinv": ((22, 21), (90, 10, (0, 71), (1.0, 9))),
    "exp": ((11, 12), (29, 26, (0, 0), (690.0, 14), (760.0, 7))),
    "exp10": ((11, 12), (32, 29, (0, 0), (300.0, 17), (320.0, 10))),
    "exp2": ((1, 1), (28, 27, (0, 0), (1000.0, 17), (1100.0, 10))),
    "expm1": ((23, 31), (34, 6, (0, 35), (720.0, 7))),
    "fmod": ((0, 10), (0, 21)),
    "hypot": ((7, 26), (16, 30)),
    "ldexp": ((4, 4), (4, 5)),
    "lgamma": (
        (36, 9, (0, 47), (0.71, 24), (1.5, 20), (3.0, 19), (7.7, 48)),
        (66, 20, (0, 81), (0.71, 40), (1.5, 32), (3.0, 42), (8.0, 73)),
    ),
    "log": ((25, 27), (45, 51)),
    "log10": ((26, 28), (48, 53)),
    "log1p": ((26, 26), (29, 6, (0, 34), (0.68, 53))),
    "log2": ((27, 29), (48, 53)),
    "logb": ((1, 12), (0, 22)),
    "nextafter": ((0, 35), (0, 44)),
    "normcdf": ((64, 72), (121, 115)),
    "normcdfinv": ((26, 10, (0, 16), (1.0, 22)), (96, 15, (0, 67), (1.0, 52))),
    "pow": ((62, 102), (122, 155)),
    "rcbrt": ((11, 17), (22, 40)),
    "remainder": ((1, 22), (1, 33)),
    "round": ((1, 3), (1, 3)),
    "rsqrt": ((1, 1), (1, 1)),
    "sin": ((16, 28, (0, 0), (110000.0, 93)), (22, 39)),
    "sinh": ((22, 28), (16, 6, (0, 12), (1.0, 56))),
    "sinpi": ((17, 26), (22, 32)),
    "tan": ((22, 31, (0, 0), (110000.0, 93)), (42, 47)),
    "tanh": ((17, 19), (29, 5, (0, 17), (0.65, 38))),
    "tgamma": ((21, 5, (0, 25), (1.5, 101)), (33, 12, (0, 53), (4.0, 149), (170.0, 164), (180.0, 156))),
}


class MathCost(NamedTuple):
    """Every thread runs `length` machine instructions, and then those of one of the `paths`.

    A path has the least size of argument that takes it, and its length.
    """

    flops: int
    length: int
    paths: list[tuple[float, int]]


def of(instruction: Instruction) -> MathCost:
    flops, length, *paths = COSTS[instruction.modifiers[0]]["f64" in instruction.modifiers]
    return MathCost(flops, length, paths)
