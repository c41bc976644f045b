// As cublas_v2.h: the handle alone.
#pragma once
#include "cublas_v2.h"

typedef struct cublasLtContext* cublasLtHandle_t;

static inline cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return *handle = (cublasLtHandle_t)handle, CUBLAS_STATUS_SUCCESS; }
static inline cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return CUBLAS_STATUS_SUCCESS; }
