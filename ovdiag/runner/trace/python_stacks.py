"""Reads the stacks of a Python program: whose line each is, and whether it is inside OpenVINO."""

import re
from pathlib import Path
from typing import NamedTuple

from ovdiag.records import trace as records

_SAMPLED_FRAME = re.compile(r"(.*?) \((.*):(\d{1,9})\)")
_DUMPED_FRAME = re.compile(r'File "([^"]*)", line (\d{1,9}) in (\S+) ')
_ESCAPE = re.compile(r"\\x[0-9a-f]{2}|\\u[0-9a-ce-f][0-9a-f]{3}")
# A line in one of these is blamed on the line that called it. The archive has OpenVINO in python/.
_LIBRARY = re.compile(
    r"^<|/lib/python[\d.]+t?/(?!(site|dist)-packages/)"
    r"|-packages/(numpy|scipy|cv2|PIL|av|torch|torchvision|onnxruntime)/"
    r"|(-packages|/python[\d.]*)/openvino/(?!tools/)"
    r"|/openvino/(_ov_api\.py|runtime/|utils/data_helpers/)"
)
_BINDING = re.compile(
    r"/openvino/(_ov_api|runtime/ie_api)\.py$|/onnxruntime_inference_collection\.py$"
)
_KINDS = {
    "read_model": records.READ,
    "compile_model": records.COMPILE,
    "import_model": records.COMPILE,
    "create_infer_request": records.REQUEST,
    "start_async": records.ASYNC_CALL,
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


# The outermost frame comes first.
Stack = tuple[Frame, ...]


def stack_in_sample(frames: list[str]) -> Stack:
    matches = filter(None, map(_SAMPLED_FRAME.fullmatch, frames))
    # A function within another is called such as `count.<locals>.<genexpr>`.
    return tuple(Frame(m[1].rpartition("<locals>.")[2], m[2], int(m[3])) for m in matches)


def stack_in_dump(dump: str) -> Stack:
    """Takes a stack as Python's crash reporter prints it, the nearest frame first."""
    found = reversed(_DUMPED_FRAME.findall(dump))
    return tuple(Frame(_unescaped(name), _unescaped(file), int(line)) for file, line, name in found)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda escape: chr(int(escape[0][2:], 16)), text)


def kind_of(stack: Stack) -> str | None:
    """Returns what OpenVINO was doing, if the thread was inside it."""
    leaf = stack[-1]
    return _KINDS.get(leaf.function, records.CALL) if _BINDING.search(leaf.file) else None


def _own_frames(stack: Stack) -> list[Frame]:
    return [frame for frame in stack if not _LIBRARY.search(frame.file)]


def lines_of(stack: Stack) -> tuple[int, ...]:
    """Returns the lines of its own frames. They sort in the order in which a loop runs them."""
    return tuple(frame.line for frame in _own_frames(stack))


def own_frame(stack: Stack) -> Frame:
    """A comprehension has a frame of its own until Python 3.12."""
    own = _own_frames(stack) or [stack[-1]]
    if own[-1].function == "<lambda>":
        # The frame before it is its caller's, and may lie in another file.
        return own[-1]._replace(function="<module>")
    named = [f for f in own if f.function == "<module>" or not f.function.startswith("<")] or own
    return own[-1]._replace(function=named[-1].function)
