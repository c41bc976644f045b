// Softmax of rows that fit in registers, so that each is read once. A short row has a few
// lanes of a warp, and a longer one has a block.
#define FORMAT 0
constexpr int LANES = 0;  // for each row, up to 32; or 0 for the whole block
constexpr int LOADS = 4;  // packs for each thread
constexpr bool ALIGNED = true;

#include "ops/row.cuh"

__global__ void __launch_bounds__(1024)
softmax_on_chip(const Number* x, long long x_stride, Number* y, long long y_stride, int rows,
                int cols) {
    constexpr int GROUP = LANES ? LANES : 1;
    int index = LANES ? (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / GROUP : blockIdx.x;
    int first = LANES ? threadIdx.x % GROUP : threadIdx.x, step = LANES ? LANES : blockDim.x;
    Row row(x + index * x_stride, y + index * y_stride, index < rows ? cols : 0);

    InRegisters part(row, first, step);
    part.store(row, first, step, LANES ? merge_lanes<GROUP>(part.mine) : merge_block(part.mine));
}
