// A tensor map from the driver, and a cluster from the launch. hopper.txt is what an H100 printed.
#include <cooperative_groups.h>
#include <cuda.h>

#include <cstdio>

// Each block of a pair copies a tile with the TMA, and then reads the other's.
__global__ void swap_tiles(const __grid_constant__ CUtensorMap map, int* out) {
    __shared__ alignas(128) int tile[4][8];
    __shared__ alignas(8) unsigned long long full;
    unsigned barrier = __cvta_generic_to_shared(&full), target = __cvta_generic_to_shared(tile), is_full = 0;
    auto cluster = cooperative_groups::this_cluster();
    if (threadIdx.x == 0) {
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], 128;" ::"r"(barrier) : "memory");
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, 2}], [%3];"
                     ::"r"(target), "l"(&map), "r"(8 * blockIdx.x), "r"(barrier) : "memory");
    }
    __syncthreads();
    while (!is_full)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(is_full) : "r"(barrier) : "memory");
    cluster.sync();
    out[32 * blockIdx.x + threadIdx.x] = cluster.map_shared_rank(&tile[0][0], 1 - cluster.block_rank())[threadIdx.x];
    cluster.sync();
}

int main() {
    int *matrix, *out;
    cudaMallocManaged(&matrix, 5 * 16 * sizeof(int));
    cudaMallocManaged(&out, 64 * sizeof(int));
    for (int i = 0; i < 5 * 16; i++) matrix[i] = i;

    decltype(&cuTensorMapEncodeTiled) encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, cudaEnableDefault);
    CUtensorMap map;
    cuuint64_t shape[] = {16, 5}, strides[] = {64};
    for (cuuint32_t width : {3, 8}) {
        cuuint32_t box[] = {width, 4}, steps[] = {1, 1};
        printf("encoded %d\n", encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, matrix, shape, strides, box, steps, {}, {}, {}, {}));
    }

    cudaLaunchAttribute pairs = {cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    for (unsigned blocks : {3, 2}) {
        cudaLaunchConfig_t config = {blocks, 32, 0, 0, &pairs, 1};
        printf("launched %s\n", cudaGetErrorName(cudaLaunchKernelEx(&config, swap_tiles, map, out)));
    }
    cudaDeviceSynchronize();
    printf("%d %d %d %d\n", out[0], out[9], out[31], out[32]);
}
