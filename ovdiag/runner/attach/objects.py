"""Finds out, in a running program's memory, which compiled model a request belongs to.

No layout is assumed. Each object is known by the class name that C++ keeps for it. Memory is only
read, and it may change meanwhile, so any answer may be None.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from ovdiag.system import rights
from ovdiag.system.code_files import Mapping, mapping_at, mappings_of

_OBJECT_WORDS, _NAME_BYTES = 96, 128
_NODE_WORDS, _MOST_NODES = 4, 4
_DIMENSION_WORDS, _MOST_RANK, _MOST_SIZE = 4, 8, 2**24


class Objects:
    def __init__(self, pid: int) -> None:
        self._pid, self._memory = pid, rights.open_file(f"/proc/{pid}/mem")
        self.look_again()

    def look_again(self) -> None:
        self.mappings = mappings_of(self._pid)

    def close(self) -> None:
        self._memory.close()

    def mapping_at(self, address: int) -> Mapping | None:
        return mapping_at(self.mappings, address)

    def _bytes(self, address: int, size: int) -> bytes:
        mapping = self.mapping_at(address)
        # Reading a device's memory could have effects.
        if mapping and "r" in mapping.access and not mapping.path.startswith("/dev/"):
            with suppress(OSError, OverflowError):
                return os.pread(self._memory.fileno(), min(size, mapping.high - address), address)
        return b""

    def words(self, address: int, count: int) -> tuple[int, ...]:
        data = self._bytes(address, 8 * count)
        return struct.unpack_from(f"{len(data) // 8}Q", data)

    def word(self, address: int) -> int:
        return next(iter(self.words(address, 1)), 0)

    def class_of(self, address: int) -> str:
        """Returns the mangled name of an object's class, or nothing."""
        mapping = self.mapping_at(table := self.word(address))
        if not (mapping and "openvino" in mapping.name):
            return ""
        name = self._bytes(self.word(self.word(table - 8) + 8), _NAME_BYTES).partition(b"\0")[0]
        return name.decode() if name.startswith((b"N2ov", b"N5cldnn")) and name.isascii() else ""

    def _members(self, address: int, ending: str) -> Iterator[int]:
        words = self.words(address, _OBJECT_WORDS)
        return (w for w in words if w != address and self.class_of(w).endswith(ending))

    def model_of(self, request: int) -> int | None:
        """Takes an IAsyncInferRequest. It holds a plugin's request, which holds the model."""
        # Its plugin, or the memory that holds it, may be new.
        self.look_again()
        if not self.class_of(request).endswith("InferRequestE"):
            return None
        inner = self._members(request, "InferRequestE")
        return next((m for each in inner for m in self._members(each, "CompiledModelE")), None)

    def takes_surfaces(self, request: int) -> bool | None:
        """Takes an IAsyncInferRequest. Only the GPU plugin's can hold a VA-API surface."""
        inner = next(self._members(request, "InferRequestE"), None)
        if inner is None or "intel_gpu" not in self.class_of(inner):
            return None if inner is None else False
        tensors = {
            self._whole(word)
            for word in self._listed_words(inner)
            if "Tensor" in self.class_of(word)
        }
        members = (word for tensor in tensors for word in self.words(tensor, _OBJECT_WORDS))
        return any("gpu_media_buffer" in self.class_of(w) for w in members) if tensors else None

    def _listed_words(self, owner: int) -> Iterator[int]:
        """Yields the words of the first nodes of each linked list that begins in the object."""
        for node in self.words(owner, _OBJECT_WORDS):
            for _ in range(_MOST_NODES):
                node, *values = self.words(node, _NODE_WORDS) or (0,)
                yield from values

    def _whole(self, address: int) -> int:
        """Returns where an object begins. A pointer to one of its bases may lie further in."""
        return (address + self.word(self.word(address) - 16)) % 2**64

    def callback_of(self, request: int) -> tuple[int, int] | None:
        """Returns the address of its callback, a std::function, and of the code that runs it."""
        own = self.words(request, _OBJECT_WORDS)
        # Newer releases hold it through a shared_ptr, whose count lies just before it.
        held = (a for a, b in pairwise(own) if a == b + 16)
        for address in (*range(request, request + 8 * len(own), 8), *held):
            code = [self.mapping_at(word) for word in self.words(address + 16, 2)]
            is_code = [
                bool(m and "x" in m.access and not m.name.startswith("libopenvino")) for m in code
            ]
            if is_code == [True, True]:
                return address, self.word(address + 24)
        return None

    def input_shape_of(self, model: int) -> list[int | None] | None:
        """Returns the shape of its first input as it was compiled. A free size is None."""
        ports = (self.word(word) for word in self.words(model, _OBJECT_WORDS))
        node = next((n for n in ports if self.class_of(n).endswith("9ParameterE")), None)
        words = self.words(node, 2 * _OBJECT_WORDS) if node else ()
        # It is a vector of dimensions. Each has its least and its most size, and a symbol.
        for begin, end, room in zip(words, words[1:], words[2:], strict=False):
            rank, rest = divmod(end - begin, 8 * _DIMENSION_WORDS)
            if rest or end != room or not 0 < rank <= _MOST_RANK:
                continue
            sizes = self.words(begin, rank * _DIMENSION_WORDS)
            ends = [*zip(sizes[::_DIMENSION_WORDS], sizes[1::_DIMENSION_WORDS], strict=False)]
            if ends and all(low <= min(high, _MOST_SIZE) and high for low, high in ends):
                return [low if low == high else None for low, high in ends]
        return None
