"""Where frames come from: random tensors, a file, a folder, a camera or a stream."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from ovdiag.qt.widgets.basics import Button, ElidedLabel, button_text, row
from ovdiag.settings.sources import CLIP, VIDEO_SUFFIXES, is_stream, source_name
from ovdiag.system.facts import cameras
from ovdiag.views.figures import printable


class SourcePicker(QWidget):
    # As it would be typed after --source; empty for none.
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self._source: str | None = None
        self.name, self.button, self.menu = (
            ElidedLabel(is_name=True),
            Button("Video…", "link"),
            QMenu(self),
        )
        self.menu.aboutToShow.connect(self._fill_menu)
        self.button.setMenu(self.menu)
        layout = row(self.name, self.button, gap=4)
        layout.setStretch(0, 1)
        self.setLayout(layout)

    def show_source(self, source: str | None) -> None:
        self._source = source
        self.name.show_text(printable(source_name(source)) if source else "No video")

    def _fill_menu(self) -> None:
        menu = self.menu
        menu.clear()
        menu.addAction("A video file…", self._browse_file)
        menu.addAction("A folder of pictures…", self._browse_folder)
        menu.addAction("An RTSP address…", self._ask_address)
        found = {path: f"{name} ({path})" for path, name in cameras().items()}
        if not found:
            menu.addAction("No camera found").setEnabled(False)
        menu.addSeparator()
        for source, text in {**found, CLIP: f"{CLIP} (1080p)", "": "No video: tensors"}.items():
            action = menu.addAction(button_text(printable(text)))
            action.triggered.connect(lambda _=False, source=source: self.chosen.emit(source))

    def _folder(self) -> str:
        source = self._source or CLIP
        return "" if source == CLIP or is_stream(source) else str(Path(source).parent)

    def _browse_file(self) -> None:
        types = f"Videos ({' '.join(f'*{suffix}' for suffix in VIDEO_SUFFIXES)});;All files (*)"
        if path := QFileDialog.getOpenFileName(self, "Open a video", self._folder(), types)[0]:
            self.chosen.emit(path)

    def _browse_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "A folder of pictures", self._folder()):
            self.chosen.emit(path)

    def _ask_address(self) -> None:
        known = self._source if self._source and is_stream(self._source) else "rtsp://"
        prompt = "rtsp://user:password@host/path\nIt is neither remembered nor put in reports."
        address, accepted = QInputDialog.getText(self, "An RTSP address", prompt, text=known)
        if accepted and address.strip():
            self.chosen.emit(address if "://" in address else f"rtsp://{address.strip()}")
