"""The window never fails to open without saying why."""

import os
import shlex
import sys

import pytest

from ovdiag.system.launcher import desktop_entry
from ovdiag.system.qt_libraries import debian_package
from tests.support import ovdiag, wait_for

pytestmark = [
    pytest.mark.engine,
    pytest.mark.skipif(sys.platform != "linux", reason="about Linux desktops"),
]


def without_display(**more):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM", "XDG_STATE_HOME")
    return {name: value for name, value in os.environ.items() if name not in hidden} | more


def test_no_display_is_named_in_the_terminal_and_a_log(home):
    done = ovdiag(env=without_display())
    (log,) = home.rglob("start.log")
    assert (done.returncode, str(log) in done.stderr) == (1, True)
    assert "there is no display" in log.read_text()


def test_a_dead_display_is_named_in_a_dialog_too(tmp_path):
    dialog, shown = tmp_path / "zenity", tmp_path / "shown"
    dialog.write_text(f'#!/bin/sh\necho "$@" > {shown}\n')
    dialog.chmod(0o755)
    # A socket path that does not exist, so that Qt tries no network address.
    display = f"unix/:{os.getpid() + 5000}"
    done = ovdiag(env=without_display(DISPLAY=display, PATH=f"{tmp_path}:{os.environ['PATH']}"))
    assert (done.returncode, "xcb-cursor" in done.stderr) == (1, False)
    assert wait_for(lambda: shown.exists() and "does not answer" in shown.read_text())


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libEGL.so.1", "libegl1"),
        ("libdbus-1.so.3", "libdbus-1-3"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
        ("libX11-xcb.so.1", "libx11-xcb1"),
        ("libglib-2.0.so.0", "libglib2.0-0"),
    ],
)
def test_a_library_is_traced_to_its_package(library, package):
    assert debian_package(library) == package


def test_install_launcher_writes_an_entry_that_starts_this_python(home):
    assert ovdiag("--install-launcher").returncode == 0
    lines = (home / "data/applications/ovdiag.desktop").read_text().splitlines()
    keys = dict(line.split("=", 1) for line in lines[1:])
    assert shlex.split(keys["Exec"]) == [sys.executable, "-m", "ovdiag", "%f"]
    assert next(home.rglob("ovdiag.svg")).samefile(keys["Icon"])


def test_an_odd_path_stays_one_word_in_a_menu_entry():
    assert 'Exec="/my \\\\$tools/100%%" %f\n' in desktop_entry(["/my $tools/100%"], "ovdiag")
