// What a product does to a sum while it is still in a register. As kernels of their own,
// these steps would each read and write the whole output.
#pragma once
#include "ops/number.cuh"
#include "ptx/ex2.cuh"

// GPT-2's form, 0.5 x (1 + tanh u), written as x / (1 + exp(-2 u)).
__device__ inline float gelu(float x) {
    float inverse, power = ex2(-2.3022081985f * x * fmaf(0.044715f * x, x, 1));
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(1 + power));
    return x * inverse;
}

__device__ inline float activate(float x) { return GELU ? gelu(x) : x; }

__device__ inline float finish(float sum, const Number* bias, int col) {
    return activate(BIAS ? sum + float(bias[col]) : sum);
}
