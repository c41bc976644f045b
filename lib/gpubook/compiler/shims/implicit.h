// What nvcc gives a program that includes nothing, since it starts with the host's C library.
#pragma once

#include "gpubook_standard.h"
#include <cuda_runtime.h>

typedef unsigned short ushort;
typedef unsigned long ulong;
typedef long ssize_t;
typedef unsigned char u_char, u_int8_t;
typedef unsigned short u_short, u_int16_t;
typedef unsigned int u_int, u_int32_t;

#define RAND_MAX 2147483647
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define CLOCKS_PER_SEC 1000000l
#define MAXFLOAT 3.402823466e+38f
