// out = x w^T for a few tokens, where w has 4 bits for each weight and a scale for each 128
// of k. The weights become the operand A in registers. They were shuffled beforehand into
// the order in which the lanes want them (ops/int4.py), so a warp reads unbroken runs.
#define FORMAT 1
constexpr int TOKENS = 16;  // 8 or 16 for each block
constexpr int PIECES = 2;   // of 16 rows of w, for each warp
constexpr int WARPS_N = 7, WARPS_K = 2;  // a step has one group for each of WARPS_K
constexpr int STAGES = 4;

#include "ops/tiles.cuh"

constexpr int GROUP = 128, WARPS = WARPS_N * WARPS_K, HEIGHT = WARPS_N * PIECES * 16;

// Nibbles `pair` and `pair` + 4 become the low bits of two numbers whose last place is 1:
// 1024 + q in FP16, or 128 + q in BF16. One subtraction then leaves q - 8. FP16 has room
// for an odd nibble where it lies, as 1024 + 16 q, which saves a shift.
__device__ unsigned dequantize(unsigned nibbles, int pair) {
    constexpr unsigned EXPONENTS = FORMAT == 1 ? 0x64006400 : 0x43004300;
    int place = FORMAT == 1 && pair % 2 ? 4 : 0;
    unsigned biased, zero = EXPONENTS | 0x00080008;
    asm("lop3.b32 %0, %1, %2, %3, 0xea;"  // (a & b) | c
        : "=r"(biased)
        : "r"(nibbles >> (4 * pair - place)), "r"(0x000f000f << place), "r"(EXPONENTS));
    Pair& two = reinterpret_cast<Pair&>(biased);
    two = place ? __hfma2(two, ROUND_PAIR(0.0625f, 0.0625f), ROUND_PAIR(-72, -72))
                : __hsub2(two, reinterpret_cast<Pair&>(zero));
    return biased;
}

struct Stage {
    Tile<TOKENS, WARPS_K * GROUP> x;
    uint4 words[WARPS][PIECES][2][32];  // a lane's 32 weights, from each of its two rows
    Pair scales[WARPS][PIECES][8];
};

__global__ void __launch_bounds__(32 * WARPS)
linear_int4(const Number* x, long long x_stride, const uint4* w, const Pair* scales,
            Number* out, int m, int n, int k, int stride) {
    extern __shared__ Stage stages[];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, share = warp % WARPS_K;
    int groups = k / GROUP, steps = ceil_div(groups, WARPS_K), batches = ceil_div(m, TOKENS);
    int first_token = blockIdx.x % batches * TOKENS, block_top = blockIdx.x / batches * HEIGHT;
    int warp_top = warp / WARPS_K * PIECES * 16;

    // Both move on by a step at each load.
    const uint4* next_words[PIECES];
    const Pair* next_scales[PIECES];
    for (int piece = 0; piece < PIECES; piece++) {
        size_t at = size_t(min(block_top + warp_top + 16 * piece, n - 1) / 16) * groups + share;
        next_words[piece] = w + 64 * at + lane, next_scales[piece] = scales + 8 * at + 4 * lane;
    }
    x += first_token * x_stride;

    auto load = [&](int step) {
        Stage& stage = stages[unsigned(step) % STAGES];
        int along = step * WARPS_K * GROUP;
        #pragma unroll
        for (int piece = 0; piece < PIECES && step * WARPS_K + share < groups; piece++) {
            for (int r = 0; r < 2; r++)
                copy_16(&stage.words[warp][piece][r][lane], next_words[piece] + 32 * r);
            if (lane < 2) copy_16(&stage.scales[warp][piece][4 * lane], next_scales[piece]);
            next_words[piece] += 64 * WARPS_K, next_scales[piece] += 8 * WARPS_K;
        }
        if (step < steps)
            stage.x.load<32 * WARPS>(x + along, x_stride, m - first_token, k - along);
        commit_tiles();
    };
    #pragma unroll 1
    for (int step = 0; step < STAGES - 1; step++) load(step);

    float acc[PIECES][TOKENS / 2] = {};
    for (int step = 0; step < steps; step++) {
        await_tiles<STAGES - 2>();
        load(step + STAGES - 1);
        if (step * WARPS_K + share >= groups) continue;
        const Stage& stage = stages[unsigned(step) % STAGES];

        unsigned b[TOKENS / 8][4][4];  // for each 8 tokens and each 32 of k
        #pragma unroll
        for (int i = 0; i < TOKENS / 2; i++)
            ldmatrix_x4(b[i / 4][i % 4],
                        &stage.x.at[i / 4 * 8 + lane % 8][share * GROUP + i % 4 * 32 + lane / 8 * 8]);
        #pragma unroll
        for (int piece = 0; piece < PIECES; piece++) {
            uint4 rows[2] = {stage.words[warp][piece][0][lane], stage.words[warp][piece][1][lane]};
            float sum[TOKENS / 2] = {};
            #pragma unroll
            for (int i = 0; i < GROUP / 16; i++) {
                int word = i / 2, pair = i % 2 * 2;
                unsigned a[4];
                for (int j = 0; j < 4; j++)
                    a[j] = dequantize(((unsigned*)&rows[j % 2])[word], pair + j / 2);
                for (int t = 0; t < TOKENS / 8; t++)
                    mma(&sum[4 * t], a, b[t][word][pair], b[t][word][pair + 1]);
            }
            Pair scale = stage.scales[warp][piece][lane / 4];
            for (int j = 0; j < TOKENS / 2; j++)
                acc[piece][j] += sum[j] * float(j / 2 % 2 ? scale.y : scale.x);
        }
    }

    // The stages are free now, and take the sums of the warps that shared k.
    await_tiles<0>();
    auto sums = reinterpret_cast<float(*)[TOKENS][HEIGHT + 4]>(stages);
    #pragma unroll
    for (int piece = 0; piece < PIECES; piece++)
        for (int j = 0; j < TOKENS / 2; j++)
            sums[share][col_of(j)][warp_top + 16 * piece + row_of(j)] = acc[piece][j];
    __syncthreads();
    for (int i = threadIdx.x; i < TOKENS * HEIGHT; i += 32 * WARPS) {
        int token = first_token + i / HEIGHT, row = block_top + i % HEIGHT;
        float total = 0;
        for (int j = 0; j < WARPS_K; j++) total += sums[j][i / HEIGHT][i % HEIGHT];
        if (token < m && row < n) out[size_t(token) * stride + row] = total;
    }
}
