"""Correct programs print what they printed on an H100, and nothing is held against them."""

from pathlib import Path

SEVERAL = ["main.cpp", "scale.cu", "-I", "include", "factor.cu", "-DFACTOR=2.5f", '-DGREETING="a, $b"']


def test_a_tour_of_the_runtime(run):
    ran = run("tour.cu")
    assert (ran.status, ran.out) == (0, Path("tour.txt").read_text())
    assert ran.err == "gpubook run: Launches run on the emulator, as sm_80, with every check on.\n"


def test_a_failed_call_that_is_checked_is_no_fault(run):
    ran = run("codes.cu")
    assert (ran.status, ran.out) == (0, Path("codes.txt").read_text())
    assert "The launch of bounded at line 26 fails with cudaErrorInvalidValue: the block has 128" in ran.err


def test_a_program_for_hopper_is_built_for_it_unasked(run):
    ran = run("hopper.cu")
    assert (ran.status, ran.out) == (0, Path("hopper.txt").read_text()) and "as sm_90a" in ran.err


def test_thrust_and_cub_run_and_a_fault_in_a_lambda_has_its_line(run, line_of):
    ran = run("libraries.cu")
    assert (ran.status, ran.out) == (0, Path("libraries.txt").read_text())
    ran = run("libraries.cu", "--", "far")
    assert ran.status == 1
    assert f"Out-of-bounds access at line {line_of('past-the-end', 'libraries.cu')}:" in ran.err
    assert "`x` is device memory: 20,000 bytes" in ran.err


def test_several_files_written_for_cuda_12_share_device_code(run, monkeypatch):
    monkeypatch.chdir("several")
    ran = run(*SEVERAL)
    assert (ran.status, ran.out) == (0, "a, $b 7.5 1\n")
    assert "CUDA 13 has removed" in ran.err
    ran = run(*SEVERAL, "--", "one too many")
    assert ran.status == 1
    for place in "access at line 4 of kernel.cuh", "launched at line 3 of scale.cu", "line 12 of main.cpp":
        assert place in ran.err
