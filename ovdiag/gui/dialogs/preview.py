"""The picture as it will be saved, and the choices that change it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import QApplication, QCheckBox, QDialog, QLabel, QWidget

from ovdiag.features import views_of
from ovdiag.gui.saving.card import Form
from ovdiag.gui.saving.saver import Saver
from ovdiag.gui.state.subjects import Subject
from ovdiag.qt.widgets.basics import (
    Button,
    Scroller,
    Segmented,
    button_text,
    column,
    dress,
    label,
    panel,
    row,
)
from ovdiag.records.report import Report

_SHORT, _LONG = "One screen", "Long"
_CHOICES_PX = 240


class PreviewDialog(QDialog):
    # The report and its form.
    save_asked = Signal(object, object)

    def __init__(
        self,
        parent: QWidget,
        saver: Saver,
        report_with: Callable[[Sequence[Subject]], Report],
        sections: Iterable[str],
        others: Sequence[Subject],
        switches: Mapping[str, QAction],
    ) -> None:
        """`report_with` takes the other subjects that are ticked. It obeys the `switches`."""
        super().__init__(parent)
        self.setWindowTitle("Save the picture")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._saver, self._report_with, self._drawn = saver, report_with, 0
        self.image, self.picture = QImage(), QLabel()
        self.picture.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.picture.setMinimumWidth(1)
        self.length = Segmented("Form", [_SHORT, _LONG])
        self.length.select(_SHORT)
        self.length.chosen.connect(self._redraw)
        self.sections = {name: self._box(f"{name} in full") for name in sections}
        self.subjects = {subject: self._box(subject.name) for subject in others}
        self.switches = {text: self._box(text, action) for text, action in switches.items()}
        self.copy_button = Button("Copy the picture", action=self._copy)
        self.save_button = Button(
            "Save…", "primary", lambda: self.save_asked.emit(self._report, self._form)
        )
        self._lay_out()
        self._redraw()

    def _box(self, text: str, action: QAction | None = None) -> QCheckBox:
        box = QCheckBox(button_text(text))
        if action:
            box.setChecked(action.isChecked())
            box.toggled.connect(action.setChecked)
        box.toggled.connect(self._redraw)
        return box

    def _lay_out(self) -> None:
        choices = column(self.length, gap=5)
        for heading, boxes in (
            ("Privacy", self.switches.values()),
            ("Add a section", self.sections.values()),
            ("Add to the report", self.subjects.values()),
        ):
            if boxes:
                choices.addLayout(column(6, label(heading, "muted"), *boxes, gap=5))
        choices.addStretch(1)
        remark = "Only the saved file holds the report. It can also be JSON, Markdown or CSV."
        buttons = row(Button("Close", action=self.reject), self.save_button)
        side = panel(
            "plain",
            column(Scroller(choices), label(remark, "caption", True), self.copy_button, buttons),
        )
        side.setFixedWidth(_CHOICES_PX)
        self._view = Scroller(column(self.picture))
        dress(self, "page", row(self._view, side), (12, 12))
        self.save_button.setFocus()
        self.resize(QSize(1150, 740).boundedTo(self.screen().availableSize() - QSize(0, 40)))

    def _redraw(self, change: object = None) -> None:
        self._report = self._report_with([s for s, box in self.subjects.items() if box.isChecked()])
        is_long, offered = self.length.choice == _LONG, {v.title for v in views_of(self._report)}
        for name, box in self.sections.items():
            box.setEnabled(name in offered and not is_long)
        added = tuple(
            name for name, box in self.sections.items() if box.isEnabled() and box.isChecked()
        )
        self._form, self._drawn = Form(is_long, added), self._drawn + 1
        self.image = QImage()
        self.copy_button.setEnabled(False)
        self._saver.draw(self._report, self._form, partial(self._show, self._drawn))

    def _show(self, number: int, image: QImage) -> None:
        if number == self._drawn:
            self.image = image
            self.copy_button.setEnabled(True)
            self.copy_button.setText("Copy the picture")
            self._fit()

    def _fit(self) -> None:
        if self.image.isNull():
            return
        room, ratio = self._view.size() - QSize(10, 2), self.devicePixelRatioF()
        if self._form != Form():
            room.setHeight(self.image.height())
        fitted = self.image.scaled(
            room * ratio,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        fitted.setDevicePixelRatio(ratio)
        self.picture.setPixmap(QPixmap.fromImage(fitted))

    def _copy(self) -> None:
        QApplication.clipboard().setImage(self.image)
        self.copy_button.setText("Copied")

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def done(self, result: int) -> None:
        # A picture that is still being drawn has nowhere to go.
        self._drawn += 1
        super().done(result)
