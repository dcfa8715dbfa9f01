"""What the main window and a saved report's window share: tabs, saving, and dropped files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QMimeData
from PySide6.QtGui import (
    QCloseEvent,
    QDragEnterEvent,
    QDropEvent,
    QKeySequence,
    QResizeEvent,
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

from ovdiag.errors import BadInputError
from ovdiag.gui.dialogs.guide import GuideDialog
from ovdiag.gui.dialogs.preview import PreviewDialog
from ovdiag.gui.notice import Notice
from ovdiag.gui.saving import files
from ovdiag.gui.saving.card import Form
from ovdiag.gui.saving.long_form import further_sections
from ovdiag.gui.saving.saver import Saver
from ovdiag.gui.state.subjects import APART, MODEL, Subject, together
from ovdiag.qt import theme
from ovdiag.qt.private import censoring
from ovdiag.qt.state import DIAGNOSING, State
from ovdiag.qt.widgets.basics import Button, Overflow, column, label, panel, row, set_tip
from ovdiag.records.report import Report
from ovdiag.records.video import Picture
from ovdiag.runner.input_files import input_files, same_file
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.privacy import LEFT_OUT, Redactor, safe_to_post
from ovdiag.system.folders import unused
from ovdiag.views import captions

_FILE_TYPES = {
    ".png": "Picture that holds the report (*.png)",
    ".json": "JSON (*.json)",
    ".md": "Markdown (*.md)",
    ".csv": "CSV (*.csv)",
}
# In a narrower window, each of these buttons is left to the menu.
_MARKDOWN_PX, _SCREENSHOT_PX = 1140, 1020
_FORMAT_BY_SUFFIX = {".json": "json", ".md": "markdown", ".csv": "csv"}


class ReportFrame(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.tab_bar, self._pages = QTabBar(), QStackedWidget()
        self._makers: dict[int, Callable[[], QWidget]] = {}
        self._made: dict[int, QWidget] = {}
        self._offstage: QWidget | None = None
        self.notice, self.strip = Notice(), label(role="strip", wrap=True)
        self._saver = Saver(self)
        self._saver.saved.connect(self.notice.show_news)
        self._saver.text_made.connect(self._copy_text)
        self._saver.failed.connect(self.notice.show_error)
        self.menu, self.menu_button = QMenu(self), Button("More", "tool")
        self.menu_button.setMenu(self.menu)
        self.hide_names = self.menu.addAction("Hide model and layer names when saving")
        self.hide_names.setCheckable(True)
        self.add_frame = self.menu.addAction("Add a frame of the video when saving")
        self.add_frame.setCheckable(True)
        self.markdown_button = Button("Markdown", "tool", self.copy_markdown)
        self.menu.addAction("Copy as Markdown\tCtrl+M", self.markdown_button.click)
        self.save_button = Button("Save…", "tool", self.save_report)
        self.screenshot_button = Button("Screenshot", "tool", self.take_screenshot)
        self.menu.addAction("Screenshot\tF12", self.take_screenshot)
        set_tip(self.markdown_button, "Copy the report for OpenVINO's issue form (Ctrl+M)")
        set_tip(self.save_button, "As a picture, JSON, Markdown or CSV (Ctrl+S)")
        set_tip(self.screenshot_button, "Save a picture of the window, and copy it (F12)")
        self.tab_bar.setDrawBase(False)
        self.tab_bar.setExpanding(False)
        self.tab_bar.setUsesScrollButtons(False)
        self.setAcceptDrops(True)
        for keys, action in (
            ("Ctrl+M", self.markdown_button.click),
            ("Ctrl+S", self.save_button.click),
            ("F1", self.show_guide),
            ("F12", self.take_screenshot),
            ("Ctrl+Q", self.close),
        ):
            QShortcut(QKeySequence(keys), self).activated.connect(action)

    def state(self) -> State:
        raise NotImplementedError

    def subjects(self) -> dict[Subject, Report]:
        return {Subject(MODEL): self.state().report}

    def subjects_in_view(self) -> list[Subject]:
        """The first is what a saved report is about."""
        return list(self.subjects())

    def open_files(self, paths: list[Path]) -> None:
        raise NotImplementedError

    def lay_out(
        self, sidebar: QWidget, tabs: Mapping[str, QWidget | Callable[[], QWidget]]
    ) -> None:
        """A tab that is given as a function is made when it is first shown."""
        for index, (name, tab) in enumerate(tabs.items()):
            self.tab_bar.addTab(name)
            self.tab_bar.setTabToolTip(index, f"Ctrl+{index + 1}")
            shortcut = QShortcut(QKeySequence(f"Ctrl+{index + 1}"), self)
            shortcut.activated.connect(partial(self.tab_bar.setCurrentIndex, index))
            if isinstance(tab, QWidget):
                # Without a parent, Python's collector could destroy it on another thread.
                self._pages.addWidget(tab)
                self._made[index] = tab
            else:
                self._makers[index] = tab
        self.tab_bar.currentChanged.connect(self.refresh)
        buttons = (self.menu_button, self.markdown_button, self.save_button, self.screenshot_button)
        content = column(row(self.tab_bar, None, *buttons, gap=6), self._pages, self.notice)
        content.setStretch(1, 1)
        whole = column(row(sidebar, panel("page", content, (14, 10)), gap=0), self.strip, gap=0)
        whole.setStretch(0, 1)
        self.page = panel("page", whole)
        self.setCentralWidget(Overflow(self.page))

    def refresh(self) -> None:
        state, tab = self.state(), self.current_tab()
        if show_state := getattr(tab, "show_state", None):
            show_state(state)
        self._pages.setCurrentWidget(tab)
        self.strip.setText("  ·  ".join(captions.report_facts(state.report)))
        self.strip.setVisible(not state.report.is_side_by_side)
        is_starting = state.busy == DIAGNOSING and not state.report.diagnosis
        has_results = state.report.runs or state.report.findings or state.faster or state.cameras
        for button in (self.save_button, self.markdown_button):
            button.setEnabled(bool(has_results) and not is_starting)

    def current_tab(self) -> QWidget:
        index = self.tab_bar.currentIndex()
        if index not in self._made:
            self._made[index] = self._makers[index]()
        if self._pages.indexOf(self._made[index]) < 0:
            self._pages.addWidget(self._made[index])
        return self._made[index]

    def restyle(self) -> None:
        """It is slow, so hidden tabs wait outside the window until they are next shown."""
        if self._offstage is None:
            self._offstage = QWidget()
        for tab in self._made.values():
            if tab is not self.current_tab():
                tab.setParent(self._offstage)
        theme.dress_window(self)

    def names_on_screen(self) -> list[Report]:
        return [self.state().report]

    def show_guide(self) -> None:
        (self.findChild(GuideDialog) or GuideDialog(self)).show()

    def copy_markdown(self) -> None:
        report = self._safe_report()
        self._saver.make_text(lambda: TEXT_FORMATS["markdown"](report()))

    def _copy_text(self, text: str) -> None:
        QApplication.clipboard().setText(text)
        self.notice.show_news("Copied. Paste it into an issue or a message.")

    def take_screenshot(self) -> None:
        if not self.notice.is_error:
            self.notice.hide()
        self.refresh()
        with censoring(self, self._screen_redactor(), pictures=not self.add_frame.isChecked()):
            image = self.page.grab().toImage()
        report, data = self._safe_report(self.subjects_in_view()), QMimeData()
        data.setImageData(image)
        QApplication.clipboard().setMimeData(data)
        remark = " The picture is on the clipboard too; only the file carries the data."
        self._saver.write(
            partial(files.fresh_path, ".png"),
            lambda: files.png_with_report(image, report()),
            remark,
        )

    def save_report(self) -> None:
        """The preview keeps to what was known when it opened, though a run goes on."""
        known, lead, frame = self.subjects(), self.subjects_in_view()[0], self.state().preview
        others = [s for s, report in known.items() if s != lead and (report.runs or report.matrix)]
        others = [s for s in others if s.kind not in APART and lead.kind not in APART]
        switches = {"Hide model and layer names": self.hide_names}
        switches |= {"Add a frame of the video": self.add_frame} if frame else {}

        def report_with(added: Sequence[Subject]) -> Report:
            return self._made_safe([known[subject] for subject in (lead, *added)], frame)()

        sections = further_sections(together([known[subject] for subject in (lead, *others)]))
        preview = PreviewDialog(self, self._saver, report_with, sections, others, switches)
        preview.save_asked.connect(partial(self._choose_file, preview))
        preview.open()

    def _choose_file(self, preview: PreviewDialog, report: Report, form: Form) -> None:
        suggested, types = files.fresh_path(".png"), ";;".join(_FILE_TYPES.values())
        name, chosen = QFileDialog.getSaveFileName(preview, "Save report", str(suggested), types)
        if not name:
            return
        path = Path(name)
        suffix = next((key for key, text in _FILE_TYPES.items() if text == chosen), ".png")
        # Some dialogs leave the name alone when another type is chosen.
        if path.name == suggested.name or path.suffix.lower() not in _FILE_TYPES:
            path = unused(path.with_name(path.name.removesuffix(".png") + suffix))
        preview.accept()
        self.save_as(path, report, form)

    def save_as(self, path: Path, safe: Report | None = None, form: Form | None = None) -> None:
        measured = (run.settings for each in self.names_on_screen() for run in each.runs)
        if same_file(path, input_files(measured)):
            message = f"{path.name} is an input of this measurement. Save under another name."
            self.notice.show_error(BadInputError(message))
            return
        report: Callable[[], Report] = (lambda: safe) if safe else self._safe_report()
        if text_format := _FORMAT_BY_SUFFIX.get(path.suffix.lower()):
            self._saver.write(lambda: path, lambda: TEXT_FORMATS[text_format](report()).encode())
        else:
            self._saver.write_card(path, report(), form or Form())

    def _screen_redactor(self) -> Callable[[str], str]:
        redactor = Redactor(hides := self.hide_names.isChecked())
        for report in self.names_on_screen():
            redactor.report(report)
        # It may name a file that never opened, and that no report knows.
        notice = self.notice.message.text() if hides else ""
        return lambda text: LEFT_OUT if text and text == notice else redactor.text(text)

    def _safe_report(self, subjects: Sequence[Subject] = ()) -> Callable[[], Report]:
        known, wanted = self.subjects(), subjects or self.subjects_in_view()[:1]
        return self._made_safe([known[subject] for subject in wanted], self.state().preview)

    def _made_safe(self, reports: Sequence[Report], frame: Picture | None) -> Callable[[], Report]:
        """Returns a function, since redacting a day of runs is too slow for the UI thread."""
        whole = together(reports)
        has_video = any(run.settings.source for run in whole.runs)
        picture = frame if self.add_frame.isChecked() and has_video else None
        return partial(safe_to_post, replace(whole, picture=picture), self.hide_names.isChecked())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.markdown_button.setVisible(self.width() >= _MARKDOWN_PX)
        self.screenshot_button.setVisible(self.width() >= _SCREENSHOT_PX)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._saver.finish()
        if self._offstage is not None:
            for tab in self._made.values():
                self._pages.addWidget(tab)
            # Now, and on this thread: Python's collector might do it on another.
            self._offstage = None

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        if paths := [Path(url.toLocalFile()) for url in urls if url.isLocalFile()]:
            self.open_files(paths)
