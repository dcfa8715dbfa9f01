"""Peak memory of a matrix, ovdiag and its engine together, as it grows tenfold."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks import common  # noqa: F401  (turns the analytics off)


def peak_mib(models, iterations):
    words = [
        "matrix",
        *models,
        "--devices",
        "CPU",
        "--rounds",
        "1",
        "--iterations",
        str(iterations),
    ]
    command = [sys.executable, "-m", "ovdiag", *words, "--csv", os.devnull]
    process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children()]
            # A child that has not yet started its own program shows its parent's memory.
            own = [
                each for each in family if each is process or "engine" in "".join(each.cmdline())
            ]
            peak = max(peak, sum(each.memory_info().rss for each in own))
        time.sleep(0.02)
    assert process.returncode == 0
    return peak / 2**20


if __name__ == "__main__":
    from tests.models import convolution

    with tempfile.TemporaryDirectory() as folder:
        # Or the peak is that of listing the GPU drivers, which is brief and hides the matrix's own.
        os.environ["OCL_ICD_VENDORS"] = folder
        paths = [convolution(Path(folder), f"m{index}", (1, 3, 64, 64)) for index in range(20)]
        for name, large in (("iterations", (paths[:2], 30_000)), ("models", (paths, 3000))):
            small_mib, large_mib = peak_mib(paths[:2], 3000), peak_mib(*large)
            ratio = large_mib / small_mib
            print(f"ten times the {name}: {small_mib:.0f} to {large_mib:.0f} MiB, {ratio:.2f}")
