import pytest

from ovdiag.gui.report_window import ReportWindow
from ovdiag.qt.widgets.finding_cards import CodeButton, FindingCard
from ovdiag.qt.widgets.text_dialog import TextDialog
from ovdiag.storage.reading import load_report
from ovdiag.views.checks import folded
from tests import faults
from tests.reports import lead_view
from tests.support import engines

pytestmark = pytest.mark.engine


def cards(user):
    return [card for card in user.window.findChildren(FindingCard) if card.isVisible()]


def test_findings_arrive_cancel_keeps_them_and_the_advice_can_be_applied(open_window):
    user = open_window("builtin:copy-bound")
    tab = user.window.diagnosis.causes
    user.click(user.sidebar.diagnose_button)
    user.wait(lambda: cards(user) and cards(user)[0].finding.id == "zero-copy")
    assert tab.progress.isVisible()
    user.click(user.sidebar.diagnose_button)
    user.wait(lambda: not user.window.jobs.busy and cards(user))
    assert (engines(), tab.go_on_button.isVisible()) == ([], True)
    assert tab.verdict.text().startswith("Copying frames takes")
    assert "did not run before you cancelled" in folded(user.window.state().report.findings)[0][0]
    menu = cards(user)[0].findChild(CodeButton).menu()
    menu.aboutToShow.emit()
    menu.actions()[0].trigger()
    dialog = user.window.findChild(TextDialog)
    assert "share_inputs=True" in dialog.text.toPlainText()
    dialog.close()
    user.click(tab.apply_button)
    assert user.wait_until_measuring().effective.feed == "shared"
    assert user.window.live.isVisible()


def test_looking_again_after_a_diagnosis_shows_a_gpu_that_has_appeared(open_window, request):
    user = open_window()
    user.window.jobs.diagnose(["opencl"])
    user.wait(lambda: not user.window.jobs.busy)
    request.getfixturevalue("gpu")
    user.monitor.examine_box()
    user.wait(lambda: not user.monitor.listing)
    assert "no GPU" not in user.window.strip.text()
    assert "OpenCL works." in [finding.title for finding in user.window.state().report.findings]


def test_two_runs_are_compared(open_window):
    user = open_window("builtin:copy-bound")
    live, user.window.jobs.compare_s = user.window.live, 1
    user.start()
    user.flip("zero_copy", "On")
    user.wait_until_measuring()
    user.wait(live.runs.cards["B"].compare_button.isVisible)
    user.click(live.runs.cards["B"].compare_button)
    user.wait(lambda: live.conclusion.text().startswith("B is faster than A"))
    assert live.runs.cards["B"].lines[0].full_text.startswith("Confirmed: ")
    report = user.window.state().report
    assert report.runs[report.comparisons[0].b].effective.feed == "shared"


def test_another_model_on_a_missing_device_gets_the_usual_notice(open_window):
    user = open_window(also="builtin:tiny@GPU")
    user.click(user.sidebar.diagnose_button)
    assert "OpenVINO sees no GPU" in user.error()


def test_a_crash_is_shown_first_and_can_be_run_again(open_window, tmp_path, monkeypatch):
    user = open_window()
    tab = user.window.diagnosis.causes
    user.open_tab("Diagnose")
    with faults.crash_when_profiling(tmp_path) as plant, monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", plant.environment["PYTHONPATH"])
        user.window.jobs.diagnose(["warm-up", "layers"])
        user.wait(lambda: not user.window.jobs.busy and cards(user))
    assert ("The layers check failed" in tab.verdict.text(), cards(user)[0].finding.reason) == (
        True,
        "failed",
    )
    user.click(tab.go_on_button)
    user.wait(lambda: not user.window.jobs.busy)
    assert user.window.state().report.open_findings == []


def test_the_gain_of_an_applied_fix_shows_in_the_window_and_between_two_pictures(
    open_window, tmp_path
):
    user = open_window("builtin:copy-bound")
    window, user.window.jobs.budget_s = user.window, 15
    user.open_tab("Diagnose")
    assert window.diagnosis.causes.subheading.text().startswith("Press Diagnose")
    window.jobs.diagnose(["zero-copy"])
    user.wait(lambda: not window.jobs.busy)
    before = user.save(tmp_path / "before.png")
    user.click(window.diagnosis.causes.apply_button)
    user.wait_until_measuring()
    after = user.save(tmp_path / "after.png")
    start_fps, fixed = window.jobs.diagnosed.runs[0].summary.fps, load_report(after).fixed_run
    assert window.live.conclusion.text().startswith("With the fix it answers ")
    assert window.state().report.baseline_of("builtin:copy-bound").summary.fps == start_fps
    bars = lead_view(load_report(after)).result.changes[1]
    assert (bars.before, bars.after) == (start_fps, fixed.summary.fps)
    user.drop(before, after)
    user.wait(lambda: window.findChild(ReportWindow))
    both = window.findChild(ReportWindow).report
    assert [run.summary.fps for run in both.runs] == [start_fps, fixed.summary.fps]
    assert lead_view(both).headline.endswith("the settings: zero-copy (shared array).")
