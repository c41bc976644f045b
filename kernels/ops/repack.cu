// Copies an array with any strides into rows that are `width` long, padded with zeros, for
// a kernel that cannot read it as it lies. A tile passes through shared memory, so that a
// transposed array is still read along its rows.
#define BYTES 2

#if BYTES == 1
using Word = unsigned char;
#elif BYTES == 2
using Word = unsigned short;
#else
using Word = unsigned;
#endif

// The array is outer x inner x rows x cols. A block of 32 x 8 threads takes 64 x 64 of it.
__global__ void repack(const void* from, longlong2 matrix_strides, longlong2 strides, void* to,
                       int inner, int rows, int cols, int width) {
    __shared__ Word tile[64][64 + 4 / BYTES];
    unsigned across = (width + 63) / 64, down = (rows + 63) / 64;
    unsigned matrix = blockIdx.x / (across * down);
    int top = blockIdx.x / across % down * 64, left = blockIdx.x % across * 64;
    const Word* source = (const Word*)from + matrix / inner * matrix_strides.x +
                         matrix % inner * matrix_strides.y;
    bool is_transposed = strides.x < strides.y;

    #pragma unroll
    for (int i = 0; i < 16; i++) {
        int slow = i / 2 * 8 + threadIdx.y, fast = i % 2 * 32 + threadIdx.x;
        int y = is_transposed ? fast : slow, x = is_transposed ? slow : fast;
        bool is_inside = top + y < rows && left + x < cols;
        tile[y][x] = is_inside ? source[(top + y) * strides.x + (left + x) * strides.y] : 0;
    }
    __syncthreads();
    #pragma unroll
    for (int i = 0; i < 16; i++) {
        int y = i / 2 * 8 + threadIdx.y, x = i % 2 * 32 + threadIdx.x;
        if (top + y < rows && left + x < width)
            ((Word*)to)[(size_t(matrix) * rows + top + y) * width + left + x] = tile[y][x];
    }
}
