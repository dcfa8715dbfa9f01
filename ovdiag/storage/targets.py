"""Files that a command writes its results to. Someone else's file is never replaced."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from ovdiag.errors import MeasureError
from ovdiag.storage import png_format
from ovdiag.system.folders import unused, write_atomically

STANDARD_OUTPUT = "-"
# How each kind of file that ovdiag writes begins: JSON, a timeline, three kinds of CSV, Markdown.
_OWN_BEGINNINGS = (
    b'{"format": 1, "created": ',
    b'{"displayTimeUnit": "ms", "traceEvents": [',
    b"run,model,device,label,phase,",
    b"model,device,round,iteration,",
    b"step,cameras,holds,seconds,",
    b"### OpenVINO Version",
)


def is_someone_elses(path: Path) -> bool:
    """Says whether it is a file with content that ovdiag did not write."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            head = file.read(100)
    except OSError:
        return True
    return bool(head) and not (head.startswith(_OWN_BEGINNINGS) or png_format.holds_report(head))


class Target:
    """It notices when another program, such as the traced one, writes the same file."""

    def __init__(self, name: str, is_beside_program: bool = False) -> None:
        self.path, self.is_stdout = Path(name), name == STANDARD_OUTPUT
        self.note_own_change()
        # Where the result is written while it grows. A running program may open `path` itself.
        self.growing = self
        if is_beside_program and self.is_file:
            self.growing = Target(str(unused(self.path.with_stem(f"{self.path.stem}.partial"))))

    @property
    def is_file(self) -> bool:
        """False for a pipe or a device, which cannot be written twice."""
        return not self.is_stdout and (self.path.is_file() or not self.path.exists())

    @property
    def is_taken(self) -> bool:
        return self.is_file and self._stamp() not in (None, self._known)

    def note_own_change(self) -> None:
        self._known = self._stamp()

    def open(self) -> BinaryIO:
        """Opens it for a result that is written as it grows."""
        return (
            os.fdopen(os.dup(sys.stdout.fileno()), "wb") if self.is_stdout else self.path.open("wb")
        )

    def write(self, content: bytes) -> None:
        if self.is_stdout:
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
            return
        self._put(lambda path: write_atomically(path, content))

    def finish_growing(self) -> None:
        """Gives the grown file its real name."""
        if self.growing is not self and self.growing.path.exists():
            self._put(lambda path: shutil.move(self.growing.path, path.resolve()))

    def _put(self, write_to: Callable[[Path], object]) -> None:
        is_taken = self.is_taken
        path = unused(self.path.with_stem(f"{self.path.stem}-ovdiag")) if is_taken else self.path
        write_to(path)
        if self.growing is not self and not self.growing.is_taken:
            self.growing.path.unlink(missing_ok=True)
        if is_taken:
            raise MeasureError(
                f"Another program wrote {self.path} meanwhile, so that was kept. "
                f"ovdiag's result is in {path.name}."
            )
        self.note_own_change()

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            facts = self.path.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
