// Stands in for <cuda_runtime.h>. Most of what kernels use of it is built in.
#pragma once

#ifndef CUDART_VERSION
#ifdef __CUDACC_VER_MAJOR__
#define CUDART_VERSION (__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)
#else
#define CUDART_VERSION 13000
#endif
#endif
#ifndef CUDA_VERSION
#define CUDA_VERSION CUDART_VERSION
#endif
