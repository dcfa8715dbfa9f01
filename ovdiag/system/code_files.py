"""The files that a process has mapped, and the functions in them. No debug information is read."""

import bisect
import ctypes
import functools
import os
import re
import stat
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from ovdiag.system import rights

_SYMBOL = np.dtype([
    ("name", "u4"), ("info", "u1"), ("other", "u1"), ("section", "u2"),
    ("value", "u8"), ("size", "u8"),
])  # fmt: skip
_FUNCTION = 2
_MOST_TABLE_BYTES, _MOST_NAME_BYTES, _MOST_SHOWN_CHARS = 2**27, 2000, 80
# The form in which every linker writes the table of functions for unwinding.
_USUAL_UNWINDING_TABLE = b"\x01\x1b\x03\x3b"


class Mapping(NamedTuple):
    low: int
    high: int
    access: str
    offset: int
    path: str

    @property
    def name(self) -> str:
        return self.path.removesuffix(" (deleted)").rpartition("/")[2]

    def in_proc(self, pid: int) -> str:
        """Returns a path that reaches the file in a container too, and after it was replaced."""
        return f"/proc/{pid}/map_files/{self.low:x}-{self.high:x}"

    def open(self, pid: int) -> BinaryIO:
        with suppress(PermissionError, FileNotFoundError):
            return rights.open_file(self.in_proc(pid))
        return rights.open_file(as_seen_by(pid, self.path))


def as_seen_by(pid: int, path: str) -> str:
    """Takes a path from its maps. That of a program in a chroot begins with the chroot's folder."""
    root = f"/proc/{pid}/root"
    with suppress(OSError, ValueError):
        return str(root / Path(path).relative_to(Path(root).readlink()))
    return root + path


def mappings_of(pid: int) -> list[Mapping]:
    """Returns them in the order of their addresses, or none if the process has ended."""
    found = []
    with suppress(OSError):
        for line in rights.read_text(f"/proc/{pid}/maps").splitlines():
            span, access, offset, _, _, *path = line.split(None, 5)
            low, high = (int(each, 16) for each in span.split("-"))
            found.append(Mapping(low, high, access, int(offset, 16), "".join(path)))
    return found


def mapping_at(mappings: Sequence[Mapping], address: int) -> Mapping | None:
    """Takes them in the order of their addresses."""
    place = bisect.bisect_right(mappings, address, key=lambda each: each.low) - 1
    return mappings[place] if place >= 0 and address < mappings[place].high else None


class CodeFile:
    """An ELF file. One that cannot be read has no functions."""

    def __init__(self, stream: BinaryIO) -> None:
        # It is installed on Linux only, and few traces need it.
        from elftools.common.exceptions import ELFError

        self._segments: list[tuple[int, int, int]] = []
        self._symbols, self._names = np.empty(0, _SYMBOL), b""
        self._starts = np.empty(0, np.int64)
        with stream, suppress(OSError, ValueError, OverflowError, struct.error, ELFError):
            if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                self._read(stream)

    def _read(self, stream: BinaryIO) -> None:
        from elftools.elf.elffile import ELFFile

        def content(section: Any) -> bytes:
            stream.seek(section["sh_offset"])
            return (
                stream.read(section["sh_size"]) if section["sh_size"] < _MOST_TABLE_BYTES else b""
            )

        elf = ELFFile(stream)
        loads = elf.iter_segments("PT_LOAD")
        self._segments = [(each["p_offset"], each["p_filesz"], each["p_vaddr"]) for each in loads]
        if table := elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym"):
            # pyelftools takes seconds to go through a large table symbol by symbol.
            symbols = np.frombuffer(content(table), _SYMBOL)
            self._symbols = symbols[(symbols["info"] & 15 == _FUNCTION) & (symbols["value"] > 0)]
            self._names = content(elf.get_section(table["sh_link"]))
        unwinding = elf.get_section_by_name(".eh_frame_hdr")
        if unwinding and (data := content(unwinding)).startswith(_USUAL_UNWINDING_TABLE):
            starts = np.frombuffer(data, np.int32, offset=12)[::2]
            self._starts = starts.astype(np.int64) + unwinding["sh_addr"]

    def address_at(self, offset: int) -> int:
        inside = (
            offset - at + address for at, size, address in self._segments if 0 <= offset - at < size
        )
        return next(inside, offset)

    def span_of(self, symbol: str) -> tuple[int, int] | None:
        """Returns where its function begins in the file, and its length."""
        found = self._symbols[self._symbols["name"] == self._names.find(f"{symbol}\0".encode())]
        for value, length in found[["value", "size"]].tolist():
            for at, size, address in self._segments:
                if 0 <= value - address < size:
                    return int(value - address + at), length
        return None

    def function_at(self, address: int) -> str | None:
        """Returns None where the file is stripped of its name."""
        starts = self._symbols["value"]
        found = self._symbols[(starts <= address) & (address < starts + self._symbols["size"])]
        if not len(found):
            return None
        first = int(found[0]["name"])
        return _demangled(self._names[first : first + _MOST_NAME_BYTES].partition(b"\0")[0])

    def start_of_function(self, address: int) -> int:
        """Returns where the function begins. A stripped file still tells that, for unwinding."""
        place = int(np.searchsorted(self._starts, address, "right"))
        return int(self._starts[place - 1]) if place else address


@functools.cache
def _demangler() -> "ctypes._NamedFuncPointer":
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    return demangle


def _demangled(symbol: bytes) -> str:
    """Returns its plain name, without its arguments."""
    if symbol.startswith(b"_Z") and (plain := _demangler()(symbol, None, None, None)):
        symbol = ctypes.string_at(plain)
        ctypes.CDLL(None).free(ctypes.c_void_p(plain))
    text = symbol.decode(errors="replace").replace("(anonymous namespace)::", "")
    while (shorter := re.sub(r"<[^<>]*>", "", text)) != text:
        text = shorter
    # A compiler calls a part of a function such as `decode.part.0`.
    return text.partition("(")[0].rpartition(" ")[2].partition(".")[0][:_MOST_SHOWN_CHARS]
