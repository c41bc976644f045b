"""What only a GPU has: its own arrays, streams and graphs."""

import numpy as np
import pytest

import gpubook as gb
from gpubook import ops
from gpubook.gpu import device

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(device.current() is None, reason="needs a GPU")]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize("where", ["cuda", "cpu"])
def test_pytorchs_tensors_come_back_as_they_came(torch, where):
    layer = torch.nn.Linear(72, 50, device=where, dtype=torch.float16)
    x = torch.randn(3, 5, 72, device=where, dtype=torch.float16)
    torch.testing.assert_close(ops.linear(x, layer.weight, bias=layer.bias), layer(x), atol=4e-3, rtol=0)
    torch.testing.assert_close(
        ops.softmax(x.bfloat16().transpose(1, 2)), x.bfloat16().transpose(1, 2).softmax(-1)
    )


def test_out_may_be_a_slice_but_not_an_input():
    x, w, around = (
        gb.random((6, 16), 1, np.float16),
        gb.random((10, 16), 2, np.float16),
        gb.poisoned((6, 13), np.float16),
    )
    ops.linear(x, w, around[:, 1:11])
    gb.check(around[:, 1:11], x.astype(float) @ w.astype(float).T, 4e-3)
    assert np.isnan(around[:, [0, 11, 12]]).all()
    with pytest.raises(gb.LaunchError, match="shares memory with `x`"):
        ops.softmax(x, x)
    with pytest.raises(gb.LaunchError, match="rows must be contiguous"):
        ops.linear(x, w, gb.poisoned((10, 6), np.float16).T)


def test_shares_of_k_give_the_same_bits_in_a_graph_and_on_several_streams(torch):
    x, w = (torch.randn(rows, 14336, device="cuda", dtype=torch.float16) for rows in (4, 1024))
    expected, graph = ops.linear(x, w), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = [ops.linear(x, w)]
    graph.replay()
    graph.replay()
    for stream in [torch.cuda.Stream() for _ in range(4)] * 5:
        with torch.cuda.stream(stream):
            found.append(ops.linear(x, w))
    torch.cuda.synchronize()
    assert all(torch.equal(one, expected) for one in found)
