"""Telling someone who double-clicked, and so has no terminal, that the window cannot open."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import platformdirs

from ovdiag.system.folders import why_unwritable

_DIALOGS = (
    ("zenity", "--error", "--no-markup", "--title=ovdiag", "--text"),
    ("kdialog", "--title", "ovdiag", "--error"),
    ("xmessage", "-center", "-title", "ovdiag"),
    ("notify-send", "--urgency=critical", "ovdiag"),
)
_MB_ICONERROR = 0x10


def has_display() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def raise_alarm(message: str, detail: str | None = None) -> str:
    """Writes a log and shows a dialog, without Qt. Returns the message with the log's path."""
    with contextlib.suppress(OSError):
        message += f"\nLog: {_write_log(message, detail or '')}"
    if sys.platform == "win32":
        if sys.stderr is None:
            ctypes.windll.user32.MessageBoxW(
                None, f"{message}\n{detail or ''}", "ovdiag", _MB_ICONERROR
            )
    elif has_display() and not (sys.stderr and sys.stderr.isatty()):
        _show_dialog(message)
    return message


def _write_log(message: str, detail: str) -> Path:
    folder = platformdirs.user_log_path("ovdiag", appauthor=False)
    path = folder / "start.log"
    if why_unwritable(folder):
        handle, name = tempfile.mkstemp(prefix="ovdiag-", suffix=".log")
        os.close(handle)
        path = Path(name)
    text = f"{datetime.now():%Y-%m-%d %H:%M:%S}\n{message}\n{detail}\n"
    path.write_text(text, encoding="utf-8", errors="replace")
    return path


def _show_dialog(message: str) -> None:
    """It outlives us, so that a script which started ovdiag is not kept waiting."""
    command = next((command for command in _DIALOGS if shutil.which(command[0])), None)
    if command:
        quiet = subprocess.DEVNULL
        with contextlib.suppress(OSError):
            subprocess.Popen([*command, message], stdin=quiet, stdout=quiet, stderr=quiet)
