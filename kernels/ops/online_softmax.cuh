// The softmax of attention, a tile of keys at a time, on a warp's 16 rows of accumulators.
// A lane has two rows, each shared with the other three lanes of its quad.
#pragma once
#include "ops/number.cuh"
#include "ptx/ex2.cuh"

// Hides the keys from `keys` on, and those more than `lead` places after their query.
template <int COUNT>
__device__ void mask(float (&s)[COUNT], int row, int start, int keys, int lead) {
    int visible[2];
    for (int r = 0; r < 2; r++)
        visible[r] = min(row + row_of(2 * r) + lead + 1, keys) - start - col_of(0);
    #pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (i / 4 * 8 + i % 2 >= visible[i / 2 % 2]) s[i] = -INFINITY;
}

struct OnlineSoftmax {
    // The running max moves only when a score passes it by this many powers of two.
    static constexpr float SLACK = 8;  // FP16 overflows at 2^16

    float scale;  // of the scores, times log2(e)
    float row_max[2] = {-INFINITY, -INFINITY}, denom[2] = {}, rescale[2];
    bool must_rescale;

    // Turns scores into probabilities that are not yet divided by the denominator.
    template <int COUNT>
    __device__ void exponentiate(float (&s)[COUNT]) {
        float new_max[2] = {-INFINITY, -INFINITY};
        #pragma unroll
        for (int i = 0; i < COUNT; i++) new_max[i / 2 % 2] = fmaxf(new_max[i / 2 % 2], s[i]);
        must_rescale = __any_sync(~0u, new_max[0] * scale > row_max[0] + SLACK ||
                                       new_max[1] * scale > row_max[1] + SLACK);
        #pragma unroll
        for (int r = 0; r < 2 && must_rescale; r++) {
            for (int other = 1; other < 4; other *= 2)
                new_max[r] = fmaxf(new_max[r], __shfl_xor_sync(~0u, new_max[r], other));
            new_max[r] = fmaxf(new_max[r] * scale, row_max[r]);
            rescale[r] = ex2(row_max[r] - new_max[r]);
            row_max[r] = new_max[r];
            denom[r] *= rescale[r];
        }
        #pragma unroll
        for (int i = 0; i < COUNT; i++) {
            s[i] = ex2(fmaf(s[i], scale, -row_max[i / 2 % 2]));
            denom[i / 2 % 2] += s[i];
        }
    }

    // Brings the output of the earlier tiles to the new running max.
    template <int COUNT>
    __device__ void correct(float (&o)[COUNT]) const {
        if (!must_rescale) return;
        #pragma unroll
        for (int i = 0; i < COUNT; i++) o[i] *= rescale[i / 2 % 2];
    }

    template <int COUNT>
    __device__ void normalize(const float (&o)[COUNT], unsigned (&results)[COUNT / 2]) {
        for (int r = 0; r < 2; r++) {
            for (int other = 1; other < 4; other *= 2)
                denom[r] += __shfl_xor_sync(~0u, denom[r], other);
            denom[r] = __fdividef(1, denom[r]);
        }
        #pragma unroll
        for (int i = 0; i < COUNT / 2; i++)
            results[i] = pack(o[2 * i] * denom[i % 2], o[2 * i + 1] * denom[i % 2]);
    }
};
