"""The Cameras tab."""

from functools import partial

import pytest

from ovdiag import load_report
from ovdiag.features.capacity import tab as cameras
from ovdiag.gui.report_window import ReportWindow
from ovdiag.records.capacity import Capacity

pytestmark = pytest.mark.engine


def test_an_answer_is_found_pictured_and_opened_again(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(cameras, "Capacity", partial(Capacity, keeps_mode=True, confirm_s=1))
    user = open_window("builtin:squeezenet")
    window, tab = user.window, user.window.cameras
    user.wait(lambda: user.monitor.model)
    window.show_tab(tab)
    tab.cameras.setText("9999")
    user.click(tab.start_button)
    assert user.error().startswith("Cameras: ")
    tab.cameras.setText("4")
    tab.fps.setText("1000")
    user.click(tab.start_button)
    user.wait(lambda: not window.jobs.busy)
    assert tab.verdict.text().startswith("No: this box cannot take 4 cameras at 1000 fps,")
    assert "decoding and resizing are not counted" in tab.detail.text()

    picture = user.save(tmp_path / "cameras.png")
    assert load_report(picture).capacity.holds is False
    user.drop(picture)
    user.wait(lambda: window.findChild(ReportWindow))
    assert window.findChild(ReportWindow).current_tab().verdict.text() == tab.verdict.text()
