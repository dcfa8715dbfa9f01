"""Colours, shared by the style sheet and everything that is painted."""

from dataclasses import asdict, dataclass
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from ovdiag.system.folders import resource

THEME_NAMES = ("system", "dark", "light")
_TEXT_PX = 13


@dataclass(frozen=True)
class Theme:
    page: str
    card: str
    strip: str
    line: str
    text: str
    muted: str
    # A choice that cannot be made.
    faint: str
    accent: str
    link: str
    # One hue for each subject; red, amber and green are kept for status.
    fps: str
    latency: str
    memory: str
    device: str
    problem: str
    warning: str
    ok: str


DARK = Theme(
    page="#121519", card="#1c2028", strip="#0c0e11", line="#303642", text="#e9ecf1",
    muted="#9ba4b4", accent="#2a72d4", link="#56b6ff", fps="#4db5ff", latency="#b79bff",
    memory="#ff9bc6", device="#5ad6c8", problem="#ff6b61", warning="#ffb547", ok="#5ed08a",
    faint="#596273",
)  # fmt: skip
LIGHT = Theme(
    page="#eef0f4", card="#ffffff", strip="#e1e4ea", line="#cfd4dd", text="#171b22",
    muted="#566070", accent="#1f66cc", link="#135fc2", fps="#0b70c4", latency="#6c44d0",
    memory="#c02d74", device="#0b7f74", problem="#cc2f26", warning="#a86400", ok="#1d8445",
    faint="#9aa2b0",
)  # fmt: skip
_current = DARK


def current() -> Theme:
    return _current


def font(pixels: int, bold: bool = False) -> QFont:
    """Returns a font with digits of one width, so that figures hold still."""
    sized = QFont(QApplication.font())
    sized.setPixelSize(pixels)
    sized.setWeight(QFont.Weight.Bold if bold else QFont.Weight.Normal)
    sized.setFeature(QFont.Tag("tnum"), 1)
    return sized


def dress_window(window: QWidget) -> None:
    """Styles a window and its dialogs. Styling the application takes four times as long."""
    sheet = Template(resource("style.qss").read_text(encoding="utf-8"))
    window.setStyleSheet(sheet.substitute(asdict(_current)))


def apply(name: str) -> None:
    global _current
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if name == "system":
        system_is_light = application.styleHints().colorScheme() == Qt.ColorScheme.Light
        name = "light" if system_is_light else "dark"
    _current = LIGHT if name == "light" else DARK
    if application.style().name().lower() != "fusion":
        application.setStyle("Fusion")
    application.setFont(font(_TEXT_PX))
    application.setPalette(_palette(_current))


def _palette(theme: Theme) -> QPalette:
    palette = QPalette(QColor(theme.card), QColor(theme.page))
    role = QPalette.ColorRole
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), theme.text),
        ((role.Base, role.ToolTipBase), theme.card),
        ((role.AlternateBase,), theme.page),
        ((role.PlaceholderText,), theme.muted),
        ((role.Highlight,), theme.accent),
        ((role.HighlightedText,), "#ffffff"),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.muted))
    return palette
