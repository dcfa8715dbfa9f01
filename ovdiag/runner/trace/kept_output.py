"""Keeps the last of what a program prints."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress

from ovdiag.runner import interpreter

_SHOWN_BYTES = 16_000
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_KEEP_THE_END = f"""
import os
kept = b""
while new := os.read(0, 2**20):
    kept = (kept + new)[-{_SHOWN_BYTES}:]
    try:
        os.pwrite(1, kept, 0)
    except OSError:
        pass  # On a full disk the output is lost, and the program goes on.
"""


class KeptOutput:
    """A small process reads the output, and ends when the program does.

    It outlives a killed ovdiag, so the program neither dies of a broken pipe nor fills the disk.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (it lasts as we do)
        self._reader = subprocess.Popen(
            [*interpreter.command(None), "-S", "-c", _KEEP_THE_END],
            stdin=subprocess.PIPE,
            stdout=self._file,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert self._reader.stdin
        self.pipe = self._reader.stdin

    def latest(self) -> str:
        kept = os.pread(self._file.fileno(), _SHOWN_BYTES, 0)
        return _COLOURS.sub("", kept.decode(errors="replace"))

    def close(self) -> None:
        """Waits for the last of it, once the program has ended."""
        self.pipe.close()
        with suppress(subprocess.TimeoutExpired):
            self._reader.wait(1)
