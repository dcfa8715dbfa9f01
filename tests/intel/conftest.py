"""Intel's real driver, on chips that compute nothing. Outputs are garbage, and speed is planted."""

import functools
import json
import os
import subprocess
import sys

import pytest

from tests.support import OVDIAG, ROOT, require

NULLGPU = ROOT / "tests/nullgpu/nullgpu"


@functools.cache
def _why_not(suite):
    if sys.platform != "linux":
        return "Intel's driver is tested only on Linux"
    done = subprocess.run([NULLGPU, "--suite", suite, "true"], capture_output=True, text=True)
    return done.returncode and (done.stderr or "nullgpu does not start")


class Intel:
    def run(self, *command, chip="adln", suite="sid", **variables):
        """Runs any command on the chip. Keywords in capitals are environment variables."""
        require(not _why_not(suite), _why_not(suite))
        words = [NULLGPU, "--chip", chip, "--suite", suite, *command]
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
