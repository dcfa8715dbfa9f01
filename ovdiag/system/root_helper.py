"""Opens what only root may open of another process, and hands the descriptors to ovdiag.

It is the only part of ovdiag that the window runs as root, so it needs only Python's own library.
It opens nothing for writing, and it ends when ovdiag does. ovdiag calls the same functions itself
where its own rights are enough.
"""

import ctypes
import json
import os
import platform
import re
import signal
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

MOST_MESSAGE_BYTES = 2**20
_READABLE = re.compile(
    r"/proc/\d+/(maps|smaps_rollup|mem|fd|fdinfo/\d+|map_files/[0-9a-f-]+|root/.+\.xml)", re.S
)
_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
_CLOSE_ON_EXEC, _PATH_AT = 8, 56
_SAMPLES_PER_S = 100
_samplers: dict[int, subprocess.Popen[bytes]] = {}
# A result, and a descriptor if there is one.
Answer = tuple[Any, int | None]


def open_file(path: str) -> Answer:
    # A pipe in a file's place would block.
    return None, os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))


def read_links(path: str) -> Answer:
    links = {}
    for link in Path(path).iterdir():
        with suppress(OSError):
            links[link.name] = str(link.readlink())
    return links, None


def open_event(path: str, attributes: str, thread: int, group: int = -1) -> Answer:
    """Opens a perf event on one thread. `path` is the file of a uprobe, or empty."""
    if thread <= 0 or platform.machine() not in _PERF_EVENT_OPEN:
        raise OSError(22, "There are no perf events here")
    name = ctypes.create_string_buffer(os.fsencode(path))
    fields = ctypes.create_string_buffer(bytes.fromhex(attributes), 128)
    struct.pack_into("Q", fields, _PATH_AT, ctypes.addressof(name) if path else 0)
    numbers = map(ctypes.c_long, (thread, -1, group, _CLOSE_ON_EXEC))
    call = ctypes.CDLL(None, use_errno=True).syscall
    made = call(ctypes.c_long(_PERF_EVENT_OPEN[platform.machine()]), fields, *numbers)
    if made < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return None, made


def sample_python(py_spy: str, pid: int, seconds: int, counts_sleep: bool) -> Answer:
    """Starts py-spy, which reads a Python without pausing it. Returns its PID and its output."""
    words = [py_spy, "record", f"--pid={pid:d}", f"--duration={seconds:d}", "--output=/dev/stdout"]
    words += ["--nonblocking", "--threads", "--full-filenames", "--format=raw"]
    words += [f"--rate={_SAMPLES_PER_S}", *(["--idle"] if counts_sleep else [])]
    output, into = os.pipe()
    with os.fdopen(into, "wb") as stream:
        # Ctrl+C is not for it.
        started = subprocess.Popen(
            words, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream, start_new_session=True
        )
    _samplers[started.pid] = started
    return started.pid, output


def end_sampling(number: int, is_at_once: bool) -> Answer:
    """Makes one of our py-spy processes write what it has, or ends it at once."""
    if is_at_once:
        with _samplers.pop(number) as sampler:
            sampler.kill()
    else:
        _samplers[number].send_signal(signal.SIGINT)
    return None, None


def _answer(py_spy: str, name: str, arguments: list[Any], descriptors: list[int]) -> Answer:
    if name == sample_python.__name__:
        return sample_python(py_spy, *arguments[1:])
    if name == end_sampling.__name__:
        return end_sampling(*arguments)
    if arguments[0] and not _READABLE.fullmatch(arguments[0]):
        raise OSError(13, "The helper does not open that")
    if name == open_event.__name__:
        return open_event(arguments[0], arguments[1], arguments[2], *descriptors)
    return {each.__name__: each for each in (open_file, read_links)}[name](arguments[0])


def serve(link: socket.socket, py_spy: str) -> None:
    link.send(b"ready")
    try:
        while (received := socket.recv_fds(link, MOST_MESSAGE_BYTES, 1))[0]:
            try:
                name, arguments = json.loads(received[0])
                result, made = _answer(py_spy, name, arguments, received[1])
                reply = {"result": result}
            except OSError as error:
                reply, made = {"error": [error.errno, error.strerror]}, None
            handed = [] if made is None else [made]
            socket.send_fds(link, [json.dumps(reply).encode()], handed)
            for descriptor in (*received[1], *handed):
                os.close(descriptor)
    finally:
        for sampler in _samplers.values():
            sampler.kill()


if __name__ == "__main__":
    serve(socket.socket(fileno=0), sys.argv[1])
