// FP8 times its scales, as BF16, for GPUs that have no wgmma.
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include "ops/scales.cuh"

// `height` rows share a scale.
__global__ void dequantize_fp8(const __nv_fp8_e4m3* from, longlong2 strides, const float* scales,
                               int2 scale_strides, int height, __nv_bfloat16* to, int rows,
                               int k) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i >= size_t(rows) * k) return;
    int row = i / k, col = i % k;
    float scale = Scales{scales, scale_strides.x, scale_strides.y}.at(row / height, col / 128);
    to[i] = float(from[row * strides.x + col * strides.y]) * scale;
}
