// wgmma on an image of shared memory, with descriptors from the launch, so that one kernel shows many layouts.
// Needs sm_90a
#include "ptx/tma.cuh"
#include "ptx/wgmma.cuh"

constexpr int IMAGE = 2048;  // times 16 bytes

#define D2 "{%0, %1}"
#define D4 "{%0, %1, %2, %3}"
#define D6 "{%0, %1, %2, %3, %4, %5}"
#define D8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define D12 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11}"
#define D36 "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, " \
            "%20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33, %34, %35}"
#define SHARED ", %40, %41, "
#define HELD ", {%36, %37, %38, %39}, %41, "
#define FOUR(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define ANY(n, name, operands)                                                                         \
    if (form == n)                                                                                     \
        asm volatile("wgmma.fence.sync.aligned;\nwgmma.mma_async" name " " operands ";\n" \
                     "wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;"              \
                     : FOUR(0), FOUR(4), FOUR(8), FOUR(12), FOUR(16), FOUR(20), FOUR(24), FOUR(28), FOUR(32) \
                     : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "l"(a), "l"(b), "r"(metadata) : "memory")
#define FORM(n, name, operands) ANY(n, ".sync.aligned." name, operands)
#define SPARSE(n, name, operands) ANY(n, ".sp.sync.aligned." name, operands)

__global__ void __launch_bounds__(128)
product(int form, const uint4* image, uint64_t a, uint64_t b, unsigned* sums, int registers,
        const unsigned* all_metadata) {
    __shared__ alignas(1024) uint4 tiles[IMAGE];
    for (int i = threadIdx.x; i < IMAGE; i += 128) tiles[i] = image[i];
    tma_fence();
    __syncthreads();
    a += (in_shared(tiles) & 0x3ffff) / 16, b += (in_shared(tiles) & 0x3ffff) / 16;
    uint4 x = image[threadIdx.x];
    unsigned d[36] = {}, metadata = all_metadata[threadIdx.x];
    #pragma unroll
    for (int i = 0; i < 36; i++) if (i < registers) d[i] = sums[128 * i + threadIdx.x];
    FORM(0, "m64n24k16.f32.f16.f16", D12 SHARED "1, 1, 1, 0, 0");
    FORM(1, "m64n72k16.f32.f16.f16", D36 SHARED "0, 1, 1, 1, 1");
    FORM(2, "m64n16k16.f32.bf16.bf16", D8 SHARED "1, -1, 1, 1, 0");
    FORM(3, "m64n24k16.f32.bf16.bf16", D12 HELD "1, 1, -1, 1");
    FORM(4, "m64n24k16.f16.f16.f16", D6 SHARED "1, 1, 1, 0, 0");
    FORM(5, "m64n8k16.f16.f16.f16", D2 HELD "0, -1, -1, 0");
    FORM(6, "m64n16k8.f32.tf32.tf32", D8 SHARED "1, 1, 1");
    FORM(7, "m64n8k8.f32.tf32.tf32", D4 HELD "1, -1, 1");
    FORM(8, "m64n16k32.f32.e4m3.e5m2", D8 SHARED "1, 1, -1");
    FORM(9, "m64n16k32.f16.e5m2.e4m3", D4 HELD "1, 1, 1");
    FORM(10, "m64n24k32.s32.s8.s8", D12 SHARED "1");
    FORM(11, "m64n8k32.s32.u8.s8", D4 HELD "1");
    FORM(12, "m64n8k32.satfinite.s32.s8.u8", D4 SHARED "1");
    FORM(13, "m64n16k256.s32.b1.b1.and.popc", D8 SHARED "1");
    FORM(14, "m64n8k256.s32.b1.b1.and.popc", D4 HELD "0");
    SPARSE(15, "m64n16k32.f32.f16.f16", D8 SHARED "%42, 0, 1, 1, 1, 0, 0");
    SPARSE(16, "m64n24k32.f32.bf16.bf16", D12 HELD "%42, 1, 1, 1, 1, 1");
    SPARSE(17, "m64n8k16.f32.tf32.tf32", D4 SHARED "%42, 1, 1, 1, 1");
    SPARSE(18, "m64n8k64.f32.e4m3.e4m3", D4 SHARED "%42, 0, 1, 1, 1");
    SPARSE(19, "m64n16k64.s32.s8.s8", D8 HELD "%42, 0, 1");
    SPARSE(20, "m64n8k32.f32.f16.f16", D4 SHARED "%42, 0, 1, 1, 1, 1, 0");
    #pragma unroll
    for (int i = 0; i < 36; i++) if (i < registers) sums[128 * i + threadIdx.x] = d[i];
}

// Two warpgroups take turns at named barriers, with registers that a third has given up.
__global__ void __launch_bounds__(384, 1) ping_pong(int* order) {
    __shared__ int turn;
    int group = threadIdx.x / 128;
    if (group == 2) {
        shrink_registers<24>();
        if (threadIdx.x % 128 == 0) turn = 0;
        asm volatile("bar.arrive 1, 256;" ::: "memory");
    } else {
        grow_registers<240>();
        for (int round = 0; round < 3; round++) {
            asm volatile("bar.sync %0, 256;" :: "r"(1 + group) : "memory");
            if (threadIdx.x % 128 == 33 * round) order[turn++] = threadIdx.x;
            if (round < 2 || group == 0) asm volatile("bar.arrive %0, 256;" :: "r"(2 - group) : "memory");
        }
    }
}
