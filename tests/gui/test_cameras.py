"""The Cameras tab."""

import pytest

from ovdiag import load_report
from ovdiag.features.capacity import request
from ovdiag.gui.report_window import ReportWindow
from ovdiag.records.capacity import Capacity

pytestmark = pytest.mark.engine
QUICKLY = {"keeps_mode": True, "confirm_s": 1}


def test_an_answer_is_found_pictured_and_opened_again(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(request, "Capacity", lambda *a, **k: Capacity(*a, **k | QUICKLY))
    user = open_window("builtin:squeezenet")
    window, tab = user.window, user.window.cameras
    user.wait(lambda: user.monitor.model)
    window.show_tab(tab)
    tab.fields["cameras"].setText("9999")
    user.click(tab.start_button)
    assert user.error().startswith("Cameras: ")
    tab.fields["cameras"].setText("4")
    tab.fields["fps"].setText("1000")
    user.click(tab.start_button)
    user.wait(lambda: not window.jobs.busy)
    assert tab.verdict.text().startswith("No: this box cannot take 4 cameras at 1000 fps,")
    assert not tab.details.isVisible()
    user.click(tab.details_button)
    assert tab.details.isVisible()
    assert "decoding and resizing are not counted" in tab.details.text()

    picture = user.save(tmp_path / "cameras.png")
    assert load_report(picture).capacity.holds is False
    user.drop(picture)
    user.wait(lambda: window.findChild(ReportWindow))
    assert window.findChild(ReportWindow).current_tab().verdict.text() == tab.verdict.text()
