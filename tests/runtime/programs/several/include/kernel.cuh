__device__ float factor();

__global__ void scale_each(float* x) {
    x[threadIdx.x] *= factor();
}
