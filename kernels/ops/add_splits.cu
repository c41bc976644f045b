// The second launch of split-K: adds up the shares of k, and finishes the output.
#define FORMAT 2
constexpr bool BIAS = false, GELU = false;

#include "ops/epilogue.cuh"

__global__ void add_splits(const float* sums, Number* out, const Number* bias, int splits,
                           int m, int n, int stride) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x, size = size_t(m) * n;
    if (i >= size) return;
    float sum = 0;
    for (int split = 0; split < splits; split++) sum += sums[split * size + i];
    out[i / n * stride + i % n] = finish(sum, bias, i % n);
}
