"""Right kernels in Triton, each with an idiom that could be taken for a fault."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = i < n
    tl.store(out + i, tl.load(x + i, mask=mask) + tl.load(y + i, mask=mask), mask=mask)


@triton.jit
def copy(x, out, rows, columns, x_row, x_column, out_row, out_column, BLOCK: tl.constexpr):
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    c = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    mask = (r < rows) & (c < columns)
    tl.store(out + r * out_row + c * out_column, tl.load(x + r * x_row + c * x_column, mask=mask), mask=mask)


@triton.jit
def gather(table, indices, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    index = tl.load(indices + i, mask=i < n)
    tl.store(out + i, tl.load(table + index, mask=(i < n) & (index >= 0), other=-1.0), mask=i < n)


@triton.jit
def softmax_in_place(x, columns, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = x + tl.program_id(0) * columns + i
    values = tl.load(row, mask=i < columns, other=-float("inf"))
    weights = tl.exp(values - tl.max(values))
    tl.store(row, weights / tl.sum(weights), mask=i < columns)


@triton.jit
def matmul(a, b, c, M, N, K, BLOCK: tl.constexpr, DEPTH: tl.constexpr):
    m = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    n = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)[None, :]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, DEPTH):
        k = start + tl.arange(0, DEPTH)
        left = tl.load(a + m * K + k[None, :], mask=(m < M) & (k[None, :] < K), other=0.0)
        right = tl.load(b + k[:, None] * N + n, mask=(k[:, None] < K) & (n < N), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total, mask=(m < M) & (n < N))


@triton.jit
def matmul_with_no_other(a, b, c, M, N, BLOCK: tl.constexpr, K: tl.constexpr):
    """What the masks leave out reaches only rows and columns that are not stored."""
    m, n, k = tl.arange(0, BLOCK)[:, None], tl.arange(0, BLOCK)[None, :], tl.arange(0, K)
    product = tl.dot(tl.load(a + m * K + k[None, :], mask=m < M), tl.load(b + k[:, None] * N + n, mask=n < N))
    tl.store(c + m * N + n, product, mask=(m < M) & (n < N))


@triton.jit
def matmul_by_descriptors(a, b, c, M, N, K, BLOCK: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BLOCK, BLOCK])
    right = tl.make_tensor_descriptor(b, [K, N], [N, 1], [BLOCK, BLOCK])
    m, n = tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, K, BLOCK):
        total = tl.dot(left.load([m, k]), right.load([k, n]), total)
    tl.make_tensor_descriptor(c, [M, N], [N, 1], [BLOCK, BLOCK]).store([m, n], total)


@triton.jit
def column_sums_under_a_lock(x, total, lock, columns, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * columns + i, mask=i < columns)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total + i, tl.load(total + i, mask=i < columns) + row, mask=i < columns)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def statistics(x, counts, largest, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n)
    tl.atomic_add(counts + (values * 4 + 4).to(tl.int32), 1, mask=i < n)
    tl.atomic_max(largest, tl.max(tl.where(i < n, values, -float("inf"))))


@triton.jit
def library_functions(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + i, mask=i < n)
    tl.store(out + i, libdevice.tanh(values) + libdevice.asin(values) + tl.sin(values), mask=i < n)


@triton.jit
def random_numbers(uniform, whole, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(uniform + i, tl.rand(seed, i))
    tl.store(whole + i, tl.randint(seed, i))


@triton.jit
def sort_and_scan(x, ordered, running, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    values = tl.load(x + i)
    tl.store(ordered + i, tl.sort(values))
    tl.store(running + i, tl.cumsum(values))


@triton.jit
def reverse_through_memory(x, scratch, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(scratch + i, tl.load(x + i))
    tl.debug_barrier()
    tl.store(x + i, tl.load(scratch + BLOCK - 1 - i))
