// Correct uses of the runtime. Each prints what it found, and tour.txt is what an H100 printed.
#include <cooperative_groups.h>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#define CHECK(call) if (cudaError_t e = call) printf("line %d: %s\n", __LINE__, cudaGetErrorName(e)), exit(3)
constexpr int N = 300;

template <class T> __global__ void count_up(T* x, int n, T step) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = i * step;
}
__global__ void add(int* x, int n, int amount) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += amount;
}
template <class T> double sum(const T* x, int n) {
    std::vector<T> host(n);
    CHECK(cudaMemcpy(host.data(), x, n * sizeof(T), cudaMemcpyDefault));
    double total = 0;
    for (T value : host) total += value;
    return total;
}
int* counted() {
    int* x;
    CHECK(cudaMalloc(&x, N * sizeof(int)));
    count_up<<<3, 128>>>(x, N, 1);
    return x;
}

void templates_and_offsets() {
    double* x;
    CHECK(cudaMalloc(&x, N * sizeof(double)));
    CHECK(cudaMemset(x, 0, N * sizeof(double)));
    count_up<double><<<1, 128>>>(x + 100, 100, 0.5);
    CHECK(cudaMemcpy(x + 250, x + 150, 50 * sizeof(double), cudaMemcpyDeviceToDevice));
    printf("offsets %.1f %.1f\n", sum(x, N), sum(x + 250, 50));
    CHECK(cudaFree(x));
}

struct Node { int value; Node* next; };
struct Matrix { int rows; int** row; };
__global__ void walk(const Node* node, int* total) {
    for (*total = 0; node; node = node->next) *total += node->value;
}
__global__ void scale_rows(Matrix m) { m.row[blockIdx.x][threadIdx.x] *= blockIdx.x + m.rows; }

void stored_pointers() {
    Node* head = nullptr;
    for (int i = 1; i <= 10; i++) {
        Node* node;
        CHECK(cudaMallocManaged(&node, sizeof(Node)));
        *node = {i, head}, head = node;
    }
    int* rows[] = {counted(), counted()};
    Matrix m = {2};
    CHECK(cudaMalloc(&m.row, sizeof rows));
    CHECK(cudaMemcpy(m.row, rows, sizeof rows, cudaMemcpyHostToDevice));
    scale_rows<<<2, N>>>(m);
    walk<<<1, 1>>>(head, rows[0]);
    printf("pointers %.0f %.0f\n", sum(rows[0], N), sum(rows[1], N));
}

__constant__ float weights[3] = {1, 2, 3};
__device__ int calls;
__managed__ float answer = 1;
__device__ float twice(float x) { return 2 * x; }
__device__ float (*chosen)(float) = twice;
namespace {
__global__ void weigh(float (*f)(float)) { answer = f(answer + weights[1] + weights[2]), calls++; }
}

void symbols() {
    float more = 10, (*f)(float);
    int count, *address;
    CHECK(cudaMemcpyToSymbol(weights, &more, sizeof more, 2 * sizeof(float)));
    CHECK(cudaMemcpyFromSymbol(&f, chosen, sizeof f));
    weigh<<<1, 1>>>(f);
    CHECK(cudaGetSymbolAddress((void**)&address, calls));
    add<<<1, 1>>>(address, 1, 40);
    CHECK(cudaMemcpyFromSymbol(&count, calls, sizeof count));
    printf("symbols %g %d\n", answer, count);
}

__global__ void transpose_signs(char* base, size_t pitch) { ((int*)(base + threadIdx.y * pitch))[threadIdx.x] *= -1; }

void pitched() {
    int host[2][3][5], back[3][7] = {};
    for (int i = 0; i < 30; i++) host[i / 15][i / 5 % 3][i % 5] = i;
    cudaPitchedPtr planes;
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(20, 3, 2);
    CHECK(cudaMalloc3D(&planes, copy.extent));
    copy.srcPtr = make_cudaPitchedPtr(host, 20, 5, 3), copy.dstPtr = planes, copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
    char* second = (char*)planes.ptr + 3 * planes.pitch;
    CHECK(cudaMemset2D(second, planes.pitch, 0, 4, 2));
    transpose_signs<<<1, dim3(5, 3)>>>(second, planes.pitch);
    CHECK(cudaMemcpy2D(back, 28, second, planes.pitch, 20, 3, cudaMemcpyDeviceToHost));
    printf("pitched %zu %d %d %d %d\n", planes.pitch, back[1][0], back[2][0], back[2][4], back[2][5]);
}

void streams() {
    int *host, *x;
    cudaStream_t s[2];
    cudaEvent_t done;
    CHECK(cudaMallocHost(&host, 2 * N * sizeof(int)));
    CHECK(cudaMalloc(&x, 2 * N * sizeof(int)));
    CHECK(cudaEventCreate(&done));
    for (int k = 0; k < 2; k++) {
        CHECK(cudaStreamCreateWithFlags(&s[k], cudaStreamNonBlocking));
        for (int i = 0; i < N; i++) host[k * N + i] = k;  // while the other half is in flight
        CHECK(cudaMemcpyAsync(x + k * N, host + k * N, N * sizeof(int), cudaMemcpyHostToDevice, s[k]));
        add<<<3, 128, 0, s[k]>>>(x + k * N, N, 5);
    }
    CHECK(cudaEventRecord(done, s[0]));
    CHECK(cudaStreamWaitEvent(s[1], done));
    CHECK(cudaMemcpyAsync(host, x, 2 * N * sizeof(int), cudaMemcpyDeviceToHost, s[1]));
    CHECK(cudaLaunchHostFunc(s[1], [](void* p) { printf("callback %d\n", ((int*)p)[0] + ((int*)p)[N]); }, host));
    CHECK(cudaStreamSynchronize(s[1]));
    add<<<3, 128>>>(host, N, 1);  // straight into pinned memory
    std::vector<int> ordinary(5000, 3);
    CHECK(cudaHostRegister(ordinary.data(), 5000 * sizeof(int), 0));
    add<<<40, 128>>>(ordinary.data() + 1, 4999, 1);
    CHECK(cudaDeviceSynchronize());
    printf("streams %d %d %d %d\n", host[0], host[N], ordinary[0], ordinary[4999]);
    CHECK(cudaHostUnregister(ordinary.data()));
    CHECK(cudaFreeHost(host));
}

void graphs() {
    int *x = counted(), *y = counted();
    cudaStream_t s, side;
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamCreate(&s), cudaStreamCreate(&side), cudaEventCreate(&fork), cudaEventCreate(&join);
    CHECK(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
    cudaEventRecord(fork, s), cudaStreamWaitEvent(side, fork);
    add<<<3, 128, 0, s>>>(x, N, 1);
    add<<<3, 128, 0, side>>>(y, N, 2);
    cudaEventRecord(join, side), cudaStreamWaitEvent(s, join);
    CHECK(cudaMemcpyAsync(x, y, 10 * sizeof(int), cudaMemcpyDeviceToDevice, s));
    CHECK(cudaStreamEndCapture(s, &graph));
    size_t nodes;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    double before = sum(x, N);
    for (int i = 0; i < 3; i++) CHECK(cudaGraphLaunch(instance, s));
    printf("graphs %zu %.0f %.0f %.0f\n", nodes, before, sum(x, N), sum(y, N));
}

__global__ void sample(cudaTextureObject_t texture, cudaSurfaceObject_t surface) {
    surf2Dwrite(tex2D<float>(texture, threadIdx.x + 1.0f, threadIdx.y + 0.5f), surface, 4 * threadIdx.x, threadIdx.y);
}

void textures() {
    float texels[2][4] = {{0, 2, 4, 6}, {10, 20, 30, 40}};
    cudaChannelFormatDesc channel = cudaCreateChannelDesc<float>();
    cudaResourceDesc in = {}, out = {};
    CHECK(cudaMallocArray(&in.res.array.array, &channel, 4, 2));
    CHECK(cudaMallocArray(&out.res.array.array, &channel, 4, 2, cudaArraySurfaceLoadStore));
    CHECK(cudaMemcpy2DToArray(in.res.array.array, 0, 0, texels, 16, 16, 2, cudaMemcpyHostToDevice));
    cudaTextureDesc how = {};
    how.filterMode = cudaFilterModeLinear;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    CHECK(cudaCreateTextureObject(&texture, &in, &how, nullptr));
    CHECK(cudaCreateSurfaceObject(&surface, &out));
    sample<<<1, dim3(4, 2)>>>(texture, surface);
    CHECK(cudaMemcpy2DFromArray(texels, 16, out.res.array.array, 0, 0, 16, 2, cudaMemcpyDeviceToHost));
    printf("textures %g %g %g\n", texels[0][0], texels[1][1], texels[1][3]);
}

__global__ void reverse(int* x) {
    auto grid = cooperative_groups::this_grid();
    int mirrored = x[grid.size() - 1 - grid.thread_rank()];
    grid.sync();
    x[grid.thread_rank()] = mirrored;
}

void cooperative() {
    int* x = counted();
    void* arguments[] = {&x};
    CHECK(cudaLaunchCooperativeKernel((void*)reverse, 3, 100, arguments));
    printf("cooperative %.0f\n", sum(x, 10));
}

// The same launch, again and again, on data that sometimes changes.
__global__ void total_of(const int* x, int* total) { atomicAdd(total, x[threadIdx.x]); }

void repeats() {
    int *x = counted(), *total = counted();
    printf("repeats");
    for (int round = 0; round < 6; round++) {
        if (round == 2) add<<<1, 1>>>(x + 7, 1, 1000);
        if (round != 4) CHECK(cudaMemset(total, 0, sizeof(int)));
        total_of<<<1, 32>>>(x, total);
        printf(" %.0f", sum(total, 1));
    }
    printf("\n");
}

__global__ void greet() { printf("from thread %d\n", threadIdx.x); }

void threads_and_printing() {
    double sums[2];
    auto work = [&](int k) { sums[k] = sum(counted(), 10 + k); };
    std::thread first(work, 0), second(work, 1);
    first.join(), second.join();
    greet<<<1, 2>>>();
    printf("threads %.0f %.0f\n", sums[0], sums[1]);
    CHECK(cudaDeviceSynchronize());
    printf("after the wait\n");
}

int main() {
    cudaDeviceProp p;
    CHECK(cudaGetDeviceProperties(&p, 0));
    printf("device %d %d %zu %d\n", p.warpSize, p.maxThreadsDim[2], p.sharedMemPerBlock, p.maxGridSize[1]);
    templates_and_offsets(), stored_pointers(), symbols(), pitched(), streams(), graphs();
    textures(), cooperative(), repeats(), threads_and_printing();
    CHECK(cudaGetLastError());
}
