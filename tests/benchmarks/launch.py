"""Size of each Linux bundle in dist/, and the time from launch until its window is mapped."""

import statistics
import tempfile
from pathlib import Path

from tests.bundles.check import built, display, run, seconds_to_window

ROUNDS = 5

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, display() as environment:
        tar, deb, single = built("*.tar.gz"), built("*.deb"), built("*-linux-x86_64")
        run("tar", "-xzf", tar, "--strip-components=1", "-C", folder)
        run("dpkg-deb", "--extract", deb, Path(folder, "deb"))
        programs = {tar: f"{folder}/ovdiag", deb: f"{folder}/deb/opt/ovdiag/ovdiag", single: single}
        rounds = [
            [
                seconds_to_window([path], environment | {"HOME": folder})
                for path in programs.values()
            ]
            for _ in range(ROUNDS)
        ]
    for download, times in zip(programs, zip(*rounds, strict=True), strict=True):
        spread = f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
        print(f"{download.stat().st_size / 1e6:4.0f} MB  {spread}  {download.name}")
