"""The two functions of CUDA's device runtime by which Numba, and our headers for Clang, sync a grid.

Only the full toolkit has that library, so they are written here, to the protocol of cooperative_groups.h.
The first thread of each block adds to a counter, whose top bit flips when the last one has.
"""

import re

_FUNCTIONS = {
    "cudaCGGetIntrinsicHandle": """
.func (.param .b64 handle) cudaCGGetIntrinsicHandle(.param .b32 scope)
{
    .reg .b32 %low, %high;
    .reg .b64 %workspace;
    mov.u32 %low, %envreg2;
    mov.u32 %high, %envreg1;
    mov.b64 %workspace, {%low, %high};
    st.param.b64 [handle], %workspace;
    ret;
}""",
    "cudaCGSynchronize": """
.func (.param .b32 status) cudaCGSynchronize(.param .b64 handle, .param .b32 flags)
{
    .reg .pred %skips;
    .reg .b32 %x, %y, %z, %step, %before;
    .reg .b64 %workspace;
    barrier.sync 0;
    mov.u32 %x, %tid.x; mov.u32 %y, %tid.y; mov.u32 %z, %tid.z;
    or.b32 %x, %x, %y; or.b32 %x, %x, %z;
    setp.ne.u32 %skips, %x, 0;
    @%skips bra MET;
    mov.u32 %x, %nctaid.x; mov.u32 %y, %nctaid.y; mov.u32 %z, %nctaid.z;
    mul.lo.u32 %x, %x, %y; mul.lo.u32 %x, %x, %z;
    sub.u32 %step, 0x80000001, %x;
    mov.u32 %x, %ctaid.x; mov.u32 %y, %ctaid.y; mov.u32 %z, %ctaid.z;
    or.b32 %x, %x, %y; or.b32 %x, %x, %z;
    setp.ne.u32 %skips, %x, 0;
    selp.u32 %step, 1, %step, %skips;
    ld.param.b64 %workspace, [handle];
    atom.add.release.gpu.u32 %before, [%workspace+4], %step;
WAIT:
    ld.acquire.gpu.u32 %x, [%workspace+4];
    xor.b32 %x, %x, %before;
    setp.ge.s32 %skips, %x, 0;
    @%skips bra WAIT;
MET:
    barrier.sync 0;
    st.param.b32 [status], 0;
    ret;
}""",
}
_DECLARATION = re.compile(rf"\.extern\s+\.func\s*\([^)]*\)\s*({'|'.join(_FUNCTIONS)})\s*\([^)]*\)\s*;")


def with_drivers_functions(ptx: str) -> str:
    if "cudaCG" not in ptx:
        return ptx
    head, marker, rest = _DECLARATION.sub("", ptx).partition(".address_size 64")
    return "\n".join([head + marker, *_FUNCTIONS.values(), rest])
