// What every CUDA source can use without including anything. It is written for the book's emulator.
#pragma once

#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define __cluster_dims__(...) __attribute__((annotate("cluster_dims", ##__VA_ARGS__)))
#define __maxnreg__(registers)
#define NULL 0
#define offsetof(type, member) __builtin_offsetof(type, member)

typedef unsigned long size_t;
typedef long ptrdiff_t;
typedef long clock_t;

// Without debug information of its own, inlined code counts as the line that calls it.
#define GB_METHOD __host__ __device__ __forceinline__ __attribute__((nodebug))
#define GB_FUNCTION static __device__ __forceinline__ __attribute__((nodebug))

// Reading these headers is most of the work of a compilation, so parts that a source cannot be using are left
// out. headers.py sets each GB_USES_ macro to 0 or 1.
#define GB_IF(part, ...) GB_IF_IS(GB_USES_##part, __VA_ARGS__)
#define GB_IF_IS(value, ...) GB_IF_PASTED(value, __VA_ARGS__)
#define GB_IF_PASTED(value, ...) GB_IF_##value(__VA_ARGS__)
#define GB_IF_0(...)
#define GB_IF_1(...) __VA_ARGS__

#include <gpubook_prelude.h>
#include <gpubook/instructions.h>
#include <gpubook/vectors.h>
#include <gpubook/threads.h>
#include <gpubook/memory.h>
#include <gpubook/integers.h>
#if GB_USES_SIMD
#include <gpubook/packed_integers.h>
#endif
#include <gpubook/floats.h>
#if GB_USES_TEXTURES
#include <gpubook/textures.h>
#endif

// The emulator answers these calls, or says that they need a GPU.
extern "C" {
__device__ int printf(const char*, ...);
__device__ int vprintf(const char*, const char*);
__device__ void* malloc(size_t);
__device__ void free(void*);
__device__ __attribute__((noreturn)) void __assertfail(const char*, const char*, unsigned, const char*, size_t);
}

__device__ inline void* operator new(size_t, void* place) noexcept { return place; }
__device__ inline void* operator new[](size_t, void* place) noexcept { return place; }
__device__ inline void* operator new(size_t bytes) { return malloc(bytes); }
__device__ inline void* operator new[](size_t bytes) { return malloc(bytes); }
__device__ inline void operator delete(void* pointer) noexcept { free(pointer); }
__device__ inline void operator delete[](void* pointer) noexcept { free(pointer); }

namespace std {
// Clang needs this to loop over a list in braces.
template <class _T> class initializer_list {
    const _T* first;
    size_t count;

public:
    constexpr GB_METHOD initializer_list() : first(nullptr), count(0) {}
    constexpr GB_METHOD size_t size() const { return count; }
    constexpr GB_METHOD const _T* begin() const { return first; }
    constexpr GB_METHOD const _T* end() const { return first + count; }
};
template <class _T> constexpr GB_METHOD __remove_reference_t(_T)&& move(_T&& value) {
    return static_cast<__remove_reference_t(_T)&&>(value);
}
template <class _T> constexpr GB_METHOD _T&& forward(__remove_reference_t(_T)& value) { return static_cast<_T&&>(value); }
}
