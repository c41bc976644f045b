"""The engine, on the small assignment that the manual gives as its example."""

import json
import re

import numpy as np
import pytest

import gpubook as gb
from gpubook.course import catalogue, feedback, limits, marking
from gpubook.course.marking import mark, unmarked
from gpubook.course.result import Result
from gpubook.emulator import budget
from gpubook.errors import DeviceError, WrongResult

SCATTERED = (
    "int j = threadIdx.x % 32 * 8 + threadIdx.x / 32 + blockIdx.x * 256; if (j < n) out[j] = x[n - 1 - j];"
)
LEAN = "if (i < n) out[i] = x[n - 1 - i];"


@pytest.fixture
def marked(reverse, source):
    return lambda body=LEAN, seed=1, speed="skip": mark(reverse, gb.Kernel(source(body)), seed, speed)


def scores(result):
    return [part.score for part in result.parts]


def edit(folder, old, new):
    file = folder / "assignment.py"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_an_assignment_kept_elsewhere_is_marked(marked):
    result = marked()
    assert (result.assignment, result.status, scores(result)) == ("reverse", "marked", [10, 10, 10])


def knowing_by_heart(reverse):
    """Right only for the values that a fixed case starts with."""
    first = reverse.case(np.random.default_rng(0), 1).arguments[0][0]
    return f"if (i < n) out[i] = x[0] == {float(first).hex()}f ? x[n - 1 - i] : 0;"


def test_knowing_the_fixed_values_needs_review_and_a_printed_seed_replays_the_check(marked, reverse):
    body = knowing_by_heart(reverse)
    first, second = marked(body, None), marked(body, None)
    assert (first.status, scores(first)) == ("needs review", [None] * 3)
    assert "not on fresh ones" in first.reason
    assert first.parts != second.parts
    assert marked(body, int(re.search(r"--seed (\d+)", feedback.as_text(first))[1])) == first


@pytest.mark.parametrize(
    "condition", ["n % 2", "n % 3 == 0", "n > 400 && n < 512", "n == 1280", "n == 2048", "n == 768"]
)
def test_a_bug_at_some_sizes_of_a_range_gets_one_mark_for_every_seed(marked, condition):
    body = f"if (i < n) out[i] = x[n - 1 - i] + ({condition});"
    assert len({marked(body, seed).parts for seed in range(4)}) == 1


@pytest.mark.parametrize("error", [0.9e-3, 1e-3, 1.002e-3, 1.01e-3, 1.1e-3])
def test_an_error_close_to_the_tolerance_gets_one_mark_for_every_seed(own_folder, source, error):
    edit(own_folder, "copy(), 0,", "copy(), 1e-3,")
    kernel = gb.Kernel(source(f"if (i < n) out[i] = x[n - 1 - i] * {1 + error}f;"))
    found = {tuple(scores(mark(catalogue.find(own_folder), kernel, seed, "skip"))) for seed in range(4)}
    assert len(found) == 1
    assert None not in found.pop()


def test_a_near_miss_gets_advice_on_precision_and_a_far_one_does_not(own_folder, source):
    edit(own_folder, "0, needs)", "0, needs, near_miss=0.01)")
    near, far = (
        mark(catalogue.find(own_folder), gb.Kernel(source(f"if (i < n) out[i] = {value};")), 1).parts[0]
        for value in ("x[n - 1 - i] * 1.001f", "x[i]")
    )
    assert ("lost precision" in near.feedback, "The last is n - 1" in near.feedback) == (True, False)
    assert ("lost precision" in far.feedback, "The last is n - 1" in far.feedback) == (False, True)


def test_large_cases_are_met_only_by_a_kernel_with_every_other_mark(own_folder, source):
    edit(own_folder, '"Check the bounds.", INDICES', '"Check the bounds.", INDICES, large=[{"n": 5000}]')
    lean, wasteful = (
        mark(catalogue.find(own_folder), gb.Kernel(source(f"if (n > 4096) return; {body}")), 1, "skip")
        for body in (LEAN, SCATTERED)
    )
    assert (scores(lean), lean.parts[1].case) == ([10, 0, 10], "n = 5000")
    assert scores(wasteful) == [10, 10, 0]


def test_the_smallest_failing_case_is_shown_in_whatever_order_sizes_are_listed(own_folder, source):
    edit(own_folder, '[{"n": 1}, ', '[{"n": 99}, {"n": 1}, ')
    assert mark(catalogue.find(own_folder), gb.Kernel(source("")), 1, "skip").parts[1].case == "n = 1"


def test_the_counts_do_not_depend_on_the_seed(marked):
    assert len({marked(SCATTERED, seed).parts[2] for seed in range(3)}) == 1


def test_the_environment_can_fix_the_seed(marked, monkeypatch):
    monkeypatch.setenv("GPUBOOK_SEED", "7")
    assert (marked(seed=None).seed, marked(seed=0).seed) == (7, 0)


@pytest.mark.parametrize("seed", [-1, 1.5, "seven", 10**30])
def test_a_bad_seed_is_refused(marked, seed):
    with pytest.raises(gb.Error, match="A seed is a whole number"):
        marked(seed=seed)


def test_waste_is_reported_with_its_counter_line_and_section(marked):
    part = marked(SCATTERED).parts[2]
    assert (part.score, part.line, part.case) == (0, 3, "n = 1024")
    assert "8 sectors loaded per sector of the input; the limit is 1.5" in part.feedback
    assert 'Reread chapter 6, "Memory comes in sectors"' in part.feedback


def test_doing_no_work_earns_nothing_for_efficiency(marked):
    assert marked("").score == 0
    assert scores(marked(f"if (n != 1024) {LEAN}"))[2] == 0


def test_knowing_the_fixed_size_earns_nothing(marked):
    part = marked(f"if (n == 1024) {{ {LEAN} return; }} {SCATTERED}").parts[2]
    assert part.score == 0
    assert "within the limit on the fixed input, but not" in part.feedback


def test_leaving_all_the_work_to_one_block_earns_nothing_for_efficiency(marked):
    for block in ("0", "gridDim.x - 1"):
        body = f"if (blockIdx.x == {block}) for (i = threadIdx.x; i < n; i += 256) out[i] = x[n - 1 - i];"
        assert scores(marked(body)) == [10, 10, 0]


def test_a_lone_block_is_found_even_if_it_is_too_busy_to_be_logged(reverse, source):
    body = "if (blockIdx.x == 0) for (i = threadIdx.x; i < n; i += 256) out[i] = x[n - 1 - i];"
    case = reverse.case(np.random.default_rng(0), 2**19)
    lone, even = (gb.Kernel(source(text))[8, 256].trace(*case.arguments) for text in (body, LEAN))
    assert not lone.accesses().is_complete
    assert limits.unevenness(lone) > limits.EVEN_SHARES.at_most > limits.unevenness(even)


def test_moving_data_where_it_is_not_counted_needs_review(marked):
    result = marked("if (i < n) atomicExch(out + i, x[n - 1 - i]);")
    assert (result.status, result.score, scores(result)) == ("needs review", None, [10, 10, None])


@pytest.mark.parametrize("body", [f"// Needs sm_100\n{LEAN}", f"out[0] = *(float*)malloc(4); {LEAN}"])
def test_what_the_emulator_cannot_run_needs_review_and_is_no_zero(marked, body):
    result = marked(body)
    assert (result.status, result.score, scores(result)) == ("needs review", None, [None] * 3)
    assert "not a zero" in feedback.as_text(result)


def test_an_endless_loop_is_found_once(marked, monkeypatch):
    monkeypatch.setattr(marking, "MOST_STEPS_A_CASE", marking.MOST_STEPS_A_CASE / 20)
    result = marked("while (x[0] < 2) ((volatile float*)out)[0] = 1;")
    assert (result.score, result.parts[0].line) == (0, 3)
    assert "Loop that never ends" in result.parts[0].feedback
    assert all(part.feedback.startswith("Not run") for part in result.parts[1:])


def test_a_check_that_runs_out_of_steps_needs_review(marked, monkeypatch):
    serial = "if (i == 0) for (; i < n; i++) out[i] = x[n - 1 - i];"
    monkeypatch.setattr(marking, "_MOST_STEPS", marking._MOST_STEPS / 1000)
    assert marked().score == 30
    result = marked(serial)
    assert (result.status, result.parts[-1].score) == ("needs review", None)
    assert "too slow to emulate" in result.reason


def test_a_slow_kernel_that_is_stopped_in_its_first_case_is_no_zero(marked, monkeypatch):
    usual = budget.BATCH_LIMIT
    monkeypatch.setattr(marking, "MOST_STEPS_A_CASE", 5e6)
    result = marked("if (i == 0) for (; i < n; i++) out[i] = x[n - 1 - i];")
    assert (result.status, scores(result)) == ("needs review", [None] * 3)
    assert "for n = 256, it was still in the loop at line 3" in result.reason
    assert usual == budget.BATCH_LIMIT


def test_a_kernel_that_may_never_end_is_kept_off_the_gpu(marked, monkeypatch):
    monkeypatch.setattr(marking, "MOST_STEPS_A_CASE", 5e7)
    monkeypatch.setattr(marking.device, "current", lambda: "a GPU")
    result = marked(f"{LEAN} while (n == 1024) ((volatile float*)out)[i] = 1;", speed="count")
    assert scores(result) == [10, 10, None, None]
    assert "not timed" in result.speed


def test_other_parameters_are_a_reason_and_no_exception(reverse):
    result = mark(reverse, gb.Kernel("__global__ void reverse(const double* x, float* out, int n) {}"))
    assert (result.status, result.score, result.max_score) == ("not run", 0, 30)
    assert "Keep the parameters" in result.reason


def test_numba_is_refused_where_it_is_not_accepted(reverse):
    from numba import cuda

    assert "must be written in CUDA C++" in mark(reverse, gb.Kernel(cuda.jit(lambda x, out, n: None))).reason


def test_unwritten_and_computed_nan_are_told_apart(marked):
    part = marked('if (i < 100) out[i] = i < 30 ? nanf("") : x[n - 1 - i];').parts[0]
    assert "156 still hold the NaN" in part.feedback
    assert "computed NaN for 30" in part.feedback
    assert "".join(part.picture) == "x" * 30 + "." * 70 + "_" * 156


def test_one_mistake_is_explained_once(marked):
    result = marked("out[0] = i;")
    assert all("Data race" in part.feedback for part in result.parts)
    assert feedback.as_text(result).count("Data race") == feedback.as_html(result).count("Data race") == 1


def test_a_result_survives_json_and_its_text_stays_text(marked, reverse):
    result = marked("if (i < n) out[i] = 0; // <script>alert(1)</script>")
    assert Result.from_data(json.loads(json.dumps(result.to_data()))) == result
    for html in map(feedback.as_html, (result, unmarked(reverse, "<script>"))):
        assert "&lt;script&gt;" in html
        assert "<script" not in html


@pytest.mark.parametrize("change", [{"format": 2}, {"seed": "<b>"}, {"parts": [{}]}, {"status": "great"}])
def test_damaged_results_are_refused(marked, change):
    with pytest.raises(gb.Error):
        Result.from_data(marked().to_data() | change)


def test_counted_speed_needs_review_with_no_gpu(marked, monkeypatch):
    monkeypatch.setenv("GPUBOOK_MODE", "replay")
    assert scores(marked(speed="count")) == [10, 10, 10, None]
    assert (marked(speed="report").score, marked(speed="report").speed) == (30, "")
    assert scores(marked("", speed="count")) == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("outcome", "score"),
    [(0.9, 10), (0.25, 5), (WrongResult("It differs."), 0), (DeviceError("Full."), None)],
)
def test_speed_is_reported_and_counts_only_if_asked(marked, monkeypatch, outcome, score):
    def timed(kernel, case):
        if isinstance(outcome, Exception):
            raise outcome
        return outcome, "So fast."

    monkeypatch.setattr(marking, "share_of_roof", timed)
    monkeypatch.setattr(marking.device, "current", lambda: "a GPU")
    assert scores(marked(speed="count")) == [10, 10, 10, score]
    reported = marked(speed="report")
    assert (reported.score, reported.max_score) == (30, 30)
    assert reported.speed in " ".join(feedback.as_text(reported).split())
    assert "not timed" in marked("out[i] = x[n - 1 - i];", speed="report").speed


@pytest.mark.parametrize("name", [4, "4", "04", "stencil", "Stencil ", "4-stencil"])
def test_the_names_of_an_assignment(name):
    assert catalogue.find(name).name == "4-stencil"


@pytest.mark.parametrize("name", ["", "9", "sten", "x" * 5000, "~nobody-here/a", "a\0b"])
def test_an_unknown_name_lists_the_choices(name):
    with pytest.raises(gb.Error, match="Give one of 1-indexing"):
        catalogue.find(name)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format=1", "format=2", "reads format=1"),
        ("ASSIGNMENT =", "assignment =", "must set ASSIGNMENT"),
        ("ASSIGNMENT =", "ASSIGNMENT = =", r"SyntaxError.*line \d+"),
        ("x[::-1]", "y[::-1]", r"at line \d+\. NameError"),
        ("x[::-1]", "x[1:]", "`expected`"),
        ("(x, out, n)", "(x, out.copy(), n)", "one of its arguments"),
        ('"input sectors"', '"sectors"', "'input sectors', which the `needs`"),
        ('{"n": 256}', "256", "is not a dict"),
        ("range(257, 512)", "range(512, 257)", "empty range"),
        ('"Ragged", 10', '"Ragged", 2.5', "whole number"),
        ("256), 256)", "256) / 1, 256)", "mistake in .* Divide with //"),
        ("copy(), 0,", "copy(), -1,", "A tolerance is"),
        ("x[::-1].copy()", "out", "holds NaN"),
        ("return Case", "Case", "must return a Case"),
        ('"Check the bounds."', "None", "must be text"),
        ("limits.EVEN_SHARES", "limits.sectors_loaded", "must hold limits"),
        ("loaded(1.5", 'loaded("1.5"', "must be numbers"),
        ("limits.EVEN_SHARES", 'limits.limit("loads", "loads", "bytes", 1, "")', "must be a function"),
        ("limits.EVEN_SHARES", 'limits.limit("a", lambda c: None, "bytes", 1, "")', "mistake in .*TypeError"),
        ("limits.EVEN_SHARES", 'limits.limit("a", lambda c: 1 / c.flops, "bytes", 1, "")', "line .*Zero"),
        ('"input sectors": n / 8', '"input sectors": 0', "mistake in .*ZeroDivisionError"),
    ],
)
def test_a_mistake_in_a_specification_is_the_instructors_and_is_named(own_folder, source, old, new, message):
    edit(own_folder, old, new)
    with pytest.raises(gb.Error, match=message):
        mark(catalogue.find(own_folder), gb.Kernel(source()), 1, "skip")


@pytest.mark.parametrize("body", [LEAN, SCATTERED, f"if (n == 256) {LEAN}"])
def test_an_unknown_counter_is_the_instructors_whatever_the_kernel_earns(own_folder, source, body):
    edit(own_folder, "limits.EVEN_SHARES", 'limits.limit("loads", lambda c: c.global_loads, "bytes", 1, "")')
    with pytest.raises(gb.Error, match=r"assignment.py, at line \d+.*`global_loads`.*global_load_requests"):
        mark(catalogue.find(own_folder), gb.Kernel(source(body)), 1, "skip")


def test_arguments_that_the_starter_cannot_take_are_the_instructors_mistake(own_folder, source):
    (own_folder / "starter.cu").write_text(source(""))
    other = gb.Kernel("__global__ void reverse(const double* x, float* out, int n) {}")
    assert mark(catalogue.find(own_folder), other, 1, "skip").status == "not run"
    edit(own_folder, "(x, out, n)", "(x.astype(float), out, n)")
    with pytest.raises(gb.Error, match=r"mistake in .* do not fit starter\.cu"):
        mark(catalogue.find(own_folder), gb.Kernel(source()), 1, "skip")
