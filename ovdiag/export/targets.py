"""Files that a command writes its results to. Someone else's file is never replaced."""

import os
import sys
from pathlib import Path
from typing import BinaryIO

from ovdiag.errors import MeasureError
from ovdiag.export import png_format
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

    def __init__(self, name: str) -> None:
        self.path, self.is_stdout = Path(name), name == STANDARD_OUTPUT
        self.note_own_change()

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
        if self.is_taken:
            beside = unused(self.path.with_stem(f"{self.path.stem}-ovdiag"))
            write_atomically(beside, content)
            raise MeasureError(
                f"Another program wrote {self.path} meanwhile, so that was kept. "
                f"ovdiag's result is in {beside.name}."
            )
        write_atomically(self.path, content)
        self.note_own_change()

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            facts = self.path.stat()
        except OSError:
            return None
        return facts.st_ino, facts.st_size, facts.st_mtime_ns
