"""Textures and surfaces: what they give, and their mistakes. test_hardware.py holds them to an H100."""

import numpy as np
import pytest

import gpubook as gb

SOURCE = """__global__ void k(cudaTextureObject_t t, cudaSurfaceObject_t s, float* out) {
    int i = threadIdx.x;
    %s
}"""


@pytest.fixture(params=["nvrtc", "clang"])
def run(request, monkeypatch):
    if request.param == "clang":
        monkeypatch.setenv("GPUBOOK_COMPILER", "clang")

    def launch(body, texture=0, surface=0, out=None):
        out = np.zeros(8, np.float32) if out is None else out
        gb.Kernel(SOURCE % body)[1, 8].trace(texture, surface, out)
        return out.tolist()

    return launch


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def test_a_weight_has_eight_bits(run):
    texture = gb.Texture(np.float32([0, 256]), filter="linear")
    assert run("out[i] = tex1D<float>(t, 0.5f + i / 7.0f);", texture) == [
        round(256 * i / 7) for i in range(8)
    ]


def test_the_product_of_two_weights_has_eight_bits_too(run):
    texture = gb.Texture(np.float32([[0, 0], [0, 256]]), filter="linear")
    found = run("out[i] = tex2D<float>(t, 0.5f + (9 * i + 1) / 256.f, 0.5f + 77 / 256.f);", texture)
    assert found == [round((9 * i + 1) * 77 / 256) for i in range(8)]


def test_each_thread_may_have_its_own_texture():
    kernel = gb.Kernel("""__global__ void k(cudaTextureObject_t a, cudaTextureObject_t b, float* out) {
        out[threadIdx.x] = tex2D<float>(threadIdx.x % 2 ? a : b, threadIdx.x, 1);
    }""")
    texels, out = ramp(2, 3), np.zeros(6, np.float32)
    kernel[1, 6].trace(gb.Texture(texels), gb.Texture(texels, address="border", border=-1), out)
    assert out.tolist() == [3, 4, 5, 5, -1, 5]


def test_a_surface_is_written_in_place(run):
    image = ramp(2, 8)
    run("surf2Dwrite(surf2Dread<float>(s, 4 * i, 0) * 2, s, 4 * i, 1);", surface=gb.Surface(image))
    assert (image[1] == 2 * image[0]).all()


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("out[i] = tex2D<float>(0, i, 0);", "never created"),
        ("out[i] = tex2D<float>(s, i, 0);", "handle is a surface's"),
        ("surf2Dwrite(1.f, t, 4 * i, 0);", "handle is a texture's"),
        ("out[i] = tex3D<float>(t, i, 0, 0);", "uses a 2D texture as a 3D one"),
        ("out[i] = tex1Dfetch<float>(t, i);", "by an index from array memory"),
        ("out[i] = tex2D<int>(t, i, 0);", "fetches integers from a texture of float32"),
        ("float x; if (i) x = 1; out[i] = tex2D<float>(t, x, 0);", "undefined value"),
        (
            "surf2Dwrite(1.f, s, i, 0);",
            "thread 1 of block 0 writes a surface at x = 1, y = 0, 4 bytes at once",
        ),
        ("out[i] = surf2Dread<float>(s, 0, i);", "thread 2 of block 0 reads a surface at x = 0, y = 2"),
        ("surf2Dwrite(1.f * i, s, 0, 0);", "Data race"),
        ("float v; if (i) v = 1; surf2Dwrite(v, s, 4 * i, 0);", "undefined value"),
        ("surf2Dwrite(1.f, s, 4 * i, 0); out[i] = surf2Dread<float>(s, 4 * i, 0);", "Stale read"),
    ],
)
def test_mistake(run, body, phrase):
    with pytest.raises(gb.KernelFault, match=phrase) as raised:
        run(body, gb.Texture(ramp(2, 8)), gb.Surface(ramp(2, 8)))
    assert raised.value.line == 3


@pytest.mark.parametrize(
    ("body", "phrase"),
    [
        ("out[i] = 1; __syncthreads(); out[i] += tex1Dfetch<float>(t, i);", "Stale read.*as a texel"),
        ("out[i] = tex1Dfetch<float>(t, 7 - i);", "Data race"),
    ],
)
def test_a_kernel_may_not_write_what_it_fetches(run, body, phrase):
    out = ramp(8)
    with pytest.raises(gb.KernelFault, match=phrase):
        run(body, gb.Texture(out, memory="linear"), out=out)


@pytest.mark.parametrize(
    ("texels", "description", "phrase"),
    [
        (np.zeros(4), {}, "type 'float64'"),
        ([1.0], {}, "not a list"),
        (ramp(0), {}, "empty"),
        (ramp(4, 3), {"channels": 3}, "1, 2 or 4 channels"),
        (ramp(4, 3), {"channels": 4}, "lack an axis of 4 channels"),
        (ramp(2, 2, 2, 2), {}, "cannot be 2 × 2 × 2 × 2"),
        (ramp(4), {"address": "wrap"}, "only with normalized_coordinates"),
        (ramp(4), {"address": "repeat"}, "Choose from wrap"),
        (np.zeros(4, np.uint8), {"filter": "linear"}, "can filter only"),
        (np.zeros(4, np.int32), {"normalized_reads": True}, "8-bit and 16-bit"),
        (ramp(4, 5), {"memory": "pitched"}, "multiple of 32 bytes, not 20"),
        (ramp(4, 16)[:, ::2], {"memory": "pitched"}, "only the rows"),
        (ramp(9)[1:], {"memory": "linear"}, "must start where"),
        (ramp(6, 2, 3), {"cubemap": True}, "square faces"),
    ],
)
def test_bad_description(texels, description, phrase):
    with pytest.raises(gb.LaunchError, match=phrase):
        gb.Texture(texels, **description)


def test_a_texture_is_no_pointer():
    with pytest.raises(gb.LaunchError, match=r"`out` is declared float.*needs a cudaTextureObject_t"):
        gb.Kernel(SOURCE % "")[1, 1].trace(0, 0, gb.Texture(ramp(4)))


@pytest.mark.parametrize(
    ("dtype", "on_an_h100"),
    [
        ("uint8", [76 / 255, 0, 1, 31 / 255]),
        ("int8", [38 / 127, -89 / 127, 1, 16 / 127]),
        ("uint16", [19660 / 65535, 0, 1, 8091 / 65535]),
        ("float16", [0.2998046875, -0.69970703125, 1.8994140625, 0.1234130859375]),
    ],
)
def test_a_border_has_the_range_and_precision_of_a_texel(run, dtype, on_an_h100):
    sampler = {"address": "border", "border": (0.3, -0.7, 1.9, 0.123456)}
    texture = gb.Texture(np.zeros((3, 4), dtype), channels=4, normalized_reads="int" in dtype, **sampler)
    found = run("if (i == 0) *(float4*)out = tex1D<float4>(t, -3);", texture)
    assert found[:4] == np.float32(on_an_h100).tolist()


def test_an_integer_border_other_than_zero_is_refused():
    with pytest.raises(gb.LaunchError, match="border other than 0"):
        gb.Texture(np.zeros(4, np.int32), address="border", border=7)


def test_a_filter_flushes_subnormal_texels(run):
    texture = gb.Texture(np.float32([1e-40, 1e-40]), filter="linear")
    assert run("out[i] = tex1D<float>(t, i / 4.0f);", texture) == [0] * 8


def test_no_direction_is_the_middle_of_the_fifth_face(run):
    texture = gb.Texture(ramp(6, 5, 5), cubemap=True)
    assert run("out[i] = texCubemap<float>(t, 0, 0, 0);", texture) == [ramp(6, 5, 5)[4, 2, 2]] * 8
