from PySide6.QtCore import QPoint, Qt

from ovdiag.gui.dialogs.text import TextDialog
from ovdiag.gui.widgets.basics import Button
from ovdiag.gui.widgets.finding_cards import FindingCard
from tests import faults
from tests.support import engines


def cards(user):
    return [card for card in user.window.findChildren(FindingCard) if card.isVisible()]


def test_findings_arrive_cancel_keeps_them_and_the_advice_can_be_applied(open_window):
    user = open_window("builtin:copy-bound")
    tab = user.window.diagnosis
    user.click(user.sidebar.diagnose_button)
    user.wait(lambda: cards(user) and cards(user)[0].finding.id == "zero-copy")
    assert tab.progress.isVisible()
    user.click(user.sidebar.diagnose_button)
    user.wait(lambda: not user.window.jobs.busy and cards(user))
    assert (engines(), tab.go_on_button.isVisible()) == ([], True)
    assert tab.verdict.text().startswith("Copying frames takes")
    user.click(cards(user)[0].findChild(Button))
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


def test_two_stretches_are_compared(open_window):
    user = open_window("builtin:copy-bound")
    live, user.window.jobs.compare_s = user.window.live, 1
    user.start()
    user.flip("zero_copy", "On")
    user.wait_until_measuring()
    user.wait(live.stretches.cards[1].compare_button.isVisible)
    user.click(live.stretches.cards[1].compare_button)
    user.wait(lambda: live.conclusion.text().startswith("B is faster than A"))
    assert live.stretches.cards[1].change.text().endswith(", confirmed")
    report = user.window.state().report
    assert report.runs[report.comparisons[0].b].effective.feed == "shared"


def test_the_layer_table_sorts(open_window, qtbot):
    user = open_window("builtin:squeezenet")
    tab, bar = user.window.layers, user.window.tab_bar
    qtbot.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(2).center())
    user.click(tab.profile_button)
    user.wait(lambda: tab.model.layers and not user.window.jobs.busy)
    assert tab.model.layers[0].share == max(layer.share for layer in tab.model.layers)
    assert all(layer.kernel and layer.precision for layer in tab.model.layers[:10])
    header = tab.table.horizontalHeader()
    qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(30, 8))
    names = [layer.name for layer in tab.model.layers]
    assert names == sorted(names)


def test_another_model_on_a_missing_device_gets_the_usual_notice(open_window):
    user = open_window(also="builtin:tiny@GPU")
    user.click(user.sidebar.diagnose_button)
    assert "OpenVINO sees no GPU" in user.error()


def test_a_crash_is_shown_first_and_can_be_run_again(open_window, tmp_path, monkeypatch):
    user = open_window()
    tab = user.window.diagnosis
    user.window.show_tab(tab)
    with faults.crash_when_profiling(tmp_path) as plant, monkeypatch.context() as patch:
        patch.setenv("PYTHONPATH", plant.environment["PYTHONPATH"])
        user.window.jobs.diagnose(["warm-up", "layers"])
        user.wait(lambda: not user.window.jobs.busy and cards(user))
    assert ("the layers check failed" in tab.verdict.text(), cards(user)[0].finding.reason) == (
        True,
        "failed",
    )
    user.click(tab.go_on_button)
    user.wait(lambda: not user.window.jobs.busy)
    assert user.window.state().report.open_findings == []
