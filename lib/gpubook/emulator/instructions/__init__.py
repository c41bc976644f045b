"""What each instruction means, one family a file. Importing a family registers its opcodes."""

from gpubook.emulator.instructions import (  # noqa: F401
    async_copy,
    atomic,
    bits,
    checks,
    cluster,
    compare,
    control,
    convert,
    floating,
    grid_sync,
    integer,
    load_store,
    math_library,
    matrix,
    mbarrier,
    move,
    surface,
    texture,
    warp,
    wgmma,
)
from gpubook.emulator.instructions.translate import translate

__all__ = ["translate"]
