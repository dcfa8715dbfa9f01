"""What the main window and a saved report's window share: tabs, saving, and dropped files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeySequence, QShortcut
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
from ovdiag.features import views_of
from ovdiag.gui.dialogs.guide import GuideDialog
from ovdiag.gui.dialogs.preview import PreviewDialog
from ovdiag.gui.notice import Notice
from ovdiag.gui.saving import files
from ovdiag.gui.saving.card import Form
from ovdiag.gui.saving.saver import Saver
from ovdiag.gui.state.subjects import APART, MODEL, Subject, together
from ovdiag.qt import theme
from ovdiag.qt.private import blanking
from ovdiag.qt.state import DIAGNOSE, State
from ovdiag.qt.widgets.basics import Button, Overflow, column, label, panel, row, set_tip
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.video import Picture
from ovdiag.runner.input_files import input_files, same_file
from ovdiag.settings import Settings
from ovdiag.storage.formats import TEXT_FORMATS
from ovdiag.storage.privacy import Redactor, safe_to_post
from ovdiag.system.folders import unused
from ovdiag.views import captions

_FILE_TYPES = {
    ".png": "Picture that holds the report (*.png)",
    ".json": "JSON (*.json)",
    ".md": "Markdown (*.md)",
    ".csv": "CSV (*.csv)",
}
_LAYOUT_ROUNDS = 6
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
        self.markdown_action = self.menu.addAction("Copy as Markdown\tCtrl+M", self.copy_markdown)
        self.save_button = Button("Save…", "tool", self.save_report)
        self.screenshot_button = Button("Screenshot", "tool", self.take_screenshot)
        set_tip(self.save_button, "As a picture, JSON, Markdown or CSV (Ctrl+S)")
        set_tip(self.screenshot_button, "Save a picture of the window, and copy it (F12)")
        self.tab_bar.setDrawBase(False)
        self.tab_bar.setExpanding(False)
        self.tab_bar.setUsesScrollButtons(False)
        self.setAcceptDrops(True)
        for keys, action in (
            ("Ctrl+M", self.markdown_action.trigger),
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
        """Returns what the window shows now. A saved report is about the first."""
        return list(self.subjects())

    def open_files(self, paths: list[Path]) -> None:
        raise NotImplementedError

    def lay_out(
        self, sidebar: QWidget, tabs: Mapping[str, QWidget | Callable[[], QWidget]]
    ) -> None:
        """Builds the window. A tab that is given as a function is made when it is first shown."""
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
        buttons = (self.menu_button, self.save_button, self.screenshot_button)
        content = column(row(self.tab_bar, None, *buttons, gap=6), self._pages, self.notice)
        content.setStretch(1, 1)
        whole = column(row(sidebar, panel("page", content, (14, 10)), gap=0), self.strip, gap=0)
        whole.setStretch(0, 1)
        self.page = panel("page", whole)
        self.setCentralWidget(Overflow(self.page))

    def refresh(self) -> None:
        self.show_state(self.state())

    def show_state(self, state: State) -> None:
        """Draws the window. Nothing that is drawn may come from anywhere else."""
        tab = self.current_tab()
        tab.show_state(state)  # type: ignore[attr-defined]
        self._pages.setCurrentWidget(tab)
        self.strip.setText("  ·  ".join(captions.report_facts(state.report)))
        self.strip.setVisible(not state.report.is_side_by_side)
        is_starting = state.busy == DIAGNOSE and not state.report.diagnosis
        has_results = state.report.runs or state.report.findings or state.results
        for control in (self.save_button, self.markdown_action):
            control.setEnabled(bool(has_results) and not is_starting)

    def current_tab(self) -> QWidget:
        index = self.tab_bar.currentIndex()
        if index not in self._made:
            self._made[index] = self._makers[index]()
        if self._pages.indexOf(self._made[index]) < 0:
            self._pages.addWidget(self._made[index])
        return self._made[index]

    def restyle(self) -> None:
        """Applies the theme. That is slow, so hidden tabs get it only when they are next shown."""
        if self._offstage is None:
            self._offstage = QWidget()
        for tab in self._made.values():
            if tab is not self.current_tab():
                tab.setParent(self._offstage)
        theme.dress_window(self)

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
        self._saver.draw_in_steps(self._screenshot_steps())

    def _screenshot_steps(self) -> Iterator[None]:
        """Redacts in one step and draws in the next, since each takes long with a day of runs."""
        redactor = Redactor(hides := self.hide_names.isChecked())
        state, report = self._redacted_state(redactor), self._safe_report(self.subjects_in_view())
        yield
        try:
            self.show_state(state)
            with blanking(self, None if hides else redactor.message):
                # Each round of this lays out one more level of nested widgets.
                for _ in range(_LAYOUT_ROUNDS):
                    QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
                image = self.page.grab().toImage()
        finally:
            self.refresh()
        data = QMimeData()
        data.setImageData(image)
        QApplication.clipboard().setMimeData(data)
        remark = " The picture is on the clipboard too; only the file carries the data."
        self._saver.write(
            partial(files.fresh_path, ".png"),
            lambda: files.png_with_report(image, report()),
            remark,
        )

    def save_report(self) -> None:
        """Opens the preview. It keeps to what is known now, though a run goes on."""
        known, lead, frame = self.subjects(), self.subjects_in_view()[0], self.state().preview
        others = [s for s, report in known.items() if s != lead and (report.runs or report.matrix)]
        others = [s for s in others if s.kind not in APART and lead.kind not in APART]
        switches = {"Hide model and layer names": self.hide_names}
        switches |= {"Add a frame of the video": self.add_frame} if frame else {}

        def report_with(added: Sequence[Subject]) -> Report:
            return self._made_safe([known[subject] for subject in (lead, *added)], frame)()

        whole = together([known[subject] for subject in (lead, *others)])
        sections = [view.title for view in views_of(whole)]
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
        measured = [run.settings for each in self.subjects().values() for run in each.runs]
        if same_file(path, input_files(filter(None, [*measured, self.state().settings]))):
            message = f"{path.name} is an input of this measurement. Save under another name."
            self.notice.show_error(BadInputError(message))
            return
        report: Callable[[], Report] = (lambda: safe) if safe else self._safe_report()
        if text_format := _FORMAT_BY_SUFFIX.get(path.suffix.lower()):
            self._saver.write(lambda: path, lambda: TEXT_FORMATS[text_format](report()).encode())
        else:
            self._saver.write_card(path, report(), form or Form())

    def _redacted_state(self, redactor: Redactor) -> State:
        """Returns the state for a screenshot. No name can be drawn, since none gets in."""
        state = self.state()
        report = redactor.report(state.report)
        results = {kind: redactor.report(each) for kind, each in state.results.items()}
        chosen = Run(state.settings or Settings(), model=state.model)
        (chosen,) = redactor.report(Report(runs=(chosen,))).runs
        return replace(
            state,
            report=report,
            results=results,
            settings=state.settings and chosen.settings,
            model=chosen.model,
            stage="Measuring" if self.hide_names.isChecked() else redactor.message(state.stage),
            preview=state.preview if self.add_frame.isChecked() else None,
        )

    def _safe_report(self, subjects: Sequence[Subject] = ()) -> Callable[[], Report]:
        known, wanted = self.subjects(), subjects or self.subjects_in_view()[:1]
        return self._made_safe([known[subject] for subject in wanted], self.state().preview)

    def _made_safe(self, reports: Sequence[Report], frame: Picture | None) -> Callable[[], Report]:
        """Returns a function, since redacting a day of runs is too slow for the UI thread."""
        whole = together(reports)
        has_video = any(run.settings.source for run in whole.runs)
        picture = frame if self.add_frame.isChecked() and has_video else None
        return partial(safe_to_post, replace(whole, picture=picture), self.hide_names.isChecked())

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
