import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QInputDialog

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


def test_the_matrix_shades_the_best_device(gpu, open_window, qtbot, tmp_path):
    user = open_window()
    tab, bar = user.window.matrix, user.window.tab_bar
    qtbot.mouseClick(bar, Qt.MouseButton.LeftButton, pos=bar.tabRect(6).center())
    user.drop(models.convolution(tmp_path).parent)
    tab.rounds.setValue(1)
    user.click(tab.run_button)
    user.wait(lambda: tab.heading.text().startswith("1 model on 2 devices"))
    shaded = [
        cell
        for cell in tab.findChildren(QFrame)
        if cell.property("status") == "best" and not cell.isHidden()
    ]
    assert len(shaded) == 1
