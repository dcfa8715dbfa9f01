"""OpenVINO's model cache. A folder may be the customer's, so a ledger says what is ours."""

import contextlib
import json
from pathlib import Path

from ovdiag.settings import Settings
from ovdiag.system.folders import cache_folder, write_atomically

_ENTRY_SUFFIXES = (".blob", ".cl_cache")


def folder_for(settings: Settings) -> Path:
    return Path(settings.cache_dir) if settings.cache_dir else cache_folder() / "compiled"


def entries(folder: Path) -> set[Path]:
    try:
        return {path for path in folder.iterdir() if path.suffix in _ENTRY_SUFFIXES}
    except OSError:
        return set()


def claim(paths: set[Path]) -> None:
    if paths:
        kept = {name: stamp for name, stamp in _read_ledger().items() if Path(name).exists()}
        ledger = kept | {str(path): _stamp(path) for path in paths}
        # Unclaimed entries merely survive a clearing.
        with contextlib.suppress(OSError):
            write_atomically(_ledger_path(), json.dumps(ledger).encode())


def clear(settings: Settings) -> tuple[int, int]:
    """Remove the entries that ovdiag wrote. Returns how many went and how many stay."""
    folder, ledger = folder_for(settings), _read_ledger()
    found = entries(folder)
    for path in found:
        if not settings.cache_dir or ledger.get(str(path)) == _stamp(path):
            with contextlib.suppress(OSError):
                # Entries are read-only, and Windows will not delete such a file.
                path.chmod(0o600)
                path.unlink()
    left = len(entries(folder))
    return len(found) - left, left


def _stamp(path: Path) -> str:
    """An entry that someone has since rewritten is no longer ours."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}"


def _ledger_path() -> Path:
    return cache_folder() / "ledger.json"


def _read_ledger() -> dict[str, str]:
    try:
        ledger = json.loads(_ledger_path().read_bytes())
    except (OSError, ValueError):
        return {}
    return ledger if isinstance(ledger, dict) else {}
