"""Exploring the time charts, with the mouse and with the keys."""

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QApplication

from tests.reports import live_run

pytestmark = pytest.mark.engine
LEFT, PLAIN, SHIFT = (
    Qt.MouseButton.LeftButton,
    Qt.KeyboardModifier.NoModifier,
    Qt.KeyboardModifier.ShiftModifier,
)


@pytest.fixture
def user(open_window):
    user = open_window()
    user.given(live_run(100, 50), live_run(lambda t: 200 + t, 50, mode="async"))
    user.charts = user.window.live.charts
    return user


def place(charts, at_s):
    return QPoint(round(charts.x_of(at_s)), round(charts.boxes[1].geometry().center().y()))


def move(user, at_s):
    # pyqtgraph drops moves that follow each other too quickly.
    user.qtbot.wait(30)
    user.qtbot.mouseMove(user.charts.viewport(), place(user.charts, at_s))
    user.qtbot.wait(30)


def drag(user, from_s, to_s, modifier):
    view, start, end = user.charts.viewport(), place(user.charts, from_s), place(user.charts, to_s)
    for kind, at, button in (
        (QEvent.Type.MouseButtonPress, start, LEFT),
        (QEvent.Type.MouseMove, (start + end) / 2, Qt.MouseButton.NoButton),
        (QEvent.Type.MouseMove, end, Qt.MouseButton.NoButton),
        (QEvent.Type.MouseButtonRelease, end, LEFT),
    ):
        user.qtbot.wait(30)
        held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else LEFT
        event = QMouseEvent(
            kind, QPointF(at), QPointF(view.mapToGlobal(at)), button, held, modifier
        )
        QApplication.sendEvent(view, event)


def turn_wheel(charts, at_s, notches):
    at = QPointF(place(charts, at_s))
    event = QWheelEvent(
        at, QPointF(charts.viewport().mapToGlobal(at)), QPoint(), QPoint(0, 120 * notches),
        Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False,
    )  # fmt: skip
    QApplication.sendEvent(charts.viewport(), event)


def test_the_crosshair_gives_every_charts_value_at_one_moment(user):
    move(user, 20)
    move(user, 69.5)
    assert user.charts.readings() == {
        "Throughput, fps": "220",
        "Latency, ms": "median 4.55 · worst 9.09",
        "Memory, MiB": "RSS 120",
        "CPU use, cores": "1.50",
    }
    assert len({box.crosshair.value() for box in user.charts.boxes}) == 1
    move(user, 50.5)
    assert user.charts.readings()["Throughput, fps"] == "–"


def test_the_wheel_zooms_a_drag_moves_and_there_is_a_way_back(user):
    charts, back = user.charts, user.window.live.explorer.live_button
    assert not back.isVisible()
    turn_wheel(charts, 25, 5)
    start_s, end_s = charts.view
    assert 10 < start_s < 25 < end_s < 50
    assert all(box.viewRange()[0] == pytest.approx([start_s, end_s]) for box in charts.boxes)
    assert charts.boxes[0].top == 120
    drag(user, 30, 25, PLAIN)
    assert charts.view == pytest.approx((start_s + 5, end_s + 5), abs=0.2)
    user.click(back)
    assert (charts.view[0], charts.view[1] > 100, back.isVisible()) == (0, True, False)


def test_a_selected_range_has_figures_without_the_start_up(user):
    drag(user, 40.5, 59.5, SHIFT)
    # Ten seconds at 100 fps, one of compiling, and nine from 202 to 210.
    assert user.charts.readings()["Throughput, fps"] == "mean 150 (100 to 210)"
    assert user.charts.readings()["Memory, MiB"] == "RSS (102 to 150)"
    drag(user, 10.5, 19.5, SHIFT)
    assert user.charts.readings()["Memory, MiB"] == "RSS 111 → 120 (+9.0)"


def test_the_keys_do_all_that_the_mouse_does(user):
    charts, key = user.charts, Qt.Key
    user.window.live.explorer.setFocus()
    user.press(key.Key_Plus)
    assert charts.view == pytest.approx((50, 101))
    user.press(key.Key_PageUp)
    user.press(key.Key_PageUp)
    assert charts.view == pytest.approx((0, 51))
    for modifier in (PLAIN, PLAIN, SHIFT, SHIFT):
        user.press(key.Key_Left, modifier)
    assert charts.selection == pytest.approx((46.92, 48.96))
    user.press(key.Key_Return)
    assert user.window.live.tiles.fps.figure.text() == "100"
    user.press(key.Key_End)
    assert (charts.zoomed, charts.selection) == (None, None)
