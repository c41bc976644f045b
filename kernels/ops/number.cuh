// The type of an op's numbers. Its kernel defines FORMAT: 0 for FP32, 1 for FP16, 2 for BF16.
#pragma once

#if FORMAT == 0
using Number = float;
#elif FORMAT == 1
#include <cuda_fp16.h>
using Number = half;
using Pair = half2;
#define PTX_TYPE "f16"
#define ROUND_PAIR __floats2half2_rn
#else
#include <cuda_bf16.h>
using Number = __nv_bfloat16;
using Pair = __nv_bfloat162;
#define PTX_TYPE "bf16"
#define ROUND_PAIR __floats2bfloat162_rn
#endif

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

#if FORMAT != 0
// Two neighbours in a row, rounded, in one register.
__device__ inline unsigned pack(float left, float right) {
    Pair pair = ROUND_PAIR(left, right);
    return reinterpret_cast<unsigned&>(pair);
}

// mma.sync and wgmma share out their accumulators alike. A warp has 16 rows, and these
// say where a lane's acc[i] lies in them.
__device__ inline int row_of(int i) { return threadIdx.x % 32 / 4 + i / 2 % 2 * 8; }
__device__ inline int col_of(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }
#endif
