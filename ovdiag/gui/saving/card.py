"""Draws a report as a picture."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

from PySide6.QtCore import QLoggingCategory, Qt
from PySide6.QtGui import QFontDatabase, QImage
from PySide6.QtWidgets import QApplication, QWidget

from ovdiag.errors import MeasureError
from ovdiag.features import views_of
from ovdiag.gui.saving import picture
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
    # The titles of the views that are drawn in full under the one-screen picture.
    added: tuple[str, ...] = ()


def start_without_display() -> None:
    """Starts Qt for the command line. On Windows, its offscreen platform has no fonts."""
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
        """Draws one part. Returns False once the image is whole."""
        return next(self._steps, False)

    def finish(self) -> "Drawing":
        while self.step():
            pass
        return self

    def _parts(self) -> Iterator[QWidget]:
        views = views_of(self.report)
        if self.form.is_long:
            yield picture.heading(self.report, views[0])
        else:
            yield from picture.one_screen(self.report, views)
        for view in views:
            if self.form.is_long or view.title in self.form.added:
                yield from picture.in_full(view)

    def _draw(self) -> Iterator[bool]:
        card, layout = self.card, self.card.layout()
        assert layout
        theme.dress_window(card)
        for part in self._parts():
            layout.addWidget(part)
            part.ensurePolished()
            yield True
        width = picture.LONG_WIDTH_PX if self.form.is_long else picture.WIDTH_PX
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
