// Textures and surfaces.
#pragma once

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

namespace __gb {
// A fetch gives four channels of 32 bits, whatever the texture holds.
template <class _T> GB_FUNCTION _T texel(unsigned r, unsigned g, unsigned b, unsigned a) {
    if constexpr (__is_class(_T)) {
        using _C = decltype(_T::x);
        if constexpr (sizeof(_T) == sizeof(_C)) return {texel<_C>(r, 0, 0, 0)};
        else if constexpr (sizeof(_T) == 2 * sizeof(_C)) return {texel<_C>(r, 0, 0, 0), texel<_C>(g, 0, 0, 0)};
        else return {texel<_C>(r, 0, 0, 0), texel<_C>(g, 0, 0, 0), texel<_C>(b, 0, 0, 0), texel<_C>(a, 0, 0, 0)};
    } else {
        static_assert(sizeof(_T) <= 4, "A texture's channels have at most 32 bits.");
        if constexpr (__is_same(_T, float)) return __builtin_bit_cast(float, r);
        else return (_T)r;
    }
}
template <class _T> GB_FUNCTION constexpr bool is_of_floats() {
    if constexpr (__is_class(_T)) return __is_same(decltype(_T::x), float);
    else return __is_same(_T, float);
}
}

#define GB_ALL(...) __VA_ARGS__
#define GB_FETCH(opcode, type, place, ...)                                                                   \
    unsigned r, g, b, a;                                                                                     \
    if constexpr (__gb::is_of_floats<_T>())                                                                  \
        asm volatile(opcode ".v4.f32." type " {%0, %1, %2, %3}, [%4, " place "];"                            \
                     : "=r"(r), "=r"(g), "=r"(b), "=r"(a) : "l"(texture), __VA_ARGS__);                      \
    else                                                                                                     \
        asm volatile(opcode ".v4.u32." type " {%0, %1, %2, %3}, [%4, " place "];"                            \
                     : "=r"(r), "=r"(g), "=r"(b), "=r"(a) : "l"(texture), __VA_ARGS__);                      \
    return __gb::texel<_T>(r, g, b, a);
// With no mipmaps, a level of detail and gradients change nothing.
#define GB_TEXTURE(name, shape, parameters, gradient, place, ...)                                            \
    template <class _T> GB_FUNCTION _T name(cudaTextureObject_t texture, GB_ALL parameters) {                \
        GB_FETCH("tex." shape, "f32", place, __VA_ARGS__)                                                    \
    }                                                                                                        \
    template <class _T> GB_FUNCTION _T name##Lod(cudaTextureObject_t texture, GB_ALL parameters, float) {    \
        GB_FETCH("tex." shape, "f32", place, __VA_ARGS__)                                                    \
    }                                                                                                        \
    template <class _T> GB_FUNCTION _T name##Grad(cudaTextureObject_t texture, GB_ALL parameters, gradient, gradient) { \
        GB_FETCH("tex." shape, "f32", place, __VA_ARGS__)                                                    \
    }                                                                                                        \
    template <class = void, class _T, class... _Place> GB_FUNCTION void name(_T* out, cudaTextureObject_t texture, _Place... at) { \
        *out = name<_T>(texture, at...);                                                                     \
    }

template <class _T> GB_FUNCTION _T tex1Dfetch(cudaTextureObject_t texture, int x) { GB_FETCH("tex.1d", "s32", "{%5}", "r"(x)) }
template <class _T> GB_FUNCTION void tex1Dfetch(_T* out, cudaTextureObject_t texture, int x) { *out = tex1Dfetch<_T>(texture, x); }
GB_TEXTURE(tex1D, "1d", (float x), float, "{%5}", "f"(x))
GB_TEXTURE(tex2D, "2d", (float x, float y), float2, "{%5, %6}", "f"(x), "f"(y))
GB_TEXTURE(tex3D, "3d", (float x, float y, float z), float4, "{%5, %6, %7, %7}", "f"(x), "f"(y), "f"(z))
GB_TEXTURE(tex1DLayered, "a1d", (float x, int layer), float, "{%5, %6}", "r"(layer), "f"(x))
GB_TEXTURE(tex2DLayered, "a2d", (float x, float y, int layer), float2, "{%5, %6, %7, %7}", "r"(layer), "f"(x), "f"(y))
GB_TEXTURE(texCubemap, "cube", (float x, float y, float z), float4, "{%5, %6, %7, %7}", "f"(x), "f"(y), "f"(z))
GB_TEXTURE(texCubemapLayered, "acube", (float x, float y, float z, int layer), float4, "{%5, %6, %7, %8}",
           "r"(layer), "f"(x), "f"(y), "f"(z))

#define GB_GATHER(channel) { GB_FETCH("tld4." channel ".2d", "f32", "{%5, %6}", "f"(x), "f"(y)) }
template <class _T> GB_FUNCTION _T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    if (channel == 0) GB_GATHER("r") else if (channel == 1) GB_GATHER("g") else if (channel == 2) GB_GATHER("b")
    else GB_GATHER("a")
}

// An instruction for each size and each boundary mode. `words` has the value's bits.
#define GB_BOUNDED(before, after, ...)                                                   \
    if (mode == cudaBoundaryModeTrap) asm volatile(before ".trap " after __VA_ARGS__);   \
    else if (mode == cudaBoundaryModeClamp) asm volatile(before ".clamp " after __VA_ARGS__); \
    else asm volatile(before ".zero " after __VA_ARGS__);
#define GB_SIZED(opcode, left, right, ...)                                                                \
    if constexpr (sizeof(_T) == 1) { GB_BOUNDED(opcode ".b8", left "{%0}" right ";", __VA_ARGS__) }            \
    else if constexpr (sizeof(_T) == 2) { GB_BOUNDED(opcode ".b16", left "{%0}" right ";", __VA_ARGS__) }      \
    else if constexpr (sizeof(_T) == 4) { GB_BOUNDED(opcode ".b32", left "{%0}" right ";", __VA_ARGS__) }      \
    else if constexpr (sizeof(_T) == 8) { GB_BOUNDED(opcode ".v2.b32", left "{%0, %1}" right ";", __VA_ARGS__) } \
    else { GB_BOUNDED(opcode ".v4.b32", left "{%0, %1, %2, %3}" right ";", __VA_ARGS__) }
#define GB_SURFACE(name, shape, parameters, place, ...)                                                      \
    template <class _T>                                                                                      \
    GB_FUNCTION _T name##read(cudaSurfaceObject_t surface, GB_ALL parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        unsigned words[4];                                                                                   \
        GB_SIZED("suld.b." shape, "", ", [%4, " place "]",                                                   \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3]) : "l"(surface), __VA_ARGS__) \
        _T value;                                                                                            \
        __builtin_memcpy(&value, words, sizeof(_T));                                                         \
        return value;                                                                                        \
    }                                                                                                        \
    template <class = void, class _T, class... _Place> GB_FUNCTION void name##read(_T* out, cudaSurfaceObject_t surface, _Place... at) { \
        *out = name##read<_T>(surface, at...);                                                               \
    }                                                                                                        \
    template <class _T>                                                                                      \
    GB_FUNCTION void name##write(_T value, cudaSurfaceObject_t surface, GB_ALL parameters, cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap) { \
        unsigned words[4] = {};                                                                              \
        __builtin_memcpy(words, &value, sizeof(_T));                                                         \
        GB_SIZED("sust.b." shape, "[%4, " place "], ", "",                                                   \
                 : : "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3]), "l"(surface), __VA_ARGS__)  \
    }
GB_SURFACE(surf1D, "1d", (int x), "{%5}", "r"(x))
GB_SURFACE(surf2D, "2d", (int x, int y), "{%5, %6}", "r"(x), "r"(y))
GB_SURFACE(surf3D, "3d", (int x, int y, int z), "{%5, %6, %7, %7}", "r"(x), "r"(y), "r"(z))
GB_SURFACE(surf1DLayered, "a1d", (int x, int layer), "{%5, %6}", "r"(layer), "r"(x))
GB_SURFACE(surf2DLayered, "a2d", (int x, int y, int layer), "{%5, %6, %7, %7}", "r"(layer), "r"(x), "r"(y))
GB_SURFACE(surfCubemap, "a2d", (int x, int y, int face), "{%5, %6, %7, %7}", "r"(face), "r"(x), "r"(y))
GB_SURFACE(surfCubemapLayered, "a2d", (int x, int y, int face), "{%5, %6, %7, %7}", "r"(face), "r"(x), "r"(y))
