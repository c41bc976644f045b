#include <cooperative_groups.h>
namespace cg = cooperative_groups;

// Each step reads what other blocks wrote in the one before.
__global__ void diffuse(int* a, int* b, int n, int steps) {
    cg::grid_group grid = cg::this_grid();
    for (int step = 0; step < steps; step++) {
        for (int i = grid.thread_rank(); i < n; i += grid.size()) b[i] = a[(i + 97) % n] + 3 * a[n - 1 - i] & 1023;
        grid.sync();
        int* swapped = a;
        a = b, b = swapped;
    }
}

__global__ void subtract_the_mean(int* values, int* total, int n) {
    int i = cg::this_grid().thread_rank();
    if (i < n) atomicAdd(total, values[i]);
    cg::sync(cg::this_grid());
    if (i < n) values[i] -= *total / n;
}
