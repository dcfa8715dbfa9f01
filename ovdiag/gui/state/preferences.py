"""What the window remembers between starts."""

import contextlib
import json
import re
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
    """Reads the preferences. A bad value is dropped, and the others are kept."""
    path = _path()
    try:
        content = path.read_bytes()
    except OSError:
        return Preferences()
    try:
        stored = json.loads(content)
    except (ValueError, RecursionError):
        stored = None
    if whole := _valid(stored):
        return whole
    # Damaged, or from a later release: keep a copy, since it will be overwritten.
    with contextlib.suppress(OSError):
        path.replace(path.with_suffix(".unreadable"))
    if not isinstance(stored, dict):
        # Names are shown again only if the damaged file still says so.
        stored = {"hide_names": not re.search(rb'"hide_names"\s*:\s*false', content)}
    kept = {key: value for key, value in stored.items() if _valid({key: value})}
    kept["hide_names"] = stored.get("hide_names", False) is not False
    if "format" in stored.keys() - kept.keys():
        # A later release's values may mean something else. Hiding names is always safe.
        kept = {"hide_names": kept["hide_names"]}
    elif isinstance(settings := stored.get("settings"), dict):
        kept["settings"] = {k: v for k, v in settings.items() if _valid({"settings": {k: v}})}
    rescued = _valid(kept) or Preferences()
    save(rescued)
    return rescued


def _valid(stored: object) -> Preferences | None:
    try:
        found = decode(Preferences, stored)
        return (
            replace(found, settings=revalidate(found.settings)) if found.format <= FORMAT else None
        )
    except BadInputError:
        return None


def save(
    preferences: Preferences,
    tell: Callable[[str], None] = lambda text: print(text, file=sys.stderr),
) -> None:
    """Writes them, without in-process and a live source. A failure is told once."""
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
