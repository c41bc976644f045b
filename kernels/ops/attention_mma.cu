// Attention with mma.sync, for any shape, on every GPU from the T4 on.
#define FORMAT 1
constexpr int D = 128;  // the head dimension, rounded up to 16
constexpr int WARPS = 4;  // with 16 queries each
constexpr int KEYS = 64;  // in a tile

#include "ops/online_softmax.cuh"
#include "ops/tiles.cuh"

constexpr int ROWS = 16 * WARPS, THREADS = 32 * WARPS;

struct Shared {
    Tile<ROWS, D> q;
    Tile<KEYS, D> k, v;
};

// A query sees the keys up to `lead` places after its own. Strides are those of the batch,
// the head and the token. The inputs' rows are padded with zeros to a multiple of 8.
__global__ void __launch_bounds__(THREADS)
attention_mma(const Number* q, longlong3 q_strides, const Number* k, longlong3 k_strides,
              const Number* v, longlong3 v_strides, Number* out, longlong3 strides, int heads,
              int heads_per_kv, int queries, int keys, int d, int lead, float scale) {
    extern __shared__ Shared memory[];
    Shared& shared = memory[0];
    int per_head = ceil_div(queries, ROWS), first = (per_head - 1 - blockIdx.x % per_head) * ROWS;
    int b = blockIdx.x / per_head / heads, h = blockIdx.x / per_head % heads;
    int top = threadIdx.x / 32 * 16, end = min(min(first + ROWS, queries) + lead, keys);
    q += b * q_strides.x + h * q_strides.y + first * q_strides.z;
    k += b * k_strides.x + h / heads_per_kv * k_strides.y;
    v += b * v_strides.x + h / heads_per_kv * v_strides.y;

    shared.q.load<THREADS>(q, q_strides.z, queries - first, d);
    shared.k.load<THREADS>(k, k_strides.z, end, d);
    commit_tiles();

    OnlineSoftmax softmax{scale};
    float o[D / 2] = {};
    for (int start = 0; start < end; start += KEYS) {
        await_tiles<0>();  // the values then arrive during Q K^T
        shared.v.load<THREADS>(v + start * v_strides.z, v_strides.z, end - start, d);
        commit_tiles();

        float s[KEYS / 2] = {};
        unsigned a[4], pieces[4];
        #pragma unroll
        for (int col = 0; col < D; col += 16) {
            shared.q.as_a(a, top, col);
            #pragma unroll
            for (int key = 0; key < KEYS; key += 16) {
                shared.k.as_b(pieces, key, col);
                mma(&s[key / 2], a, pieces[0], pieces[1]);
                mma(&s[key / 2 + 4], a, pieces[2], pieces[3]);
            }
        }

        await_tiles<0>();  // and the next keys during the softmax and P V
        int next = start + KEYS;
        if (next < end) shared.k.load<THREADS>(k + next * k_strides.z, k_strides.z, end - next, d);
        commit_tiles();

        if (next > min(first + top + lead + 1, keys)) mask(s, first + top, start, keys, lead);
        softmax.exponentiate(s);
        softmax.correct(o);
        #pragma unroll
        for (int key = 0; key < KEYS; key += 16) {
            for (int i = 0; i < 4; i++) a[i] = pack(s[key / 2 + 2 * i], s[key / 2 + 2 * i + 1]);
            #pragma unroll
            for (int col = 0; col < D; col += 16) {
                shared.v.as_transposed_b(pieces, key, col);
                mma(&o[col / 2], a, pieces[0], pieces[1]);
                mma(&o[col / 2 + 4], a, pieces[2], pieces[3]);
            }
        }
    }

    unsigned results[D / 4];
    softmax.normalize(o, results);
    out += b * strides.x + h * strides.y;
    #pragma unroll
    for (int i = 0; i < D / 2; i++) {
        int row = first + top + row_of(i);
        Pair pair = reinterpret_cast<Pair&>(results[i / 2]);
        if (row < queries && col_of(i) < d) out[row * strides.z + col_of(i)] = i % 2 ? pair.y : pair.x;
    }
}
