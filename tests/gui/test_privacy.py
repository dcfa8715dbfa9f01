from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit

import ovdiag
from ovdiag.errors import BadInputError
from ovdiag.features.program.tab.chooser import ATTACH
from ovdiag.gui.report_window import ReportWindow
from ovdiag.records.matrix import Cell
from ovdiag.records.program import Program
from ovdiag.storage.json_format import from_json, to_json
from tests.storage.test_kinds import (
    MARK,
    STORED_KINDS,
    of_first_release,
    planted,
    planted_in_stored,
)

pytestmark = pytest.mark.engine
NAME = f'{MARK}\'s [{MARK}] "{MARK}"'


def texts(widget):
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    parts = [*widget.findChildren(QLabel), *widget.findChildren(QLineEdit)]
    return [part.text() for part in parts if part.isVisibleTo(widget)]


def in_screenshots(window, monkeypatch):
    """The texts of every tab, as each is while its picture is taken."""
    seen, grab = [], window.page.grab
    monkeypatch.setattr(window.page, "grab", lambda: seen.extend(texts(window)) or grab())
    window.hide_names.setChecked(True)
    for index in range(window.tab_bar.count()):
        window.tab_bar.setCurrentIndex(index)
        list(window._screenshot_steps())
    return seen


def test_a_screenshot_hides_the_picker_the_matrix_list_and_the_notice(open_window, monkeypatch):
    window = open_window().window
    window.sidebar.chooser.listing_asked.disconnect()
    window.choose_subject("Program")
    window.sidebar.chooser.ways.buttons[ATTACH].click()
    window.sidebar.chooser.show_programs([Program(7, NAME)], 0)
    window.matrix.add([f"/srv/{NAME}.onnx", f"/srv/{MARK} folder"])
    window.notice.show_error(BadInputError(f"There is no file {MARK}_lost.xml."))
    seen = in_screenshots(window, monkeypatch)
    assert [text for text in seen if MARK in text] == []
    assert seen.count("(left out)") > 2
    assert NAME in window.sidebar.chooser.picker.currentText()


@pytest.mark.parametrize("aged", [lambda report: report, of_first_release])
def test_no_tab_of_a_saved_report_shows_a_hidden_name(open_window, monkeypatch, aged):
    report = aged(planted(NAME))
    report = replace(report, matrix=(*report.matrix, Cell("m.xml", "CPU", error=f"{MARK}_ " * 99)))
    viewer = ReportWindow([(Path("r.json"), report)], open_window().window)
    viewer.show()
    assert any(MARK in text for text in texts(viewer))
    assert [text for text in in_screenshots(viewer, monkeypatch) if MARK in text] == []


@pytest.mark.parametrize("kind", STORED_KINDS)
def test_no_tab_of_a_trace_a_plan_or_a_count_shows_a_hidden_name(open_window, monkeypatch, kind):
    viewer = ReportWindow([(Path("r.json"), planted_in_stored(kind))], open_window().window)
    viewer.show()
    assert any(MARK in text for text in texts(viewer))
    # Also what lies behind a button, such as a program's models.
    monkeypatch.setattr(
        QLabel, "isVisibleTo", lambda label, _: viewer.current_tab().isAncestorOf(label)
    )
    assert [text for text in in_screenshots(viewer, monkeypatch) if MARK in text] == []


def test_a_card_neither_draws_nor_holds_a_hidden_name(open_window, monkeypatch, tmp_path):
    user, drawn, set_text = open_window(), [], QLabel.setText
    viewer = ReportWindow([(Path("r.json"), planted(NAME))], user.window)
    viewer.hide_names.setChecked(True)
    monkeypatch.setattr(QLabel, "setText", lambda w, text: drawn.append(text) or set_text(w, text))
    viewer.save_as(tmp_path / "r.png")
    viewer.close()
    assert any("model.onnx" in text for text in drawn)
    assert MARK not in "".join(drawn) + to_json(ovdiag.load_report(tmp_path / "r.png"))


def pictures_of(window):
    """Returns the pixels of a screenshot of each tab. They also show what is painted."""
    window.hide_names.setChecked(True)
    window.resize(1200, 1500)
    window.show()
    for index in range(window.tab_bar.count()):
        window.tab_bar.setCurrentIndex(index)
        list(window._screenshot_steps())
        yield window.tab_bar.tabText(index), QApplication.clipboard().image()
    window.close()


@pytest.mark.parametrize("kind", ["diagnosis", *STORED_KINDS])
def test_no_pixel_of_a_screenshot_depends_on_a_hidden_name(open_window, kind):
    one = planted(f"{MARK}a") if kind == "diagnosis" else planted_in_stored(kind)
    other = from_json(to_json(one).replace(MARK, "qz").encode())
    window = open_window().window
    ours, theirs = (
        dict(pictures_of(ReportWindow([(Path("r.json"), each)], window))) for each in (one, other)
    )
    assert len(ours) > 0
    assert [tab for tab in ours if ours[tab] != theirs[tab]] == []
