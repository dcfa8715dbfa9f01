"""The changes in the Diagnose tab."""

from unittest import mock

import openvino as ov
import pytest
from PySide6.QtWidgets import QFileDialog, QLabel

from ovdiag import load_report
from ovdiag.gui.dialogs.pixels import PixelsDialog
from ovdiag.gui.report_window import ReportWindow
from tests import models, videos
from tests.optimizing import try_only

pytestmark = pytest.mark.engine


def asked_about_pixels(user):
    (dialog,) = (each for each in user.window.findChildren(PixelsDialog) if each.isVisible())
    return dialog


def test_pixels_are_asked_and_a_ticked_change_is_saved_pictured_and_opened_again(
    open_window, tmp_path, monkeypatch, all_faster
):
    frames = [videos.tinted(step) for step in range(12)]
    video = videos.write_frames(tmp_path / "few.mkv", frames)
    user = open_window(models.names_the_colour(tmp_path), source=str(video))
    window, tab = user.window, user.open_pane("Changes")
    try_only(monkeypatch, "input-size")
    user.wait(lambda: user.monitor.model)
    tab.target.setText("fast")
    user.click(tab.start_button)
    assert user.error().startswith("Target fps: ")
    tab.target.setText("90000")
    stages = []
    window.jobs.progressed.connect(lambda: stages.append(window.jobs.stage))
    user.click(tab.start_button)

    dialog = asked_about_pixels(user)
    assert (window.jobs.busy, dialog.use_button.isEnabled()) == (None, False)
    user.click(dialog.values.buttons["YOLO"])
    user.wait(lambda: dialog.answers[0].full_text)
    assert {each.full_text[:7] for each in dialog.answers} <= {"class 0", "class 1", "class 2"}
    user.click(dialog.use_button)
    user.wait(lambda: not window.jobs.busy)
    assert tab.verdict.text().startswith("No plan reaches 90000 fps with proven answers.")
    assert "Only 8 frames could judge it" in tab.details.text()
    assert not tab.save_button.isVisible()

    for place in (0, 2):
        tab.ticks[place].click()
    assert [place for place, tick in tab.ticks.items() if tick.isChecked()] == [2]
    assert tab.verdict.text() == "Your ticks are not the plan that was tested."
    stages.clear()
    with mock.patch.object(
        QFileDialog, "getSaveFileName", return_value=(str(tmp_path / "b.xml"), "")
    ):
        user.click(tab.save_button)
    user.wait(lambda: not window.jobs.busy)
    assert stages == ["Putting your choice together", "Saving the model"]
    assert "The plan is not proven to keep the answers." in tab.alerts.text()
    assert tab.advice.text().startswith("Saved b.xml")
    assert ov.Core().read_model(tmp_path / "b.xml").input().shape[-1] == 32

    picture = user.save(tmp_path / "plan.png")
    assert "'b.xml'" in load_report(picture).plan.fix.python
    user.drop(picture)
    user.wait(lambda: window.findChild(ReportWindow))
    assert window.findChild(ReportWindow).current_tab().verdict.text() == tab.verdict.text()
    user.click(tab.timing_button)
    user.wait(lambda: not window.jobs.busy)
    assert "Confirming the plan: shrink the input to 32×32" in stages
    assert not any("input-size" in stage for stage in stages)


def test_a_change_that_the_diagnosis_has_timed_is_listed_and_not_timed_again(
    open_window, monkeypatch
):
    user = open_window("builtin:copy-bound", precision="f32")
    jobs, tab = user.window.jobs, user.open_pane("Changes")
    try_only(monkeypatch, "zero-copy")
    jobs.diagnose(["zero-copy"])
    user.wait(lambda: not jobs.busy)
    assert "Share the input array" in [line.text() for line in tab.findChildren(QLabel)]
    user.click(tab.start_button)
    user.wait(lambda: not jobs.busy)
    (option,) = user.window.state().results["optimize"].options
    assert option.speedup in [each.throughput.speedup for each in jobs.diagnosed.comparisons]
    assert tab.ticks[0].isChecked()


def test_diagnose_asks_once_and_takes_a_model_cards_numbers(open_window, tmp_path, monkeypatch):
    user = open_window(models.finds_red(tmp_path), source=str(videos.red_squares(tmp_path, 6)))
    monkeypatch.setattr(user.window.jobs, "diagnose", diagnose := mock.Mock())
    user.wait(lambda: user.monitor.model)
    user.click(user.sidebar.diagnose_button)
    dialog = asked_about_pixels(user)
    user.click(dialog.values.buttons["Other"])
    dialog.mean.setText("0.485, 0.456, 0.406")
    dialog.scale.setText("58.4")
    user.click(dialog.use_button)
    assert "Give both for the same range" in dialog.message.text()
    dialog.scale.setText("0.229, 0.224, 0.225")
    dialog.refresh()
    assert dialog.caption.text().startswith("BGR, less 123.7 116.3 103.5, divided by 58.4")
    assert diagnose.call_count == 0

    user.click(dialog.unknown_button)
    user.click(user.sidebar.diagnose_button)
    assert (diagnose.call_count, user.monitor.settings.mean) == (2, None)
