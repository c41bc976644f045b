// FP8 numbers stand for themselves times a scale. x has one for each row and 128 of k, and
// w one for each 128 rows and 128 of k. A stride of zero makes one scale serve them all.
#pragma once

struct Scales {
    const float* values;
    int down, along;  // strides

    __device__ float at(int row, int slice) const {
        return __ldg(values + size_t(row) * down + size_t(slice) * along);
    }
};
