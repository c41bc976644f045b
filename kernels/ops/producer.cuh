// The warpgroup that fills a product's stages. A step is SLICES times 128 bytes of k. The
// blocks of a cluster need the same rows of B, so each fetches a part for them all.
#pragma once
#include "ops/pipeline.cuh"
#include "ops/schedule.cuh"
#include "ops/store.cuh"

// A transposed operand comes in boxes of 64 x 64, whose rows are slices across k.
struct Stage {
    char a[SLICES][TILE_M][128], b[SLICES][TILE_N][128];
};
constexpr int STAGES = (226 * 1024 - WARPS * sizeof(Box)) / sizeof(Stage);
static_assert(PRODUCERS <= STAGES, "or one could get two phases ahead of a barrier");

struct Shared {
    Stage stages[STAGES];
    Box boxes[WARPS];
    Barriers<Stage, STAGES, CLUSTER> barriers;
};

__device__ void set_up(Shared& shared, const TensorMap& a, const TensorMap& b) {
    if (threadIdx.x == 32 * WARPS) prefetch(a), prefetch(b);
    if (threadIdx.x < 32) {
        shared.barriers.init(WARPS);
        barrier_publish();
    }
    if (CLUSTER > 1) cluster_meet();
    else __syncthreads();
}

__device__ void load_b(void* box, const TensorMap& b, int row, int col, Barrier& full) {
    if (CLUSTER > 1) tma_multicast(box, b, row, col, full, CLUSTER);
    else tma_load(box, b, row, col, full);
}

// Its warps take the steps in turn. The experts' weights are one matrix, n rows for each.
__device__ void produce(Shared& shared, Schedule& schedule, int turn, const TensorMap& a,
                        const TensorMap& b, int n) {
    if (GROUPED && !schedule.is_sound()) __trap();
    int part = blockIdx.x % CLUSTER * (TRANSPOSED_B ? 64 : TILE_N) / CLUSTER;
    unsigned before = 0, count = turn;  // steps of earlier jobs, and this warp's next one
    for (Job job; schedule.next(job); __syncwarp()) {
        if (threadIdx.x % 32) continue;
        (SWAP ? job.row : job.col) += job.expert * n;
        #pragma unroll 1
        for (; count < before + job.last - job.first; count += PRODUCERS) {
            Barrier& full = shared.barriers.acquire(count);
            Stage& stage = shared.stages[count % STAGES];
            #pragma unroll
            for (int s = 0; s < SLICES; s++) {
                int along = job.slice(job.first + count - before) * TILE_K + s * TILE_K / SLICES;
                if (!TRANSPOSED_A) tma_load(stage.a[s], a, job.row, along, full);
                for (int i = 0; TRANSPOSED_A && i < TILE_M; i += 64)
                    tma_load(stage.a[s][i], a, along, job.row + i, full);
                if (!TRANSPOSED_B) load_b(stage.b[s][part], b, job.col + part, along, full);
                for (int i = 0; TRANSPOSED_B && i < TILE_N; i += 64)
                    load_b(stage.b[s][i + part], b, along + part, job.col + i, full);
            }
        }
        before += job.last - job.first;
    }
    if (threadIdx.x % 32 == 0) shared.barriers.drain(count, before, PRODUCERS);
}
