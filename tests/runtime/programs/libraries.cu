// Simple calls of Thrust and CUB. libraries.txt is what an H100 printed.
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include <thrust/transform.h>

#include <cstdio>
#include <cub/device/device_scan.cuh>

int main(int argc, char**) {
    const int n = 5000, reach = argc;  // with an argument, the lambda reads past the end
    thrust::device_vector<int> x(n), y(n);
    thrust::sequence(x.begin(), x.end());
    const int* raw = thrust::raw_pointer_cast(x.data());
    thrust::transform(x.begin(), x.end(), y.begin(), [=] __device__(int i) {
        return raw[i * reach] * 7919 % 1009;  // past-the-end
    });
    printf("sum %d\n", thrust::reduce(y.begin(), y.end()));
    thrust::sort(y.begin(), y.end());
    printf("sorted %d %d %d\n", (int)y[0], (int)y[n / 2], (int)y[n - 1]);

    size_t bytes = 0;
    cub::DeviceScan::InclusiveSum(nullptr, bytes, y.begin(), x.begin(), n);
    thrust::device_vector<char> scratch(bytes);
    cub::DeviceScan::InclusiveSum(scratch.data().get(), bytes, y.begin(), x.begin(), n);
    printf("scanned %d %d\n", (int)x[n / 2], (int)x[n - 1]);
}
