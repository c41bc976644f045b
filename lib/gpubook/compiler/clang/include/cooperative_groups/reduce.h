#pragma once

#include <gpubook/group_operations.h>

namespace cooperative_groups {
// The common reductions of 32-bit integers are one instruction.
#define GB_BY_REDUX(_T, operation, name) \
    GB_FUNCTION _T __redux(unsigned mask, _T value, operation<_T>) { return __reduce_##name##_sync(mask, value); }
#define GB_ALL_BY_REDUX(_T)                                                              \
    GB_BY_REDUX(_T, plus, add) GB_BY_REDUX(_T, less, min) GB_BY_REDUX(_T, greater, max)  \
    GB_BY_REDUX(_T, bit_and, and) GB_BY_REDUX(_T, bit_or, or) GB_BY_REDUX(_T, bit_xor, xor)
GB_ALL_BY_REDUX(int)
GB_ALL_BY_REDUX(unsigned)

template <class _T, class _Operation>
constexpr bool __has_redux = (__is_same(_T, int) || __is_same(_T, unsigned)) &&
    (__is_same(_Operation, plus<_T>) || __is_same(_Operation, less<_T>) || __is_same(_Operation, greater<_T>) ||
     __is_same(_Operation, bit_and<_T>) || __is_same(_Operation, bit_or<_T>) || __is_same(_Operation, bit_xor<_T>));

template <class _T, class _Operation> GB_FUNCTION _T reduce(const coalesced_group& group, _T value, _Operation operation) {
    if constexpr (__has_redux<_T, _Operation>) return __redux(group.__mask, value, operation);
    else return group.shfl(__scan(group, value, operation), group.size() - 1);
}

template <unsigned _Size, class _Parent, class _T, class _Operation>
GB_FUNCTION _T reduce(const thread_block_tile<_Size, _Parent>& tile, _T value, _Operation operation) {
    if constexpr (_Size <= 32 && __has_redux<_T, _Operation>) {
        return __redux(tile.__mask, value, operation);
    } else if constexpr (_Size <= 32) {
#pragma unroll
        for (unsigned bit = _Size / 2; bit; bit /= 2) value = operation(value, tile.shfl_xor(value, bit));
        return value;
    } else {
        return tile.__exchange(reduce(tiled_partition<32>(tile), value, operation), __gb::lane() == 0, [&](const _T* left) {
            _T total = left[0];
            for (int warp = 1; warp < _Size / 32; warp++) total = operation(total, left[warp]);
            return total;
        });
    }
}
}
