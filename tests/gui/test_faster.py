"""The Faster tab."""

from dataclasses import replace
from unittest import mock

import openvino as ov
import pytest
from PySide6.QtWidgets import QFileDialog

from ovdiag import load_report
from ovdiag.gui.report_window import ReportWindow
from tests import models

pytestmark = pytest.mark.engine


def test_a_plan_is_found_saved_pictured_and_opened_again(open_window, tmp_path):
    user = open_window(models.classifier(tmp_path, (1, 3, 96, 96)))
    window, tab = user.window, user.window.faster
    tab.optimize_asked.disconnect()
    tab.optimize_asked.connect(
        lambda asked: window.jobs.optimize(replace(asked, only=("input-size",)))
    )
    user.wait(lambda: user.monitor.model)
    window.show_tab(tab)
    tab.target.setText("fast")
    user.click(tab.start_button)
    assert user.error().startswith("Target fps: ")
    tab.target.setText("90000")
    stages = []
    window.jobs.progressed.connect(lambda: stages.append(window.jobs.stage))
    user.click(tab.start_button)
    user.wait(lambda: not window.jobs.busy)
    assert tab.verdict.text().startswith("No plan reaches 90000 fps. The fastest is ")
    assert any(stage.startswith("Confirming the plan: shrink the input") for stage in stages)
    assert not any("input-size" in stage for stage in stages)
    assert "were not compared" in tab.alerts.text()

    with mock.patch.object(
        QFileDialog, "getSaveFileName", return_value=(str(tmp_path / "b.xml"), "")
    ):
        user.click(tab.save_button)
    user.wait(lambda: not window.jobs.busy)
    assert tab.saved.text().startswith("Saved b.xml")
    assert ov.Core().read_model(tmp_path / "b.xml").input().shape[-1] < 96

    picture = user.save(tmp_path / "plan.png")
    assert "'b.xml'" in load_report(picture).plan.fix.python
    user.drop(picture)
    user.wait(lambda: window.findChild(ReportWindow))
    assert window.findChild(ReportWindow).current_tab().verdict.text() == tab.verdict.text()
