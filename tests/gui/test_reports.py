import json
import subprocess
from unittest import mock

import pytest
from hypothesis import HealthCheck, given, settings
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

import ovdiag
from ovdiag.features.compare.view import sides_to_compare
from ovdiag.gui.report_window import ReportWindow
from ovdiag.gui.saving.card import Drawing, Form, card_png
from ovdiag.gui.saving.picture import WIDTH_PX
from ovdiag.qt import theme
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import Settings
from ovdiag.storage import history
from ovdiag.storage.json_format import to_json
from tests import models, reports, support
from tests.support import OVDIAG, ROOT, wait_for

pytestmark = pytest.mark.engine


def texts(widget):
    return [label.text() for label in widget.findChildren(QLabel) if label.isVisibleTo(widget)]


def viewer(user, count=1):
    user.wait(lambda: len(user.window.findChildren(ReportWindow)) == count)
    user.wait(user.window.findChildren(ReportWindow)[-1].isVisible)
    return user.window.findChildren(ReportWindow)[-1]


@pytest.mark.parametrize("is_long", [False, True])
def test_the_picture_names_the_verdict_model_device_driver_versions_and_date(qapp, is_long):
    theme.apply("dark")
    report = reports.stored("h100-copy-bound")
    card = Drawing(report, Form(is_long)).finish().card
    said = " ".join(texts(card))
    for fact in (report.diagnosis.verdict, report.findings[1].title, "builtin:copy-bound", "GPU.0",
                 report.machine.gpus[0].driver, "OpenVINO 2026", report.created[:10]):  # fmt: skip
        assert fact in said
    wrapped = [label for label in card.findChildren(QLabel) if label.wordWrap()]
    assert all(label.height() >= label.heightForWidth(label.width()) for label in wrapped)
    assert is_long or card.height() <= card.width() == WIDTH_PX


def test_the_preview_follows_each_choice_and_is_what_is_saved(open_window, home, tmp_path):
    user = open_window(models.convolution(home, "gizmo_net"))
    user.start()
    dialog = user.preview()
    short = dialog.image
    user.tick(dialog, "Hide model and layer names")
    assert dialog.image != short
    user.tick(dialog, "This box in full")
    assert dialog.image.height() > short.height()
    shown = dialog.image
    with mock.patch.object(
        QFileDialog, "getSaveFileName", return_value=(str(tmp_path / "a.png"), "")
    ):
        path = user.saved(dialog.save_button)
    assert QImage(str(path)).constBits().tobytes() == shown.constBits().tobytes()
    assert "gizmo" not in to_json(ovdiag.load_report(path))


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(reports.any_report)
def test_any_report_can_be_drawn(qapp, tmp_path, report):
    for is_long in (True, False):
        (tmp_path / "card.png").write_bytes(card_png(report, is_long))
        assert ovdiag.load_report(tmp_path / "card.png") == report
    image = QImage(str(tmp_path / "card.png"))
    assert image.width() >= max(WIDTH_PX, image.height())


def test_a_screenshot_brings_back_its_charts_and_can_be_repeated(open_window, home):
    user = open_window(mode="async")
    user.start()
    picture = user.saved(user.window.screenshot_button)
    user.flip("mode", "Sync")
    user.drop(picture)
    saved = viewer(user)
    assert [s.label for s in saved.current_tab().charts.series.stretches] == ["A  CPU, async, copy"]
    user.click(saved.repeat_button)
    assert user.wait_until_measuring().settings.mode == "async"


def test_repeating_leaves_out_what_is_unsafe_and_finds_the_model_beside(open_window, tmp_path):
    user, model, trap = open_window(), models.convolution(tmp_path), tmp_path / "trap"
    theirs = Settings(r"C:\x\conv.xml", "GPU", True, str(trap), properties={"CACHE_DIR": str(trap)})
    (tmp_path / "r.json").write_text(to_json(Report(runs=(Run(theirs),))))
    user.drop(tmp_path / "r.json")
    user.click(viewer(user).repeat_button)
    assert user.wait_until_measuring().settings.model == str(model)
    assert not trap.exists()
    assert "cache folder" in user.error()
    assert "It runs on CPU instead" in user.error()


def test_a_diagnosis_from_another_box_opens_and_takes_a_second_beside_it(open_window, tmp_path):
    user = open_window()
    (tmp_path / "lab.json").write_bytes(reports.stored_bytes("h100-resnet50"))
    user.drop(tmp_path / "lab.json")
    saved = viewer(user)
    assert "H100" in saved.strip.text()
    assert saved.current_tab().verdict.text() == saved.report.diagnosis.verdict
    assert not saved.current_tab().controls.isVisible()
    user.drop(reports.FIXTURES / "format-1.png", onto=saved)
    assert any(text.startswith("Not measured together") for text in texts(viewer(user, 2)))


def test_a_picture_without_its_data_says_what_to_ask_for(open_window, tmp_path):
    user = open_window()
    user.window.grab().save(str(tmp_path / "pasted.png"))
    user.drop(tmp_path / "pasted.png")
    assert "Ask for the PNG that ovdiag saved" in user.error()


def test_a_screenshot_blanks_private_text_only_while_it_is_taken(open_window, home, monkeypatch):
    user, seen = open_window(models.convolution(home, "gizmo_net")), []
    window, grab = user.window, user.window.page.grab
    user.start()
    user.drop(home / "lost.xml")
    assert str(home) in user.error()
    window.hide_names.setChecked(True)
    monkeypatch.setattr(window.page, "grab", lambda: seen.extend(texts(window)) or grab())
    picture = user.saved(window.screenshot_button)
    window.markdown_action.trigger()
    user.wait(lambda: QApplication.clipboard().text())
    posted = " ".join(
        [*seen, to_json(ovdiag.load_report(picture)), QApplication.clipboard().text()]
    )
    assert ("model.xml" in seen, home.name in posted, "gizmo" in posted) == (True, False, False)
    assert "gizmo_net.xml" in texts(window)


@pytest.mark.parametrize(
    ("name", "start"), [("r.md", b"### "), ("r.csv", b"run,"), ("r", b"\x89PNG")]
)
def test_save_report_writes_the_type_that_is_named(open_window, tmp_path, monkeypatch, name, start):
    user = open_window()
    user.start()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), ""))
    user.click(user.preview().save_button)
    # Closing at once must lose nothing.
    user.window.close()
    assert next(tmp_path.iterdir()).read_bytes().startswith(start)


def test_a_killed_window_is_offered_at_the_next_start_and_stays_in_the_history(open_window):
    with subprocess.Popen([*OVDIAG, "builtin:tiny", "--start"], cwd=ROOT) as process:
        wait_for(
            lambda: any(ovdiag.load_report(e.path).runs[0].summary.fps for e in history.entries())
        )
        process.kill()
    user = open_window()
    user.click(user.window.notice.offer_button)
    assert viewer(user).report.runs[0].summary.fps > 0
    menu = user.window.archive.history_menu
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    assert viewer(user, 2).report.runs[0].settings.model == "builtin:tiny"


def test_the_likeliest_cause_of_two_reports_is_timed_here(open_window, tmp_path):
    for name, words in (("old.json", ()), ("new.json", ("--cores", 1))):
        support.ovdiag("run", "builtin:tiny", "--iterations", 9, "--json", tmp_path / name, *words)
    # Whatever their own speeds were, the new one is the slower.
    new = json.loads((tmp_path / "new.json").read_text())
    new["runs"][0]["summary"]["fps"] = 1
    (tmp_path / "new.json").write_text(json.dumps(new))
    user = open_window()
    user.window.jobs.compare_s = 0.1
    user.drop(tmp_path / "old.json", tmp_path / "new.json")
    user.wait(lambda: (viewer := user.window.findChild(ReportWindow)) and viewer.isVisible())
    user.click(user.window.findChild(ReportWindow).compare_button)
    user.wait(lambda: user.window.state().report.comparisons and not user.window.jobs.busy)
    user.wait(lambda: "Like new.json" in user.window.live.conclusion.text())
    assert [run.settings.cores for run in user.window.state().report.runs] == [None, 1]


@pytest.mark.parametrize("theirs", [{"source": "yard.mp4"}, {"variables": {"LD_PRELOAD": "a.so"}}])
def test_two_sides_are_not_timed_without_a_part_of_their_work(open_window, tmp_path, theirs):
    for name, threads in (("old.json", 2), ("new.json", 1)):
        run = Run(Settings("builtin:tiny", threads=threads, **theirs))
        (tmp_path / name).write_text(to_json(Report(runs=(run,))))
    user = open_window()
    user.drop(tmp_path / "old.json", tmp_path / "new.json")
    both = viewer(user)
    assert sides_to_compare(both.report) is not None
    assert not both.compare_button.isVisible()
