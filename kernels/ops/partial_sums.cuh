// How workers that share a tile add up their sums. The one that takes the last step owns
// the tile. The others leave their sums in global memory, in the order of their registers,
// and each warp raises a flag. An owner waits only for blocks that started before it, and
// always adds in the same order, so that a product gives the same bits every time.
#pragma once

template <int COUNT>
struct PartialSums {
    float4* sums;  // [block][warp][COUNT / 4][lane]
    int* flags;    // [block][warp], and all zero between launches

    // That of this warp in the worker `back` places before this one.
    __device__ int slot(int back) const {
        return (blockIdx.x - back * CLUSTER) * WARPS + threadIdx.x / 32;
    }

    __device__ float4* of(int back) const {
        return sums + slot(back) * (COUNT / 4 * 32) + threadIdx.x % 32;
    }

    __device__ void leave(const float (&acc)[COUNT]) const {
        #pragma unroll
        for (int i = 0; i < COUNT; i += 4)
            __stcg(of(0) + 8 * i, make_float4(acc[i], acc[i + 1], acc[i + 2], acc[i + 3]));
        __syncwarp();
        if (threadIdx.x % 32 == 0)
            asm volatile("st.release.gpu.global.b32 [%0], 1;"
                         :: "l"(flags + slot(0)) : "memory");
    }

    __device__ void collect(float (&acc)[COUNT], int helpers) const {
        for (int back = 1 + threadIdx.x % 32; back <= helpers; back += 32) {
            for (int raised = 0; !raised;)
                asm volatile("ld.acquire.gpu.global.b32 %0, [%1];"
                             : "=r"(raised) : "l"(flags + slot(back)) : "memory");
            flags[slot(back)] = 0;
        }
        __syncwarp();
        // Small tiles are read from several helpers at once, to keep more loads in flight.
        constexpr int AT_ONCE = COUNT <= 16 ? 4 : COUNT <= 32 ? 2 : 1;
        #pragma unroll 1
        for (int first = 1; first <= helpers; first += AT_ONCE)
            #pragma unroll
            for (int j = 0; j < AT_ONCE; j++)
                #pragma unroll
                for (int i = 0; i < COUNT; i += 4) {
                    float4 sum = {};
                    if (j == 0 || first + j <= helpers) sum = __ldcg(of(first + j) + 8 * i);
                    acc[i] += sum.x, acc[i + 1] += sum.y,
                        acc[i + 2] += sum.z, acc[i + 3] += sum.w;
                }
    }
};
