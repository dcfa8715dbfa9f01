import pytest
from PySide6.QtCore import QPoint, Qt

pytestmark = pytest.mark.engine


def timed_on(user, device):
    tab, before = user.window.diagnosis.layers, len(user.window.state().report.profiles)
    user.click(tab.profile_buttons[device])
    user.wait(lambda: not user.window.jobs.busy)
    assert len(user.window.state().report.profiles) == before + 1
    return tab.table.layers.rows


def test_layers_are_sorted_searched_and_totalled_by_type(open_window, qtbot):
    user = open_window("builtin:squeezenet")
    tab = user.open_pane("Layers")
    rows = list(timed_on(user, "CPU"))
    assert rows[0].time_ms == max(row.time_ms for row in rows)
    assert all(row.kernel and row.precision and "×" in row.shape for row in rows[:10])
    header = tab.table.horizontalHeader()
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(30, 8))
    assert tab.table.layers.rows == sorted(rows, key=lambda row: row.name)
    qtbot.keyClicks(tab.search, "CONVOL")
    convolutions = [row for row in rows if "convol" in f"{row.name} {row.type}".lower()]
    assert 0 < len(tab.table.layers.rows) == len(convolutions) < len(rows)
    user.click(tab.grouping.buttons["Types"])
    total = next(row for row in tab.table.layers.rows if row.name == "Convolution")
    of_type = [row.time_ms for row in rows if row.type == "Convolution"]
    assert (total.layers, total.time_ms) == (len(of_type), pytest.approx(sum(of_type)))


def test_the_layers_on_the_gpu_are_set_against_those_on_the_cpu(gpu, open_window):
    user = open_window()
    user.open_pane("Layers")
    timed_on(user, "CPU")
    rows = timed_on(user, "GPU")
    assert any(row.time_ms and row.other_ms for row in rows)
    assert "CPU: " in user.window.diagnosis.layers.heading.text()
    assert "GPU: " in user.window.diagnosis.layers.heading.text()
