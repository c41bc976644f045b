// Softmax of rows too long for registers. A block has one piece of a row. The first launch
// leaves each piece's max and denominator, and the second merges them and writes the piece.
#define FORMAT 0
constexpr int LOADS = 4;  // packs for each thread
constexpr bool ALIGNED = true;

#include "ops/row.cuh"

__global__ void softmax_two_passes(const Number* x, long long x_stride, Number* y,
                                   long long y_stride, float* scratch, int cols, int pieces,
                                   bool is_second) {
    // Backwards the second time, to begin with what L2 saw last.
    unsigned block = is_second ? gridDim.x - 1 - blockIdx.x : blockIdx.x, index = block / pieces;
    int first = block % pieces * LOADS * blockDim.x + threadIdx.x;
    Row row(x + index * x_stride, y + index * y_stride, cols);
    Partial* partials = (Partial*)scratch;

    InRegisters part(row, first, blockDim.x);
    Partial merged = is_second ? Partial{LOWEST, 0} : part.mine;
    for (int piece = threadIdx.x; is_second && piece < pieces; piece += blockDim.x) {
        Partial other = partials[index * pieces + piece];
        float maxval = fmaxf(merged.maxval, other.maxval);
        merged = {maxval, merged.denom * merged.weight(maxval) + other.denom * other.weight(maxval)};
    }
    merged = merge_block(merged);
    if (is_second) part.store(row, first, blockDim.x, merged);
    else if (threadIdx.x == 0) partials[block] = merged;
}
