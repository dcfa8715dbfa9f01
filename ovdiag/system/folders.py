"""Where ovdiag keeps its files, and how it writes them safely."""

import atexit
import functools
import itertools
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs

_APP = "ovdiag"


def cache_folder() -> Path:
    return _usable(platformdirs.user_cache_path(_APP, appauthor=False), "cache")


def config_folder() -> Path:
    return _usable(platformdirs.user_config_path(_APP, appauthor=False), "config")


def history_folder() -> Path:
    folder = platformdirs.user_data_path(_APP, appauthor=False) / "history"
    return _usable(folder, "history")


def resource(name: str) -> Path:
    """The wheel holds resources inside the package; a checkout holds them beside it."""
    package = Path(__file__).parent.parent
    inside = package / "resources"
    return (inside if inside.is_dir() else package.parent / "resources") / name


def why_unwritable(folder: Path) -> str | None:
    """Makes the folder if it is missing. Trying is the only test that ACLs do not fool."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".ovdiag-{os.urandom(8).hex()}"
        try:
            probe.write_bytes(b"probe")
        finally:
            probe.unlink(missing_ok=True)
    except (FileExistsError, NotADirectoryError):
        return "a file is in the way"
    except OSError as error:
        return (error.strerror or str(error)).lower()
    return None


def unused(path: Path) -> Path:
    """Returns the path, with a number added if it is taken."""
    others = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], others) if not os.path.lexists(each))


def write_atomically(path: Path, content: bytes) -> None:
    """A failure or a power cut leaves the earlier file whole."""
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        path.write_bytes(content)
        return
    target = path.resolve()
    draft = target.with_name(f".ovdiag-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def _usable(folder: Path, kind: str) -> Path:
    """With a read-only home, files last only as long as this process."""
    if why_unwritable(folder) is None:
        return folder
    stand_in = tempfile.mkdtemp(prefix=f"ovdiag-{kind}-")
    atexit.register(shutil.rmtree, stand_in, ignore_errors=True)
    return Path(stand_in)
