"""Each mistake is named, at its line, with the kernel and the allocation that it concerns."""

import pytest

IN_KERNELS = {
    "past-the-end": (
        "Out-of-bounds access",
        "element 1000 of `d_in`",
        "twice<<<4, 256>>>",
        "gets it as `in`",
    ),
    "host-pointer": ("Host pointer in a kernel", "`in`, which points to the host's memory"),
    "host-pointer-in-struct": ("Host pointer in a kernel", "paired<<<1, 32>>>"),
    "freed-in-kernel": ("Use after free", "`d_in`", "freed by cudaFree at line 55"),
    "never-copied": ("Read of unwritten global memory", "Nothing has been written"),
    "copied-elements": ("Read of unwritten global memory", "element 250", "Only the first 1,000 bytes"),
    "managed-unset": ("Read of unwritten global memory", "element 1 of `managed`"),
    "sum-not-cleared": ("Read of unwritten global memory", "atomically updates element 0 of `d_out`"),
    "no-barrier": ("Data race in shared memory", "`tile`"),
    "past-the-row": ("Out-of-bounds access", "`tile[2][32]`"),
    "unset-variable": ("Use of an undefined value", "`flags`"),
    "assertion": ("Failed assert", "`n > 0`"),
    "endless": ("Loop that never ends",),
}
ON_THE_HOST = {
    "reads-device": ("Device pointer on the host", "byte 12 of `d_in`", "cudaMalloc at line 50"),
    "freed-on-host": ("Use after free", "`managed`"),
    "freed-in-copy": ("Use after free", "`d_in`"),
    "double-free": ("Double free", "freed by cudaFree at line 55"),
    "wrong-free": ("Bad free", "needs cudaFreeHost"),
    "destroyed": ("Use after free", "stream"),
    "no-ampersand": ("Bad pointer", "&"),
    "direction": ("Copy in the wrong direction", "its source is `d_in`"),
    "swapped": ("Copy in the wrong direction", "its source is in the host's memory"),
    "overruns-the-device": ("Copy of the wrong size", "from byte 4 of `d_in`"),
    "overruns-the-heap": ("Copy of the wrong size", "has 2,000 bytes"),
    "overruns-a-global": ("Copy of the wrong size", "`table`"),
    "overruns-a-symbol": ("Copy of the wrong size", "`weights`"),
    "overruns-the-stack": ("Copy of the wrong size", "stack", "Called from line 83"),
    "not-a-symbol": ("Bad symbol",),
    "never-written": ("Read of unwritten global memory", "`d_out`"),
    "unchecked": ("Unchecked launch failure", "twice", "2,048"),
    "null": ("Crash on the host", "null"),
    "no-wait": ("Missing synchronization", "byte 20 of `managed`", "the launch of twice at line 90"),
    "reuses-a-buffer": ("Missing synchronization", "the host writes", "cudaMemcpyAsync at line 94 reads"),
    "waits-for-the-other": ("Missing synchronization", "`pinned`"),
    "saves-early": ("Missing synchronization", "`lost`"),
    "two-streams": ("Data race between streams", "`d_out`", "the launch of twice at line 103"),
}


@pytest.mark.parametrize("name", IN_KERNELS | ON_THE_HOST)
def test_a_mistake_is_found_at_its_line(mistake, line_of, name):
    title, *details = (IN_KERNELS | ON_THE_HOST)[name]
    ran = mistake(name)
    assert ran.status == 1 and ran.out.startswith("before\n")
    report = ran.err.partition(f"gpubook run: {title} at line {line_of(name)}: ")[2]
    assert report and [detail for detail in details if detail not in report] == []


@pytest.mark.parametrize(
    ("name", "after"),
    [
        ("host-pointer", "after: cudaErrorIllegalAddress\n"),
        ("assertion", "after: cudaErrorAssert\n"),
        ("no-barrier", ""),
    ],
)
def test_the_program_goes_on_only_if_cuda_has_a_code_for_the_fault(mistake, name, after):
    assert mistake(name).out == f"before\n{after}"


def test_bytes_that_nothing_wrote_come_back_as_nan_with_a_warning(mistake):
    ran = mistake("partly-written")
    assert (ran.status, ran.out.splitlines()[1]) == (0, "2 nan")
    assert "copies 2,976 bytes that nothing has written" in ran.err


def test_a_count_of_elements_as_a_size_gets_a_warning_unless_the_rest_follows(mistake):
    assert "copies 1,000 bytes, which is the number of elements of `d_out`" in mistake("few-back").err
    assert "Warning" not in mistake("quarters-back").err


def test_a_structs_padding_need_not_be_written(mistake):
    ran = mistake("padding")
    assert ran.status == 0 and "Warning" not in ran.err


def test_a_repeated_launch_prints_a_string_as_it_now_is(mistake):
    assert mistake("changed-text").out.split()[1:3] == ["one", "two"]


def test_a_launch_that_is_repeated_sees_each_change_to_its_input_and_output(mistake):
    assert mistake("benchmark").out.startswith("before\n2 2 2 2 2 2 0 0 after")


def test_printing_that_nobody_waits_for_is_lost_with_a_warning(mistake):
    ran = mistake("lost-output")
    assert (ran.status, ran.out) == (0, "before\n") and "what a kernel printed is lost" in ran.err


def test_each_line_that_reads_a_timer_is_named_once(mistake, line_of):
    ran = mistake("timers")
    notes = [line for line in ran.err.splitlines() if "mean nothing on the emulator" in line]
    timers = enumerate(["cudaEventElapsedTime", "std::chrono", "clock"], line_of("timers"))
    assert (ran.status, len(notes)) == (0, 3)
    assert all(f"({name}) at line {line}." in note for note, (line, name) in zip(notes, timers, strict=True))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("large-grid", "A grid of 131,072 blocks"),
        ("long-loop", "bytes in `lost`) would do"),
        ("large-allocation", "8 GiB in all would do"),
    ],
)
def test_what_is_too_large_is_refused_with_a_size_that_would_do(mistake, name, advice):
    ran = mistake(name)
    assert (ran.status, ran.out) == (2, "before\n")
    assert "too large to emulate" in ran.err and advice in ran.err


def test_a_program_of_too_many_launches_is_refused(mistake, monkeypatch):
    monkeypatch.setattr("gpubook.runtime.device.launcher.PROGRAM_LIMIT", 1)
    ran = mistake("traced")
    assert ran.status == 2 and "The program is too large to emulate" in ran.err
