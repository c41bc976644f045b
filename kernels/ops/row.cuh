// A row of any length at any address, as a body of aligned packs of 16 bytes. Unless it is
// ALIGNED, a few numbers are left at its edges, and its first threads take one each.
#pragma once
#include "ops/number.cuh"
#include "ptx/ex2.cuh"
#include "softmax/row.cuh"

constexpr int PACK = 16 / sizeof(Number);
constexpr float LOG2_E = 1.4426950409f;

struct alignas(16) Numbers { Number at[PACK]; };

struct Row {
    const Number* x;
    Number* y;
    int cols, head, packs;  // `head` numbers come before the body

    __device__ Row(const Number* x, Number* y, int cols) : x(x), y(y), cols(cols) {
        head = ALIGNED ? 0 : min(int(-size_t(x) / sizeof(Number) % PACK), cols);
        packs = (cols - head) / PACK;
    }

    // It may lie past the row's end.
    __device__ unsigned edge(int i) const { return i < head ? i : i + unsigned(packs) * PACK; }

    __device__ uint4 load(int pack) const {
        constexpr unsigned MINUS_INFINITY = FORMAT == 0 ? 0xff800000 : FORMAT == 1 ? 0xfc00fc00 : 0xff80ff80;
        uint4 bits = {MINUS_INFINITY, MINUS_INFINITY, MINUS_INFINITY, MINUS_INFINITY};
        if (pack < packs) bits = ((const uint4*)(x + head))[pack];
        return bits;
    }

    __device__ void store(int pack, const Numbers& numbers) const {
        Number* to = y + head + pack * PACK;
        if (pack >= packs) return;
        if (ALIGNED || size_t(y + head) % 16 == 0) __stwb((uint4*)to, (const uint4&)numbers);
        else for (int i = 0; i < PACK; i++) to[i] = numbers.at[i];
    }
};

// The max of some scores, and the sum of their exponentials relative to it.
struct Partial {
    float maxval, denom;

    __device__ float weight(float to) const { return ex2((maxval - to) * LOG2_E); }
};

// Merges those of each LANES neighbouring lanes.
template <int LANES>
__device__ Partial merge_lanes(Partial mine) {
    Partial all = mine;
    for (int other = LANES / 2; other > 0; other /= 2)
        all.maxval = fmaxf(all.maxval, __shfl_xor_sync(~0u, all.maxval, other));
    all.denom *= mine.weight(all.maxval);
    for (int other = LANES / 2; other > 0; other /= 2)
        all.denom += __shfl_xor_sync(~0u, all.denom, other);
    return all;
}

// Merges those of a block of whole warps. A kernel may call it once.
__device__ inline Partial merge_block(Partial mine) {
    __shared__ Partial by_warp[32];
    int lane = threadIdx.x % 32;
    mine = merge_lanes<32>(mine);
    if (lane == 0) by_warp[threadIdx.x / 32] = mine;
    __syncthreads();
    return merge_lanes<32>(lane < blockDim.x / 32 ? by_warp[lane] : Partial{LOWEST, 0});
}

// A thread's packs of a row, `step` apart. Each thread takes exponentials relative to its
// own max, so that the row's threads need only one exchange.
struct InRegisters {
    static constexpr int BODY = LOADS * PACK;
    float values[BODY + !ALIGNED];
    Partial mine = {LOWEST, 0};

    __device__ InRegisters(const Row& row, int first, int step) {
        uint4 packs[LOADS];
        #pragma unroll
        for (int i = 0; i < LOADS; i++) packs[i] = row.load(first + i * step);
        if constexpr (!ALIGNED)
            values[BODY] = row.edge(first) < row.cols ? row.x[row.edge(first)] : Number(-INFINITY);
        #pragma unroll
        for (int i = 0; i < BODY; i++) values[i] = ((Numbers&)packs[i / PACK]).at[i % PACK];
        #pragma unroll
        for (float value : values) mine.maxval = fmaxf(mine.maxval, value);
        #pragma unroll
        for (float& value : values) mine.denom += value = ex2((value - mine.maxval) * LOG2_E);
    }

    __device__ void store(const Row& row, int first, int step, Partial all) const {
        float scale = __fdividef(mine.weight(all.maxval), all.denom);
        #pragma unroll
        for (int i = 0; i < LOADS; i++) {
            Numbers numbers;
            for (int j = 0; j < PACK; j++) numbers.at[j] = values[i * PACK + j] * scale;
            row.store(first + i * step, numbers);
        }
        if constexpr (!ALIGNED)
            if (row.edge(first) < row.cols) row.y[row.edge(first)] = values[BODY] * scale;
    }
};
