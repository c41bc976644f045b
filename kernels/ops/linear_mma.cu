// out = x w^T with mma.sync, for any shape, on every GPU from the T4 on.
#define FORMAT 1
constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 32;
constexpr int WARPS_M = 2, WARPS_N = 2;
constexpr int STAGES = 3;
constexpr bool BIAS = false, GELU = false;

#include "ops/block_tile.cuh"
#include "ops/tiles.cuh"

constexpr int THREADS = 32 * WARPS_M * WARPS_N;
constexpr int WARP_M = TILE_M / WARPS_M, WARP_N = TILE_N / WARPS_N;

struct Stage {
    Tile<TILE_M, TILE_K> x;
    Tile<TILE_N, TILE_K> w;
};

__global__ void __launch_bounds__(THREADS)
linear_mma(const Number* x, long long x_stride, const Number* w, long long w_stride,
           Number* out, const Number* bias, const int* ends, float* sums, int experts, int m,
           int n, int k, int stride, int down) {
    extern __shared__ Stage stages[];
    BlockTile tile(ends, experts, m, k, down);
    if (tile.row >= tile.end) return;
    x += tile.row * x_stride;
    w += ((long long)tile.expert * n + tile.col) * w_stride;
    int warp = threadIdx.x / 32, top = warp / WARPS_N * WARP_M, left = warp % WARPS_N * WARP_N;

    auto load = [&](int step) {
        if (step < tile.last) {
            Stage& stage = stages[step % STAGES];
            int along = step * TILE_K;
            stage.x.load<THREADS>(x + along, x_stride, tile.end - tile.row, k - along);
            stage.w.load<THREADS>(w + along, w_stride, n - tile.col, k - along);
        }
        commit_tiles();
    };
    for (int ahead = 0; ahead < STAGES - 1; ahead++) load(tile.first + ahead);

    float acc[WARP_M / 16][WARP_N / 2] = {};
    for (int step = tile.first; step < tile.last; step++) {
        await_tiles<STAGES - 2>();
        load(step + STAGES - 1);  // into the stage that the last step read
        const Stage& stage = stages[step % STAGES];
        #pragma unroll
        for (int along = 0; along < TILE_K; along += 16) {
            unsigned a[WARP_M / 16][4], b[4];
            #pragma unroll
            for (int i = 0; i < WARP_M / 16; i++) stage.x.as_a(a[i], top + 16 * i, along);
            #pragma unroll
            for (int j = 0; j < WARP_N / 16; j++) {
                stage.w.as_b(b, left + 16 * j, along);
                #pragma unroll
                for (int i = 0; i < WARP_M / 16; i++) {
                    mma(&acc[i][8 * j], a[i], b[0], b[1]);
                    mma(&acc[i][8 * j + 4], a[i], b[2], b[3]);
                }
            }
        }
    }

    #pragma unroll
    for (int i = 0; i < WARP_M / 16; i++)
        #pragma unroll
        for (int j = 0; j < WARP_N / 2; j++) {
            int row = tile.row + top + 16 * i + row_of(j), col = tile.col + left + col_of(j);
            if (row < tile.end && col < n) put(acc[i][j], row, col, out, bias, sums, m, n, stride);
        }
}
