"""Keeps the last of what a program prints. It is a file, so the program never waits for us."""

import os
import re
import tempfile

_SHOWN_BYTES, _MOST_BYTES = 16_000, 2**22
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class KeptOutput:
    def __init__(self) -> None:
        self.file = tempfile.TemporaryFile("ab+", buffering=0)  # noqa: SIM115
        self._before = b""

    def latest(self) -> str:
        size = os.fstat(self.file.fileno()).st_size
        new = os.pread(self.file.fileno(), _SHOWN_BYTES, max(0, size - _SHOWN_BYTES))
        last = (self._before + new)[-_SHOWN_BYTES:]
        if size > _MOST_BYTES:
            self._before = last
            self.file.truncate(0)
        return _COLOURS.sub("", last.decode(errors="replace"))
