"""Draws a report as a picture."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QLoggingCategory, Qt
from PySide6.QtGui import QFontDatabase, QImage
from PySide6.QtWidgets import QApplication, QWidget

from ovdiag.errors import MeasureError
from ovdiag.gui.saving import long_form, short_form
from ovdiag.gui.saving.files import png_with_report
from ovdiag.qt import theme
from ovdiag.qt.widgets.basics import column, panel
from ovdiag.records.report import Report

# It is laid out at the width at which it is read, and drawn larger.
_SCALE = 1.6
_WIDENING_PX = 50


@dataclass(frozen=True)
class Form:
    is_long: bool = False
    # The names of sections under the one-screen picture.
    added: tuple[str, ...] = ()


def start_without_display() -> None:
    """For the command line. Qt's offscreen platform has no fonts on Windows."""
    if QApplication.instance() is None:
        # The offscreen platform warns of each thing that it cannot do.
        QLoggingCategory.setFilterRules("default.warning=false")
        QApplication(["ovdiag", *([] if sys.platform == "win32" else ["-platform", "offscreen"])])
        theme.apply("dark")
    if not QFontDatabase.families():
        raise MeasureError("A picture needs a font: sudo apt install fonts-dejavu-core")


class Drawing:
    """A picture in the making. Each step is short enough for the UI thread."""

    def __init__(self, report: Report, form: Form) -> None:
        self.report, self.form, self.image = report, form, QImage()
        self.card = panel("page", column(), (10, 10))
        self._steps = self._draw()

    def step(self) -> bool:
        """False once the image is whole."""
        return next(self._steps, False)

    def finish(self) -> "Drawing":
        while self.step():
            pass
        return self

    def _parts(self) -> Iterator[QWidget]:
        if self.form.is_long:
            yield from long_form.long_form(self.report)
            return
        yield from short_form.short_form(self.report)
        for name, draw in long_form.further_sections(self.report).items():
            if name in self.form.added:
                yield from draw(self.report)

    def _draw(self) -> Iterator[bool]:
        card, layout = self.card, self.card.layout()
        assert layout
        theme.dress_window(card)
        for part in self._parts():
            layout.addWidget(part)
            part.ensurePolished()
            yield True
        width = (long_form if self.form.is_long else short_form).WIDTH_PX
        card.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        card.setFixedWidth(width)
        card.show()
        # Only very long names or a very large font need this.
        while self.form == Form() and card.heightForWidth(width) > width:
            width += _WIDENING_PX
        card.setFixedSize(width, card.heightForWidth(width))
        card.hide()
        yield True
        self.image = QImage(card.size() * _SCALE, QImage.Format.Format_RGB32)
        self.image.setDevicePixelRatio(_SCALE)
        card.render(self.image)
        card.deleteLater()


def card_png(report: Report, is_long: bool = False) -> bytes:
    return png_with_report(Drawing(report, Form(is_long)).finish().image, report)
