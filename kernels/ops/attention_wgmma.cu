// Attention on Hopper, for any shape: chapter 17's last rung, with other head dimensions,
// grouped queries, and an order of jobs that keeps every SM busy under a causal mask.
// Needs sm_90a
#define FORMAT 2
constexpr int D = 128;        // the head dimension, rounded up to 64. The TMA fills in zeros.
constexpr int CONSUMERS = 2;  // warpgroups, with 64 queries each
constexpr int KEYS = 128;     // in a tile
constexpr int STAGES = 2, Q_STAGES = 2;
constexpr bool ALIGNED = true;

#include "ops/online_softmax.cuh"
#include "ops/pipeline.cuh"
#include "ops/store.cuh"
#include "ops/wgmma_widths.cuh"

constexpr int ROWS = 64 * CONSUMERS, WARPS = 4 * CONSUMERS;

// Some tokens of one head, as the TMA leaves them: in swizzled boxes of 64 columns.
template <int TOKENS>
struct Tile {
    Number boxes[D / 64][TOKENS][64];

    __device__ void load(const TensorMap& map, int batch, int head, int token, Barrier& full) {
        for (int box = 0; box < D / 64; box++)
            asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global"
                         ".mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4, %5}], [%6];"
                         :: "r"(in_shared(boxes[box])), "l"(&map), "r"(64 * box), "r"(token),
                            "r"(head), "r"(batch), "r"(in_shared(&full)) : "memory");
    }
};

struct Shared {
    Tile<ROWS> q[Q_STAGES];
    Tile<KEYS> k[STAGES], v[STAGES];
    Box boxes[WARPS];
    Barriers<Tile<ROWS>, Q_STAGES> q_barriers;
    Barriers<Tile<KEYS>, STAGES> k_barriers, v_barriers;
};
static_assert(sizeof(Shared) <= 227 * 1024);

// A job is ROWS queries of one head. Heads go in sections whose keys fit in L2. Within a
// section, jobs go by length, down in one section and up in the next, and the blocks take
// them left to right and then right to left. So every block gets nearly the same work.
template <typename Work>
__device__ void for_each_job(int all_heads, int queries, int section, Work work) {
    unsigned per_head = ceil_div(queries, ROWS), jobs = all_heads * per_head;
    for (unsigned wave = 0;; wave++) {
        unsigned job = wave * gridDim.x + (wave % 2 ? gridDim.x - 1 - blockIdx.x : blockIdx.x);
        if (job >= jobs) return;
        unsigned number = job / (section * per_head), within = job % (section * per_head);
        unsigned width = min(section, all_heads - int(number) * section), rank = within / width;
        bool is_down = (ceil_div(all_heads, section) - number) % 2;  // the last one is
        work(number * section + within % width, (is_down ? per_head - 1 - rank : rank) * ROWS);
    }
}

__device__ void start_scores(float (&s)[KEYS / 2], const Tile<ROWS>& q, int group,
                             const Tile<KEYS>& k) {
    Descriptor a(q.boxes[0][64 * group], 16), b(k.boxes, 16);
    wgmma_begin();
    #pragma unroll
    for (int d = 0; d < D; d += 16)
        wgmma_shared<false, false>(s, a + (d / 64 * ROWS * 8 + d % 64 / 8),
                                   b + (d / 64 * KEYS * 8 + d % 64 / 8), d > 0);
    wgmma_commit();
}

__device__ void start_values(float (&o)[D / 2], unsigned (&p)[KEYS / 4], const Tile<KEYS>& v) {
    Descriptor b(v.boxes, KEYS * 128);
    hold(o), hold(p);
    wgmma_begin();
    #pragma unroll
    for (int key = 0; key < KEYS; key += 16) wgmma_registers(o, p + key / 4, b + 8 * key, true);
    wgmma_commit();
}

// A query sees the keys up to `lead` places after its own. `strides` are the output's.
__global__ void __launch_bounds__(32 * WARPS + 128, 1)
attention_wgmma(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,
                const __grid_constant__ TensorMap v, Number* out, longlong3 strides, int batch,
                int heads, int heads_per_kv, int queries, int keys, int d, int lead,
                float scale, int section) {
    extern __shared__ __align__(1024) Shared memory[];
    Shared& shared = memory[0];
    if (threadIdx.x == 32 * WARPS) prefetch(q), prefetch(k), prefetch(v);
    if (threadIdx.x < 32) {
        shared.q_barriers.init(WARPS), shared.k_barriers.init(WARPS), shared.v_barriers.init(WARPS);
        barrier_publish();
    }
    __syncthreads();

    unsigned jobs = 0, tiles = 0;
    int group = __shfl_sync(~0u, threadIdx.x / 128, 0);  // now known to be uniform
    auto keys_seen = [&](int first) { return min(min(first + ROWS, queries) + lead, keys); };

    if (group == CONSUMERS) {
        if (CONSUMERS > 1) shrink_registers<CONSUMERS == 2 ? 24 : 32>();
        if (threadIdx.x % 128 != 0) return;
        for_each_job(batch * heads, queries, section, [&](unsigned head, int first) {
            int b = head / heads, h = head % heads, kv = h / heads_per_kv;
            shared.q[jobs % Q_STAGES].load(q, b, h, first, shared.q_barriers.acquire(jobs));
            jobs++;
            #pragma unroll 1
            for (int start = 0; start < keys_seen(first); start += KEYS, tiles++) {
                shared.k[tiles % STAGES].load(k, b, kv, start, shared.k_barriers.acquire(tiles));
                shared.v[tiles % STAGES].load(v, b, kv, start, shared.v_barriers.acquire(tiles));
            }
        });
    } else {
        if (CONSUMERS > 1) grow_registers<CONSUMERS == 2 ? 240 : 160>();
        for_each_job(batch * heads, queries, section, [&](unsigned head, int first) {
            int warp = threadIdx.x / 32, row = first + 16 * warp, end = keys_seen(first);
            int seen_by_all = min(first + 64 * group + lead + 1, keys);
            OnlineSoftmax softmax{scale};
            float s[KEYS / 2], o[D / 2] = {};
            unsigned p[KEYS / 4];

            auto exponentiate = [&](int start) {
                hold(s);
                shared.k_barriers.release(tiles);
                if (start + KEYS >= end) shared.q_barriers.release(jobs++);
                if (start + KEYS > seen_by_all) mask(s, row, start, keys, lead);
                softmax.exponentiate(s);
            };
            auto pack_p = [&] {
                #pragma unroll
                for (int i = 0; i < KEYS / 4; i++) p[i] = pack(s[2 * i], s[2 * i + 1]);
            };

            const Tile<ROWS>& q_tile = shared.q[jobs % Q_STAGES];
            shared.q_barriers.await(jobs), shared.k_barriers.await(tiles);
            start_scores(s, q_tile, group, shared.k[tiles % STAGES]);
            wgmma_wait<0>();
            exponentiate(0);
            pack_p();
            shared.v_barriers.await(tiles);

            // Each step starts this tile's Q K^T and the previous tile's P V.
            for (int start = KEYS; start < end; start += KEYS) {
                shared.k_barriers.await(++tiles);
                start_scores(s, q_tile, group, shared.k[tiles % STAGES]);
                start_values(o, p, shared.v[(tiles - 1) % STAGES]);
                wgmma_wait<1>();
                exponentiate(start);
                hold(s);
                shared.v_barriers.await(tiles);  // this loop also keeps the next wait down here
                wgmma_wait<0>();
                hold(o);
                shared.v_barriers.release(tiles - 1);
                softmax.correct(o);
                pack_p();
            }
            start_values(o, p, shared.v[tiles % STAGES]);
            wgmma_wait<0>();
            hold(o);
            shared.v_barriers.release(tiles++);

            unsigned results[D / 4];
            softmax.normalize(o, results);
            Number* to = out + head / heads * strides.x + head % heads * strides.y + row * strides.z;
            #pragma unroll
            for (int part = 0; part < D / 64; part++)
                store_part<false, ALIGNED>(results, part, shared.boxes[warp], to, strides.z,
                                           queries - row, d);
        });
    }
}
