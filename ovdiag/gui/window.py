"""The main window: puts the parts together and routes the user's actions."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import (
    QActionGroup,
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
    QShortcut,
)
from PySide6.QtWidgets import (
    QApplication,
    QFileDialog,
    QMainWindow,
    QMenu,
    QStackedWidget,
    QTabBar,
    QWidget,
)

from ovdiag.export.json_format import to_json
from ovdiag.gui import preferences, saving, theme
from ovdiag.gui.diagnosis_tab import DiagnosisTab
from ovdiag.gui.examiner import DIAGNOSING, Examiner
from ovdiag.gui.layers_tab import LayersTab
from ovdiag.gui.live_tab import LiveTab
from ovdiag.gui.monitor import Monitor
from ovdiag.gui.notice import Notice
from ovdiag.gui.sidebar import Sidebar
from ovdiag.gui.widgets import Button, column, label, panel, row, set_tip
from ovdiag.records.errors import OvdiagError
from ovdiag.records.settings import BUILTIN_PREFIX
from ovdiag.runner.model_files import MODEL_SUFFIXES
from ovdiag.wording import captions

# Drawing takes CPU from the model.
_REDRAW_MS = 450


class MainWindow(QMainWindow):
    def __init__(self, remembered: preferences.Preferences) -> None:
        super().__init__()
        self._preferences = remembered
        self.monitor = Monitor(remembered.settings)
        self.examiner = Examiner(self.monitor)
        self.sidebar = Sidebar(self.monitor, self.examiner, lambda: self._preferences.recent_models)
        self.tab_bar, self._pages = QTabBar(), QStackedWidget()
        self.menu_button = Button("More")
        self.save_button = Button("Save report", action=self.save_report)
        self.screenshot_button = Button("Screenshot", action=self.take_screenshot)
        self.notice, self.live = Notice(), LiveTab(self.monitor, self.examiner)
        self.diagnosis, self.layers = DiagnosisTab(self.examiner), LayersTab(self.examiner)
        self._tabs: dict[str, LiveTab | DiagnosisTab | LayersTab] = {
            "Live": self.live,
            "Diagnosis": self.diagnosis,
            "Layers": self.layers,
        }
        self.strip = label(role="strip", wrap=True)
        self.closed_cleanly = True
        self._stale = False
        self._lay_out()
        self._connect()
        self.refresh()

    def _lay_out(self) -> None:
        self.setWindowTitle("ovdiag")
        self.setAcceptDrops(True)
        self.tab_bar.setDrawBase(False)
        self.tab_bar.setExpanding(False)
        self.tab_bar.setUsesScrollButtons(False)
        for name, tab in self._tabs.items():
            self.tab_bar.addTab(name)
            self._pages.addWidget(tab)
        self.menu_button.setMenu(self._menu())
        set_tip(self.save_button, "Ctrl+S")
        set_tip(self.screenshot_button, "Save a picture of the window, and copy it (F12)")
        top = row(self.tab_bar, None, self.menu_button, self.save_button, self.screenshot_button)
        content = column(top, self.notice, self._pages)
        content.setStretch(2, 1)
        body = row(self.sidebar, panel("page", content, (14, 10)), gap=0)
        whole = column(body, self.strip, gap=0)
        whole.setStretch(0, 1)
        self.setCentralWidget(panel("page", whole))
        self.setMinimumSize(900, 520)
        self.sidebar.start_button.setFocus()

    def _menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction("Clear the charts", self._clear)
        themes, group = menu.addMenu("Theme"), QActionGroup(self)
        for name in theme.THEME_NAMES:
            action = themes.addAction(name.title())
            action.setCheckable(True)
            action.setChecked(name == self._preferences.theme)
            action.triggered.connect(lambda _=False, name=name: self.set_theme(name))
            group.addAction(action)
        return menu

    def _connect(self) -> None:
        self.monitor.changed.connect(self._on_changed)
        self.monitor.sampled.connect(self._mark_stale)
        self.monitor.failed.connect(self.notice.show_error)
        self.monitor.model_opened.connect(self._on_model_opened)
        self.sidebar.browse_asked.connect(self.browse)
        self.examiner.changed.connect(self.refresh)
        self.examiner.progressed.connect(self.refresh)
        self.diagnosis.apply_asked.connect(self._apply_advice)
        self.sidebar.start_button.clicked.connect(lambda: self._show_work(self.live))
        self.sidebar.diagnose_button.clicked.connect(self._show_diagnosing)
        self.tab_bar.currentChanged.connect(self.refresh)
        for keys, action in (
            ("Ctrl+O", self.browse),
            ("Ctrl+S", self.save_report),
            ("Ctrl+D", self.sidebar.diagnose_button.click),
            ("Esc", self.examiner.cancel),
            ("F12", self.take_screenshot),
            ("Ctrl+Q", self.close),
        ):
            QShortcut(QKeySequence(keys), self).activated.connect(action)
        self._redraw_timer = QTimer(self, interval=_REDRAW_MS)
        self._redraw_timer.timeout.connect(self._redraw_if_stale)
        self._redraw_timer.start()

    def refresh(self) -> None:
        self._stale = False
        self.sidebar.refresh()
        tab = list(self._tabs.values())[self.tab_bar.currentIndex()]
        tab.refresh()
        self._pages.setCurrentWidget(tab)
        self.strip.setText("  ·  ".join(captions.machine_facts(self.monitor.machine)))
        self.save_button.setEnabled(bool(self.monitor.runs or self.examiner.diagnosed))

    def _show_work(self, tab: QWidget) -> None:
        self.notice.hide()
        self.tab_bar.setCurrentIndex(self._pages.indexOf(tab))

    def _show_diagnosing(self) -> None:
        if self.examiner.busy == DIAGNOSING:
            self._show_work(self.diagnosis)

    def _apply_advice(self) -> None:
        report = self.examiner.diagnosed
        if report and report.diagnosis and report.diagnosis.advice:
            self.monitor.change(report.diagnosis.advice.settings)
            self.monitor.start()
            self._show_work(self.live)

    def _clear(self) -> None:
        if not self.examiner.busy:
            self.monitor.clear()
            self.examiner.forget_comparisons()

    def set_theme(self, name: str) -> None:
        theme.apply(name)
        self._remember(replace(self._preferences, theme=name))
        self.refresh()

    def browse(self) -> None:
        recent = self._preferences.recent_models
        patterns = " ".join(f"*{suffix}" for suffix in MODEL_SUFFIXES)
        path, _ = QFileDialog.getOpenFileName(
            self,
            "Open a model",
            str(Path(recent[0]).parent) if recent else "",
            f"Models ({patterns});;All files (*)",
        )
        if path:
            self.monitor.open_model(str(Path(path)))

    def take_screenshot(self) -> None:
        if not self.notice.is_error:
            self.notice.hide()
        self.refresh()
        image = self.grab().toImage()
        QApplication.clipboard().setImage(image)
        self._save(
            saving.fresh_path(".png"), saving.png_bytes(image), " It is on the clipboard too."
        )

    def save_report(self) -> None:
        if not self.save_button.isEnabled():
            return
        suggested = str(saving.fresh_path(".json"))
        path, _ = QFileDialog.getSaveFileName(self, "Save report", suggested, "Report (*.json)")
        if path:
            self._save(Path(path), to_json(self.examiner.report()).encode())

    def _save(self, path: Path, content: bytes, remark: str = "") -> None:
        try:
            saving.save(path, content)
        except OvdiagError as error:
            self.notice.show_error(OvdiagError(f"{error}{remark}"))
        else:
            self.notice.show_news(f"Saved {path}.{remark}")

    def _on_changed(self) -> None:
        self._remember(replace(self._preferences, settings=self.monitor.settings))
        self.refresh()

    def _on_model_opened(self, model: str) -> None:
        self.notice.hide()
        if not model.startswith(BUILTIN_PREFIX):
            self._remember(self._preferences.having_opened(model))

    def _remember(self, changed: preferences.Preferences) -> None:
        if changed != self._preferences:
            self._preferences = changed
            preferences.save(changed)

    def _mark_stale(self) -> None:
        self._stale = True

    def _redraw_if_stale(self) -> None:
        if self._stale and self.isVisible() and not self.isMinimized():
            self.refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.sidebar.start_button.click()
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        # An IR is often dropped as a pair.
        paths.sort(key=lambda path: path.suffix.lower() not in MODEL_SUFFIXES)
        if paths:
            self.monitor.open_model(str(paths[0]))

    def closeEvent(self, event: QCloseEvent) -> None:
        self._redraw_timer.stop()
        preferences.save(self._preferences)
        self.closed_cleanly = self.monitor.close()
        event.accept()
