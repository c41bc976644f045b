// Softmax of rows that fit in the registers of a cluster. Its blocks read one another's
// max and denominator from distributed shared memory, so a row is still read only once.
// Needs sm_90
#define FORMAT 0
constexpr int CLUSTER = 8;
constexpr int LOADS = 8;  // packs for each thread
constexpr bool ALIGNED = true;

#include "ops/row.cuh"
#include "ptx/cluster.cuh"

__global__ void __launch_bounds__(1024) __cluster_dims__(CLUSTER)
softmax_cluster(const Number* x, long long x_stride, Number* y, long long y_stride, int cols) {
    __shared__ Partial of_block;
    int index = blockIdx.x / CLUSTER, first = blockIdx.x % CLUSTER * LOADS * blockDim.x + threadIdx.x;
    Row row(x + index * x_stride, y + index * y_stride, cols);

    InRegisters part(row, first, blockDim.x);
    Partial merged = merge_block(part.mine);
    if (threadIdx.x == 0) of_block = merged;
    cluster_sync();
    merged = merge_lanes<CLUSTER>(*in_block(&of_block, threadIdx.x % CLUSTER));

    // A block must outlive the others' reads of of_block, but can store while it waits.
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
    part.store(row, first, blockDim.x, merged);
    asm volatile("barrier.cluster.wait.acquire;" ::: "memory");
}
