// One mistake for each argument. A comment with its name marks the line that is to be blamed.
#include <cassert>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

constexpr int N = 1000, BYTES = N * sizeof(float);
float table[N / 2];
__constant__ float weights[4];
struct Pair { float *in, *out; };
struct Padded { char letter; double number; };
__global__ void twice(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = 2 * in[i];  // past-the-end host-pointer freed-in-kernel never-copied copied-elements managed-unset
}
__global__ void paired(Pair p) { p.out[threadIdx.x] = p.in[threadIdx.x]; }  // host-pointer-in-struct
__global__ void total(const float* in, float* sum) { atomicAdd(sum, in[threadIdx.x]); }  // sum-not-cleared
__global__ void mirror(float* x) {
    __shared__ float tile[2][32];
    tile[0][threadIdx.x] = x[threadIdx.x];
    x[threadIdx.x] = tile[0][31 - threadIdx.x];  // no-barrier
}
__global__ void rows(float* x, int column) {
    __shared__ float tile[2][32];
    tile[0][column] = 1;  // past-the-row
    x[0] = tile[0][column];
}
__global__ void unset(int* x) {
    int flags;
    *x = flags & 1;  // unset-variable
}
__global__ void positive(int n) { assert(n > 0); }  // assertion
__global__ void spin(float* x) { while (*(volatile float*)x) {} }  // endless
__global__ void alone(float* x, int n) { for (int i = 0; i < n; i++) x[i] = i; }
__global__ void say(const char* text) { printf("%s\n", text); }
__global__ void label(Padded* p) { p[threadIdx.x].letter = 'a', p[threadIdx.x].number = 1; }
void copy_back(float* source) {
    float few[16];
    cudaMemcpy(few, source, BYTES, cudaMemcpyDeviceToHost);  // overruns-the-stack
}

int main(int argc, char** argv) {
    std::string is = argv[1];
    std::vector<float> host(N, 1), half(N / 2);
    float *d_in, *d_out, *managed, *pinned, *lost = nullptr;
    cudaStream_t s, t;
    cudaStreamCreate(&s), cudaStreamCreate(&t);
    cudaMalloc(&d_in, BYTES);
    cudaMalloc((void**)&d_out, BYTES);
    cudaMallocManaged(&managed, BYTES);
    cudaMallocHost(&pinned, BYTES);
    if (is != "never-copied") cudaMemcpy(d_in, host.data(), is == "copied-elements" ? N : BYTES, cudaMemcpyHostToDevice);
    if (is.find("freed") == 0 || is == "double-free") cudaFree(d_in);
    printf("before\n");

    if (is == "past-the-end") twice<<<4, 256>>>(d_in, d_out, 1024);
    if (is == "host-pointer") twice<<<4, 256>>>(host.data(), d_out, N);
    if (is == "host-pointer-in-struct") paired<<<1, 32>>>({table, d_out});
    if (is == "freed-in-kernel" || is == "never-copied" || is == "copied-elements") twice<<<4, 256>>>(d_in, d_out, N);
    if (is == "managed-unset") managed[0] = 1, twice<<<4, 256>>>(managed, d_out, N);
    if (is == "sum-not-cleared") total<<<1, 32>>>(d_in, d_out);
    if (is == "no-barrier") mirror<<<1, 32>>>(d_in);
    if (is == "past-the-row") rows<<<1, 1>>>(d_in, 32);
    if (is == "unset-variable") unset<<<1, 1>>>((int*)d_out);
    if (is == "assertion") positive<<<1, 1>>>(0);
    if (is == "endless") spin<<<1, 1>>>(d_in);

    if (is == "reads-device") printf("%f\n", d_in[3]);  // reads-device
    if (is == "freed-on-host") cudaFree(managed), managed[0] = 1;  // freed-on-host
    if (is == "freed-in-copy") cudaMemcpy(host.data(), d_in, BYTES, cudaMemcpyDeviceToHost);  // freed-in-copy
    if (is == "double-free") cudaFree(d_in);  // double-free
    if (is == "wrong-free") cudaFree(pinned);  // wrong-free
    if (is == "destroyed") cudaStreamDestroy(s), cudaStreamSynchronize(s);  // destroyed
    if (is == "no-ampersand") cudaMalloc((void**)lost, BYTES);  // no-ampersand
    if (is == "direction") cudaMemcpy(host.data(), d_in, BYTES, cudaMemcpyHostToDevice);  // direction
    if (is == "swapped") cudaMemcpy(d_in, host.data(), BYTES, cudaMemcpyDeviceToHost);  // swapped
    if (is == "overruns-the-device") cudaMemcpy(d_in + 1, host.data(), BYTES, cudaMemcpyHostToDevice);  // overruns-the-device
    if (is == "overruns-the-heap") cudaMemcpy(half.data(), d_in, BYTES, cudaMemcpyDeviceToHost);  // overruns-the-heap
    if (is == "overruns-a-global") cudaMemcpy(d_in, table, BYTES, cudaMemcpyHostToDevice);  // overruns-a-global
    if (is == "overruns-a-symbol") cudaMemcpyToSymbol(weights, table, 20);  // overruns-a-symbol
    if (is == "overruns-the-stack") copy_back(d_in);
    if (is == "not-a-symbol") cudaMemcpyToSymbol(d_in, table, 4);  // not-a-symbol
    if (is == "never-written") cudaMemcpy(host.data(), d_out, BYTES, cudaMemcpyDeviceToHost);  // never-written
    if (is == "unchecked") twice<<<1, 2048>>>(d_in, d_out, N);  // unchecked
    if (is == "null") *lost = 1;  // null

    if (is == "no-wait") {
        twice<<<4, 256>>>(d_in, managed, N);
        printf("%f\n", managed[5]);  // no-wait
    }
    if (is == "reuses-a-buffer") {
        cudaMemcpyAsync(d_out, pinned, BYTES, cudaMemcpyHostToDevice, s);
        pinned[5] = 1;  // reuses-a-buffer
    }
    if (is == "waits-for-the-other") {
        cudaMemcpyAsync(pinned, d_in, BYTES, cudaMemcpyDeviceToHost, s);
        cudaStreamSynchronize(t);
        printf("%f\n", pinned[5]);  // waits-for-the-other
    }
    if (is == "two-streams") {
        twice<<<4, 256, 0, s>>>(d_in, d_out, N);
        cudaMemcpyAsync(pinned, d_out, BYTES, cudaMemcpyDeviceToHost, t);  // two-streams
    }

    // These are no faults.
    if (is == "large-grid") twice<<<1 << 20, 256>>>(d_in, d_out, N);
    if (is == "long-loop") cudaMalloc(&lost, 1 << 28), alone<<<1, 1>>>(lost, 1 << 26);
    if (is == "large-allocation") cudaMalloc(&lost, 20ull << 30);
    if (is == "partly-written") {
        twice<<<1, 256>>>(d_in, d_out, N);
        cudaMemcpy(host.data(), d_out, BYTES, cudaMemcpyDeviceToHost);
        printf("%g %g\n", host[255], fabsf(host[256]));
    }
    if (is == "few-back" || is == "quarters-back") {
        twice<<<4, 256>>>(d_in, d_out, N);
        for (int at = 0; at < (is == "few-back" ? 1 : N); at += N / 4)
            cudaMemcpy(&host[at], d_out + at, N, cudaMemcpyDeviceToHost);
    }
    if (is == "lost-output") return say<<<1, 1>>>(nullptr), 0;
    if (is == "timers") {
        cudaEvent_t event;
        float ms;
        cudaEventCreate(&event), cudaEventRecord(event), cudaEventSynchronize(event);
        cudaEventElapsedTime(&ms, event, event);  // timers
        for (int i = 0; i < 3; i++) std::chrono::steady_clock::now();
        clock();
    }
    if (is == "echo") {
        for (int i = 2; i < argc; i++) printf("[%s]", argv[i]);
        for (int c; (c = getchar()) != EOF;) putchar(c);
        return 7;
    }
    if (is == "saves-early") {
        cudaMallocManaged(&lost, 1 << 16), alone<<<1, 1>>>(lost, 4);
        fwrite(lost, 1, 1 << 16, tmpfile());  // saves-early
    }
    if (is == "padding") {
        Padded host[2], *padded;
        cudaMalloc(&padded, sizeof host), label<<<1, 2>>>(padded);
        cudaMemcpy(host, padded, sizeof host, cudaMemcpyDeviceToHost);
    }
    if (is == "changed-text")
        for (const char* text : {"one", "two"}) strcpy((char*)managed, text), say<<<1, 1>>>((char*)managed), cudaDeviceSynchronize();
    if (is == "benchmark")
        for (int round = 0; round < 8; round++) {
            if (round == 4) cudaMemset(d_out, 0, BYTES);
            if (round == 6) cudaMemset(d_in, 0, BYTES);
            twice<<<4, 256>>>(d_in, d_out, N);
            cudaMemcpy(host.data(), d_out, BYTES, cudaMemcpyDeviceToHost), printf("%g ", host[9]);
        }
    if (is == "abort") abort();
    if (is == "traced") for (int blocks : {1, 4, 2}) twice<<<blocks, 256>>>(d_in, d_out, N);
    printf("after: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
