// out = x w^T on the CUDA cores, for the numbers that the tensor cores cannot take: FP32,
// and BF16 on a T4. These are chapter 15's register tiles.
#define FORMAT 0
constexpr int TILE_M = 128, TILE_N = 128, TILE_K = 16;
constexpr bool BIAS = false, GELU = false;

#include "ops/block_tile.cuh"

constexpr int THREADS = 256;  // 16 x 16
constexpr int ROWS = TILE_M / 16, COLS = TILE_N / 16;  // of a thread's register tile

// A tile passes through registers, and is stored with k down its rows.
template <int SIZE>
struct Operand {
    const Number* from;
    long long stride;
    int rows;
    float fetched[SIZE / 16];

    __device__ void fetch(int along, int k) {
        along += threadIdx.x % 16;
        #pragma unroll
        for (int i = 0; i < SIZE / 16; i++) {
            int row = 16 * i + threadIdx.x / 16;
            fetched[i] = row < rows && along < k ? float(from[row * stride + along]) : 0;
        }
    }

    __device__ void store(float (&tile)[TILE_K][SIZE + 4]) const {
        #pragma unroll
        for (int i = 0; i < SIZE / 16; i++)
            tile[threadIdx.x % 16][16 * i + threadIdx.x / 16] = fetched[i];
    }
};

// A thread has runs of up to four neighbours, which it reads with one load.
template <int COUNT>
__device__ int place(int thread, int i) {
    constexpr int RUN = COUNT < 4 ? COUNT : 4;
    return i / RUN * 16 * RUN + thread * RUN + i % RUN;
}

__global__ void __launch_bounds__(THREADS, 2)
linear_cores(const Number* x, long long x_stride, const Number* w, long long w_stride,
             Number* out, const Number* bias, const int* ends, float* sums, int experts, int m,
             int n, int k, int stride, int down) {
    __shared__ __align__(16) float x_tile[TILE_K][TILE_M + 4], w_tile[TILE_K][TILE_N + 4];
    BlockTile tile(ends, experts, m, k, down);
    if (tile.row >= tile.end) return;
    Operand<TILE_M> a{x + tile.row * x_stride, x_stride, tile.end - tile.row};
    Operand<TILE_N> b{w + ((long long)tile.expert * n + tile.col) * w_stride, w_stride, n - tile.col};
    int y_index = threadIdx.x / 16, x_index = threadIdx.x % 16;

    float acc[ROWS][COLS] = {};
    a.fetch(tile.first * TILE_K, k), b.fetch(tile.first * TILE_K, k);
    for (int step = tile.first; step < tile.last; step++) {
        __syncthreads();
        a.store(x_tile), b.store(w_tile);
        __syncthreads();
        a.fetch((step + 1) * TILE_K, k), b.fetch((step + 1) * TILE_K, k);
        #pragma unroll
        for (int along = 0; along < TILE_K; along++)
            #pragma unroll
            for (int i = 0; i < ROWS; i++)
                #pragma unroll
                for (int j = 0; j < COLS; j++)
                    acc[i][j] += x_tile[along][place<ROWS>(y_index, i)] *
                                 w_tile[along][place<COLS>(x_index, j)];
    }

    #pragma unroll
    for (int i = 0; i < ROWS; i++)
        #pragma unroll
        for (int j = 0; j < COLS; j++) {
            int row = tile.row + place<ROWS>(y_index, i), col = tile.col + place<COLS>(x_index, j);
            if (row < tile.end && col < n) put(acc[i][j], row, col, out, bias, sums, m, n, stride);
        }
}
