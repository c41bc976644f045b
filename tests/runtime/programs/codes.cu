// Calls that fail, in a program that checks them. codes.txt is what an H100 printed.
#include <cstdio>

#define SHOW(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName((__VA_ARGS__))), cudaGetLastError()
#define LAUNCH(...) __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError()))

__global__ void idle() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void greedy(float* x, int n) {
    float held[100];
    for (int i = 0; i < 100; i++) held[i] = x[i];
    for (int round = 0; round < n; round++)
        for (int i = 0; i < 100; i++) held[i] = held[i] * held[(i + 1) % 100] + round;
    for (int i = 0; i < 100; i++) x[i] = held[i];
}

int main() {
    float *x, *huge, host[64] = {}, ms;
    int number;
    size_t size;
    cudaMalloc(&x, sizeof host);
    LAUNCH(idle<<<1, 2048>>>());
    LAUNCH(idle<<<0, 32>>>());
    LAUNCH(idle<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(idle<<<dim3(1, 65536), 1>>>());
    LAUNCH(bounded<<<1, 128>>>());
    LAUNCH(greedy<<<1, 1024>>>(x, 1));
    LAUNCH(idle<<<1, 1, 50000>>>());
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 300000));
    SHOW(cudaFuncSetAttribute(idle, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
    LAUNCH(idle<<<1, 1, 50000>>>());
    SHOW(cudaLaunchCooperativeKernel((void*)idle, 100000, 256, nullptr));
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, idle, 256, 0), printf("blocks %d", number);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, idle, 32, 40000), printf(" %d", number);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, bounded, 128, 0), printf(" %d", number);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, bounded, 32, 60000), printf(" %d\n", number);

    idle<<<1, 2048>>>();
    printf("peek %d, wait %d, ", cudaPeekAtLastError(), cudaDeviceSynchronize());
    printf("get %s, ", cudaGetErrorString(cudaGetLastError()));
    printf("get %s\n", cudaGetErrorString(cudaGetLastError()));

    SHOW(cudaMalloc(&huge, 1ull << 50));
    SHOW(cudaMalloc(&huge, 0));
    SHOW(cudaMallocManaged(&huge, 0));
    SHOW(cudaFree(nullptr));
    SHOW(cudaSetDevice(99));
    SHOW(cudaDeviceGetAttribute(&number, (cudaDeviceAttr)9999, 0));
    SHOW(cudaDeviceEnablePeerAccess(0, 0));
    SHOW(cudaDeviceGetLimit(&size, (cudaLimit)99));
    SHOW(cudaMemcpy(x, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(x, host, 4, (cudaMemcpyKind)9));
    SHOW(cudaMemcpy2D(x, 8, host, 16, 16, 2, cudaMemcpyHostToDevice));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaHostGetDevicePointer((void**)&huge, host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostRegister(host, sizeof host, 0));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaMemPrefetchAsync(x, 4, {cudaMemLocationTypeDevice, 0}, 0));
    cudaPointerAttributes where;
    for (float* p : {x + 1, host}) cudaPointerGetAttributes(&where, p), printf("type %d on %d\n", where.type, where.device);
    cudaArray_t array;
    cudaChannelFormatDesc three = {8, 8, 8, 0, cudaChannelFormatKindUnsigned};
    SHOW(cudaMallocArray(&array, &three, 4, 4));

    cudaEvent_t fresh, untimed;
    cudaEventCreate(&fresh), cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming);
    SHOW(cudaEventQuery(fresh));
    SHOW(cudaEventElapsedTime(&ms, fresh, fresh));
    cudaEventRecord(untimed), cudaEventSynchronize(untimed);
    SHOW(cudaEventElapsedTime(&ms, untimed, untimed));
    SHOW(cudaEventRecord(nullptr));

    cudaStream_t s, side;
    cudaGraph_t graph;
    cudaStreamCreate(&s), cudaStreamCreate(&side);
    SHOW(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
    SHOW(cudaStreamEndCapture(s, &graph));
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    SHOW(cudaStreamSynchronize(s));
    LAUNCH(idle<<<1, 1, 0, s>>>());
    SHOW(cudaStreamEndCapture(s, &graph));
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    SHOW(cudaMemcpy(x, host, 4, cudaMemcpyHostToDevice));
    SHOW(cudaStreamEndCapture(s, &graph));
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    SHOW(cudaMalloc(&huge, 4));
    SHOW(cudaStreamEndCapture(s, &graph));
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    cudaEventRecord(fresh, s), cudaStreamWaitEvent(side, fresh);
    idle<<<1, 1, 0, side>>>();
    SHOW(cudaStreamEndCapture(s, &graph));
}
