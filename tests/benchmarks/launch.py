"""From launch to the window, for the bundles in dist/, and from Start to the first point."""

import os
import time

from ovdiag.qt.charts.series import FPS
from tests.benchmarks.common import own_home, spread
from tests.benchmarks.driver import main_window, wait, wait_until
from tests.bundles.check import built, run, seconds_to_window

ROUNDS = 7


def launches():
    with own_home() as folder:
        tar, single = built("*.tar.gz"), built("*-linux-x86_64")
        run("tar", "-xzf", tar, "--strip-components=1", "-C", folder)
        programs = {tar: folder / "ovdiag", single: single}
        rounds = [
            [seconds_to_window([path], os.environ) for path in programs.values()]
            for _ in range(ROUNDS)
        ]
    for download, times in zip(programs, zip(*rounds, strict=True), strict=True):
        print(f"{download.stat().st_size / 1e6:4.0f} MB  {spread(times)} s  {download.name}")


def seconds_to_first_point(window):
    """Until a throughput is drawn. Memory is drawn sooner."""
    charts, begun = window.live.charts, time.monotonic()
    window.sidebar.start_button.click()
    wait_until(lambda: charts.series.highest(FPS) > 0)
    took_s = time.monotonic() - begun
    window.sidebar.start_button.click()
    wait(0.5)
    window.monitor.clear()
    return took_s


if __name__ == "__main__":
    launches()
    with main_window("builtin:squeezenet") as window:
        times = [seconds_to_first_point(window) for _ in range(ROUNDS)]
    print(f"Start to the first point: {spread(times)} s")
