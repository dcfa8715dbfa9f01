"""The longest that the UI thread does not answer, in each operation, with a day of data loaded."""

import argparse
import itertools
import statistics
import time
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog

from ovdiag.gui.dialogs.guide import GuideDialog
from ovdiag.gui.dialogs.preview import PreviewDialog
from ovdiag.gui.report_window import ReportWindow
from ovdiag.qt.state import DIAGNOSE
from tests.benchmarks.common import spread
from tests.benchmarks.driver import current_run, main_window, wait, wait_until
from tests.benchmarks.long_run import DAY_S, simulated
from tests.reports import stored

ROUNDS = 3


def longest_stall_ms(action, done=lambda: True):
    """A timer asks for the thread every 5 ms. The longest gap between its calls is the stall."""
    ticks, timer = [time.perf_counter()], QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()
    QTimer.singleShot(0, action)
    wait(0.6)
    wait_until(done)
    timer.stop()
    return 1000 * max(b - a for a, b in itertools.pairwise(ticks))


def cores_while_charting(monitor):
    monitor.start()
    wait(3)
    begun_s = time.process_time()
    wait(10)
    spent_s = time.process_time() - begun_s
    monitor.stop()
    wait(1)
    return spent_s / 10


def diagnosis_of(settings):
    report = stored("h100-resnet50")
    return replace(report, diagnosis=replace(report.diagnosis, settings=settings))


def explore(explorer):
    """Zooms from the whole day to seconds and back, with the crosshair and a selection."""
    keys = [Qt.Key.Key_Plus, Qt.Key.Key_Left, Qt.Key.Key_PageUp] * 14 + [Qt.Key.Key_Minus] * 14
    for key in [*keys, Qt.Key.Key_End]:
        QTest.keyClick(explorer, key, Qt.KeyboardModifier.ShiftModifier)
        wait(0.03)


def operations(window):
    """Each name with what starts it, and perhaps what shows that it is over."""
    home, monitor = Path.home(), window.monitor

    def saving(name, start):
        for old in home.glob("*.*"):
            old.unlink()
        return f"save {name}", start, lambda: any(home.glob("[!.]*.*"))

    yield (
        "start",
        monitor.start,
        lambda: current_run(monitor) and (current_run(monitor).summary.seconds or 0) > 6,
    )
    yield "toggle", lambda: monitor.choose("zero-copy", str(not monitor.settings.zero_copy))
    explored = []
    yield "zoom", lambda: explored.append(explore(window.live.explorer)), lambda: explored
    yield "stop", monitor.stop
    for index in [*range(1, window.tab_bar.count()), 0]:
        yield (
            f"tab {window.tab_bar.tabText(index)}",
            lambda i=index: window.tab_bar.setCurrentIndex(i),
        )
    for size in ((1024, 700), (1366, 740)):
        yield "resize", lambda size=size: window.resize(*size)
    for name in ("light", "dark"):
        yield "theme", lambda name=name: window.set_theme(name)
    for button in (window.sidebar.more_button, window.sidebar.inputs_button):
        yield "dialog", button.click
        window.findChild(QDialog).close()
    yield "guide", window.show_guide
    window.findChild(GuideDialog).close()
    yield "preview", window.save_report, lambda: not window.findChild(PreviewDialog).image.isNull()
    window.findChild(PreviewDialog).close()
    yield "copy Markdown", window.copy_markdown
    for suffix in (".md", ".csv", ".json", ".png"):
        yield saving(suffix, lambda suffix=suffix: window.save_as(home / f"report{suffix}"))
    yield saving("screenshot", window.take_screenshot)
    yield (
        "open",
        lambda: window.open_files(list(home.glob("*.png"))),
        lambda: window.findChild(ReportWindow),
    )
    yield "close it", lambda: window.findChild(ReportWindow).close()
    yield "clear", window.clear


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stretches", type=int, default=24, help="into how many the day is split")
    stretches = parser.parse_args().stretches
    part, stalls, cores = simulated(DAY_S / stretches), {}, []
    with main_window("builtin:squeezenet") as window:
        for _ in range(ROUNDS):
            window.jobs._keep(DIAGNOSE, diagnosis_of(window.monitor.settings))
            for _ in range(stretches):
                run = replace(
                    part,
                    settings=window.monitor.full_settings,
                    samples=tuple(map(replace, part.samples)),
                )
                window.monitor.live_runs.add(run)
                window.monitor.live_runs.update_last(run, has_ended=True)
                window.monitor.changed.emit()
                wait(0.05)
            cores.append(cores_while_charting(window.monitor))
            longest = {}
            for name, *steps in operations(window):
                longest[name] = max(longest.get(name, 0), longest_stall_ms(*steps))
            for name, ms in longest.items():
                stalls.setdefault(name, []).append(ms)
    print(f"window's CPU while charting: {spread((100 * each for each in cores), 1)} % of a core")
    for name, times in stalls.items():
        print(f"{name:16}{statistics.median(times):5.0f} ms, at worst {max(times):.0f}")


if __name__ == "__main__":
    main()
