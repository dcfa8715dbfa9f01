"""Takes the command of a program to start, or a running program to attach to."""

import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.job import TraceJob
from ovdiag.features.program.process_words import listing_caption, program_title, runtime_caption
from ovdiag.features.program.watch_job import WatchJob
from ovdiag.qt.private import holds_names, holds_secrets
from ovdiag.qt.widgets.basics import Button, Segmented, column, label, panel, row, set_tip
from ovdiag.records.machine import Machine
from ovdiag.records.program import Program
from ovdiag.runner.trace.launch import check, typed_command
from ovdiag.settings.parsing import parse_count
from ovdiag.views import tips

START, ATTACH = "Launch", "Attach"
_BEFORE_DIAGNOSIS_S = 20.0


class ProgramChooser(QWidget):
    listing_asked = Signal()
    start_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.ways = Segmented("How to reach the program", (START, ATTACH))
        self.ways.chosen.connect(self._show_way)
        set_tip(self.ways, tips.START_OR_ATTACH)
        self.listing = label("Looking for programs…", "caption", True)
        self._starting, self._attaching = self._starting_row(), self._attaching_row()
        self.setLayout(column(self.ways, self._starting, self._attaching, self.listing, gap=4))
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
        self.picker.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        if typed := self.picker.lineEdit():
            typed.setPlaceholderText("Choose one, or type its PID")
            typed.returnPressed.connect(self.start_asked)
            holds_names(typed)
            # The PID and the name come first, and the field is narrow.
            self.picker.currentIndexChanged.connect(lambda: typed.setCursorPosition(0))
        again = Button("Look again", "link", self.listing_asked.emit)
        return panel("plain", column(self.picker, row(again, None), gap=4))

    @property
    def choice(self) -> tuple[str, ...]:
        """Returns what is typed for the chosen way, which tells one program from another."""
        if self.ways.choice == ATTACH:
            return (self.picker.currentText(),)
        return self.command.text(), self.folder.text()

    def job(self, machine: Machine, diagnoses: bool) -> TraceJob | WatchJob:
        """Returns the job for the chosen program. A diagnosis first traces it for a while."""
        if self.ways.choice == ATTACH:
            if not (words := self.picker.currentText().split()):
                raise BadInputError("Choose a program first, or type its PID.")
            return WatchJob(parse_count(words[0]), machine=machine)
        check(command := typed_command(self.command.text(), self.folder.text()))
        if diagnoses:
            return TraceJob(command, _BEFORE_DIAGNOSIS_S, Scope(), machine)
        return TraceJob(command, machine=machine)

    def look_if_attaching(self) -> None:
        if self._starting.isHidden() and self.isEnabled():
            self.listing_asked.emit()

    def show_programs(self, found: Sequence[Program], unreadable: int) -> None:
        before = self.picker.currentText()
        was_listed = self.picker.findText(before) >= 0
        self.picker.clear()
        self.picker.addItems(
            [f"{p.pid}  {program_title(p)}  ·  {runtime_caption(p)}" for p in found]
        )
        if before and (not was_listed or self.picker.findText(before) >= 0):
            self.picker.setCurrentText(before)
        if typed := self.picker.lineEdit():
            typed.setCursorPosition(0)
        self.listing.setText(
            f"{listing_caption(len(found), unreadable)} A program is only read, never changed."
        )

    def _show_way(self, way: str) -> None:
        self._starting.setHidden(way != START)
        for part in (self._attaching, self.listing):
            part.setHidden(way != ATTACH)
        self.look_if_attaching()

    def _browse(self) -> None:
        start = self.folder.text() or str(Path.home())
        if chosen := QFileDialog.getExistingDirectory(self, "Run the program in", start):
            self.folder.setText(chosen)
