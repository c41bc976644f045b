// wgmma at every width. Its accumulators are named one by one in the instruction's text,
// so each width needs a text of its own, which these macros put together.
#pragma once
#include "ptx/wgmma.cuh"

// For a width of N columns: the names of a thread's N / 2 accumulators, and their operands.
#define NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_32 NAMES_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_48 NAMES_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define NAMES_64 NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_80 NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define NAMES_96 NAMES_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_112 NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define NAMES_128 NAMES_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_144 NAMES_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define NAMES_160 NAMES_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define NAMES_176 NAMES_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define NAMES_192 NAMES_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_208 NAMES_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define NAMES_224 NAMES_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define NAMES_240 NAMES_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define NAMES_256 NAMES_240 ", %120, %121, %122, %123, %124, %125, %126, %127"

#define ACC_4(i) "+f"(acc[i]), "+f"(acc[i + 1]), "+f"(acc[i + 2]), "+f"(acc[i + 3])
#define ACC_16 ACC_4(0), ACC_4(4)
#define ACC_32 ACC_16, ACC_4(8), ACC_4(12)
#define ACC_48 ACC_32, ACC_4(16), ACC_4(20)
#define ACC_64 ACC_48, ACC_4(24), ACC_4(28)
#define ACC_80 ACC_64, ACC_4(32), ACC_4(36)
#define ACC_96 ACC_80, ACC_4(40), ACC_4(44)
#define ACC_112 ACC_96, ACC_4(48), ACC_4(52)
#define ACC_128 ACC_112, ACC_4(56), ACC_4(60)
#define ACC_144 ACC_128, ACC_4(64), ACC_4(68)
#define ACC_160 ACC_144, ACC_4(72), ACC_4(76)
#define ACC_176 ACC_160, ACC_4(80), ACC_4(84)
#define ACC_192 ACC_176, ACC_4(88), ACC_4(92)
#define ACC_208 ACC_192, ACC_4(96), ACC_4(100)
#define ACC_224 ACC_208, ACC_4(104), ACC_4(108)
#define ACC_240 ACC_224, ACC_4(112), ACC_4(116)
#define ACC_256 ACC_240, ACC_4(120), ACC_4(124)

// Each width, with the numbers of the six operands that follow its accumulators.
#define EACH_WIDTH(X) \
    X(16, 8, 9, 10, 11, 12, 13) X(32, 16, 17, 18, 19, 20, 21) \
    X(48, 24, 25, 26, 27, 28, 29) X(64, 32, 33, 34, 35, 36, 37) \
    X(80, 40, 41, 42, 43, 44, 45) X(96, 48, 49, 50, 51, 52, 53) \
    X(112, 56, 57, 58, 59, 60, 61) X(128, 64, 65, 66, 67, 68, 69) \
    X(144, 72, 73, 74, 75, 76, 77) X(160, 80, 81, 82, 83, 84, 85) \
    X(176, 88, 89, 90, 91, 92, 93) X(192, 96, 97, 98, 99, 100, 101) \
    X(208, 104, 105, 106, 107, 108, 109) X(224, 112, 113, 114, 115, 116, 117) \
    X(240, 120, 121, 122, 123, 124, 125) X(256, 128, 129, 130, 131, 132, 133)

// PTX_TYPE, "f16" or "bf16", is the includer's to define.
#define WGMMA(n, add) "{ .reg .pred add; setp.ne.b32 add, %" #add ", 0;\n" \
    "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32." PTX_TYPE "." PTX_TYPE " {" NAMES_##n "}, "

// Starts acc = a * b^T + (add ? acc : 0), where a is 64 x 16 and b is 2 COUNT x 16, both
// in shared memory. An operand is transposed if k runs down its rows, and not along them.
template <bool TRANSPOSED_A, bool TRANSPOSED_B, int COUNT>
__device__ inline void wgmma_shared(float (&acc)[COUNT], uint64_t a, uint64_t b, bool add) {
#define FROM_SHARED(n, i0, i1, i2, i3, i4, i5) \
    if constexpr (2 * COUNT == n) \
        asm volatile(WGMMA(n, i2) "%" #i0 ", %" #i1 ", add, 1, 1, %" #i3 ", %" #i4 "; }" \
                     : ACC_##n : "l"(a), "l"(b), "r"(int(add)), \
                       "n"(int(TRANSPOSED_A)), "n"(int(TRANSPOSED_B)) : "memory");
    EACH_WIDTH(FROM_SHARED)
}

// The same with a in four registers, in mma.sync's layout, and b transposed.
template <int COUNT>
__device__ inline void wgmma_registers(float (&acc)[COUNT], const unsigned* a, uint64_t b,
                                       bool add) {
#define FROM_REGISTERS(n, i0, i1, i2, i3, i4, i5) \
    if constexpr (2 * COUNT == n) \
        asm volatile(WGMMA(n, i5) "{%" #i0 ", %" #i1 ", %" #i2 ", %" #i3 "}, %" #i4 \
                     ", add, 1, 1, 1; }" \
                     : ACC_##n : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), \
                       "r"(int(add)) : "memory");
    EACH_WIDTH(FROM_REGISTERS)
}

// FP8 takes 32 numbers of k at a time, and cannot be transposed.
__device__ inline void wgmma_fp8(float (&acc)[64], uint64_t a, uint64_t b, bool add) {
    asm volatile("{ .reg .pred add; setp.ne.b32 add, %66, 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n128k32.f32.e4m3.e4m3 {" NAMES_128 "}, "
                 "%64, %65, add, 1, 1; }"
                 : ACC_128 : "l"(a), "l"(b), "r"(int(add)) : "memory");
}

// The descriptor of a tile that the TMA has left in swizzled boxes with rows of 128 bytes.
// Only a transposed tile goes on into another box. Adding to it moves it by units of 16 bytes.
struct Descriptor {
    unsigned low;

    __device__ Descriptor(const void* corner, int box_bytes)
        : low((in_shared(corner) & 0x3ffff) / 16 | box_bytes / 16 << 16) {}

    __device__ uint64_t operator+(unsigned units) const {
        uint64_t to_next_eight_rows = 8 * 128 / 16, swizzle_128 = 1;
        return (low + units) | to_next_eight_rows << 32 | swizzle_128 << 62;
    }
};

// Stops the compiler from moving any use of these registers past this point.
template <int COUNT>
__device__ inline void hold(float (&values)[COUNT]) {
    #pragma unroll
    for (float& value : values) asm volatile("" : "+f"(value) :: "memory");
}

template <int COUNT>
__device__ inline void hold(unsigned (&values)[COUNT]) {
    #pragma unroll
    for (unsigned& value : values) asm volatile("" : "+r"(value) :: "memory");
}
