import pytest

from gpubook.gpu import device
from gpubook.ops import target

# Few SMs, so that small sizes have several waves and shared tiles.
TARGETS = {
    "t4": target.Target("sm_75", 4, 64 * 1024),
    "ampere": target.EMULATED,
    "hopper": target.H100._replace(sms=6),
}


@pytest.fixture
def plan_for(monkeypatch):
    """Makes the ops choose as for another GPU. Their kernels run on this one, or on the emulator."""

    def choose(name):
        if (gpu := device.current()) and name != "t4" and gpu.arch == "sm_75":
            pytest.skip("needs a newer GPU")
        if gpu and name == "hopper" and gpu.arch != "sm_90":
            pytest.skip("needs Hopper")
        monkeypatch.setattr(target, "current", lambda: TARGETS[name])

    return choose
