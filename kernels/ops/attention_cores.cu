// Attention on the CUDA cores, for the numbers that the tensor cores cannot take: FP32,
// and BF16 on a T4. A warp has a few queries. A lane scores one key of each tile, and then
// adds up every 32nd column of the values.
#define FORMAT 0
constexpr int D = 128;  // the head dimension, rounded up to 32
constexpr int WARPS = 4, EACH = 4;  // queries for each warp

#include "ops/number.cuh"
#include "softmax/row.cuh"

constexpr int ROWS = WARPS * EACH, KEYS = 32;

// Its rows are an odd number of 16 bytes long, so that lanes can read down a column.
__device__ void load(float (*tile)[D + 4], int height, const Number* from, long long stride,
                     int rows, int d) {
    for (int row = threadIdx.x / 32; row < height; row += WARPS)
        for (int col = threadIdx.x % 32; col < D; col += 32)
            tile[row][col] = row < rows && col < d ? float(from[row * stride + col]) : 0;
}

// The parameters are those of attention_mma.cu.
__global__ void __launch_bounds__(32 * WARPS)
attention_cores(const Number* q, longlong3 q_strides, const Number* k, longlong3 k_strides,
                const Number* v, longlong3 v_strides, Number* out, longlong3 strides, int heads,
                int heads_per_kv, int queries, int keys, int d, int lead, float scale) {
    extern __shared__ __align__(16) float memory[][D + 4];
    auto q_tile = memory, tile = memory + ROWS;  // the keys, and then the values
    int per_head = ceil_div(queries, ROWS), first = (per_head - 1 - blockIdx.x % per_head) * ROWS;
    int b = blockIdx.x / per_head / heads, h = blockIdx.x / per_head % heads;
    int top = threadIdx.x / 32 * EACH, lane = threadIdx.x % 32;
    int end = min(min(first + ROWS, queries) + lead, keys);
    q += b * q_strides.x + h * q_strides.y + first * q_strides.z;
    k += b * k_strides.x + h / heads_per_kv * k_strides.y;
    v += b * v_strides.x + h / heads_per_kv * v_strides.y;
    load(q_tile, ROWS, q, q_strides.z, queries - first, d);

    float row_max[EACH], denom[EACH] = {}, o[EACH][D / 32] = {};
    for (float& value : row_max) value = LOWEST;
    for (int start = 0; start < end; start += KEYS) {
        __syncthreads();
        load(tile, KEYS, k + start * k_strides.z, k_strides.z, end - start, d);
        __syncthreads();
        float s[EACH] = {};
        #pragma unroll 8
        for (int col = 0; col < D; col++)
            for (int r = 0; r < EACH; r++) s[r] += q_tile[top + r][col] * tile[lane][col];

        #pragma unroll
        for (int r = 0; r < EACH; r++) {
            bool is_seen = start + lane < min(first + top + r + lead + 1, keys);
            s[r] = is_seen ? s[r] * scale : -INFINITY;
            float new_max = fmaxf(row_max[r], warp_reduce<Max>(s[r]));
            float rescale = exp2f(row_max[r] - new_max);
            row_max[r] = new_max;
            s[r] = exp2f(s[r] - new_max);
            denom[r] = denom[r] * rescale + s[r];
            for (float& value : o[r]) value *= rescale;
        }

        __syncthreads();
        load(tile, KEYS, v + start * v_strides.z, v_strides.z, end - start, d);
        __syncthreads();
        #pragma unroll 4
        for (int key = 0; key < KEYS; key++)
            for (int r = 0; r < EACH; r++) {
                float p = __shfl_sync(~0u, s[r], key);
                for (int i = 0; i < D / 32; i++) o[r][i] += p * tile[key][32 * i + lane];
            }
    }

    out += b * strides.x + h * strides.y;
    #pragma unroll
    for (int r = 0; r < EACH; r++) {
        float inverse = 1 / warp_reduce<Sum>(denom[r]);
        int row = first + top + r;
        for (int i = 0; i < D / 32; i++)
            if (row < queries && 32 * i + lane < d)
                out[row * strides.z + 32 * i + lane] = o[r][i] * inverse;
    }
}
