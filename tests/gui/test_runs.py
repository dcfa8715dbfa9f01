"""The runs of the Live tab, and the keys, tips and guide around them."""

import re
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut

from ovdiag.gui.dialogs.guide import GuideDialog
from ovdiag.qt.widgets.basics import Segmented
from ovdiag.qt.widgets.tiles import Tile
from ovdiag.storage import history
from ovdiag.storage.reading import load_report
from tests import models
from tests.reports import live_run

pytestmark = pytest.mark.engine


def test_the_baseline_stays_in_view_and_can_be_chosen(open_window):
    user = open_window()
    live = user.window.live
    user.given(*(live_run(100 + 10 * index) for index in range(12)))
    assert list(live.runs.cards) == ["A", "J", "K", "L"]
    assert live.runs.cards["L"].lines[0].full_text == "5% faster than K"
    assert live.conclusion.text() == "Run L is 2.1× faster than run A (100 → 210 fps)."
    user.click(live.runs.earlier_button)
    assert list(live.runs.cards) == ["A", "G", "H", "I"]
    live.runs.setFocus()
    user.press(Qt.Key.Key_B)
    user.click(live.runs.later_button)
    user.click(live.runs.cards["L"])
    assert list(live.runs.cards) == ["G", "J", "K", "L"]
    assert live.conclusion.text() == "Run L is 31% faster than run G (160 → 210 fps)."


def test_a_deleted_run_can_be_put_back_and_a_fresh_start_keeps_the_history(open_window):
    user = open_window()
    live = user.window.live
    user.given(
        live_run(100), live_run(150, mode="async"), live_run(300, mode="async", feed="zero-copy")
    )
    user.click(live.runs.cards["B"])
    live.runs.setFocus()
    user.press(Qt.Key.Key_Delete)
    assert [s.label for s in live.charts.series.stretches][1:] == ["C  zero-copy on, async"]
    assert live.runs.cards["C"].lines[0].full_text == "3.0× faster than A"
    user.click(user.window.notice.offer_button)
    assert list(live.runs.cards) == ["A", "B", "C"]
    user.click(live.afresh_button)
    assert (user.monitor.runs, live.tiles.fps.figure.text()) == ([], "–")
    user.wait(lambda: [len(load_report(e.path).runs) for e in history.entries()] == [3])


def test_figures_stay_with_their_model(open_window, tmp_path):
    user = open_window()
    live = user.window.live
    user.given(live_run(123))
    user.drop(models.convolution(tmp_path))
    user.wait(lambda: user.sidebar.model_name.full_text == "conv.xml")
    assert (live.subject.full_text[:8], live.tiles.fps.figure.text()) == ("conv.xml", "–")
    user.start()
    saved = load_report(user.save(tmp_path / "r.json"))
    assert [run.letter for run in saved.runs] == ["B"]
    assert (live.conclusion.text(), live.runs.cards["B"].lines[0].full_text[:8]) == ("", "Latency ")
    user.click(live.runs.cards["A"])
    assert ("builtin:tiny" in live.subject.full_text, live.tiles.fps.figure.text()) == (True, "123")


def test_a_swinging_run_is_not_called_steady(open_window):
    user = open_window()
    live = user.window.live
    user.given(live_run(lambda t: 50 + 50 * (t % 2)))
    live.show_state(replace(user.window.state(), phase="steady"))
    assert live.alerts.isVisible()
    assert live.alerts.text() == "The speed swings between 50 fps and 100 fps."
    assert live.tiles.fps.caption.text().startswith("unsteady")
    assert live.runs.cards["A"].change.full_text.startswith("Unsteady")


def test_a_paced_video_fits_a_small_screen_and_its_drops_are_an_alert(open_window):
    user = open_window("builtin:resnet50", source="builtin:clip", rate="900")
    window = user.window
    window.resize(1024, 600)
    user.start()
    user.wait(lambda: "of the frames are dropped." in window.live.alerts.text())
    user.qtbot.wait(50)
    assert window.page.size() == window.size()
    assert min(box.geometry().height() for box in window.live.charts.boxes) >= 48


def test_space_never_changes_a_setting_and_arrows_do(open_window):
    user = open_window(mode="async")
    user.sidebar.zero_copy.choices.setFocus()
    user.press(Qt.Key.Key_Tab)
    assert user.window.focusWidget() is user.sidebar.mode.choices
    user.press(Qt.Key.Key_Space)
    assert (user.monitor.settings.mode, user.monitor.running) == ("async", True)
    user.press(Qt.Key.Key_Left)
    assert user.monitor.settings.mode == "sync"
    user.sidebar.diagnose_button.setFocus()
    user.press(Qt.Key.Key_Space)
    assert (user.window.jobs.busy, user.monitor.running) == (None, False)


def test_the_toggles_hold_still(open_window):
    user = open_window()
    toggles = user.sidebar.findChildren(Segmented)
    places = [toggle.mapTo(user.window, toggle.pos()) for toggle in toggles]
    user.flip("cache", "On")
    user.start()
    user.sidebar.cache.caption.show_text("long " * 50)
    user.qtbot.wait(20)
    assert [toggle.mapTo(user.window, toggle.pos()) for toggle in toggles] == places


def test_each_toggle_and_tile_has_a_tip_and_the_guide_names_every_key(open_window):
    user = open_window()
    toggles = (user.sidebar.device, user.sidebar.cache, user.sidebar.zero_copy, user.sidebar.mode)
    assert all(len(each.toolTip()) > 40 for each in (*toggles, *user.window.findChildren(Tile)))
    user.click(user.sidebar.guide_button)
    guide = user.window.findChild(GuideDialog).text.toPlainText()
    keys = {each.key().toString() for each in user.window.findChildren(QShortcut)}
    assert {key for key in keys if key not in guide and not re.fullmatch(r"Ctrl\+\d", key)} == set()
