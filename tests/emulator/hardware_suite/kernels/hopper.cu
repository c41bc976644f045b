// The smaller things that came with Ada and Hopper.
// Needs sm_90
#include "ptx/mbarrier.cuh"

__global__ void store_matrices(const uint4* in, unsigned* out) {
    __shared__ alignas(16) unsigned tile[4][32][4];
    int t = threadIdx.x;
    uint4 v = in[t];
    for (int i = 0; i < 16; i++) tile[i / 4][t][i % 4] = 0;
    __syncwarp();
    #define PUT(n, text) asm volatile("stmatrix.sync.aligned.m8n8." text :: "r"(in_shared(tile[n][t * 5 % 32])), \
                                      "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w) : "memory")
    PUT(0, "x1.shared.b16 [%0], {%1};");
    PUT(1, "x2.trans.shared.b16 [%0], {%1, %2};");
    PUT(2, "x4.shared::cta.b16 [%0], {%1, %2, %3, %4};");
    PUT(3, "x4.trans.shared.b16 [%0], {%1, %2, %3, %4};");
    __syncwarp();
    for (int i = 0; i < 16; i++) out[32 * i + t] = tile[i / 4][t][i % 4];
}

__global__ void elect_one(const unsigned* masks, int* out) {
    asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
    unsigned mask = masks[threadIdx.x / 32], leader, is_me;
    if (!(mask >> threadIdx.x % 32 & 1)) return;
    asm volatile("{ .reg .pred p; elect.sync %0|p, %2; selp.u32 %1, 100, 0, p; }"
                 : "=r"(leader), "=r"(is_me) : "r"(mask));
    out[threadIdx.x] = leader + is_me;
}

// One thread takes a barrier through its states, and notes after each step which parities would pass.
__global__ void barrier_states(unsigned* out) {
    __shared__ Barrier barrier;
    uint64_t token = 0;
    #define DO(text) asm volatile(text : "+l"(token) : "r"(in_shared(&barrier)) : "memory")
    #define ASK(text) asm volatile("{ .reg .pred p; " text " selp.u32 %0, 1, 0, p; }" \
                                   : "=r"(*out++) : "r"(in_shared(&barrier)), "l"(token) : "memory")
    #define STEP(text) DO(text); ASK("mbarrier.test_wait.parity.shared.b64 p, [%1], 0;"); \
                       ASK("mbarrier.try_wait.parity.shared.b64 p, [%1], 1, 10;")
    STEP("mbarrier.init.shared.b64 [%1], 5;");
    STEP("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2;");
    asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(token));
    STEP("mbarrier.arrive.expect_tx.shared.b64 %0, [%1], 64;");
    STEP("mbarrier.arrive_drop.shared.b64 %0, [%1], 2;");
    ASK("mbarrier.test_wait.shared.b64 p, [%1], %2;");
    STEP("mbarrier.complete_tx.relaxed.cta.shared.b64 [%1], 48;");
    STEP("mbarrier.complete_tx.relaxed.cta.shared.b64 [%1], 16;");
    ASK("mbarrier.try_wait.shared.b64 p, [%1], %2;");
    STEP("mbarrier.arrive.shared.b64 %0, [%1], 2;");
    STEP("mbarrier.arrive.shared.b64 %0, [%1];");
    DO("mbarrier.inval.shared.b64 [%1];");
    STEP("mbarrier.init.shared.b64 [%1], 1;");
    STEP("mbarrier.arrive.shared.b64 %0, [%1];");
}

__global__ void mma_fp8(const uint4* a, const uint2* b, float4* wide, uint2* narrow) {
    int t = threadIdx.x;
    #define OPERANDS "r"(a[t].x), "r"(a[t].y), "r"(a[t].z), "r"(a[t].w), "r"(b[t].x), "r"(b[t].y)
    #define WIDE(n, types) asm("mma.sync.aligned.m16n8k32.row.col.f32." types ".f32 {%0, %1, %2, %3}, " \
                               "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                               : "+f"(wide[n].x), "+f"(wide[n].y), "+f"(wide[n].z), "+f"(wide[n].w) : OPERANDS)
    WIDE(t, "e4m3.e4m3");
    WIDE(32 + t, "e4m3.e5m2");
    WIDE(64 + t, "e5m2.e5m2");
    asm("mma.sync.aligned.m16n8k32.row.col.f16.e5m2.e4m3.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
        : "+r"(narrow[t].x), "+r"(narrow[t].y) : OPERANDS);
}

__global__ void convert_fp8(const float* in, const unsigned* halves, unsigned short* narrow, unsigned* wide) {
    int t = threadIdx.x;
    #define NARROW(n, text) asm("cvt.rn.satfinite." text : "=h"(narrow[256 * n + t]) \
                                : "f"(in[t]), "f"(in[256 + t]), "r"(halves[t]))
    NARROW(0, "e4m3x2.f32 %0, %1, %2;");
    NARROW(1, "e5m2x2.f32 %0, %1, %2;");
    NARROW(2, "relu.e4m3x2.f32 %0, %1, %2;");
    NARROW(3, "e4m3x2.f16x2 %0, %3;");
    NARROW(4, "relu.e5m2x2.f16x2 %0, %3;");
    unsigned short pair = t << 8 | 255 - t;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(wide[t]) : "h"(pair));
    asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(wide[256 + t]) : "h"(pair));
    asm("cvt.rn.relu.f16x2.e4m3x2 %0, %1;" : "=r"(wide[512 + t]) : "h"(pair));
}

// What DPX is made of, and atomics on vectors.
__global__ void pairs_and_vectors(const unsigned* in, unsigned* out, float* sums, float* found) {
    int t = threadIdx.x, n = 0;
    #define PAIR(name) asm(name " %0, %1, %2;" : "=r"(out[64 * n++ + t]) : "r"(in[t]), "r"(in[64 + t]))
    PAIR("add.s16x2"); PAIR("add.u16x2"); PAIR("max.s16x2"); PAIR("min.u16x2");
    PAIR("max.s16x2.relu"); PAIR("min.relu.s16x2"); PAIR("max.s32.relu"); PAIR("min.relu.s32");
    float x = t;
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %1, %3};"
                 :: "l"(sums + t % 4 * 4), "f"(x), "f"(2 * x), "f"(1.0f) : "memory");
    asm volatile("atom.global.add.v2.f32 {%0, %1}, [%2], {%3, %4};" : "=f"(found[t]), "=f"(found[64 + t])
                 : "l"(sums + 16 + 2 * t), "f"(x), "f"(-x) : "memory");
}

__global__ void mma_doubles(const double* in, double* out) {
    const double* x = in + 12 * threadIdx.x;
    double* d = out + 4 * threadIdx.x;
    #define DOUBLES(text) asm("mma.sync.aligned." text : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3]) \
        : "d"(x[0]), "d"(x[1]), "d"(x[2]), "d"(x[3]), "d"(x[4]), "d"(x[5]), "d"(x[6]), "d"(x[7]), \
          "d"(x[8]), "d"(x[9]), "d"(x[10]), "d"(x[11]))
    DOUBLES("m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%12}, {%0, %1, %2, %3};");
    DOUBLES("m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%12, %13}, {%0, %1, %2, %3};");
    DOUBLES("m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7, %8, %9, %10, %11}, "
            "{%12, %13, %14, %15}, {%0, %1, %2, %3};");
}
