"""Takes the command of a program to start, or a running program to attach to."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QLineEdit, QWidget

from ovdiag.errors import BadInputError
from ovdiag.features.program.process_words import listing_caption, listing_line, program_title
from ovdiag.features.program.words import name_of
from ovdiag.qt.private import holds_names, holds_secrets
from ovdiag.qt.widgets.basics import Button, Segmented, column, label, panel, row, set_tip
from ovdiag.records.program import Program
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.attach.uprobes import NEEDS_ROOT, why_no_uprobes
from ovdiag.runner.trace.launch import Command, check, typed_command
from ovdiag.settings.parsing import parse_count
from ovdiag.system.programs import command_of
from ovdiag.views import tips

START, ATTACH = "Launch", "Attach"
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
        self.models.setAccessibleName("Model to change or diagnose")
        self.models.hide()
        self._names = [""]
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
        if self.is_attaching:
            return (self.picker.currentText(),)
        return self.command.text(), self.folder.text()

    @property
    def is_attaching(self) -> bool:
        return self.ways.choice == ATTACH

    def pid(self) -> int:
        if not (words := self.picker.currentText().split()):
            raise BadInputError("Choose a program first, or type its PID.")
        return parse_count(words[0])

    def typed(self) -> Command:
        check(command := typed_command(self.command.text(), self.folder.text()))
        return command

    def offer_command(self, pid: int) -> None:
        """Fills in the command of a running program. The user decides whether to start it."""
        words, folder = command_of(pid)
        self.command.setText(shlex.join(words))
        self.folder.setText(folder)
        self.ways.select(START)
        self._show_way(START)

    @property
    def model(self) -> str:
        """Returns the name of the chosen model, or nothing for all of them."""
        return self._names[self.models.currentIndex()] if self._names[1:] else ""

    def show_models(self, models: Sequence[TracedModel]) -> None:
        """The choice stays when their order changes, and while the program starts again."""
        shown = {model.name: name_of(model) for model in models}
        names, texts = ["", *shown], ["All its models", *shown.values()]
        if texts != [self.models.itemText(index) for index in range(self.models.count())]:
            before, chosen = self.models.currentIndex(), self.model
            self._names = names
            self.models.clear()
            self.models.addItems(texts)
            # A screenshot shows other names in the same places.
            place = before if 0 < before < len(names) else 0
            self.models.setCurrentIndex(names.index(chosen) if chosen in names else place)
        self.models.setVisible(len(shown) > 1)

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
