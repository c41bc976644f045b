// Written for CUDA 12, in three files and a header.
#include <cuda_runtime.h>

#include <cstdio>

void scale(float* x, int n);

int main(int argc, char**) {
    cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    float* x;
    cudaMallocManaged(&x, 4 * sizeof(float));
    for (int i = 0; i < 4; i++) x[i] = i;
    cudaMemPrefetchAsync(x, 4 * sizeof(float), 0);
    scale(x, 3 + argc);
    cudaThreadSynchronize();
    printf("%s %g %d\n", GREETING, x[3], properties.clockRate > 0);
}
