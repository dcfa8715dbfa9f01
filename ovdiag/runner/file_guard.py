"""Notices a model, an input or a video that changes while it is being measured."""

from pathlib import Path

from ovdiag.errors import FILE_CHANGED, MeasureError
from ovdiag.runner.model_files import files_of


class FileGuard:
    """Figures from two versions of a model must never meet in one report."""

    def __init__(self) -> None:
        self._watched: set[Path] = set()
        self._stamps: dict[Path, tuple[int, int] | None] = {}
        self._changed: Path | None = None

    def watch(self, path: Path, is_model: bool = True) -> None:
        if path not in self._watched:
            self._watched.add(path)
            self._stamps |= {
                file: _stamp(file) for file in (files_of(path) if is_model else [path])
            }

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
                f"The file {self._changed.name} {what} while it was being measured. "
                "Run it again when the file is in place.",
                failure=FILE_CHANGED,
            )


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
