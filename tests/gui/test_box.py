import os
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication

from ovdiag.qt.widgets.basics import Button
from ovdiag.qt.widgets.finding_cards import FindingCard
from ovdiag.records.run import Counters
from ovdiag.system.counters.linux import LinuxMeter
from tests.support import posix_only

pytestmark = pytest.mark.engine


@posix_only
def test_a_fault_is_shown_with_a_fix_to_copy_and_is_gone_once_mended(open_window, qtbot):
    icd = Path(os.environ["OCL_ICD_VENDORS"], "gone.icd")
    icd.write_text("/opt/gone.so")
    user = open_window()
    tab = user.window.box
    user.open_tab("This box")
    assert tab.verdict.text() == "An OpenCL driver's library is missing."
    assert tab.verdict.text() in user.sidebar.no_gpu.text()
    user.wait(tab.findChild(FindingCard).isVisible)
    buttons = tab.findChild(FindingCard).findChildren(Button)
    user.click(next(button for button in buttons if button.text() == "Copy"))
    assert QApplication.clipboard().text() == f"sudo rm {icd}"
    icd.unlink()
    user.click(tab.again_button)
    user.wait(lambda: "missing" not in tab.verdict.text())


def test_counters_get_a_tile_and_a_chart_and_without_them_a_dash(gpu, open_window, monkeypatch):
    user = open_window()
    live = user.window.live
    user.start()
    user.wait(lambda: live.tiles.busy.caption.text() == "this driver has no counters")
    assert (live.tiles.busy.figure.text(), live.charts.series.throttled_spans()) == ("–", [])
    monkeypatch.setattr(
        LinuxMeter, "latest", lambda _: Counters(0.99, None, 800, 91, None, ("thermal",))
    )
    user.wait(lambda: live.tiles.busy.figure.text() == "99")
    assert live.tiles.busy.caption.text() == "800 MHz · 91 °C · held back by heat"
    assert len(live.charts.series.throttled_spans()) == 1
