"""Notices a model whose files change while it is being measured."""

from pathlib import Path

from ovdiag.errors import FILE_CHANGED, MeasureError
from ovdiag.runner import model_files


class FileGuard:
    """Figures from two versions of a model must never meet in one report."""

    def __init__(self) -> None:
        self._models: set[Path] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._changed: Path | None = None

    def watch(self, model: Path) -> None:
        if model not in self._models:
            self._models.add(model)
            self._stamps |= {file: _stamp(file) for file in model_files.files_of(model)}

    @property
    def has_changed(self) -> bool:
        """True from the first change on, even if the file is later put back."""
        changed = (file for file, stamp in self._stamps.items() if _stamp(file) != stamp)
        self._changed = self._changed or next(changed, None)
        return self._changed is not None

    def check(self) -> None:
        if self.has_changed and self._changed:
            what = "changed" if _stamp(self._changed) else "was removed"
            raise MeasureError(
                f"The model's file {self._changed.name} {what} while it was being measured. "
                "Run it again when the file is in place.",
                failure=FILE_CHANGED,
            )


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
