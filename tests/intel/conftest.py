"""Intel's real driver, on chips that compute nothing. Outputs are garbage, and speed is planted."""

import functools
import json
import os
import subprocess
import sys

import pytest

from tests import videos
from tests.support import OVDIAG, ROOT, require

NULLGPU = ROOT / "tests/nullgpu/nullgpu"


@functools.cache
def _why_not(suite, *flags):
    if sys.platform != "linux":
        return "Intel's driver is tested only on Linux"
    words = [NULLGPU, "--suite", suite, *flags, "true"]
    done = subprocess.run(words, capture_output=True, text=True)
    return done.returncode and (done.stderr or "nullgpu does not start")


class Intel:
    def __init__(self, *flags):
        self.flags = flags

    def run(self, *command, chip="adln", suite="sid", **variables):
        """Runs any command on the chip. Keywords in capitals are environment variables."""
        require(not _why_not(suite, *self.flags), _why_not(suite, *self.flags))
        words = [NULLGPU, "--chip", chip, "--suite", suite, *self.flags, *command]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        return subprocess.run(
            [*map(str, words)], capture_output=True, text=True, cwd=ROOT, env=environment
        )

    def report(self, *words, **options):
        done = self.run(*OVDIAG, *words, "--json", "-", **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def findings(self, *words, **options):
        return {each["id"]: each for each in self.report(*words, **options)["findings"]}


@pytest.fixture
def intel():
    return Intel()


@pytest.fixture
def media():
    """With a video engine, the media driver and the kernel's counters."""
    return Intel("--media", "--counters")


@pytest.fixture
def clip(tmp_path):
    return videos.write_clip(tmp_path / "clip.mp4")
