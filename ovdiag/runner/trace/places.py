"""Names the function, or the Python line, that called OpenVINO."""

import ctypes
import functools
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ovdiag.runner.trace.python_lines import line_in_dump

_BETWEEN = re.compile(r"hooks\.so|recorder\.so|libopenvino(_c)?[-.].*")
_PYTHON_BINDING = "_pyopenvino"
_SYMBOL = np.dtype(
    [
        ("name", "u4"),
        ("info", "u1"),
        ("other", "u1"),
        ("section", "u2"),
        ("value", "u8"),
        ("size", "u8"),
    ]
)
_MOST_TABLE_BYTES, _MOST_NAME_BYTES, _MOST_SHOWN_CHARS = 2**27, 2000, 80
_MOST_PLACES = 200
_MOST_PIDS = 1000


class Places:
    def __init__(self) -> None:
        # The processes that call through OpenVINO's own Python binding.
        self.python_pids: set[int] = set()
        self._known: dict[tuple[str, str], str] = {}

    def place(self, pid: int, frames: Mapping[str, str]) -> str:
        """Takes the file of each address, the nearest first, and a Python's own stack."""
        in_python = line_in_dump(frames.get("python", ""))
        for address, file in frames.items():
            name = Path(file).name
            if name.startswith(_PYTHON_BINDING):
                if len(self.python_pids) < _MOST_PIDS:
                    self.python_pids.add(pid)
                return in_python
            if _BETWEEN.fullmatch(name) or not (address.isascii() and address.isdigit()):
                continue
            if in_python:
                return in_python
            if (file, address) not in self._known and len(self._known) < _MOST_PLACES:
                function = _function_at(Path(file), int(address[:19]))
                self._known[file, address] = (
                    f"{function}() in {name}" if function else f"{name}+{int(address[:19]):#x}"
                )
            return self._known.get((file, address), name)
        return ""


def _function_at(file: Path, address: int) -> str | None:
    """Returns None for a stripped or unreadable file. Its offset is shown instead."""
    # It is installed on Linux only, and few traces need it.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        # Opening a pipe or a device could block.
        if not file.is_file():
            return None
        with file.open("rb") as stream:
            elf = ELFFile(stream)
            table = elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")
            if table is None or table["sh_size"] > _MOST_TABLE_BYTES:
                return None
            # pyelftools takes seconds to go through a large table symbol by symbol.
            stream.seek(table["sh_offset"])
            symbols = np.frombuffer(stream.read(table["sh_size"]), _SYMBOL)
            starts = symbols["value"]
            found = symbols[(starts <= address) & (address < starts + symbols["size"])]
            if not len(found):
                return None
            stream.seek(elf.get_section(table["sh_link"])["sh_offset"] + int(found[0]["name"]))
            return _demangled(stream.read(_MOST_NAME_BYTES).partition(b"\0")[0])
    except (OSError, ValueError, OverflowError, ELFError):
        return None


@functools.cache
def _demangler() -> "ctypes._NamedFuncPointer":
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_char_p
    return demangle


def _demangled(symbol: bytes) -> str:
    """Without its arguments. At most `_MOST_PLACES` results are made, so they are not freed."""
    plain = _demangler()(symbol, None, None, None) if symbol.startswith(b"_Z") else None
    text = (plain or symbol).decode(errors="replace").replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    return text.partition("(")[0].rpartition(" ")[2][:_MOST_SHOWN_CHARS]
