#include "kernel.cuh"

void scale(float* x, int n) { scale_each<<<1, n>>>(x); }
