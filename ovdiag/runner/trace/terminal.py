"""The terminal that ovdiag shares with a traced program."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

if sys.platform != "win32":
    import termios


@contextmanager
def _keyboard() -> Iterator[int | None]:
    """Gives the terminal's descriptor while we are in its foreground, and else None."""
    try:
        file = Path("/dev/tty").open("rb", buffering=0)  # noqa: SIM115  (closed below)
    except OSError:
        yield None
        return
    with file:
        try:
            is_ours = os.tcgetpgrp(file.fileno()) == os.getpgrp()
        except OSError:
            is_ours = False
        yield file.fileno() if is_ours else None


def is_in_foreground() -> bool:
    """Says whether a key such as Ctrl+C signals us, and so the program too."""
    with _keyboard() as descriptor:
        return descriptor is not None


class Terminal:
    """Remembers the terminal's settings. A program that is killed leaves them as it set them."""

    def __init__(self) -> None:
        self._settings: list[Any] | None = None
        with _keyboard() as descriptor, suppress(termios.error):
            if descriptor is not None:
                self._settings = termios.tcgetattr(descriptor)

    def restore(self) -> None:
        with _keyboard() as descriptor, suppress(termios.error):
            if descriptor is not None and self._settings:
                termios.tcsetattr(descriptor, termios.TCSANOW, self._settings)
