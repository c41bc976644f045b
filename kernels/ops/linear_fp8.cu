// out = x w^T from FP8, with block scales. The tensor cores keep too few bits of a long
// FP8 sum. So they add up only one step, and the CUDA cores scale that and add it in FP32.
// While one warpgroup does so, the other has the tensor cores.
// Needs sm_90a
#define FORMAT 2  // of the output
#define CLUSTER 2
constexpr int TILE_M = 128;
constexpr int TILE_N = 256;  // 128 or 256
constexpr int TILE_K = 128, SLICES = 1, PRODUCERS = 1;
constexpr int WARPS = TILE_M / 16, HALVES = TILE_N / 128;
constexpr bool SWAP = false, TRANSPOSED_A = false, TRANSPOSED_B = false, GROUPED = false;
constexpr bool SHARED = false, ALIGNED = true;
constexpr bool MOVES_BACK = false;   // a tile starts where a block of scales does
constexpr bool BLOCK_SCALES = true;  // if not, the scales are the same all along k

#include "ops/partial_sums.cuh"
#include "ops/producer.cuh"
#include "ops/scales.cuh"
#include "ops/wgmma_widths.cuh"

__global__ void __launch_bounds__(32 * WARPS + 128, 1)
#if CLUSTER > 1
__cluster_dims__(CLUSTER)
#endif
linear_fp8(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
           Number* out, const float* x_scales, int2 x_strides, const float* w_scales,
           int2 w_strides, float* sums, int* flags, int m, int n, int k, int stride,
           int whole, int sharers) {
    extern __shared__ __align__(1024) Shared memory[];
    Shared& shared = memory[0];
    int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // now known to be uniform
    int steps = ceil_div(k, TILE_K);
    Schedule schedule(nullptr, 1, m, n, steps, whole, sharers);
    set_up(shared, a, b);

    if (warp >= WARPS) {
        if (WARPS == 8) shrink_registers<40>();
        if (warp == WARPS) produce(shared, schedule, 0, a, b, n);
    } else {
        if (WARPS == 8) grow_registers<232>();
        Scales of_x{x_scales, x_strides.x, x_strides.y},
               of_w{w_scales, w_strides.x, w_strides.y};
        Descriptor x(shared.stages[0].a[0][warp / 4 * 64], 16), w(shared.stages[0].b, 16);
        Cursor<STAGES> at;
        for (Job job; schedule.next(job);) {
            int row = job.row + 16 * warp;
            float acc[TILE_N / 2] = {}, x_scale[2], w_scale[HALVES];
            auto fetch_scales = [&](int step) {
                int slice = job.slice(min(step, job.last - 1));
                for (int r = 0; r < 2; r++)
                    x_scale[r] = of_x.at(min(row + row_of(2 * r), m - 1), slice);
                for (int h = 0; h < HALVES; h++)
                    w_scale[h] = of_w.at(min(job.col + 128 * h, n - 1) / 128, slice);
            };
            fetch_scales(job.first);

            #pragma unroll 1
            for (int step = job.first; step < job.last; step++, at.advance()) {
                float scale[HALVES][2];
                for (int i = 0; i < 2 * HALVES; i++)
                    scale[i / 2][i % 2] = w_scale[i / 2] * x_scale[i % 2];
                shared.barriers.await(at);
                unsigned start = at.stage * (sizeof(Stage) / 16);
                #pragma unroll
                for (int h = 0; h < HALVES; h++) {
                    float sum[64];
                    wgmma_begin();
                    #pragma unroll
                    for (int i = 0; i < TILE_K; i += 32)
                        wgmma_fp8(sum, x + (start + i / 16),
                                  w + (start + 1024 * h + i / 16), i > 0);
                    wgmma_commit();
                    if (BLOCK_SCALES && h == 0) fetch_scales(step + 1);  // while they work
                    wgmma_wait<0>();
                    hold(sum);
                    if (h == HALVES - 1) shared.barriers.release(at);
                    #pragma unroll
                    for (int i = 0; i < 64; i++)
                        acc[64 * h + i] += sum[i] * scale[h][i / 2 % 2];
                    hold(acc);
                }
            }

            PartialSums<TILE_N / 2> partial{(float4*)sums, flags};
            bool is_owner = !SHARED || job.last == steps;
            if (!is_owner) partial.leave(acc);
            else if (SHARED && job.helpers) partial.collect(acc, job.helpers);
            unsigned results[TILE_N / 4];
            #pragma unroll
            for (int i = 0; i < TILE_N / 4; i++)
                results[i] = pack(acc[2 * i], acc[2 * i + 1]);
            #pragma unroll
            for (int part = 0; part < TILE_N / 64; part++)
                store_part<false, ALIGNED>(results, part, shared.boxes[warp],
                                           out + size_t(row) * stride + job.col, stride,
                                           is_owner ? m - row : 0,
                                           n - job.col);
        }
    }
}
