// Clusters: where a block is, and each way to reach another's shared memory.
// Needs sm_90
#include "ptx/cluster.cuh"
#include "ptx/tma.cuh"

#define SPECIAL(name) [] { unsigned v; asm("mov.u32 %0, %%" name ";" : "=r"(v)); return v; }()
#define AXES(name) SPECIAL(name ".x"), SPECIAL(name ".y"), SPECIAL(name ".z")

__device__ unsigned of_rank(const void* mine, int rank) {
    unsigned theirs;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(in_shared(mine)), "r"(rank));
    return theirs;
}

__global__ void __cluster_dims__(2, 3, 1) where_in_cluster(unsigned* out) {
    __shared__ unsigned mine;
    unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    unsigned rank = SPECIAL("cluster_ctarank"), owner, own, is_near, is_mine;
    mine = block;
    cluster_sync();
    unsigned* next = in_block(&mine, (rank + 1) % 6);
    asm("getctarank.u64 %0, %1;" : "=r"(owner) : "l"(next));
    asm("getctarank.shared::cluster.u32 %0, %1;" : "=r"(own) : "r"(in_shared(&mine)));
    asm("{ .reg .pred p; isspacep.shared::cluster p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is_near) : "l"(next));
    asm("{ .reg .pred p; isspacep.shared p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is_mine) : "l"(next));
    unsigned found[] = {AXES("clusterid"), AXES("nclusterid"), AXES("cluster_ctaid"), AXES("cluster_nctaid"),
                        rank, SPECIAL("cluster_nctarank"), *next, owner, own, is_near, is_mine};
    for (int i = 0; i < 19; i++) out[19 * block + i] = found[i];
    cluster_sync();
}

__global__ void __cluster_dims__(4) neighbours(const int* in, int* out) {
    __shared__ int given[64], counts[8];
    int rank = blockIdx.x % 4, t = threadIdx.x, value = in[64 * blockIdx.x + t], seen;
    if (t < 8) counts[t] = 0;
    cluster_sync();
    *in_block(&given[63 - t], (rank + t) % 4) = value;
    atomicAdd(in_block(&counts[value & 7], value >> 3 & 3), 1);
    add_in_block(&counts[t % 8], 0, rank);
    asm volatile("barrier.cluster.arrive.aligned;" ::: "memory");
    value *= 3;
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    asm volatile("ld.shared::cluster.s32 %0, [%1];" : "=r"(seen) : "r"(of_rank(&given[t], 3 - rank)) : "memory");
    out[64 * blockIdx.x + t] = value + 1000 * seen + 1000000 * counts[t % 8];
    cluster_sync();
}

// Block 0 sends a box to blocks 0, 1 and 3, and block 2 sends some bytes to blocks 1 and 2.
__global__ void __cluster_dims__(4)
multicast(const __grid_constant__ TensorMap map, const unsigned* in, unsigned* out) {
    __shared__ alignas(1024) unsigned tile[320];
    __shared__ Barrier landed;
    int rank = blockIdx.x % 4, t = threadIdx.x;
    for (int i = t; i < 320; i += 64) tile[i] = 7;
    if (t == 0) barrier_init(landed, 1);
    barrier_publish();
    cluster_sync();
    if (t == 0) barrier_expect(landed, 1024 * (rank != 2) + 256 * (rank == 1 || rank == 2));
    if (t == 0 && rank == 0)
        asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     ".multicast::cluster [%0], [%1, {0, %2}], [%3], %4;"
                     :: "r"(in_shared(tile)), "l"(&map), "r"(blockIdx.x), "r"(in_shared(&landed)),
                        "h"(uint16_t(0b1011)) : "memory");
    if (t == 0 && rank == 2)
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                     " [%0], [%1], 256, [%2], %3;"
                     :: "r"(in_shared(tile + 256)), "l"(in), "r"(in_shared(&landed)), "h"(uint16_t(0b0110))
                     : "memory");
    barrier_wait(landed, 0);
    for (int i = t; i < 320; i += 64) out[320 * blockIdx.x + i] = tile[i];
    cluster_sync();
}

// Each block sends to the next in the four ways that complete on the receiver's mbarrier.
__global__ void __cluster_dims__(3) send_ahead(const unsigned* in, unsigned* out) {
    __shared__ alignas(16) unsigned mine[32], got[5][32];
    __shared__ Barrier landed;
    int next = (blockIdx.x + 1) % 3, t = threadIdx.x;
    mine[t] = in[32 * blockIdx.x + t];
    got[1][t] = got[4][t] = 100 * t;
    if (t == 0) barrier_init(landed, 1);
    barrier_publish();
    cluster_sync();
    unsigned theirs = of_rank(&landed, next);
    if (t == 0) {
        asm volatile("mbarrier.arrive.expect_tx.release.cluster.shared::cluster.b64 _, [%0], 640;"
                     :: "r"(theirs) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 128, [%2];"
                     :: "r"(of_rank(got[0], next)), "r"(in_shared(mine)), "r"(theirs) : "memory");
        asm volatile("cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32"
                     " [%0], [%1], 128, [%2];"
                     :: "r"(of_rank(got[1], next)), "r"(in_shared(mine)), "r"(theirs) : "memory");
    }
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%1, %2}, [%3];"
                 :: "r"(of_rank(&got[2 + t / 16][t % 16 * 2], next)), "r"(t), "r"(mine[t]), "r"(theirs) : "memory");
    asm volatile("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];"
                 :: "r"(of_rank(&got[4][t / 2], next)), "r"(mine[t]), "r"(theirs) : "memory");
    barrier_wait(landed, 0);
    for (int i = 0; i < 5; i++) out[(5 * blockIdx.x + i) * 32 + t] = got[i][t];
    cluster_sync();
}
