"""Redacts paths and names, and remembers how, for the sentences that quote them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from ovdiag.errors import BadInputError
from ovdiag.features.program.words import in_sentence
from ovdiag.records.language import MODEL_FILE, named_part
from ovdiag.settings import BUILTIN_PREFIX, changes
from ovdiag.settings.inputs import LENGTH_OF, RECORDED, is_rule, split_entry
from ovdiag.settings.shapes import parse_shapes, spell_shapes
from ovdiag.settings.sources import CLIP, is_camera, is_stream, split_also
from ovdiag.storage.privacy.identity import (
    SUFFIX,
    Identity,
    last_part,
    without_addresses,
    without_secrets,
)
from ovdiag.views.captions import example_name, python_name
from ovdiag.views.figures import printable

HIDDEN = "…"
_SECRET_KEY = re.compile(r"(?i)pass|token|secret|serial|uuid|luid|auth|credential|key$")
_PATH_PROPERTY = re.compile(rf"(?:DIR|PATH|FILE)\w*=|=.*(?:[\\/]|{SUFFIX})")
# In "a (0.5), b (0.2)" or "a, b".
_LISTED = re.compile(r"(?s)(.+?)((?: \([\d.]+\))?(?:, |\Z))")


def replace_exactly(text: str, known: Mapping[str, str]) -> str:
    """Replaces known texts in one pass, the longest first, and never a part of a word."""
    present = sorted((old for old in known if old in text), key=len, reverse=True)
    whole = rf"(?:(?<!\w)|(?=\W))(?:{'|'.join(map(re.escape, present))})(?:(?!\w)|(?<=\W))"
    return re.sub(whole, lambda found: known[found[0]], text) if present else text


def suffix_of(path: str) -> str:
    return "".join(re.findall(rf"{SUFFIX}\Z", path))


def _tails(path: str) -> list[str]:
    """Its last part, its last two, and so on."""
    path = path.rstrip("\\/")
    return [path[part.start() :] for part in re.finditer(r"[^\\/]+", path)][::-1] or [path]


class Names:
    def __init__(self, hides: bool, keeps_folders: bool) -> None:
        self.hides, self.identity = hides, Identity(keeps_folders)
        # What became of paths and messages.
        self.quoted: dict[str, str] = {}
        # What became of bare names. They are apart because they may also be ordinary words.
        self.bare: dict[str, str] = {}
        # The part of those that a traced program's findings may hold.
        self.of_program: dict[str, str] = {}
        # What becomes of a text only where it stands alone.
        self.whole: dict[str, str] = {}
        self._numbers = defaultdict[str, dict[str, int]](dict)

    @contextmanager
    def learning_nothing(self) -> Iterator[None]:
        known = (dict(self.quoted), dict(self.bare), dict(self.whole))
        try:
            yield
        finally:
            self.quoted, self.bare, self.whole = known

    def remember(self, old: str, new: str) -> str:
        # A folder that is called just as the user is may be called `data`.
        if old != new and old:
            known = self.whole if new in ("user", "host", "~") else self.quoted
            known[old] = known[printable(old)] = new
        return new

    def stand_in(self, what: str, name: str) -> str:
        number = self._number(what, name)
        return f"{what}{number if what in ('input', 'layer') else number or ''}"

    def _number(self, what: str, name: str) -> int:
        numbers = self._numbers[what]
        return numbers.setdefault(name, len(numbers))

    def name(self, what: str, name: str, ending: str = "") -> str:
        new = name
        if self.hides and name:
            new = self.stand_in(what, name) + ending
        elif what in ("program", "folder"):
            # A thread is often named after its camera.
            new = without_addresses(self.identity.in_sentence(name))
        self.whole[name] = new
        if new != name:
            self.remember(f"'{name}'", f"'{new}'")
            # A layer called 512 or x tells nothing, and a sentence may hold that by chance.
            if what == "program" or not re.fullmatch(r"[\d.]+|[A-Za-z]{1,2}", name):
                self.bare[name] = self.bare[printable(name)] = new
            if what in ("program", "place", "folder"):
                self.of_program[name] = self.of_program[printable(name)] = new
        return new

    def place(self, where: str) -> str:
        """Redacts a place in the user's code. A Python line stays one, for the advice's sake."""
        new = self.name("place", where, "".join(re.findall(r"\.py:\d+", where)[:1]))
        if new != where:
            self.bare[in_sentence(where)] = self.of_program[in_sentence(where)] = new
        return new

    def saved_model(self, path: str) -> str:
        """Redacts its path, and learns the name of the example that is saved with it."""
        new = self.model(path)
        self.remember(example_name(path), example_name(new))
        return new

    def path(self, what: str, path: str) -> str:
        """Redacts a path whose last part the picture shows."""
        if self.hides or self.identity.keeps_folders:
            return self.unshown_path(what, path)
        self.identity.learn_folder_of(path)
        name = self.identity.without_people(last_part(path))
        # Files of one name in several folders must stay apart.
        number = self._number(f"file {name}", path)
        return self.remember(path, f"folder{number + 1}/{name}" if number else name)

    def unshown_path(self, what: str, path: str) -> str:
        """Redacts a path that no picture shows, so that a reader cannot check it."""
        if self.identity.keeps_folders:
            return self.remember(path, self.identity.in_path(path))
        self.identity.learn_folder_of(path)
        return self.remember(path, self.stand_in(what, path) + suffix_of(path))

    def file(self, what: str, path: str, is_shown: bool = True) -> str:
        """Redacts a path, and learns its last parts too."""
        new = self.path(what, path) if is_shown else self.unshown_path(what, path)
        tails = _tails(new)
        for index, tail in enumerate(_tails(path)):
            if self.hides or self.identity.keeps_folders:
                self.whole[tail] = self.remember(tail, tails[min(index, len(tails) - 1)])
            elif is_shown:
                self.whole[tail] = self.remember(tail, self.identity.without_people(tail))
        return new

    def model(self, path: str) -> str:
        if path.startswith(BUILTIN_PREFIX):
            return path
        # An export is named by its folder.
        named = named_part(path) if path.endswith(MODEL_FILE) else path
        return self.remember(path, self.file("model", named))

    def also(self, entry: str) -> str:
        model, device = split_also(entry)
        return self.model(model) + (f"@{device}" if device else "")

    def source(self, source: str) -> str:
        if is_stream(source):
            return self.remember(source, "rtsp://camera")
        return source if source == CLIP or is_camera(source) else self.file("video", source)

    def python(self, path: str) -> str:
        # Pictures name an interpreter by its environment's folder.
        is_cut = not (self.hides or self.identity.keeps_folders)
        shown = path.rpartition(python_name(path))[0] + python_name(path) if is_cut else path
        new = self.remember(path, self.path("environment", shown))
        self.remember(python_name(path), python_name(new))
        return new

    def programs(self, listed: str) -> str:
        return _LISTED.sub(lambda found: self.name("program", found[1]) + found[2], listed)

    def values(self, values: str) -> str:
        if values.endswith(RECORDED):
            return self.remember(values, RECORDED)
        if values.startswith(LENGTH_OF):
            return LENGTH_OF + self.name("input", values.removeprefix(LENGTH_OF))
        return (
            values if is_rule(values) or not values else self.file("data", values, is_shown=False)
        )

    def entry(self, entry: str) -> str:
        name, values = split_entry(entry)
        return f"{self.name('input', name)}={self.values(values)}"

    def by_input(
        self, parse: Callable[[str], dict[str, Any]], spell: Callable[[Any], str], text: str
    ) -> str:
        try:
            parsed = parse(text)
        except BadInputError:
            return self.remember(text, "" if self.hides else text)
        renamed = {self.name("input", name): value for name, value in parsed.items()}
        return self.remember(text, text if renamed == parsed else spell(renamed))

    def property(self, key: str, value: str) -> str:
        if _SECRET_KEY.search(key):
            new = HIDDEN
        elif value and key != "FULL_DEVICE_NAME" and _PATH_PROPERTY.search(f"{key}={value}"):
            new = self.unshown_path("path", value)
        else:
            new = without_secrets(value)
        self.remember(f"{key}={value}", f"{key}={new}")
        return new

    def change(self, key: str, value: str) -> tuple[str, str]:
        """Redacts one change of `--try`. Its key may name a model."""
        model, setting = changes.split_key(key)
        redact: dict[str, Callable[[str], str]] = {
            changes.MODEL: self.model,
            changes.CACHE_DIR: partial(self.unshown_path, "cache"),
            changes.SHAPE: partial(self.by_input, parse_shapes, spell_shapes),
        }
        new = redact.get(setting, partial(self.property, setting.partition(".")[2]))(value)
        return next(iter(changes.for_model(model and self.model(model), {setting: new}).items()))
