"""Takes the command of a program to start, or a running program to attach to."""

import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.job import ProgramJob, TraceJob, WatchJob
from ovdiag.features.program.process_words import listing_caption, listing_line, program_title
from ovdiag.features.program.words import name_of
from ovdiag.qt.private import holds_names, holds_secrets
from ovdiag.qt.widgets.basics import Button, Segmented, column, label, panel, row, set_tip
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.records.trace import TracedModel
from ovdiag.runner.attach.uprobes import NEEDS_ROOT, why_no_uprobes
from ovdiag.runner.trace.launch import check, typed_command
from ovdiag.settings.parsing import parse_count
from ovdiag.views import tips

START, ATTACH = "Launch", "Attach"
_BEFORE_DIAGNOSIS_S = 20.0
_NARROW = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon


class ProgramChooser(QWidget):
    listing_asked = Signal()
    start_asked = Signal()
    root_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.ways = Segmented("How to reach the program", (START, ATTACH))
        self.ways.chosen.connect(self._show_way)
        set_tip(self.ways, tips.START_OR_ATTACH)
        self.listing = label("Looking for programs…", "caption", True)
        self._starting, self._attaching = self._starting_row(), self._attaching_row()
        self.models = QComboBox(minimumContentsLength=10, sizeAdjustPolicy=_NARROW)
        self.models.setAccessibleName("Model to diagnose")
        self.models.hide()
        parts = (self.ways, self._starting, self._attaching, self.listing, self.models)
        self.setLayout(column(*parts, gap=4))
        self.ways.select(way := START if sys.platform == "linux" else ATTACH)
        self._show_way(way)

    def _starting_row(self) -> QWidget:
        self.command = QLineEdit(placeholderText="Such as: python app.py")
        self.folder = QLineEdit(placeholderText="In this folder")
        for typed, name in ((self.command, "Command"), (self.folder, "Folder")):
            typed.setAccessibleName(name)
            typed.returnPressed.connect(self.start_asked)
            holds_secrets(typed)
        browse = Button("Choose…", "link", self._browse)
        return panel("plain", column(self.command, row(self.folder, browse), gap=4))

    def _attaching_row(self) -> QWidget:
        self.picker = QComboBox(editable=True)
        self.picker.setAccessibleName("Program to watch")
        self.picker.view().setMinimumWidth(520)
        self.picker.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.picker.setMinimumContentsLength(10)
        self.picker.setSizeAdjustPolicy(_NARROW)
        if typed := self.picker.lineEdit():
            typed.setPlaceholderText("Choose one, or type its PID")
            typed.returnPressed.connect(self.start_asked)
            holds_names(typed)
            # The PID and the name come first, and the field is narrow.
            self.picker.currentIndexChanged.connect(lambda: typed.setCursorPosition(0))
        again = Button("Look again", "link", self.listing_asked.emit)
        self.root_button = Button("Look as root…", "link", self.root_asked.emit)
        set_tip(self.root_button, tips.ROOT_RIGHTS)
        self.root_button.setVisible(why_no_uprobes() == NEEDS_ROOT)
        return panel("plain", column(self.picker, row(again, None, self.root_button), gap=4))

    @property
    def choice(self) -> tuple[str, ...]:
        """Returns what is typed for the chosen way, which tells one program from another."""
        if self.ways.choice == ATTACH:
            return (self.picker.currentText(),)
        return self.command.text(), self.folder.text()

    def job(self, machine: Machine, diagnoses: bool) -> ProgramJob:
        """Returns the job for the chosen program. A diagnosis first follows it for a while."""
        seconds, scope = (_BEFORE_DIAGNOSIS_S, Scope()) if diagnoses else (None, None)
        if self.ways.choice == ATTACH:
            if not (words := self.picker.currentText().split()):
                raise BadInputError("Choose a program first, or type its PID.")
            return WatchJob(parse_count(words[0]), seconds, scope, machine=machine)
        check(command := typed_command(self.command.text(), self.folder.text()))
        return TraceJob(command, seconds, scope, machine=machine)

    def show_models(self, models: Sequence[TracedModel]) -> None:
        """Offers the models for a diagnosis. The choice stays when their order changes."""
        names = [f"Diagnose {name_of(model)}" for model in models]
        if names != [self.models.itemText(index) for index in range(self.models.count())]:
            before = self.models.currentIndex()
            chosen = self.models.currentText() if before > 0 else ""
            self.models.clear()
            self.models.addItems(names)
            # A screenshot shows other names in the same places.
            place = before if 0 < before < len(names) else 0
            self.models.setCurrentIndex(names.index(chosen) if chosen in names else place)
        self.models.setVisible(len(names) > 1)

    def set_busy(self, is_busy: bool) -> None:
        """A model may be chosen while the program runs."""
        for part in (self.ways, self._starting, self._attaching):
            part.setEnabled(not is_busy)

    def look_if_attaching(self) -> None:
        if self._starting.isHidden() and self.ways.isEnabled():
            self.listing_asked.emit()

    def show_programs(self, found: Sequence[Program], unreadable: int) -> None:
        before = self.picker.currentText()
        was_listed = self.picker.findText(before) >= 0
        self.picker.clear()
        self.picker.addItems([f"{p.pid}  {program_title(p)}  ·  {listing_line(p)}" for p in found])
        if before and (not was_listed or self.picker.findText(before) >= 0):
            self.picker.setCurrentText(before)
        if typed := self.picker.lineEdit():
            typed.setCursorPosition(0)
        self.root_button.setVisible(why_no_uprobes() == NEEDS_ROOT)
        self.listing.setText(listing_caption(len(found), unreadable))

    def _show_way(self, way: str) -> None:
        self._starting.setHidden(way != START)
        for part in (self._attaching, self.listing):
            part.setHidden(way != ATTACH)
        self.look_if_attaching()

    def _browse(self) -> None:
        start = self.folder.text() or str(Path.home())
        if chosen := QFileDialog.getExistingDirectory(self, "Run the program in", start):
            self.folder.setText(chosen)
