"""What the page's engine answers, in Chromium."""

import numpy as np
import page_driver
import pytest

import gpubook as gb

ADD = """__global__ void add(const float* a, float* b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) b[i] = a[i] + 1;
}"""
RACE = """__global__ void turn(float* x) {
  __shared__ float held[64];
  held[threadIdx.x] = x[threadIdx.x];
  x[threadIdx.x] = held[63 - threadIdx.x];
}"""
SPIN = """__global__ void spin(float* x, int n) {
  for (int i = 0; i < n; i += 0) x[threadIdx.x] += 1;
}"""
BF16 = """#include <cuda_bf16.h>
__constant__ __nv_bfloat16 kept;
__global__ void scale(const __nv_bfloat16* x, __nv_bfloat16* y, __nv_bfloat16 by) {
  y[threadIdx.x] = x[threadIdx.x] * by;
}"""
# In a notebook, each of these has 64-bit integers.
WIDE = """np.arange(100_000)[-2:] ** 2
np.array([70_000, 3]) * 70_000
np.full(70_000, 70_000, np.int32).sum()
np.sum(np.full(70_000, 70_000, np.uint32))
np.full(3, 2**30, np.int32).cumsum()
np.add.reduce(np.full(3, 2**30, np.int32))
np.prod([100_000, 100_000])
np.ones(2).astype(int) << 40
np.zeros(2, dtype=np.int_)
np.zeros(2, "int")
np.array(np.arange(2).dtype == int)
(np.ones(2) > 0) * 70_000 * 70_000
np.argsort(np.int32([3, 1, 2]))
np.where(np.ones(2) > 0, 1, 0)
np.nonzero(np.int32([0, 1]))[0]
np.bincount(np.arange(4) // 2)
np.repeat(np.arange(2) << 40, np.arange(2) + 1)
np.take(np.arange(4), np.arange(2))
np.unique(np.int32([5, 5]), return_counts=True)[1]
np.mgrid[:2, :2][1]
np.indices((2, 2))[1]
np.random.default_rng(0).permutation(4)
np.random.default_rng(0).integers(0, 9, 3)""".splitlines()
NARROW = """np.arange(3, dtype=np.int32) * 2
np.arange(3).astype("i4")
np.concatenate([np.int32([1]), np.int32([2])])
np.int32([1, 2]).max()
np.int32([1, 2]).sum(dtype=np.int32)
np.ones(1, np.float32).view(np.int32)
np.frexp(np.ones(1))[1]
np.ones(2, np.float32).sum()""".splitlines()


@pytest.fixture(scope="module")
def page(browser, tmp_path_factory):
    folder = page_driver.write_site(tmp_path_factory.mktemp("engine"))
    with page_driver.served(folder) as address, browser.new_page() as opened:
        opened.goto(address)
        yield opened


@pytest.fixture
def script(page):
    return lambda python, source="", **more: page_driver.run(
        page, kind="script", source=source, python=python, **more
    )


def places(reply):
    return [(mark["box"], mark["line"]) for mark in reply["marks"]]


def test_a_script_prints_checks_and_shows_its_trace(script, page):
    reply = script(
        "a, b = gb.random(100), gb.poisoned(100)\ntrace = add[1, 128].trace(a, b, 100)\n"
        "print('before')\ndisplay(gb.check(b, a + 1))\ntrace",
        ADD,
    )
    assert reply["passed"]
    assert [output["type"] for output in reply["outputs"]] == ["text", "callout", "trace", "note", "widget"]
    assert "global loads: 4 requests, 13 sectors (3.25 per request), 400 bytes" in reply["text"]
    assert page.get_by_role("button", name="Forward").is_enabled()


def test_a_race_marks_both_its_lines_as_they_are_shown(script):
    reply = script("turn[1, 64](gb.random(64))", RACE, firstLine=11)
    assert not reply["passed"] and "Data race in shared memory" in reply["text"]
    assert sorted(places(reply)) == [("kernel", 13), ("kernel", 14)]
    assert reply["outputs"][-1]["type"] == "widget"


def test_a_fault_in_another_kernel_marks_the_python(script):
    assert places(script(f"\ngb.Kernel({RACE!r})[1, 64](gb.random(64))", ADD)) == [("python", 2)]


@pytest.mark.parametrize(
    ("python", "source", "place", "says"),
    [
        ("1", ADD.replace("a[i]", "c[i]"), ("kernel", 3), "undeclared identifier 'c'"),
        ("x = 1\nif x", "", ("python", 2), "SyntaxError"),
        ("def f():\n    return 1 / 0\nf()", "", ("python", 2), "ZeroDivisionError"),
        ("add[1, 32](np.arange(32), None, 1)", ADD, ("python", 1), "the array holds int64"),
        ("import torch", "", ("python", 1), "The page has no `torch`"),
        (
            "import ml_dtypes\nnp.ones(2).astype(ml_dtypes.bfloat16)",
            "",
            ("python", 2),
            'narrow(x, "bfloat16")',
        ),
        ("scale[1, 1](np.ones(1, np.uint16), None, 1)", BF16, ("python", 1), 'narrow(x, "bfloat16")'),
        ("scale.variables['kept'] = 1", BF16, ("python", 1), "holds bfloat16"),
        ("gb.time(lambda: 0)", "", ("python", 1), "needs a GPU"),
    ],
)
def test_an_error_is_marked_on_its_line(script, python, source, place, says):
    reply = script(python, source)
    assert (reply["passed"], places(reply)) == (False, [place])
    assert says in reply["text"]


def test_bf16_goes_in_and_comes_out(script):
    python = "x, y = narrow([1.5, 3.14159], 'bfloat16'), narrow([0, 0], 'bfloat16')\n"
    assert script(python + "scale[1, 2](x, y, 0.3)\nnp.array(y).tolist()", BF16)["text"] == (
        "[0.451171875, 0.9453125]\n"
    )


def test_integers_are_as_wide_as_in_a_notebook(script):
    python = "\n".join(f"x = {line}; print(x.dtype, x.tolist())" for line in WIDE + NARROW)
    here = [f"{(x := eval(line, {'np': np})).dtype} {x.tolist()}" for line in WIDE + NARROW]
    assert script(python)["text"].splitlines() == here


def test_a_run_leaves_nothing_for_the_next(script):
    source = "__device__ int calls;\n__global__ void count(int* out) { *out = ++calls; }"
    python = "assert 'out' not in globals()\nout = np.zeros(1, np.int32)\ncount[1, 1](out)\nint(out[0])"
    assert [script(python, source)["text"] for _ in range(2)] == ["1\n"] * 2


def test_pictures_and_tables(script, page):
    script("display(show.picture(np.eye(2), 'Two'))\nshow.table({'<b>': {'n': 1200}}, source='here')")
    read = "(canvas) => [...canvas.getContext('2d').getImageData(0, 0, 2, 1).data]"
    assert page.get_by_role("img", name="Two").evaluate(read) == [255] * 4 + [0, 0, 0, 255]
    assert page.get_by_role("cell").all_text_contents() == ["<b>", "1,200"]


def test_printing_has_a_limit(script):
    reply = script("for _ in range(100): print('x' * 10_000)")
    assert len(reply["text"]) < 51_000 and "Printing stops" in reply["text"]


def test_an_endless_kernel_is_reported(script):
    reply = script("spin[1, 32](np.zeros(32, np.float32), 9)", SPIN)
    assert reply["text"].startswith("Loop that never ends") and places(reply) == [("kernel", 2)]


def test_endless_python_is_reported_with_its_line_and_what_it_printed(script):
    reply = script("print('begun')\nwhile True:\n    try: n = 1\n    except Exception: pass")
    assert reply["text"].startswith("begun\nLoop that never ends") and places(reply)[0][1] > 1


def test_one_endless_call_is_reported_and_the_next_run_works(script):
    assert script("import itertools\nsum(itertools.count())")["text"].startswith("Loop that never ends")
    assert script("6 * 7")["text"] == "42\n"


def test_stop_ends_a_run_and_the_next_works(script):
    assert script("while True: pass", stop_at="Running")["rejected"] == "Stopped."
    assert script("6 * 7")["text"] == "42\n"


def test_an_exercise_shows_what_the_notebook_shows_whatever_a_script_has_done(script, page):
    script("import gpubook.measure.checks as checks\nchecks._distance, np.isnan = None, None")
    try:
        reply = page_driver.run(page, kind="exercise", name="twice", source=ADD)
    finally:
        script("while True: pass", stop_at="Running")
    assert not reply["passed"] and reply["outputs"][0]["html"] == gb.exercise("twice", ADD).html
    assert page.get_by_role("img", name="The output").is_visible()


def test_an_assignment_gives_its_score_and_marks_the_line(page):
    source = (page_driver.ROOT / "assignments/3-layout/private/wrong/missing_barrier.cu").read_text()
    reply = page_driver.run(page, kind="assignment", name="3-layout", source=source, seed=1)
    shown = gb.assignment(3).check(source, 1)
    assert reply["outputs"][0]["html"] == shown.html
    assert (reply["passed"], reply["score"]) == (False, shown.result.score)
    assert ("kernel", next(part.line for part in shown.result.parts if part.line)) in places(reply)
