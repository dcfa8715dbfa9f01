"""A digest of a model's files. A large file is sampled, so that it takes no time."""

import functools
import hashlib
from pathlib import Path

from ovdiag.runner.model_files import files_of

_BLOCK_BYTES, _MOST_BLOCKS = 2**16, 256


def digest_of(model: Path) -> str | None:
    """Returns None if its files cannot be read."""
    try:
        facts = [(file, file.stat()) for file in files_of(model)]
        digests = [_of_file(file, each.st_size, each.st_mtime_ns) for file, each in facts]
    except OSError:
        return None
    return hashlib.sha256(b"".join(digests)).hexdigest()[:12] if digests else None


@functools.lru_cache(64)
def _of_file(path: Path, size_bytes: int, changed_ns: int) -> bytes:
    found = hashlib.sha256(str(size_bytes).encode())
    with path.open("rb") as file:
        for start in range(0, size_bytes, max(_BLOCK_BYTES, size_bytes // _MOST_BLOCKS)):
            file.seek(start)
            found.update(file.read(_BLOCK_BYTES))
    return found.digest()
