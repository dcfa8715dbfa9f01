"""Reads other processes with this user's rights, or with root's through the helper."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

from ovdiag.errors import CancelledError, MeasureError
from ovdiag.system import root_helper
from ovdiag.system.root_helper import MOST_MESSAGE_BYTES, Answer

# Without a desktop's agent, pkexec would ask on a terminal that nobody is looking at.
_PKEXEC = ("pkexec", "--disable-internal-agent")
_DISMISSED = 126


class _Helper:
    link: socket.socket | None = None
    process: subprocess.Popen[bytes] | None = None
    lock = threading.Lock()


def has_root() -> bool:
    return _Helper.link is not None or (sys.platform == "linux" and os.geteuid() == 0)


def py_spy() -> str | None:
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user")]
    return shutil.which("py-spy", path=os.pathsep.join([*folders, *os.get_exec_path()]))


def ask_for_root(cancel: threading.Event, through: Sequence[str] = _PKEXEC) -> None:
    """Starts the helper. The desktop asks for a password."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    words = [*through, sys.executable, "-I", "-S", "-B", root_helper.__file__, py_spy() or ""]
    try:
        with theirs:
            started = subprocess.Popen(
                words, stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
            )
    except FileNotFoundError:
        ours.close()
        raise MeasureError(f"This box has no {words[0]}, which asks for root's rights.") from None
    ours.settimeout(0.1)
    while not cancel.is_set():
        try:
            is_ready = ours.recv(16)
        except TimeoutError:
            continue
        if is_ready:
            ours.settimeout(None)
            _Helper.link, _Helper.process = ours, started
            return
        ours.close()
        said = started.communicate()[1].decode(errors="replace").strip().partition("\n")[0]
        why = "the question was dismissed" if started.returncode == _DISMISSED else said
        raise MeasureError(
            f"Root's rights were not given: {why.rstrip('.') or 'no reason was told'}."
        )
    ours.close()
    raise CancelledError


def give_root_back() -> None:
    with _Helper.lock:
        if _Helper.link and _Helper.process:
            _Helper.link.close()
            _Helper.process.communicate()
        _Helper.link = _Helper.process = None


def perform(action: Callable[..., Answer], *arguments: Any, passing: Sequence[int] = ()) -> Answer:
    """Calls a function of the helper: in the helper if that runs, and else here."""
    with _Helper.lock:
        if _Helper.link is None:
            return action(*arguments, *passing)
        socket.send_fds(_Helper.link, [json.dumps([action.__name__, arguments]).encode()], passing)
        message, descriptors, _, _ = socket.recv_fds(_Helper.link, MOST_MESSAGE_BYTES, 1)
    reply = json.loads(message) if message else {"error": [32, "The helper has ended"]}
    if "error" in reply:
        raise OSError(*reply["error"])
    for descriptor in descriptors:
        os.set_inheritable(descriptor, False)
    return reply["result"], next(iter(descriptors), None)


def _own_first(action: Callable[[str], Answer], path: str) -> Answer:
    try:
        return action(path)
    except PermissionError:
        return perform(action, path)


def open_file(path: str) -> BinaryIO:
    descriptor = _own_first(root_helper.open_file, path)[1]
    assert descriptor is not None
    return os.fdopen(descriptor, "rb")


def read_text(path: str) -> str:
    with open_file(path) as file:
        return file.read().decode(errors="replace")


def read_links(folder: str) -> dict[str, str]:
    """Returns where each link in it leads."""
    links: dict[str, str] = _own_first(root_helper.read_links, folder)[0]
    return links
