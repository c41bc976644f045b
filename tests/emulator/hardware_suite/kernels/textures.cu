// Each thread fetches once, at its own place. Layers are in w.
#define FETCH(name, call)                                                                   \
    template <class T> __global__ void name(cudaTextureObject_t t, const float4* places, T* out) { \
        int i = blockIdx.x * blockDim.x + threadIdx.x;                                      \
        float4 p = places[i];                                                               \
        out[i] = call;                                                                      \
    }

FETCH(by_index, tex1Dfetch<T>(t, (int)p.x))
FETCH(in_1d, tex1D<T>(t, p.x))
FETCH(in_2d, tex2D<T>(t, p.x, p.y))
FETCH(in_3d, tex3D<T>(t, p.x, p.y, p.z))
FETCH(in_1d_layers, tex1DLayered<T>(t, p.x, (int)p.w))
FETCH(in_2d_layers, tex2DLayered<T>(t, p.x, p.y, (int)p.w))
FETCH(in_cube, texCubemap<T>(t, p.x, p.y, p.z))
FETCH(in_cubes, texCubemapLayered<T>(t, p.x, p.y, p.z, (int)p.w))
FETCH(gathered, tex2Dgather<T>(t, p.x, p.y, 1))
FETCH(at_a_level, tex2DLod<T>(t, p.x, p.y, p.z))

// x, y and z are in texels. Each thread writes a texel of its own, or none.
#define COPY(name, shape, ...)                                                                       \
    template <class T, cudaSurfaceBoundaryMode MODE>                                                 \
    __global__ void name(cudaSurfaceObject_t from, cudaSurfaceObject_t to, T* out, int shift) {      \
        int x = (threadIdx.x + shift) * sizeof(T), y = threadIdx.y + shift, z = threadIdx.z + shift; \
        T value = shape##read<T>(from, __VA_ARGS__, MODE);                                           \
        out[(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = value;            \
        shape##write(value, to, __VA_ARGS__, MODE == cudaBoundaryModeClamp ? cudaBoundaryModeZero : MODE); \
    }

COPY(copy_1d, surf1D, x)
COPY(copy_2d, surf2D, x, y)
COPY(copy_3d, surf3D, x, y, z)
COPY(copy_1d_layers, surf1DLayered, x, threadIdx.y)
COPY(copy_2d_layers, surf2DLayered, x, y, threadIdx.z)
COPY(copy_faces, surfCubemap, x, y, threadIdx.z)

__global__ void write_clamped(cudaSurfaceObject_t to) {
    surf2Dwrite(1.0f + threadIdx.x, to, threadIdx.x ? 400 : -8, threadIdx.x ? -3 : 99, cudaBoundaryModeClamp);
}
