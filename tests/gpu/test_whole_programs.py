"""`gpubook run` on a real GPU. The emulator's tests hold it to the same outputs."""

import re
from pathlib import Path

import pytest

from gpubook.cli import main
from gpubook.runtime.builder import toolchain

pytestmark = pytest.mark.skipif(toolchain.gpu() is None, reason="needs a GPU")
PROGRAMS = Path(__file__).parents[1] / "runtime" / "programs"


@pytest.mark.parametrize("name", ["tour", "codes", "libraries", "hopper"])
def test_a_program_prints_what_it_printed_on_an_h100(capfd, name):
    if name in ("codes", "hopper") and toolchain.gpu().arch != "sm_90":
        pytest.skip("needs a Hopper GPU")
    assert main(["run", str(PROGRAMS / f"{name}.cu"), "-lcuda"]) == 0
    out, err = capfd.readouterr()
    assert out == (PROGRAMS / f"{name}.txt").read_text() and re.search("Running on the .*--emulate", err)
