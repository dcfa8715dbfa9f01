"""Names the function, or the Python line, that called OpenVINO, and the framework in between."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ovdiag.records.program import library_of
from ovdiag.records.traced_model import (
    GENAI,
    NATIVE,
    ONNX_RUNTIME,
    OPENCV,
    OPTIMUM,
    PYTHON,
    ULTRALYTICS,
)
from ovdiag.runner.trace.python_stacks import lines_of, own_frame, stack_in_dump
from ovdiag.system import rights
from ovdiag.system.code_files import CodeFile

_BETWEEN = re.compile(r"hooks\.so|recorder\.so|libopenvino(_c)?[-.].*")
_PYTHON_BINDING, _GENAI_LIBRARY = "_pyopenvino", "libopenvino_genai"
_IN_PYTHON = {ULTRALYTICS: "/ultralytics/", OPTIMUM: "/optimum/intel/"}
_MOST_FILES, _MOST_PLACES, _MOST_PIDS = 32, 20_000, 1000


class Place(NamedTuple):
    where: str
    api: str | None
    # The line in each of a Python program's own frames, the outermost first.
    lines: tuple[int, ...]


class Places:
    def __init__(self) -> None:
        # The processes that call through OpenVINO's own Python binding.
        self.python_pids: set[int] = set()
        self._files: dict[str, CodeFile] = {}
        self._known: dict[tuple[str, int], str] = {}

    def place(self, pid: int, frames: Mapping[str, str]) -> Place:
        """Takes the file of each address, the nearest first, and a Python's own stack."""
        stack = stack_in_dump(frames.get("python", ""))
        files = {
            int(address[:19]): file
            for address, file in frames.items()
            if address.isascii() and address.isdigit() and not _BETWEEN.fullmatch(Path(file).name)
        }
        api = api_of([Path(file).name for file in files.values()], [each.file for each in stack])
        if api in (PYTHON, *_IN_PYTHON) and len(self.python_pids) < _MOST_PIDS:
            self.python_pids.add(pid)
        if stack or api in (PYTHON, *_IN_PYTHON, None):
            return Place(str(own_frame(stack)) if stack else "", api, lines_of(stack))
        # A place inside a framework is of no use to its user.
        own = [pair for pair in files.items() if not _is_a_framework(Path(pair[1]).name)]
        names = (self.function(file, address) for address, file in own or files.items())
        first = next(names)
        # OpenVINO's headers put functions of their own into the program.
        where = next((name for name in chain([first], names) if not name.startswith("ov::")), first)
        return Place(where, api, ())

    def code_file(self, path: str, opened: Callable[[], BinaryIO]) -> CodeFile | None:
        if path not in self._files and len(self._files) < _MOST_FILES:
            with suppress(OSError, ValueError):
                self._files[path] = CodeFile(opened())
        return self._files.get(path)

    def function(self, path: str, address: int, is_whole: bool = False) -> str:
        """Names the function there. A stripped file gives the address, or the function's start."""
        name = Path(path.removesuffix(" (deleted)")).name
        code = self.code_file(path, partial(rights.open_file, path))
        address = code.start_of_function(address) if code and is_whole else address
        if code and (path, address) not in self._known and len(self._known) < _MOST_PLACES:
            function = code.function_at(address)
            self._known[path, address] = (
                f"{function}() in {name}" if function else f"{name}+{address:#x}"
            )
        return self._known.get((path, address), name)


def _is_a_framework(file_name: str) -> bool:
    return bool(library_of(file_name)) or file_name.startswith(_GENAI_LIBRARY)


def api_of(libraries: list[str], python_files: list[str]) -> str | None:
    """Takes the native files on a call's stack, the nearest first, and the Python files."""
    if not libraries:
        return None
    if libraries[0].startswith(_PYTHON_BINDING):
        used = (api for api, part in _IN_PYTHON.items() if any(part in f for f in python_files))
        return next(used, PYTHON)
    if libraries[0].startswith(_GENAI_LIBRARY):
        return GENAI
    if libraries[0].startswith("cv2."):
        return OPENCV
    framework = library_of(libraries[0])
    return framework if framework in (ONNX_RUNTIME, OPENCV) else NATIVE
