"""What the window remembers between starts."""

import contextlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.records.codec import decode, encode
from ovdiag.settings import Settings
from ovdiag.settings.options import revalidate
from ovdiag.settings.sources import is_live
from ovdiag.system.folders import config_folder, write_atomically

FORMAT = 1
_MOST_RECENT = 8
_told_unwritable: set[Path] = set()


@dataclass(frozen=True)
class Preferences:
    format: int = FORMAT
    settings: Settings = field(default_factory=Settings)
    recent_models: tuple[str, ...] = ()
    theme: str = "system"
    hide_names: bool = False

    def having_opened(self, model: str) -> "Preferences":
        others = (path for path in self.recent_models if path != model)
        return replace(self, recent_models=(model, *others)[:_MOST_RECENT])


def load() -> Preferences:
    path = _path()
    try:
        stored = decode(Preferences, json.loads(path.read_bytes()))
        if stored.format <= FORMAT:
            return replace(stored, settings=revalidate(stored.settings))
    except OSError:
        return Preferences()
    except (ValueError, RecursionError, BadInputError):
        pass
    # Damaged, or from a later release: set it aside rather than overwrite it.
    with contextlib.suppress(OSError):
        path.replace(path.with_suffix(".unreadable"))
    return Preferences()


def save(
    preferences: Preferences,
    tell: Callable[[str], None] = lambda text: print(text, file=sys.stderr),
) -> None:
    """In-process and a live source are for one start only. A failure is told once."""
    source = None if is_live(preferences.settings.source) else preferences.settings.source
    settings = replace(preferences.settings, in_process=False, source=source)
    kept = replace(preferences, settings=settings)
    try:
        write_atomically(_path(), json.dumps(encode(kept), indent=1).encode())
    except OSError as error:
        if _path() not in _told_unwritable:
            _told_unwritable.add(_path())
            tell(f"Your settings cannot be saved for the next start: {error.strerror}.")


def _path() -> Path:
    return config_folder() / "preferences.json"
