// Writes a warp's results through shared memory, 16 x 64 at a time, so that neighbouring
// lanes store neighbouring bytes. Unlike the TMA, it can stop at any row and any column.
#pragma once
#include "ops/number.cuh"
#include "ptx/wgmma.cuh"

// 128 chunks of 8 numbers, swizzled so that neither side has a bank conflict.
struct Box {
    uint4 chunks[128];
    __device__ uint4& operator[](int i) { return chunks[i ^ i / 8 % 8]; }
};

__device__ inline void stmatrix_trans(void* row, const unsigned* pairs) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};"
                 :: "r"(in_shared(row)), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]),
                    "r"(pairs[3]) : "memory");
}

// With no branch around it, the loads that feed four such stores can be issued together.
__device__ inline void store_if(bool is_wanted, Number* to, uint4 chunk) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %5, 0;\n"
                 "@p st.global.v4.b32 [%0], {%1, %2, %3, %4}; }"
                 :: "l"(to), "r"(chunk.x), "r"(chunk.y), "r"(chunk.z), "r"(chunk.w),
                    "r"(int(is_wanted)));
}

// Stores columns 64 part to 64 part + 63 of the warp's tile, whose corner goes to `out`.
// `rows` and `cols` are what is left of the output from there, and the first `skip` of each
// are left alone. ALIGNED says that its rows start and end at multiples of 16 bytes.
template <bool TRANSPOSE, bool ALIGNED, int PAIRS>
__device__ void store_part(const unsigned (&results)[PAIRS], int part, Box& box,
                           Number* out, int stride, int rows, int cols, int2 skip = {}) {
    constexpr int WIDTH = TRANSPOSE ? 16 : 64;  // of the box, as it lies in the output
    int lane = threadIdx.x % 32, filled = min(64, 4 * PAIRS - 64 * part);
    __syncwarp();
    #pragma unroll
    for (int i = 0; i < 4; i++) {
        if (16 * i >= filled) break;
        const unsigned* pairs = &results[16 * part + 4 * i];
        if (TRANSPOSE)
            stmatrix_trans(&box[(16 * i + lane / 16 * 8 + lane % 8) * 2 + lane / 8 % 2], pairs);
        else
            stmatrix((bf16*)&box[lane % 16 * 8 + 2 * i + lane / 16], (__nv_bfloat162*)pairs);
    }
    __syncwarp();

    out += TRANSPOSE ? size_t(64 * part) * stride : 64 * part;
    if (TRANSPOSE) rows = min(rows - 64 * part, filled);
    else cols = min(cols - 64 * part, filled);
    (TRANSPOSE ? skip.x : skip.y) -= 64 * part;
    auto is_wanted = [&](int row, int col) {
        return row >= skip.x && row < rows && col >= skip.y && col < cols;
    };
    if (ALIGNED) {
        int row = lane * 8 / WIDTH, col = lane * 8 % WIDTH;
        out += size_t(row) * stride + col;
        #pragma unroll
        for (int turn = 0; turn < 4; turn++, out += size_t(256 / WIDTH) * stride)
            store_if(is_wanted(row + 256 / WIDTH * turn, col), out, box[32 * turn + lane]);
    } else {
        #pragma unroll 4
        for (int i = lane; i < 16 * 64; i += 32) {
            Number value = ((Number*)&box[i / 8])[i % 8];
            if (is_wanted(i / WIDTH, i % WIDTH)) out[size_t(i / WIDTH) * stride + i % WIDTH] = value;
        }
    }
}
