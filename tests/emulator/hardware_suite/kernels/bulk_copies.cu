// The TMA. Loads show all of shared memory afterwards, so that every byte's place is on record.
// Needs sm_90
#include "ptx/bulk_copy.cuh"
#include "ptx/tma.cuh"

constexpr int WORDS = 1024;

__device__ void fill(unsigned* tile, const unsigned* from, Barrier& landed) {
    for (int i = threadIdx.x; i < WORDS; i += blockDim.x) tile[i] = from ? from[i] : 0x55555555;
    if (threadIdx.x == 0) barrier_init(landed, 1);
    tma_fence();
    __syncthreads();
}

__device__ void finish_stores() {
    asm volatile("cp.async.bulk.commit_group;\ncp.async.bulk.wait_group 0;" ::: "memory");
}

#define AT_1 "[%1, {%2}]"
#define AT_2 "[%1, {%2, %3}]"
#define AT_3 "[%1, {%2, %3, %4}]"
#define AT_4 "[%1, {%2, %3, %4, %5}]"
#define AT_5 "[%1, {%2, %3, %4, %5, %6}]"
#define BOX(text) asm volatile(text :: "r"(in_shared(tile) + offset), "l"(&map), "r"(at[0]), "r"(at[1]), \
                               "r"(at[2]), "r"(at[3]), "r"(at[4]), "r"(in_shared(&landed)) : "memory")
#define LOAD(n) if (rank == n) BOX("cp.async.bulk.tensor." #n "d.shared::cluster.global.tile" \
                                   ".mbarrier::complete_tx::bytes [%0], " AT_##n ", [%7];")
#define STORE(n) if (rank == n) BOX("cp.async.bulk.tensor." #n "d.global.shared::cta.bulk_group " AT_##n ", [%0];")
#define REDUCE(n, name) if (operation == n) \
    BOX("cp.reduce.async.bulk.tensor.2d.global.shared::cta." name ".tile.bulk_group " AT_2 ", [%0];")

__global__ void box_load(const __grid_constant__ TensorMap map, const int* at, int rank, int bytes,
                         int offset, unsigned* out) {
    __shared__ alignas(1024) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, nullptr, landed);
    if (threadIdx.x == 0) {
        asm volatile("prefetch.tensormap [%0];" :: "l"(&map));
        barrier_expect(landed, bytes);
        LOAD(1); LOAD(2); LOAD(3); LOAD(4); LOAD(5);
    }
    barrier_wait(landed, 0);
    for (int i = threadIdx.x; i < WORDS; i += blockDim.x) out[i] = tile[i];
}

// `array` is the one that the map describes. It is an argument only so that it is recorded.
__global__ void box_store(const __grid_constant__ TensorMap map, void* array, const int* at, int rank,
                          int offset, const unsigned* from) {
    __shared__ alignas(1024) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, from, landed);
    if (threadIdx.x > 0) return;
    STORE(1); STORE(2); STORE(3); STORE(4); STORE(5);
    finish_stores();
}

__global__ void box_reduce(const __grid_constant__ TensorMap map, void* array, const int* at, int operation,
                           int offset, const unsigned* from) {
    __shared__ alignas(1024) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, from, landed);
    if (threadIdx.x > 0) return;
    REDUCE(0, "add"); REDUCE(1, "min"); REDUCE(2, "max"); REDUCE(3, "inc");
    REDUCE(4, "dec"); REDUCE(5, "and"); REDUCE(6, "or"); REDUCE(7, "xor");
    finish_stores();
}

struct Job {
    int row;
    TensorMap maps[2];
};

__global__ void maps_in_a_struct(const __grid_constant__ Job job, unsigned* out) {
    __shared__ alignas(1024) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, nullptr, landed);
    if (threadIdx.x == 0) {
        barrier_expect(landed, 256);
        tma_load(tile, job.maps[blockIdx.x], job.row, 4, landed);
    }
    barrier_wait(landed, 0);
    out[64 * blockIdx.x + threadIdx.x] = tile[threadIdx.x];
}

// The bytes are announced after the first copy has begun, and apart from the arrival.
__global__ void bulk_round_trip(const unsigned* in, unsigned* out) {
    __shared__ alignas(128) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, nullptr, landed);
    in += blockIdx.x * WORDS, out += blockIdx.x * WORDS;
    if (threadIdx.x == 0) {
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], 256;" :: "l"(in));
        bulk_load(tile + 4, in + 100, 1200, landed);
        asm volatile("mbarrier.expect_tx.relaxed.cta.shared::cta.b64 [%0], 1248;" :: "r"(in_shared(&landed)));
        bulk_load(tile + 500, in, 48, landed);
        barrier_arrive(landed);
    }
    barrier_wait(landed, 0);
    tile[8 * threadIdx.x] += threadIdx.x;
    tma_fence();
    __syncthreads();
    if (threadIdx.x >= 2) return;
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 2000;"
                 :: "l"(out + 512 * threadIdx.x), "r"(in_shared(tile + 500 * threadIdx.x)) : "memory");
    finish_stores();
}

#define ROW(n, name) asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." name " [%0], [%1], 128;" \
                                  :: "l"(out + 32 * n), "r"(in_shared(tile + 32 * n)) : "memory")

__global__ void bulk_reduce(const unsigned* in, unsigned* out) {
    __shared__ alignas(128) unsigned tile[WORDS];
    __shared__ Barrier landed;
    fill(tile, in, landed);
    if (threadIdx.x > 0) return;
    ROW(0, "add.u32"); ROW(1, "min.s32"); ROW(2, "max.u32"); ROW(3, "inc.u32"); ROW(4, "dec.u32");
    ROW(5, "and.b32"); ROW(6, "or.b64"); ROW(7, "xor.b32"); ROW(8, "add.u64"); ROW(9, "min.s64");
    ROW(10, "add.f32"); ROW(11, "add.f64"); ROW(12, "add.noftz.f16"); ROW(13, "add.noftz.bf16");
    ROW(14, "min.f16"); ROW(15, "max.bf16");
    finish_stores();
}
