"""A menu entry for this installation."""

import os
import re
import subprocess
import sys
from pathlib import Path

import platformdirs

from ovdiag.errors import MeasureError
from ovdiag.system.folders import resource, write_atomically

_MAKE_SHORTCUT = (
    "$link = (New-Object -ComObject WScript.Shell).CreateShortcut($env:OVDIAG_LINK); "
    "$link.TargetPath = $env:OVDIAG_TARGET; $link.Arguments = $env:OVDIAG_ARGUMENTS; $link.Save()"
)


def desktop_entry(command: list[str], icon: str) -> str:
    return (
        "[Desktop Entry]\nType=Application\nName=ovdiag\n"
        "Comment=Find out why OpenVINO inference is slow or eats memory\n"
        f"Exec={_escaped(' '.join(map(_quoted, command)))} %f\nIcon={_escaped(icon)}\n"
        "Terminal=false\nCategories=Development;Profiling;\nStartupWMClass=ovdiag\n"
    )


def install() -> Path:
    try:
        return _install_shortcut() if sys.platform == "win32" else _install_desktop_entry()
    except (OSError, subprocess.CalledProcessError) as error:
        raise MeasureError(f"The menu entry could not be written: {error}") from error


def _install_desktop_entry() -> Path:
    launcher = os.environ.get("OVDIAG_LAUNCHER")
    command = [launcher] if launcher else [sys.executable, "-m", "ovdiag"]
    data = platformdirs.user_data_path()
    # A copy, since the single file's resources vanish when it ends.
    icon = data / "icons/hicolor/scalable/apps/ovdiag.svg"
    entry = data / "applications/ovdiag.desktop"
    for path, content in (
        (icon, resource("ovdiag.svg").read_bytes()),
        (entry, os.fsencode(desktop_entry(command, str(icon)))),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    return entry


def _install_shortcut() -> Path:
    link = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/ovdiag.lnk")
    values = {
        "OVDIAG_LINK": str(link),
        "OVDIAG_TARGET": str(Path(sys.executable).with_name("pythonw.exe")),
        "OVDIAG_ARGUMENTS": f"{'-I ' if sys.flags.isolated else ''}-m ovdiag",
    }
    command = ["powershell", "-NoProfile", "-Command", _MAKE_SHORTCUT]
    subprocess.run(command, env={**os.environ, **values}, check=True, capture_output=True)
    return link


def _quoted(word: str) -> str:
    """By the rules of the Desktop Entry Specification's Exec key."""
    if re.fullmatch(r"[\w./-]+", word):
        return word
    return '"' + re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%") + '"'


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\").replace("\n", "\\n")
