// Cooperative groups.
#pragma once

// The driver's, as in compiler/grid_sync.py.
extern "C" __device__ unsigned long long cudaCGGetIntrinsicHandle(int);
extern "C" __device__ int cudaCGSynchronize(unsigned long long, int);

namespace __gb {
GB_FUNCTION unsigned rank_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
GB_FUNCTION unsigned block_size() { return blockDim.x * blockDim.y * blockDim.z; }
GB_FUNCTION unsigned lane() { return rank_in_block() % 32; }

// A value of any type, shuffled a word at a time.
template <class _T, class _Shuffle> GB_FUNCTION _T by_words(_T value, _Shuffle shuffle) {
    unsigned words[(sizeof(_T) + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof(_T));
#pragma unroll
    for (int i = 0; i < (sizeof(_T) + 3) / 4; i++) words[i] = shuffle(words[i]);
    __builtin_memcpy(&value, words, sizeof(_T));
    return value;
}
}

#define GB_BY_WORDS(value, shuffle, ...) \
    __gb::by_words(value, [&](unsigned word) __attribute__((always_inline, nodebug)) { return shuffle(__mask, word, __VA_ARGS__); })

namespace cooperative_groups {
// A block, or with a mask some lanes of a warp.
class thread_group {
public:
    unsigned __mask, __group_rank, __groups;

    GB_METHOD explicit thread_group(unsigned mask, unsigned group_rank = 0, unsigned groups = 1)
        : __mask(mask), __group_rank(group_rank), __groups(groups) {}
    GB_METHOD unsigned num_threads() const { return __mask ? __popc(__mask) : __gb::block_size(); }
    GB_METHOD unsigned size() const { return num_threads(); }
    GB_METHOD unsigned thread_rank() const { return __mask ? __popc(__mask & ((1u << __gb::lane()) - 1)) : __gb::rank_in_block(); }
    GB_METHOD void sync() const { __mask ? __syncwarp(__mask) : __syncthreads(); }
};

class thread_block : public thread_group {
public:
    GB_METHOD thread_block() : thread_group(0) {}
    GB_FUNCTION unsigned num_threads() { return __gb::block_size(); }
    GB_FUNCTION unsigned size() { return num_threads(); }
    GB_FUNCTION unsigned thread_rank() { return __gb::rank_in_block(); }
    GB_FUNCTION void sync() { __syncthreads(); }
    GB_FUNCTION dim3 group_index() { return blockIdx; }
    GB_FUNCTION dim3 thread_index() { return threadIdx; }
    GB_FUNCTION dim3 dim_threads() { return blockDim; }
    GB_FUNCTION dim3 group_dim() { return blockDim; }
};

class grid_group {
public:
    GB_FUNCTION uint64_t num_blocks() { return (uint64_t)gridDim.x * gridDim.y * gridDim.z; }
    GB_FUNCTION uint64_t block_rank() { return ((uint64_t)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x; }
    GB_FUNCTION uint64_t num_threads() { return num_blocks() * __gb::block_size(); }
    GB_FUNCTION uint64_t size() { return num_threads(); }
    GB_FUNCTION uint64_t thread_rank() { return block_rank() * __gb::block_size() + __gb::rank_in_block(); }
    GB_FUNCTION dim3 block_index() { return blockIdx; }
    GB_FUNCTION dim3 dim_blocks() { return gridDim; }
    GB_FUNCTION dim3 group_dim() { return gridDim; }
    GB_FUNCTION bool is_valid() { return cudaCGGetIntrinsicHandle(1); }
    GB_FUNCTION void sync() { cudaCGSynchronize(cudaCGGetIntrinsicHandle(1), 0); }
};

class coalesced_group : public thread_group {
    GB_METHOD unsigned lane_of(unsigned rank) const { return __fns(__mask, 0, rank + 1); }
    // From a bit for each lane to a bit for each rank.
    GB_METHOD unsigned packed(unsigned lanes) const {
        unsigned ranks = 0, rank = 0;
        for (unsigned rest = __mask; rest; rest &= rest - 1) ranks |= unsigned((lanes & rest & -rest) != 0) << rank++;
        return ranks;
    }

public:
    using thread_group::thread_group;
    GB_METHOD unsigned meta_group_rank() const { return __group_rank; }
    GB_METHOD unsigned meta_group_size() const { return __groups; }
    GB_METHOD void sync() const { __syncwarp(__mask); }
    template <class _T> GB_METHOD _T shfl(_T value, unsigned rank) const { return GB_BY_WORDS(value, __shfl_sync, lane_of(rank % size())); }
    template <class _T> GB_METHOD _T shfl_up(_T value, unsigned by) const { return shfl(value, thread_rank() - (by <= thread_rank() ? by : 0)); }
    template <class _T> GB_METHOD _T shfl_down(_T value, unsigned by) const { return shfl(value, thread_rank() + (by < size() - thread_rank() ? by : 0)); }
    GB_METHOD int any(int p) const { return __any_sync(__mask, p); }
    GB_METHOD int all(int p) const { return __all_sync(__mask, p); }
    GB_METHOD unsigned ballot(int p) const { return packed(__ballot_sync(__mask, p)); }
    template <class _T> GB_METHOD unsigned match_any(_T value) const { return packed(__match_any_sync(__mask, value)); }
    template <class _T> GB_METHOD unsigned match_all(_T value, int& agree) const { return packed(__match_all_sync(__mask, value, &agree)); }
};

template <unsigned _Size, bool _SpansWarps = (_Size > 32)> class __tile : public coalesced_group {
    GB_FUNCTION unsigned first_lane() { return __gb::lane() / _Size * _Size; }

public:
    GB_METHOD __tile(unsigned group_rank, unsigned groups) : coalesced_group(~0u >> (32 - _Size) << first_lane(), group_rank, groups) {}
    template <class _T> GB_METHOD _T shfl(_T value, int rank) const { return GB_BY_WORDS(value, __shfl_sync, rank, _Size); }
    template <class _T> GB_METHOD _T shfl_up(_T value, unsigned by) const { return GB_BY_WORDS(value, __shfl_up_sync, by, _Size); }
    template <class _T> GB_METHOD _T shfl_down(_T value, unsigned by) const { return GB_BY_WORDS(value, __shfl_down_sync, by, _Size); }
    template <class _T> GB_METHOD _T shfl_xor(_T value, unsigned bits) const { return GB_BY_WORDS(value, __shfl_xor_sync, bits, _Size); }
    GB_METHOD unsigned ballot(int p) const { return __ballot_sync(__mask, p) >> first_lane(); }
};

// Several warps meet at a named barrier, and pass values through shared memory.
template <unsigned _Size> class __tile<_Size, true> {
    unsigned group_rank, groups;

public:
    GB_METHOD __tile(unsigned group_rank, unsigned groups) : group_rank(group_rank), groups(groups) {}
    GB_METHOD unsigned meta_group_rank() const { return group_rank; }
    GB_METHOD unsigned meta_group_size() const { return groups; }
    GB_METHOD void sync() const {
        // The emulator has more barriers than a GPU's 16, so these are never the reader's own.
        asm volatile("barrier.sync %0, %1;" ::"r"(16 + 1024 / _Size + __gb::rank_in_block() / _Size), "n"(_Size) : "memory");
    }
    // The one thread of each warp that `gives` leaves its value, and `take` reads what this tile's warps left.
    template <class _T, class _Take> GB_METHOD _T __exchange(_T value, bool gives, _Take take) const {
        __shared__ __align__(16) char of_warps[32 * sizeof(_T)];
        unsigned warp = __gb::rank_in_block() / 32;
        if (gives) ((_T*)of_warps)[warp] = value;
        sync();
        value = take((const _T*)of_warps + warp / (_Size / 32) * (_Size / 32));
        sync();
        return value;
    }
    template <class _T> GB_METHOD _T shfl(_T value, unsigned rank) const {
        return __exchange(value, __gb::rank_in_block() % _Size == rank % _Size, [&](const _T* left) { return left[rank % _Size / 32]; });
    }
    GB_METHOD int any(int p) const {
        return __exchange(__any_sync(~0u, p), __gb::lane() == 0, [](const int* left) {
            int found = 0;
            for (int warp = 0; warp < _Size / 32; warp++) found |= left[warp];
            return found;
        });
    }
    GB_METHOD int all(int p) const { return !any(!p); }
};

template <unsigned _Size, class _Parent = void> class thread_block_tile : public __tile<_Size> {
    static_assert(_Size && _Size <= 1024 && (_Size & (_Size - 1)) == 0, "the size of a tile is a power of two");

public:
    using __tile<_Size>::__tile;
    static constexpr GB_METHOD unsigned num_threads() { return _Size; }
    static constexpr GB_METHOD unsigned size() { return _Size; }
    GB_FUNCTION unsigned thread_rank() { return __gb::rank_in_block() % _Size; }
    template <class _Other> GB_METHOD thread_block_tile(const thread_block_tile<_Size, _Other>& other) : __tile<_Size>(other) {}
};

GB_FUNCTION thread_block this_thread_block() { return {}; }
GB_FUNCTION grid_group this_grid() { return {}; }
GB_FUNCTION coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }
GB_FUNCTION thread_block_tile<1> this_thread() { return {0, 1}; }
template <class _Group> GB_FUNCTION void sync(const _Group& group) { group.sync(); }
template <class _Group> GB_FUNCTION auto thread_rank(const _Group& group) { return group.thread_rank(); }
template <class _Group> GB_FUNCTION auto group_size(const _Group& group) { return group.size(); }

template <unsigned _Size, class _Parent> GB_FUNCTION thread_block_tile<_Size, _Parent> tiled_partition(const _Parent& parent) {
    return {parent.thread_rank() / _Size, (parent.size() + _Size - 1) / _Size};
}
GB_FUNCTION coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
    unsigned group_rank = parent.thread_rank() / size;
    unsigned lanes = min(size, parent.size() - group_rank * size);
    unsigned mask = parent.__mask ? __match_any_sync(parent.__mask, group_rank) : ~0u >> (32 - lanes) << __gb::lane() / size * size;
    return coalesced_group(mask, group_rank, (parent.size() + size - 1) / size);
}
template <class _Label> GB_FUNCTION coalesced_group labeled_partition(const coalesced_group& parent, _Label label) {
    unsigned mask = __match_any_sync(parent.__mask, label), first = mask & -mask;
    unsigned firsts = __ballot_sync(parent.__mask, first == 1u << __gb::lane());
    return coalesced_group(mask, __popc(firsts & (first - 1)), __popc(firsts));
}
GB_FUNCTION coalesced_group binary_partition(const coalesced_group& parent, bool p) {
    unsigned yes = __ballot_sync(parent.__mask, p);
    return coalesced_group(p ? yes : parent.__mask & ~yes, p, 2);
}
}
