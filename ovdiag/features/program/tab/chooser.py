"""Takes the command of a program to start, or a running program to attach to."""

import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from ovdiag.features.program.process_words import listing_caption, program_title, runtime_caption
from ovdiag.qt.private import keep_private
from ovdiag.qt.widgets.basics import Button, Segmented, column, label, panel, row, set_tip
from ovdiag.records.program import Program
from ovdiag.views import tips

START, ATTACH = "Launch", "Attach"


class ProgramChooser(QWidget):
    listing_asked = Signal()
    # The command as it was typed, and the folder to run it in.
    trace_asked = Signal(str, str)
    # What was chosen or typed, which begins with the process's number.
    watch_asked = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        # Every one that was listed: the picker may still show one that has ended.
        self.programs: set[Program] = set()
        self.ways = Segmented("How to reach the program", (START, ATTACH))
        self.ways.setFixedWidth(150)
        self.ways.chosen.connect(self._show_way)
        set_tip(self.ways, tips.START_OR_ATTACH)
        self.listing = label("Looking for programs…", "caption", True)
        self._starting, self._attaching = self._starting_row(), self._attaching_row()
        self.setLayout(column(row(self.ways, self._starting, self._attaching), self.listing, gap=4))
        self.ways.select(way := START if sys.platform == "linux" else ATTACH)
        self._show_way(way)

    def _starting_row(self) -> QWidget:
        self.command = QLineEdit(placeholderText="Its command, such as: python app.py video.mp4")
        self.folder = QLineEdit(placeholderText="In this folder")
        self.trace_button = Button("Trace", "primary", self._trace)
        for typed, name in ((self.command, "Command"), (self.folder, "Folder")):
            typed.setAccessibleName(name)
            typed.returnPressed.connect(self.trace_button.click)
            keep_private(typed)
        browse = Button("…", action=self._browse)
        browse.setAccessibleName("Choose the folder")
        line = row(self.command, self.folder, browse, self.trace_button)
        line.setStretch(0, 3)
        line.setStretch(1, 1)
        return panel("plain", line)

    def _attaching_row(self) -> QWidget:
        self.picker = QComboBox(editable=True)
        self.picker.setAccessibleName("Program to watch")
        self.picker.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.picker.setMinimumContentsLength(10)
        self.picker.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.watch_button = Button(
            "Watch", "primary", lambda: self.watch_asked.emit(self.picker.currentText())
        )
        if typed := self.picker.lineEdit():
            typed.setPlaceholderText("Choose a program, or type its PID")
            typed.returnPressed.connect(self.watch_button.click)
        again = Button("Look again", action=self.listing_asked.emit)
        line = row(self.picker, again, self.watch_button)
        line.setStretch(0, 1)
        return panel("plain", line)

    def look_if_attaching(self) -> None:
        if self._starting.isHidden() and self.isEnabled():
            self.listing_asked.emit()

    def show_programs(self, found: Sequence[Program], unreadable: int) -> None:
        self.programs.update(found)
        before = self.picker.currentText()
        was_listed = self.picker.findText(before) >= 0
        self.picker.clear()
        self.picker.addItems(
            [f"{p.pid}  {program_title(p)}  ·  {runtime_caption(p)}" for p in found]
        )
        if before and (not was_listed or self.picker.findText(before) >= 0):
            self.picker.setCurrentText(before)
        self.listing.setText(
            f"{listing_caption(len(found), unreadable)} A program is only read, never changed."
        )

    def _show_way(self, way: str) -> None:
        self._starting.setHidden(way != START)
        for part in (self._attaching, self.listing):
            part.setHidden(way != ATTACH)
        self.look_if_attaching()

    def _trace(self) -> None:
        self.trace_asked.emit(self.command.text(), self.folder.text())

    def _browse(self) -> None:
        start = self.folder.text() or str(Path.home())
        if chosen := QFileDialog.getExistingDirectory(self, "Run the program in", start):
            self.folder.setText(chosen)
