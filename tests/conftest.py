"""Puts the tests in tiers, and keeps what they compile from one run to the next."""

import hashlib
import os
import pickle
from pathlib import Path

import pytest

from gpubook.compiler import nvrtc, toolkit

TESTS = Path(__file__).parent
# By how a test's path starts. `make quick` runs those that are in no tier.
TIERS = {
    "browser": ("site/",),
    "gpu": (
        "gpu/test_assignments",
        "gpu/test_decoder",
        "gpu/test_frameworks",
        "gpu/test_live",
        "gpu/test_whole",
    ),
    "slow": (
        "book/",
        "course/",
        "grading/",
        "decoder/",
        "ops/",
        "probes/",
        "runtime/",
        "measure/test_record_notebook",
        "compiler/test_clang",
        "compiler/test_control",
        "compiler/test_lowering",
        "compiler/test_whole_files",
        "emulator/test_correct_idioms",
        "emulator/test_grid_sync",
        "emulator/test_hardware",
        "emulator/test_hopper",
        "emulator/test_properties",
        "emulator/test_texture",
        "emulator/test_watching",
        "emulator/test_with_clang",
        "test_other_machines",
        "test_set_up",
        "test_structs",
        "triton_front_end/",
    ),
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(TESTS):
            for tier, starts in TIERS.items():
                if item.path.relative_to(TESTS).as_posix().startswith(starts):
                    item.add_marker(tier)


@pytest.fixture(scope="session", autouse=True)
def compilation_cache(request):
    """An entry is known by its source, the compiler's version, and our code that calls the compiler."""
    if not hasattr(request.config, "cache"):
        yield
        return
    folder, compile_ = request.config.cache.mkdir("compiled"), nvrtc._compile
    ours = [path for path in sorted(Path(nvrtc.__file__).parent.rglob("*")) if path.suffix in (".py", ".h")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in ours)).hexdigest()

    def cached(source, arch, instances):
        # A confined one is there to see what it can read, and the empty one loads the compiler for it.
        if source.is_confined or not source.text:
            return compile_(source, arch, instances)
        key = repr((digest, toolkit.version(), toolkit.include_folders(), source, arch, instances))
        entry = folder / hashlib.sha256(key.encode()).hexdigest()
        if not entry.exists():
            draft = entry.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(compile_(source, arch, instances)))
            draft.replace(entry)
        return pickle.loads(entry.read_bytes())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nvrtc, "_compile", cached)
        yield
