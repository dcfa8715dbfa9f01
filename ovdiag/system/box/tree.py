"""A box's files: this one's, or a copy under some folder."""

import fnmatch
import os
import re
from mmap import ACCESS_READ, mmap
from pathlib import Path, PurePosixPath

_MOST_LINKS = 40
_MOST_BYTES = 64 * 2**20


class Tree:
    """Paths are as on the box. It remembers what it has seen, which is what a capture holds."""

    def __init__(self, root: Path = Path("/")) -> None:
        self.root = root
        self.seen: dict[str, str | None] = {}
        self.links: dict[str, str] = {}

    def resolve(self, path: str) -> str:
        """Follows symlinks inside the root, so that a copy's never lead into this box."""
        done, waiting = PurePosixPath("/"), list(PurePosixPath("/", path).parts[1:])
        for _ in range(_MOST_LINKS):
            while waiting and not self._is_link(done / waiting[0]):
                part = waiting.pop(0)
                done = done.parent if part == ".." else done / part
            if not waiting:
                return str(done)
            link = str(done / waiting.pop(0))
            target = PurePosixPath(self._on_disk(link).readlink())
            self.links[link] = str(target)
            if target.is_absolute():
                done = PurePosixPath("/")
            waiting[:0] = [part for part in target.parts if part != "/"]
        return "/symlink-loop"

    def path(self, path: str) -> Path:
        return self._on_disk(self.resolve(path))

    def exists(self, path: str) -> bool:
        place = self.path(path)
        if os.path.exists(place):  # noqa: PTH110  (Path's raises when permission is denied)
            self.seen.setdefault(self.resolve(path), None if place.is_dir() else "")
            return True
        return False

    def text(self, path: str, keep: str | None = None) -> str:
        """Empty if unreadable. With `keep`, only the parts that match it, which suits a capture."""
        try:
            place = self.path(path)
            if not place.is_file():
                return ""
            with place.open(errors="replace", encoding="utf-8-sig") as file:
                text = file.read(_MOST_BYTES)
        except (OSError, ValueError):
            return ""
        if keep:
            text = "\n".join(match[0] for match in re.finditer(keep, text, re.MULTILINE))
        self.seen[self.resolve(path)] = text
        return text.strip()

    def string_in(self, path: str, pattern: bytes) -> str | None:
        """The first match that ends a C string in a binary file. A capture holds only that."""
        try:
            place = self.path(path)
            if not place.is_file():
                return None
            with place.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
                match = re.compile(pattern + rb"(?=\0)").search(content, 0, _MOST_BYTES)
                found = match[0].decode(errors="replace") if match else None
        except (OSError, ValueError):
            return None
        self.seen[self.resolve(path)] = f"{found}\0" if found else ""
        return found

    def number(self, path: str) -> int | None:
        text = self.text(path)
        return int(text) if re.fullmatch(r"-?[0-9]{1,20}", text) else None

    def glob(self, folder: str, pattern: str) -> list[str]:
        try:
            names = [entry.name for entry in self.path(folder).iterdir()]
        except (OSError, ValueError):
            return []
        self.exists(folder)
        return [f"{folder}/{name}" for name in sorted(fnmatch.filter(names, pattern))]

    def _on_disk(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    def _is_link(self, path: PurePosixPath) -> bool:
        try:
            return path.name != ".." and self._on_disk(str(path)).is_symlink()
        except (OSError, ValueError):
            return False
