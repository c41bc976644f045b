// Tiles for mma.sync, on every GPU from the T4 on. Their rows are padded by 16 bytes, so
// that ldmatrix has no bank conflicts.
#pragma once
#include "ops/number.cuh"
#include "ptx/cp_async.cuh"
#include "ptx/ldmatrix.cuh"
#include "ptx/mma.cuh"

// cp_async_16, or on a T4 a plain copy.
__device__ inline void copy_16(void* to, const void* from, bool is_inside = true) {
#if __CUDA_ARCH__ >= 800
    cp_async_16(to, from, is_inside);
#else
    *(uint4*)to = is_inside ? *(const uint4*)from : uint4{};
#endif
}

template <int ROWS, int COLS>
struct alignas(16) Tile {
    Number at[ROWS][COLS + 8];

    // Starts to fill it from a matrix of which `rows` and `cols` are left, and with zeros
    // beyond. The stride and `cols` are multiples of 8.
    template <int THREADS>
    __device__ void load(const Number* from, long long stride, int rows, int cols) {
        #pragma unroll
        for (int turn = 0; turn < ceil_div(ROWS * COLS / 8, THREADS); turn++) {
            unsigned i = 8 * (turn * THREADS + threadIdx.x);
            int row = i / COLS, col = i % COLS;
            if (row >= ROWS) break;
            bool is_inside = row < rows && col < cols;
            copy_16(&at[row][col], is_inside ? from + row * stride + col : from, is_inside);
        }
    }

    // A 16 x 16 piece as the operand A.
    __device__ void as_a(unsigned (&to)[4], int row, int col) const {
        ldmatrix_x4(to, &at[row + threadIdx.x % 16][col + threadIdx.x % 32 / 16 * 8]);
    }

    // The same as two operands B, each of 8 rows.
    __device__ void as_b(unsigned (&to)[4], int row, int col) const {
        int lane = threadIdx.x % 32;
        ldmatrix_x4(to, &at[row + lane / 16 * 8 + lane % 8][col + lane / 8 % 2 * 8]);
    }

    // Or as two of 8 columns, where k runs down the rows.
    __device__ void as_transposed_b(unsigned (&to)[4], int row, int col) const {
        ldmatrix_x4_trans(to, &at[row + threadIdx.x % 16][col + threadIdx.x % 32 / 16 * 8]);
    }
};

__device__ inline void commit_tiles() {
#if __CUDA_ARCH__ >= 800
    cp_async_commit();
#endif
}

// Waits for the whole block's loads, but for the last PENDING commits.
template <int PENDING>
__device__ inline void await_tiles() {
#if __CUDA_ARCH__ >= 800
    cp_async_wait<PENDING>();
#endif
    __syncthreads();
}

// ptx/mma.cuh's mma_16x8x16, in either format, on any four accumulators.
__device__ inline void mma(float* acc, const unsigned (&a)[4], unsigned b0, unsigned b1) {
    auto& c = *reinterpret_cast<float(*)[4]>(acc);
#if FORMAT == 1
    mma_16x8x16(c, a, b0, b1);
#else
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
}
