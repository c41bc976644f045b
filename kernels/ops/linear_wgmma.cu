// out = x w^T on Hopper, for any shape: chapter 16b's last rung, with its tile, its
// operands' roles and its share of k left for the launcher to choose.
// Needs sm_90a
#define FORMAT 2
#define CLUSTER 2
constexpr int TILE_M = 128;  // 64, 128 or 192 rows of the operand A
constexpr int TILE_N = 256;  // any multiple of 16 rows of the operand B
// A small tile must spread a step's barriers over more of k, and needs its copies sooner.
constexpr int SLICES = 1, PRODUCERS = 1;
constexpr int TILE_K = 64 * SLICES;
constexpr int WARPS = TILE_M / 16;  // that multiply
// wgmma takes at least 64 rows of A, but as few as 16 of B. So with few tokens, A is w.
constexpr bool SWAP = false;
constexpr bool TRANSPOSED_A = false, TRANSPOSED_B = false;
constexpr bool SHARED = true;    // whether workers may share a tile
constexpr bool GROUPED = false;  // whether each expert has its own rows of x, and its own w
constexpr bool MOVES_BACK = !GROUPED;
constexpr bool ALIGNED = true, BIAS = false, GELU = false;

#include "ops/epilogue.cuh"
#include "ops/partial_sums.cuh"
#include "ops/producer.cuh"
#include "ops/wgmma_widths.cuh"

constexpr int PARTS = ceil_div(TILE_N, 64);  // in which a warp stores its 16 rows
constexpr bool OVERLAP = WARPS < 12;  // three warpgroups have no registers to spare

// How far into an operand's tile its k = i lies, in a descriptor's units of 16 bytes.
template <int ROWS, bool TRANSPOSED>
__device__ constexpr int offset(int i) {
    return i / 64 * ROWS * 8 + (TRANSPOSED ? i % 64 * 8 : i % 64 / 8);
}

// `a` and `b` describe the first stage.
__device__ void multiply(float (&acc)[TILE_N / 2], Descriptor a, Descriptor b, int stage,
                         bool add) {
    unsigned start = stage * (sizeof(Stage) / 16);
    wgmma_begin();
    #pragma unroll
    for (int i = 0; i < TILE_K; i += 16)
        wgmma_shared<TRANSPOSED_A, TRANSPOSED_B>(
            acc, a + (start + offset<TILE_M, TRANSPOSED_A>(i)),
            b + (start + offset<TILE_N, TRANSPOSED_B>(i)), add || i > 0);
    wgmma_commit();
}

__global__ void __launch_bounds__(32 * WARPS + 128, 1)
#if CLUSTER > 1
__cluster_dims__(CLUSTER)
#endif
linear_wgmma(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
             Number* out, const Number* __restrict__ bias, const int* __restrict__ ends,
             float* sums, int* flags, int experts, int m, int n, int k, int stride,
             int whole, int sharers) {
    extern __shared__ __align__(1024) Shared memory[];
    Shared& shared = memory[0];
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // now known to be uniform
    int steps = ceil_div(k, TILE_K);
    Schedule schedule(ends, experts, m, n, steps, whole, sharers);
    set_up(shared, a, b);

    if (warp >= WARPS) {
        if (WARPS > 4) shrink_registers<WARPS == 8 ? 40 : 32>();
        if (warp < WARPS + PRODUCERS) produce(shared, schedule, warp - WARPS, a, b, n);
    } else {
        if (WARPS > 4) grow_registers<WARPS == 8 ? 232 : 160>();
        Descriptor a(shared.stages[0].a[0][warp / 4 * 64], 64 * 128);
        Descriptor b(shared.stages[0].b, 64 * 128);
        Cursor<STAGES> at, before;
        // A tile's results are stored during the next tile's mainloop.
        // The last job has no steps, and only stores.
        unsigned results[TILE_N / 4] = {};
        int token = 0, feature = 0, tokens = 0;  // their corner, and the tokens left
        int2 skip = {};
        while (true) {
            Job job;
            int length = schedule.next(job) ? job.last - job.first : 0;
            auto store = [&](int part) {
                store_part<SWAP, ALIGNED>(results, part, shared.boxes[warp],
                                          out + size_t(token) * stride + feature, stride,
                                          tokens, n - feature, skip);
            };
            #pragma unroll
            for (int part = 0; !OVERLAP && part < PARTS; part++) store(part);
            float acc[TILE_N / 2];
            if (!OVERLAP)  // or the compiler would keep their registers during the stores
                for (float& sum : acc) sum = 0;
            #pragma unroll
            for (int part = OVERLAP ? 0 : PARTS - 1, step = 0; part < PARTS; part++) {
                #pragma unroll 1
                for (int end = ceil_div(length * (part + 1), PARTS); step < end; step++) {
                    shared.barriers.await(at);
                    multiply(acc, a, b, at.stage, step > 0);
                    wgmma_wait<1>();  // for the step before, while this one runs
                    if (step > 0) shared.barriers.release(before);
                    before = at;
                    at.advance();
                }
                if (OVERLAP) store(part);
            }
            wgmma_wait<0>();
            if (length == 0) return;
            hold(acc);
            shared.barriers.release(before);

            PartialSums<TILE_N / 2> partial{(float4*)sums, flags};
            bool is_owner = !SHARED || job.last == steps;
            if (!is_owner) partial.leave(acc);
            else if (SHARED && job.helpers) partial.collect(acc, job.helpers);

            token = SWAP ? job.col : job.row + 16 * warp;
            feature = SWAP ? job.row + 16 * warp : job.col;
            skip = {job.repeated.x - 16 * warp, job.repeated.y};
            if (SWAP) skip = {skip.y, skip.x};
            tokens = is_owner ? job.end - token : 0;
            #pragma unroll
            for (int i = 0; BIAS && i < TILE_N / 2; i++)
                acc[i] += float(bias[min(feature + (SWAP ? row_of(i) : col_of(i)), n - 1)]);
            #pragma unroll
            for (int i = 0; i < TILE_N / 4; i++)
                results[i] = pack(activate(acc[2 * i]), activate(acc[2 * i + 1]));
        }
    }
}
