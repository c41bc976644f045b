// A block's place in a product on GPUs other than Hopper. blockIdx.x picks a tile of the
// output, and blockIdx.y one of gridDim.y equal shares of k: that is split-K.
#pragma once
#include "ops/epilogue.cuh"

struct BlockTile {
    int row, col, end, expert = 0;  // as in schedule.cuh; it is empty if row >= end
    int first, last;                // steps

    // `ends` is null unless each expert has its own rows of x. The grid has `down` rows of
    // tiles, which leaves room for a ragged tile at each expert's end.
    __device__ BlockTile(const int* ends, int experts, int m, int k, int down) {
        row = blockIdx.x % down * TILE_M, col = blockIdx.x / down * TILE_N, end = m;
        for (int top = 0; ends; top = end, expert++) {
            end = ends[expert];
            if (end < top || end > m || (expert == experts - 1 && end != m)) __trap();
            int covered = ceil_div(end - top, TILE_M) * TILE_M;
            if (row < covered || expert == experts - 1) {
                row += top;
                break;
            }
            row -= covered;
        }
        long long steps = ceil_div(k, TILE_K);
        first = steps * blockIdx.y / gridDim.y, last = steps * (blockIdx.y + 1) / gridDim.y;
    }
};

// A share's sum goes to `sums`, where add_splits.cu finishes it.
__device__ inline void put(float sum, int row, int col, Number* out, const Number* bias,
                           float* sums, int m, int n, int stride) {
    if (gridDim.y > 1) sums[(size_t(blockIdx.y) * m + row) * n + col] = sum;
    else out[size_t(row) * stride + col] = finish(sum, bias, col);
}
