"""A watched warp, stepped by mouse, touch and keyboard."""

import numpy as np
import pytest
from bs4 import BeautifulSoup
from in_chromium import Hand, in_browser
from playwright.sync_api import expect

import gpubook as gb
from gpubook.emulator.watch.steps import WatchedArray
from gpubook.show.widgets.stepper import Stepper

SOURCE = """__global__ void k(const float* in, float* out) {  // <b>bold</b>
    __shared__ float tile[64][2];
    int i = threadIdx.x;
    tile[i][0] = in[8 * i];
    __syncthreads();
    if (i % 4 == 0)
        out[i] = tile[63 - i][0];
}"""


def traced(source=SOURCE, outputs=64):
    return gb.Kernel(source)[1, 64].trace(np.ones(512, np.float32), np.zeros(outputs, np.float32))


def watched_fault(*arguments):
    with pytest.raises(gb.KernelFault) as raised:
        traced(*arguments)
    return Stepper(raised.value.watch())


@pytest.mark.parametrize("kind", ["mouse", "touch", "keyboard"])
def test_stepping_forward_and_back(show, kind):
    hand = Hand(show(Stepper(traced().watch(warp=1)), phone=kind == "touch"), kind)
    widget = hand.widget
    hand.reads("All 32 lanes load 4 bytes each from in", "32 sectors, and 12.5% of their 1,024 bytes")
    expect(widget.locator("[aria-current]")).to_contain_text("tile[i][0] = in[8 * i];")
    expect(widget.locator("[data-moved]")).to_have_count(32)
    expect(widget.locator(".gbw-addresses div").last).to_have_text("31 in[504]")
    hand.press("Forward")
    hand.reads("2 passes: 1 bank conflict")
    hand.slide("Step", 5)
    hand.reads("The warp diverges. 8 of 32 lanes load")
    expect(widget.locator("[data-active]")).to_have_count(8)
    hand.press("Back")
    hand.press("Back")
    hand.reads("wait at the barrier")
    hand.press("Last")
    hand.reads("the end of the kernel")
    assert widget.locator("b", has_text="bold").count() == 0
    assert hand.page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_keys_lines_and_play(show):
    hand = Hand(show(Stepper(traced().watch())), "mouse")
    hand.widget.get_by_text("out[i] =").click()
    hand.reads("8 of 32 lanes load")
    for key, says in [
        ("PageUp", "barrier"),
        ("ArrowLeft", "store"),
        ("Home", "line 3"),
        ("ArrowLeft", "line 3"),
    ]:
        hand.page.keyboard.press(key)
        hand.reads(says)
    hand.press("Play")
    hand.reads("32 sectors")
    hand.press("Pause")


def test_a_race_shows_both_threads_both_lines_and_the_address(show):
    stepper = watched_fault(SOURCE.replace("__syncthreads();", ""))
    widget = show(stepper)
    expect(widget.locator(".gbw-parties > *")).to_contain_text(
        ["Thread 63 writes at line 4", "tile[63][0]", "Thread 0 reads at line 7"]
    )
    expect(widget.locator(".gbw-faulty > span")).to_have_text(["4", "7"])
    widget.get_by_role("button", name="Thread 63").click()
    expect(widget.locator(".gbw-title")).to_contain_text("Warp 1 of block 0")
    expect(widget.locator(".gbw-addresses .gbw-alarm")).to_have_text(["31 tile[63][0]"])
    still = BeautifulSoup(stepper._still(), "html.parser")
    assert "Thread 0 reads tile[63][0] at line 7. Thread 63 writes tile[63][0] at line 4." in still.get_text()


def test_lanes_out_of_bounds_are_marked(show):
    hand = Hand(show(watched_fault(SOURCE, 55)), "mouse")
    hand.reads("Out-of-bounds access at line 7: thread 56")
    expect(hand.widget.locator(".gbw-addresses .gbw-alarm")).to_have_text(["24 out[56]", "28 out[60]"])


def test_a_cut_run_says_so(show):
    source = "__global__ void k(int* out) {\n for (int i = 0; i < 600; i++)\n out[0] = i;\n}"
    stepper = Stepper(gb.Kernel(source)[1, 1].trace(np.zeros(1, np.int32)).watch())
    expect(show(stepper)).to_contain_text("The recording is cut after 1,000 steps.")
    assert "Only the start of the run was kept." in stepper._still()


def test_elements_are_named_as_in_python(show):
    layouts = [
        WatchedArray("tile", "shared", 4096, 0, 4, (4, 8, 32)),
        WatchedArray("a", "global", 4096, 0, 4, (32, 32), is_python=True),
        WatchedArray("points", "global", 96, 0, 12, members=((0, "x"), (4, "y"))),
        WatchedArray("total", "shared", 8, 0, 8, is_scalar=True),
    ]
    cases = [(layout, offset, 4) for layout in layouts for offset in (-8, 0, 4, 8, 16, 1030, 5000)]
    plain = [(vars(layout), *rest) for layout, *rest in cases]
    named = in_browser(
        show(Stepper(traced().watch())), "stepper-steps", "(m, ...c) => m.element(...c)", plain
    )
    assert named == [layout.element(*rest) for layout, *rest in cases]
    assert {"tile[1][0][1] + 2 B", "a[0, 1]", "points[1].y", "total"} <= set(named)
