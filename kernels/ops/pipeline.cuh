// Stages pass from the producer to the consumer warps and back.
#pragma once
#include "ptx/tma.cuh"

// A place in a pipeline of SIZE stages, after `count` of them. A mainloop keeps one and
// advances it, since the tensor cores would run dry during a division.
template <int SIZE>
struct Cursor {
    unsigned stage, phase;

    __device__ Cursor(unsigned count = 0) : stage(count % SIZE), phase(count / SIZE) {}

    __device__ void advance() {
        bool wraps = stage == SIZE - 1;
        stage = wraps ? 0 : stage + 1;
        phase ^= wraps;
    }
};

// The BLOCKS of a cluster fill one another's stages.
template <class Stage, int SIZE, int BLOCKS = 1>
struct Barriers {
    Barrier full[SIZE], empty[SIZE];

    // A whole warp calls it.
    __device__ void init(int warps) {
        static_assert(SIZE <= 32);
        if (int i = threadIdx.x % 32; i < SIZE) {
            barrier_init(full[i], 1);
            barrier_init(empty[i], BLOCKS * warps);
        }
    }

    // Waits for a free stage, and gives the barrier that will count its bytes.
    __device__ Barrier& acquire(Cursor<SIZE> at) {
        barrier_wait(empty[at.stage], at.phase - 1);
        barrier_expect(full[at.stage], sizeof(Stage));
        return full[at.stage];
    }

    __device__ void await(Cursor<SIZE> at) { barrier_wait(full[at.stage], at.phase); }

    // Tells every producer of the cluster that this warp has finished with a stage.
    __device__ void release(Cursor<SIZE> at) {
        int lane = threadIdx.x % 32;
        if (BLOCKS == 1 && lane == 0) barrier_arrive(empty[at.stage]);
        if (BLOCKS > 1 && lane < BLOCKS) barrier_arrive_in(empty[at.stage], lane);
    }

    // A block must stay until its neighbour has made its last arrival here.
    __device__ void drain(unsigned next, unsigned total, int producers) {
        #pragma unroll 1
        for (unsigned i = next; BLOCKS > 1 && i < total + SIZE; i += producers)
            barrier_wait(empty[i % SIZE], int(i / SIZE) - 1);
    }
};

// The first copy would otherwise wait for its map to come from memory.
__device__ inline void prefetch(const TensorMap& map) {
    asm volatile("prefetch.tensormap [%0];" :: "l"(&map) : "memory");
}
