// Hopper through CUDA's own libraries.
// Needs sm_90
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include "ptx/tma.cuh"

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;
#pragma nv_diag_suppress static_var_with_dynamic_init

__global__ void __cluster_dims__(2) cluster_group(const int* in, int* out) {
    __shared__ int sum;
    cg::cluster_group cluster = cg::this_cluster();
    if (threadIdx.x == 0) sum = 0;
    cluster.sync();
    atomicAdd(cluster.map_shared_rank(&sum, cluster.block_rank() ^ 1), in[blockIdx.x * 48 + threadIdx.x]);
    auto token = cluster.barrier_arrive();
    int place = cluster.thread_rank() + 1000 * cluster.num_threads();
    cluster.barrier_wait(static_cast<decltype(token)&&>(token));
    out[blockIdx.x * 48 + threadIdx.x] = sum + place;
}

__global__ void barrier_and_boxes(const __grid_constant__ TensorMap map, int* array, const int* added) {
    __shared__ alignas(128) int tile[8][16], row[16];
    __shared__ BlockBarrier landed;
    if (threadIdx.x == 0) init(&landed, blockDim.x), ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    int corner[2] = {0, int(8 * blockIdx.x)};
    cuda::memcpy_async(cg::this_thread_block(), row, added, cuda::aligned_size_t<16>(sizeof row), landed);
    BlockBarrier::arrival_token token;
    if (threadIdx.x == 0) {
        ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, tile, &map, corner,
                                  cuda::device::barrier_native_handle(landed));
        token = cuda::device::barrier_arrive_tx(landed, 1, sizeof tile);
    } else {
        token = landed.arrive();
    }
    landed.wait(static_cast<decltype(token)&&>(token));
    tile[threadIdx.x / 16][threadIdx.x % 16] += row[threadIdx.x % 16];
    ptx::fence_proxy_async(ptx::space_shared);
    __syncthreads();
    if (threadIdx.x > 0) return;
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &map, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
}

__global__ void library_pipeline(const int* in, int* out, int steps) {
    __shared__ alignas(16) int stages[2][64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    int sum = 0;
    for (int step = 0, next = 0; step < steps; step++) {
        for (; next < steps && next < step + 2; next++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, stages[next % 2], in + 64 * next, cuda::aligned_size_t<16>(256), pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        sum += stages[step % 2][63 - threadIdx.x];
        pipeline.consumer_release();
    }
    out[threadIdx.x] = sum;
}
