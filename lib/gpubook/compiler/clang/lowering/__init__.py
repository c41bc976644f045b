"""Turns Clang's LLVM IR into the PTX that the emulator runs, since Clang in a browser cannot write PTX.

The PTX is for the emulator alone: it has registers of 8 bits, for one, which ptxas would refuse.
"""

from gpubook.compiler.clang.lowering import debug_info, variables
from gpubook.compiler.clang.lowering.function import Lowered
from gpubook.compiler.clang.lowering.metadata import Metadata
from gpubook.compiler.clang.lowering.parser import parse
from gpubook.compiler.clang.lowering.syntax import Unsupported
from gpubook.errors import CompileError

# Undefined behaviour is for the emulator to report, so Clang must not take it as a licence to delete code.
_BOTH = ("-fno-strict-return", "-fno-finite-loops", "-no-enable-noundef-analysis", "-ffp-contract=fast")
_LITERAL = ("-O0", "-debug-info-kind=standalone")
_OPTIMIZED = (
    "-O3",
    "-debug-info-kind=line-tables-only",
    "-funroll-loops",
    "-fno-jump-tables",
    "-relaxed-aliasing",
)
_PASSES = (
    # As NVIDIA's compiler does, inline nearly everything.
    "-inline-threshold=100000",
    # Each store stays in its arm of a branch, and a loop stays a loop: the counts depend on both.
    "-simplifycfg-sink-common=false",
    "-disable-loop-idiom-all",
    "-opt-disable=mldst-motion,jump-threading,simple-loop-unswitch,tailcallelim",
    # Unroll as NVIDIA's does. A Clang with no back end for NVPTX has other defaults than one with it.
    "-unroll-runtime=true",
    "-unroll-max-count=4",
    "-unroll-partial-threshold=150",
    "-unroll-allow-partial=false",
    # The closed form of a sum needs integers of 65 bits.
    "-replexitval=never",
)


def flags(is_literal: bool) -> tuple[str, ...]:
    """For `clang -cc1`: those that shape the IR which `to_ptx` expects."""
    if is_literal:
        return *_BOTH, *_LITERAL
    return *_BOTH, *_OPTIMIZED, *(word for option in _PASSES for word in ("-mllvm", option))


def to_ptx(ir: str, filename: str, is_literal: bool) -> str:
    """`filename` is the reader's own file. The literal build is unoptimized, and names its variables."""
    try:
        module = parse(ir)
        declared = {name: variables.declaration(variable) for name, variable in module.variables.items()}
    except Unsupported as lack:
        raise CompileError(f"{filename} needs NVRTC: with Clang, the book cannot translate {lack}.") from None
    metadata = Metadata(module.metadata, filename)
    functions = [Lowered(f, n, module, metadata, is_literal) for n, f in enumerate(module.functions.values())]
    # Shared memory is laid out in the order in which a function declares it.
    inside: dict[Lowered, list[str]] = {function: [] for function in functions}
    for name, variable in module.variables.items():
        users = [function for function in functions if name in function.mentioned]
        if variable.space == "shared" and variable.initial and len(users) == 1:
            inside[users[0]].append(declared.pop(name))
    parts = [".version 8.0", ".target sm_80", ".address_size 64", f'.file 1 "{filename}"', *declared.values()]
    parts += [function.text(inside[function]) for function in functions]
    if is_literal:
        parts.append(debug_info.sections(functions, module.variables.values(), metadata))
    return "\n".join(parts) + "\n"
