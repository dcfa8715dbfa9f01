"""Finds a Python program's hot lines with py-spy, which reads it without pausing it."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ovdiag.records import trace as records

_RATE_HZ = 100
# The first result comes soon. Later ones are longer, since each start of py-spy costs time.
_FIRST_S, _LATER_S = 2, 5
_MOST_STACKS = 5000
_FRAME = re.compile(r"(.*?) \((.*):(\d+)\)")
_DUMPED_FRAME = re.compile(r'File "([^"]*)", line (\d{1,9}) in (\S+) ')
_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-ce-f][0-9a-f]{3}")
_THREAD = re.compile(r"thread \((\d+)\)")
# A line in one of these is blamed on the line that called it.
_LIBRARY = re.compile(
    r"^<|/lib/python[\d.]+t?/(?!(site|dist)-packages/)"
    r"|-packages/(numpy|scipy|cv2|PIL|av|torch|torchvision|onnxruntime)/|/openvino/(?!tools/)"
)
_BINDING = re.compile(
    r"/openvino/(_ov_api|runtime/ie_api)\.py$|/onnxruntime_inference_collection\.py$"
)
_KINDS = {
    "read_model": records.READ,
    "compile_model": records.COMPILE,
    "import_model": records.COMPILE,
    "create_infer_request": records.REQUEST,
}


class Frame(NamedTuple):
    function: str
    file: str
    line: int

    def __str__(self) -> str:
        name = (
            self.file.rpartition("-packages/")[2]
            if "-packages/" in self.file
            else Path(self.file).name
        )
        return f"{name}:{self.line}" + (f" {self.function}" if self.function != "<module>" else "")


class PythonLines:
    def __init__(self, folder: Path) -> None:
        self.error = ""
        self._output, self._log = folder / "stacks.txt", folder / "py-spy.log"
        self._process: subprocess.Popen[bytes] | None = None
        self.threads: Collection[int] = ()
        self._stacks: Counter[tuple[Frame, ...]] = Counter()
        self.has_seen_calls = False

    @property
    def is_idle(self) -> bool:
        if self._process and self._process.poll() is not None:
            self._collect()
        return self._process is None and not self.error

    def sample(self, pid: int, sleepers: Collection[int]) -> None:
        """Counts every running thread, or else only these threads, asleep too."""
        folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", "posix_user")]
        program = shutil.which("py-spy", path=os.pathsep.join([*folders, *os.get_exec_path()]))
        if program is None:
            self.error = "py-spy is not installed."
            return
        if bool(sleepers) != bool(self.threads) or not set(sleepers) >= set(self.threads):
            # Samples of other threads would not add up with these.
            self._stacks.clear()
        seconds = _LATER_S if self._stacks else _FIRST_S
        options = ["--nonblocking", "--threads", "--full-filenames", "--format=raw"]
        options += [
            f"--rate={_RATE_HZ}",
            f"--duration={seconds}",
            *(["--idle"] if sleepers else []),
        ]
        self.threads = sleepers
        self._output.unlink(missing_ok=True)
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [program, "record", f"--pid={pid}", f"--output={self._output}", *options],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                # Ctrl+C is for the program.
                start_new_session=True,
            )

    def finish(self) -> None:
        if self._process:
            self._process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2)
            self._process.kill()
            self._collect()

    def _collect(self) -> None:
        assert self._process
        status, self._process = self._process.wait(), None
        if self._output.exists():
            for line in self._output.read_text(errors="replace").splitlines():
                self._add(line)
        elif status > 0 and not self._stacks:
            said = self._log.read_text(errors="replace").strip().partition("\n")[0]
            self.error = f"py-spy could not read it: {said[:200]}"

    def _add(self, line: str) -> None:
        stack, _, samples = line.rpartition(" ")
        thread, *parts = stack.split(";")
        named = _THREAD.match(thread)
        if not samples.isdecimal() or (
            self.threads and named and int(named[1]) not in self.threads
        ):
            return
        matches = filter(None, map(_FRAME.fullmatch, parts))
        frames = tuple(Frame(each[1], each[2], int(each[3])) for each in matches)
        if frames and (frames in self._stacks or len(self._stacks) < _MOST_STACKS):
            self._stacks[frames] += int(samples)
            self.has_seen_calls |= _kind(frames) == records.CALL

    def places(self) -> dict[str, str]:
        """Returns the line that makes each kind of call, where one was caught in it."""
        lines: defaultdict[str, Counter[Frame]] = defaultdict(Counter)
        for frames, samples in self._stacks.items():
            if kind := _kind(frames):
                lines[kind][_own_frame(frames)] += samples
        return {kind: str(counted.most_common(1)[0][0]) for kind, counted in lines.items()}

    def hot_lines(self) -> Counter[str]:
        """Returns the samples outside OpenVINO. A function counts as a whole, unless it infers."""
        inferring = {frame[:2] for frames in self._stacks if _kind(frames) for frame in frames}
        groups: defaultdict[tuple[object, ...], Counter[Frame]] = defaultdict(Counter)
        for frames, samples in self._stacks.items():
            if not _kind(frames):
                own = _own_frame(frames)
                by_line = own[:2] in inferring or own.function == "<module>" or not inferring
                groups[own if by_line else own[:2]][own] += samples
        return Counter(
            {str(lines.most_common(1)[0][0]): lines.total() for lines in groups.values()}
        )


def _kind(frames: tuple[Frame, ...]) -> str | None:
    """Returns what OpenVINO was doing, if the thread was inside it."""
    leaf = frames[-1]
    return _KINDS.get(leaf.function, records.CALL) if _BINDING.search(leaf.file) else None


def line_in_dump(dump: str) -> str:
    """Takes a stack as Python's crash reporter prints it, the nearest frame first."""
    found = reversed(_DUMPED_FRAME.findall(dump))
    frames = tuple(Frame(function, file, int(line)) for file, line, function in found)
    text = str(_own_frame(frames)) if frames else ""
    return _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), text)


def _own_frame(frames: tuple[Frame, ...]) -> Frame:
    """A comprehension has a frame of its own until Python 3.12."""
    own = [frame for frame in frames if not _LIBRARY.search(frame.file)] or [frames[-1]]
    named = [f for f in own if f.function == "<module>" or not f.function.startswith("<")] or own
    return own[-1]._replace(function=named[-1].function)
