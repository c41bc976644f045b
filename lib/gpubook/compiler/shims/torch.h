// What the kernels of PyTorch extensions commonly use of PyTorch's headers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define C10_DEVICE __device__
#define C10_HOST_DEVICE __host__ __device__
#define C10_WARP_SIZE 32
#define C10_LAUNCH_BOUNDS_1(threads) __launch_bounds__(threads)
#define C10_LAUNCH_BOUNDS_2(threads, blocks) __launch_bounds__(threads, blocks)
#define CUDA_KERNEL_ASSERT(condition) assert(condition)
#define CUDA_KERNEL_LOOP_TYPE(i, n, Index)                                       \
    for (int64_t gb_##i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x; gb_##i < (n); gb_##i += blockDim.x * gridDim.x) \
        if (Index i = gb_##i; true)
#define CUDA_KERNEL_LOOP(i, n) CUDA_KERNEL_LOOP_TYPE(i, n, int)

#define GB_BOTH __host__ __device__ __forceinline__
#define GB_MIXED(Small, sign, Other, Result)                                                  \
    GB_BOTH Result operator sign(Small a, Other b) { return Result(float(a)) sign Result(b); } \
    GB_BOTH Result operator sign(Other a, Small b) { return Result(a) sign Result(float(b)); }
#define GB_OPERATOR(Small, sign)                                                              \
    GB_BOTH Small operator sign(Small a, Small b) { return float(a) sign float(b); }          \
    GB_BOTH Small& operator sign##=(Small& a, Small b) { return a = a sign b; }               \
    GB_BOTH float& operator sign##=(float& a, Small b) { return a sign##= float(b); }         \
    GB_MIXED(Small, sign, float, float) GB_MIXED(Small, sign, double, double)                 \
    GB_MIXED(Small, sign, int, Small) GB_MIXED(Small, sign, unsigned, Small)                  \
    GB_MIXED(Small, sign, long, Small) GB_MIXED(Small, sign, long long, Small)
#define GB_COMPARISON(Small, sign)                                                            \
    GB_BOTH bool operator sign(Small a, Small b) { return float(a) sign float(b); }           \
    template <class _T> GB_BOTH bool operator sign(Small a, _T b) { return float(a) sign b; } \
    template <class _T> GB_BOTH bool operator sign(_T a, Small b) { return a sign float(b); }
// As in PyTorch, its arithmetic is done in float.
#define GB_SMALL_FLOAT(Small, Cuda)                                                           \
    struct Small {                                                                            \
        Cuda gb_value;                                                                        \
        Small() = default;                                                                    \
        GB_BOTH Small(float value) : gb_value(value) {}                                       \
        template <class _T, class = std::enable_if_t<std::is_same_v<_T, Cuda>>>               \
        GB_BOTH Small(_T value) : gb_value(value) {}                                          \
        GB_BOTH operator float() const { return float(gb_value); }                            \
        GB_BOTH operator Cuda() const { return gb_value; }                                    \
        GB_BOTH Small operator-() const { return -float(gb_value); }                          \
    };                                                                                        \
    GB_OPERATOR(Small, +) GB_OPERATOR(Small, -) GB_OPERATOR(Small, *) GB_OPERATOR(Small, /)   \
    GB_COMPARISON(Small, <) GB_COMPARISON(Small, >) GB_COMPARISON(Small, <=)                  \
    GB_COMPARISON(Small, >=) GB_COMPARISON(Small, ==) GB_COMPARISON(Small, !=)

namespace c10 {
GB_SMALL_FLOAT(Half, __half)
GB_SMALL_FLOAT(BFloat16, __nv_bfloat16)
}

namespace at {
using namespace c10;
template <class _T> using opmath_type = std::conditional_t<std::__is_one_of<_T, Half, BFloat16>, float, _T>;
template <class _T, bool _IsCuda> using acc_type = std::conditional_t<std::is_integral_v<_T>, int64_t,
    std::conditional_t<!_IsCuda && std::is_same_v<_T, float>, double, opmath_type<_T>>>;

template <class _T> struct DefaultPtrTraits {};
template <class _T> struct RestrictPtrTraits {};

template <class _T, size_t _N, template <class> class _Traits = DefaultPtrTraits, class _Index = int64_t>
struct TensorAccessor {
    _T* data_;
    const _Index *sizes_, *strides_;
    GB_BOTH _T* data() const { return data_; }
    GB_BOTH _Index size(_Index axis) const { return sizes_[axis]; }
    GB_BOTH _Index stride(_Index axis) const { return strides_[axis]; }
    GB_BOTH decltype(auto) operator[](_Index i) const {
        if constexpr (_N == 1) return data_[strides_[0] * i];
        else return TensorAccessor<_T, _N - 1, _Traits, _Index>{data_ + strides_[0] * i, sizes_ + 1, strides_ + 1};
    }
};

// compiler/structs.py fills one of these from an array.
template <class _T, size_t _N, template <class> class _Traits = DefaultPtrTraits, class _Index = int64_t>
struct GenericPackedTensorAccessor {
    _T* data_;
    _Index sizes_[_N], strides_[_N];
    GB_BOTH _T* data() const { return data_; }
    GB_BOTH _Index size(_Index axis) const { return sizes_[axis]; }
    GB_BOTH _Index stride(_Index axis) const { return strides_[axis]; }
    GB_BOTH decltype(auto) operator[](_Index i) const {
        return TensorAccessor<_T, _N, _Traits, _Index>{data_, sizes_, strides_}[i];
    }
};
template <class _T, size_t _N, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<_T, _N, _Traits, int32_t>;
template <class _T, size_t _N, template <class> class _Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<_T, _N, _Traits, int64_t>;
template <class _T, size_t _N, template <class> class _Traits = DefaultPtrTraits, class _Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<_T, _N, _Traits, _Index>;
}

namespace torch { using namespace at; }

template <class _T> __device__ _T gpuAtomicAdd(_T* address, std::type_identity_t<_T> value) {
    if constexpr (std::is_class_v<_T>) return atomicAdd(&address->gb_value, value.gb_value);
    else if constexpr (std::is_integral_v<_T> && sizeof(_T) == 8) return atomicAdd((unsigned long long*)address, value);
    else return atomicAdd(address, value);
}
template <class _T> __device__ void gpuAtomicAddNoReturn(_T* address, std::type_identity_t<_T> value) {
    gpuAtomicAdd(address, value);
}

#undef GB_BOTH
#undef GB_MIXED
#undef GB_COMPARISON
#undef GB_OPERATOR
#undef GB_SMALL_FLOAT
