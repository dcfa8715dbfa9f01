"""Cameras on Intel's driver, where a frame's time is planted."""

import pytest


@pytest.mark.alone
def test_the_count_is_the_arithmetic_one_and_the_gpu_is_named(intel):
    # 80 ms a frame is 12.5 fps: two cameras at 5 fps, with room to spare and none for a third.
    words = ("capacity", "builtin:tiny", "--fps", 5, "--mode", "sync", "--seconds", 3)
    found = intel.report(*words, NULLGPU_SUBMIT_US=80_000)["capacity"]
    assert (found["most_cameras"], found["limit"]) == (2, "device")
