"""Temporary folders. Those that a killed ovdiag left are removed when the next one is made."""

import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ovdiag.errors import MeasureError

_PREFIX, _MARK = "ovdiag-scratch-", "in-use"
# A new folder is locked well within this time.
_YOUNG_S = 2.0


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with ExitStack() as stack:
        try:
            made = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
            outer = Path(stack.enter_context(made))
            _lock(stack.enter_context((outer / _MARK).open("xb")).fileno())
            (folder := outer / "files").mkdir(mode=0o700)
        except OSError as error:
            raise MeasureError(
                f"No temporary folder can be made: {error.strerror}. Set TMPDIR to a folder with "
                "room."
            ) from error
        for other in outer.parent.glob(f"{_PREFIX}*"):
            if other != outer and _is_abandoned(other / _MARK):
                shutil.rmtree(other, ignore_errors=True)
        yield folder


def _lock(descriptor: int) -> bool:
    """The system ends the lock with its process. A process id would mislead across containers."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _is_abandoned(mark: Path) -> bool:
    with suppress(OSError):
        facts = mark.lstat()
        is_ours = stat.S_ISREG(facts.st_mode) and (
            sys.platform == "win32" or facts.st_uid == os.getuid()
        )
        if is_ours and time.time() - facts.st_mtime > _YOUNG_S:
            with mark.open("r+b") as file:
                return _lock(file.fileno())
    return False
