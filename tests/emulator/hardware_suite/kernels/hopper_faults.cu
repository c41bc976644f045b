// Three right kernels, into which an argument plants one mistake. A comment names each on the line to blame.
// Needs sm_90a
#include "ptx/bulk_copy.cuh"
#include "ptx/cluster.cuh"
#include "ptx/tma.cuh"
#include "ptx/wgmma.cuh"

enum Mistake {
    NONE, NO_WAIT, WAIT_ON_OTHER_STAGE, EARLY_RELEASE, NO_EMPTY_WAIT, TOO_MANY_BYTES, TOO_FEW_BYTES, ONE_BOX_COUNTED,
    NO_BYTES, PARITY_STUCK, PARITY_FLIPPED, PRODUCER_FLIPPED, PRODUCER_STUCK, TOO_MANY_EXPECTED, TOO_FEW_EXPECTED,
    NO_INIT_BARRIER, NO_INIT, EARLY_SUMS, NO_COMMIT, NO_WGMMA_FENCE, THREE_WARPS, WILD_DESCRIPTOR,
    LOAD_TOO_EARLY, ONE_LANE_WAITS, NO_SYNCWARP, NO_PROXY_FENCE, STORE_TOO_EARLY, NO_STORE_WAIT, EXIT_IN_STORE,
    EXIT_IN_LOAD, ODD_SIZE, READ_BACK, NO_FIRST_SYNC, NO_LAST_SYNC, RELAXED_SYNC, WRONG_RANK, ONE_THREAD_STAYS,
};

// Macros, so that a fault's line is the one that uses them.
#define multiply(d, a, b)                                                                                       \
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;" \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b) : "memory")
#define store(to, from)                                                                                  \
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;\ncp.async.bulk.commit_group;" \
                 :: "l"(to), "r"(in_shared(from)) : "memory")

// C = A * B^T for 64 x 8 results, through two stages. One thread releases a stage for its whole warpgroup.
__global__ void __launch_bounds__(256, 1)
pipeline(int mistake, const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, float* c, int steps) {
    __shared__ alignas(1024) bf16 tiles[2][72][64];
    __shared__ Barrier full[2], empty[2];
    int t = threadIdx.x, bytes = sizeof tiles[0];
    if (t < 2) {
        if (mistake != NO_INIT) barrier_init(full[t], 1);
        barrier_init(empty[t], mistake == TOO_MANY_EXPECTED ? 2 : 1);
        barrier_publish();
    }
    if (mistake != NO_INIT_BARRIER) __syncthreads();
    if (t >= 128) {
        for (int step = 0; step < steps && t == 128; step++) {
            int stage = step % 2, phase = mistake == PRODUCER_STUCK ? -1 : step / 2 - (mistake != PRODUCER_FLIPPED);
            if (mistake != NO_EMPTY_WAIT)
                barrier_wait(empty[stage], phase);  // PRODUCER_FLIPPED PRODUCER_STUCK TOO_MANY_EXPECTED NO_INIT_BARRIER
            int expected = mistake == TOO_MANY_BYTES ? 2 * bytes : mistake == TOO_FEW_BYTES ? 72 * 64
                         : mistake == ONE_BOX_COUNTED ? 64 * 128 : mistake == NO_BYTES ? 0 : bytes;
            barrier_expect(full[stage], expected);  // TOO_MANY_BYTES TOO_FEW_BYTES ONE_BOX_COUNTED NO_BYTES NO_INIT NO_EMPTY_WAIT
            tma_load(tiles[stage][0], a, 0, 64 * step, full[stage]);
            tma_load(tiles[stage][64], b, 0, 64 * step, full[stage]);
        }
        return;
    }
    if (mistake == THREE_WARPS && t >= 96) return;
    float d[4] = {};
    for (int step = 0; step < steps; step++) {
        int stage = step % 2, phase = mistake == PARITY_STUCK ? 0 : step / 2 + (mistake == PARITY_FLIPPED);
        if (mistake != NO_WAIT)
            barrier_wait(full[mistake == WAIT_ON_OTHER_STAGE ? 1 - stage : stage], phase);  // PARITY_STUCK PARITY_FLIPPED
        if (mistake != NO_WGMMA_FENCE) wgmma_begin();
        #pragma unroll
        for (int k = 0; k < 64; k += 16) {
            uint64_t left = describe(&tiles[stage][0][k]), right = describe(&tiles[stage][64][k]);
            if (mistake == WILD_DESCRIPTOR) right += 0x2000;
            multiply(d, left, right);  // NO_WAIT WAIT_ON_OTHER_STAGE NO_WGMMA_FENCE THREE_WARPS WILD_DESCRIPTOR
        }
        if (mistake != NO_COMMIT) wgmma_commit();
        wgmma_wait<1>();
        int done = mistake == EARLY_RELEASE ? step : step - 1;
        if (done >= 0 && (t == 64 || (mistake == TOO_FEW_EXPECTED && t == 0)))
            barrier_arrive(empty[done % 2]);  // EARLY_RELEASE NO_COMMIT TOO_FEW_EXPECTED
    }
    if (mistake != EARLY_SUMS) wgmma_wait<0>();
    asm volatile("" : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) :: "memory");
    #pragma unroll
    for (int i = 0; i < 4; i++)
        c[(t / 32 * 16 + t % 32 / 4 + i / 2 * 8) * 8 + t % 4 * 2 + i % 2] = d[i];  // EARLY_SUMS
}

// Reverses each 64 words, in and out by bulk copies.
__global__ void reverse(int mistake, const int* in, int* out, int steps) {
    __shared__ alignas(16) int tile[64], staged[64];
    __shared__ Barrier full, empty;
    int t = threadIdx.x;
    if (t == 0) barrier_init(full, 1), barrier_init(empty, 2), barrier_publish();
    __syncthreads();
    for (int step = 0; step < steps + (mistake == EXIT_IN_LOAD); step++) {
        if (t == 0) {
            barrier_wait(empty, step - 1);
            barrier_expect(full, 256);
            bulk_load(tile, in + 64 * (step % steps), mistake == ODD_SIZE ? 252 : 256, full);  // NO_SYNCWARP EXIT_IN_LOAD ODD_SIZE
            if (mistake != NO_STORE_WAIT) tma_store_wait<0>();
        }
        if (step == steps) break;
        __syncthreads();
        if (mistake != LOAD_TOO_EARLY && (mistake != ONE_LANE_WAITS || t % 32 == 0)) barrier_wait(full, step);
        int value = tile[63 - t];  // LOAD_TOO_EARLY ONE_LANE_WAITS
        if (mistake != NO_SYNCWARP) __syncwarp();
        if (t % 32 == 0) barrier_arrive(empty);
        staged[t] = value;  // NO_STORE_WAIT
        if (mistake != NO_PROXY_FENCE) tma_fence();
        if (mistake != STORE_TOO_EARLY && mistake != NO_SYNCWARP) __syncthreads();
        if (t == 0 && mistake != NO_SYNCWARP)
            store(out + 64 * step, staged);  // NO_PROXY_FENCE STORE_TOO_EARLY EXIT_IN_STORE
    }
    if (mistake != EXIT_IN_STORE) tma_store_wait<0>();
    if (mistake == READ_BACK && t == 0) out[0] += 1;  // READ_BACK
}

// Two blocks swap their words.
__global__ void __cluster_dims__(2) swap(int mistake, const int* in, int* out) {
    __shared__ int mine[32];
    int t = threadIdx.x, other = mistake == WRONG_RANK ? blockIdx.x ^ 1 : blockIdx.x % 2 ^ 1;
    mine[t] = in[32 * blockIdx.x + t];
    if (mistake == RELAXED_SYNC) cluster_meet();
    else if (mistake != NO_FIRST_SYNC) cluster_sync();
    out[32 * blockIdx.x + t] = *in_block(&mine[t], other);  // NO_FIRST_SYNC NO_LAST_SYNC RELAXED_SYNC WRONG_RANK
    if (mistake == ONE_THREAD_STAYS && t == 0) __syncthreads();
    if (mistake != NO_LAST_SYNC) cluster_meet();  // ONE_THREAD_STAYS
}
