import pytest
from PySide6.QtWidgets import QInputDialog, QLabel

from ovdiag.gui.dialogs.inputs import InputsDialog
from tests import models

pytestmark = pytest.mark.engine


def test_a_guess_is_marked_and_can_be_edited(open_window, tmp_path):
    user = open_window(models.convolution(tmp_path, shape=(-1, 3, -1, -1)))
    user.wait(lambda: "(guessed)" in user.sidebar.model_lines[0].full_text)
    user.click(user.sidebar.inputs_button)
    dialog = user.window.findChild(InputsDialog)
    assert dialog.fields["image", "Shape"].property("status") == "warning"
    for column, text in (("Shape", "1x3x8x8"), ("Type", "f64"), ("Values", "0..9")):
        dialog.fields["image", column].setText(text)
    user.click(dialog.apply_button)
    assert "'f64' is not one of" in dialog.message.text()
    dialog.fields["image", "Type"].setText("u8")
    user.click(dialog.apply_button)
    (port,) = user.start().model.inputs
    assert (port.data_shapes, port.type, port.values) == (((1, 3, 8, 8),), "u8", "0..9")
    assert (port.dynamic, port.guessed) == (True, False)


def test_a_pasted_command_sets_the_toggles(open_window, monkeypatch):
    user = open_window()
    monkeypatch.setattr(
        QInputDialog, "getMultiLineText", lambda *_: ("benchmark_app -b 2 -lfile", True)
    )
    user.sidebar.paste_asked.emit()
    assert user.sidebar.mode.choices.buttons["Async"].isChecked()
    assert "Ignored: -lfile" in user.window.notice.message.text()


def test_several_dropped_models_open_the_matrix_which_marks_the_best_device(
    gpu, open_window, tmp_path
):
    user = open_window()
    tab, bar = user.window.matrix, user.window.tab_bar
    shown = [bar.tabText(index) for index in range(bar.count()) if bar.isTabVisible(index)]
    assert shown == ["Live", "Diagnose", "Cameras", "This box"]
    user.drop(models.convolution(tmp_path, "a"), models.convolution(tmp_path, "b"))
    tab.rounds.setValue(1)
    user.click(tab.run_button)
    user.wait(lambda: tab.verdict.text().startswith("2 models on 2 devices"))
    best = (c for c in tab.findChildren(QLabel) if c.property("status") == "best" and c.isVisible())
    assert [cell.text() for cell in best if "best" in cell.text()] == ["CPU (best)"] * 2
