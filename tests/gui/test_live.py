import json
import random
import signal
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog

from ovdiag.gui.app import BugReporter
from ovdiag.gui.dialogs.more_settings import MoreSettings
from ovdiag.gui.state import preferences
from ovdiag.qt import theme
from ovdiag.qt.state import DIAGNOSE
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.records.finding import Evidence
from tests import models, reports, videos
from tests.support import engines, posix_only

pytestmark = pytest.mark.engine


def test_each_toggle_starts_a_labelled_run_and_shows_what_took_effect(gpu, open_window):
    user = open_window()
    assert user.start().effective.devices == ("GPU.0",)
    for toggle, choice, caption in [
        ("zero_copy", "On", "Host tensor, still copied (no USM)"),
        ("mode", "Async", "at once"),
        ("device", "CPU", "On CPU"),
        ("cache", "On", " in "),
    ]:
        user.flip(toggle, choice)
        user.wait_until_measuring()
        assert caption in getattr(user.sidebar, toggle).caption.full_text
    stretches = user.window.live.charts.series.stretches
    assert [stretch.label for stretch in stretches] == [
        "A  GPU, sync, copy", "B  zero-copy on", "C  async", "D  CPU", "E  cache on",
    ]  # fmt: skip
    assert all(s.start_s < s.steady_s < s.end_s for s in stretches)
    charts = user.window.live.charts
    before = charts.grab().toImage().copy(0, 0, charts.width(), 18)
    charts.show_runs(user.monitor.runs[:1], charts.colours)
    assert charts.grab().toImage().copy(before.rect()) != before, "the labels are not redrawn"
    assert user.sidebar.zero_copy.caption.text() == "Shared: frames are not copied"
    assert user.window.live.runs.cards["E"].lines[0].full_text.startswith("Start-up ")
    assert sum(user.window.live.histogram.bins.counts) > 0
    assert "CPU use, cores" in charts.readings()


def test_a_missing_gpu_is_disabled_with_the_reason(open_window):
    sidebar = open_window().sidebar
    assert not sidebar.device.choices.buttons["GPU"].isEnabled()
    assert sidebar.device.choices.buttons["CPU"].isChecked()
    assert sidebar.no_gpu.isVisible()
    assert "OpenCL" in sidebar.no_gpu.text()


def test_after_fifty_quick_flips_the_last_settings_win(open_window, qtbot):
    user, chance = open_window(), random.Random(1)
    user.start()
    choices = {"cache": ["Off", "On"], "zero_copy": ["Off", "On"], "mode": ["Sync", "Async"]}
    for _ in range(50):
        toggle = chance.choice(list(choices))
        choices[toggle].reverse()
        user.flip(toggle, choices[toggle][0])
        qtbot.wait(chance.choice([0, 5, 50, 250]))
    user.flip("device", "AUTO")
    run = user.wait_until_measuring()
    assert run.settings.cache == (choices["cache"][0] == "On")
    assert (run.effective.feed == "shared") == (choices["zero_copy"][0] == "On")
    assert (run.effective.requests > 1) == (choices["mode"][0] == "Async")
    assert len(engines()) == 1
    user.click(user.sidebar.start_button)
    user.wait(lambda: not engines() and user.monitor.phase is None)
    assert not any(run.error for run in user.monitor.runs)


@posix_only
@pytest.mark.parametrize(
    ("name", "complaint"), [("SIGKILL", "killed"), ("SIGBUS", "changed"), ("SIGSTOP", "suspended")]
)
def test_the_window_survives_its_engine(open_window, name, complaint):
    user = open_window()
    user.start()
    engines()[0].send_signal(getattr(signal, name))
    assert complaint in user.error()
    assert (engines(), user.sidebar.start_button.text()) == ([], "Start")
    user.start()
    assert [(bool(run.error), run.summary.fps > 0) for run in user.monitor.runs] == [
        (True, True),
        (False, True),
    ]


def test_a_failing_model_is_explained_with_details(open_window, tmp_path):
    user = open_window(models.fails_when_inferring(tmp_path))
    user.click(user.sidebar.start_button)
    assert user.error().startswith("Inference failed")
    assert user.window.notice.details_button.isVisible()


@pytest.mark.parametrize("how", ["stop", "close"])
def test_a_long_compile_shows_its_time_and_can_be_ended(gpu, monkeypatch, open_window, how):
    monkeypatch.setenv("POCL_KERNEL_CACHE", "0")
    user = open_window("builtin:squeezenet")
    user.click(user.sidebar.start_button)
    user.wait(lambda: user.window.live.tiles.fps.caption.text() == "Compiling… 1 s")
    if how == "stop":
        user.click(user.sidebar.start_button)
        user.wait(lambda: user.monitor.phase is None)
        assert user.window.live.tiles.fps.caption.text() == "stopped while starting"
        assert list(user.window.live.runs.cards) == ["A"]
    else:
        user.window.close()
        assert user.window.closed_cleanly
    assert engines() == []


def test_in_process_starts_no_child_and_says_what_rss_includes(open_window, qtbot):
    user = open_window(in_process="on")
    qtbot.keyClick(user.window, Qt.Key.Key_Space)
    user.wait_until_measuring()
    assert engines() == []
    assert user.window.live.tiles.memory.caption.text() == "includes the window"


def test_a_dropped_model_opens_and_is_remembered_with_the_toggles(open_window, tmp_path):
    user, xml = open_window(), models.convolution(tmp_path, "R&D")
    user.drop(xml.with_suffix(".bin"), xml)
    user.wait(lambda: user.sidebar.model_name.full_text == "R&D.xml")
    user.flip("mode", "Async")
    user.window.close()
    again = open_window(None)
    assert (again.monitor.settings.model, again.monitor.settings.mode) == (str(xml), "async")
    again.sidebar.model_menu.aboutToShow.emit()
    assert "R&&D.xml" in [action.text() for action in again.sidebar.model_menu.actions()]


def test_a_bad_file_is_explained_and_the_run_goes_on(open_window, tmp_path, monkeypatch):
    user, empty = open_window(), tmp_path / "empty.onnx"
    empty.touch()
    user.start()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(empty), ""))
    user.window.browse()
    assert user.error() == "empty.onnx is empty."
    assert (user.monitor.running, user.monitor.settings.model) == (True, "builtin:tiny")


def test_more_settings_refuses_a_bad_value_and_applies_a_good_one(open_window, qtbot):
    user = open_window()
    user.click(user.sidebar.more_button)
    dialog = user.window.findChild(MoreSettings)
    qtbot.keyClicks(dialog.lines["batch"], "4x")
    user.click(dialog.apply_button)
    assert "batch: '4x' is not a whole number" in dialog.message.text()
    qtbot.keyClick(dialog.lines["batch"], Qt.Key.Key_Backspace)
    user.click(dialog.apply_button)
    assert (user.start().effective.batch, user.sidebar.further.text()) == (4, "batch 4")


def test_screenshot_and_report_are_saved(open_window, home, tmp_path):
    user = open_window()
    user.start()
    picture = user.saved(user.window.screenshot_button)
    assert picture.parent == home
    assert QImage(str(picture)).size() == QApplication.clipboard().image().size()
    assert QImage(str(picture)).width() >= user.window.width()
    user.save(tmp_path / "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["runs"][0]["summary"]["fps"] > 0


@pytest.mark.parametrize("text", ["{", '{"format": 99}', '{"settings": {"mode": "both"}}'])
def test_unreadable_preferences_are_set_aside(text):
    preferences.save(preferences.Preferences())
    (path,) = preferences.config_folder().iterdir()
    path.write_text(text)
    # Names stay hidden if the file cannot say otherwise.
    assert preferences.load() == preferences.Preferences(hide_names=text == "{")
    assert path.with_suffix(".unreadable").read_text() == text


def test_an_unexpected_error_on_the_worker_gives_a_report_to_copy(open_window, monkeypatch, home):
    def fail(cancel):
        raise KeyError(str(home))

    user = open_window()
    monkeypatch.setattr(sys, "excepthook", BugReporter(user.window).report)
    user.monitor.measurer.submit(fail)
    user.wait(lambda: user.window.findChild(TextDialog))
    user.click(user.window.findChild(TextDialog).copy_button)
    assert "KeyError: '~'" in QApplication.clipboard().text()
    assert user.start().summary.fps > 0


def test_every_tab_fits_a_full_hd_screen_at_200_percent(open_window):
    user = open_window()
    window = user.window
    # With advice and with more to do, every button shows.
    report = reports.stored("h100-copy-bound")
    unfinished = replace(report.diagnosis, evidence=(Evidence("batch", needs_s=100),))
    window.jobs._keep(DIAGNOSE, replace(report, diagnosis=unfinished))
    user.start()
    window.resize(960, 520)
    for index in range(window.tab_bar.count()):
        window.tab_bar.setCurrentIndex(index)
        user.qtbot.wait(50)
        user.qtbot.waitUntil(lambda: window.page.size() == window.size())
    user.click(user.sidebar.subject.buttons["Program"])
    user.qtbot.wait(50)
    user.qtbot.waitUntil(lambda: window.page.size() == window.size())


def test_a_new_theme_reaches_the_tabs_that_were_hidden(open_window):
    user = open_window()
    window = user.window
    window.set_theme("light")
    user.wait(lambda: theme.LIGHT.page in window.styleSheet() and window.updatesEnabled())
    window.show_tab(window.matrix)
    user.wait(window.matrix.isVisible)
    assert window.matrix.verdict.palette().windowText().color().name() == theme.LIGHT.text
    assert window.grab().toImage().pixelColor(800, 500).name() == theme.LIGHT.page


def test_tuning_stays_with_its_model_and_a_video_follows_only_to_one_that_takes_it(
    open_window, tmp_path
):
    user = open_window(source=str(videos.write_clip(tmp_path / "a.mp4")), threads="1")
    monitor = user.window.monitor
    user.drop(pictures := models.convolution(tmp_path))
    user.wait(lambda: monitor.settings.model == str(pictures))
    assert (monitor.settings.threads, Path(monitor.settings.source).name) == (None, "a.mp4")
    user.drop(numbers := models.onnx_relu(tmp_path))
    user.wait(lambda: monitor.settings.model == str(numbers))
    assert monitor.settings.source is None
    user.start()
