"""What each camera plays."""

import threading
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import MeasureError
from ovdiag.records.capacity import Capacity, Step
from ovdiag.records.finding import FAILED, Gap
from ovdiag.records.video import Footage
from ovdiag.runner.catalog import footage_of, replayable_source
from ovdiag.settings import SURFACE, Settings
from ovdiag.settings.sources import is_live


class Sources:
    """The cameras take the sources in order, and then begin again.

    A live source is opened once. Further cameras play a recording of it.
    """

    def __init__(self, asked: Capacity) -> None:
        self._asked, self._names, self.gaps = asked, asked.sources, list[Gap]()
        # By the place of each source that can be used.
        self._files: dict[int, str] = {}
        self._troubled: set[int] = set()
        self.footages: list[Footage] = []
        # The frames that a camera decodes in a second.
        self.rates: dict[int, float] = {}

    def open(self, settings: Settings, folder: Path, cancel: threading.Event) -> None:
        for place, name in enumerate(self._names):
            try:
                file = replayable_source(replace(settings, source=name), folder, cancel)
                self.footages.append(footage_of(file, settings, cancel))
                self._files[place] = file
                own_fps = round(self.footages[-1].fps or 0, 2)
                # A camera must send at least the frames that are inferred.
                self.rates[place] = self._asked.camera_fps or max(own_fps, self._asked.fps)
            except MeasureError as error:
                if not is_live(name) or (place == len(self._names) - 1 and not self._files):
                    raise
                self.gaps.append(Gap(FAILED, f"Source {place + 1} was left out. {error}"))

    @property
    def differ_in_size(self) -> bool:
        return len({each.even_size for each in self.footages}) > 1

    def why_not(self, settings: Settings, cancel: threading.Event) -> str | None:
        """Returns why some source cannot be decoded with these settings."""
        if settings.feed == SURFACE and self.differ_in_size:
            return "Surfaces need videos of one size."
        try:
            for file in dict.fromkeys(self._files.values()):
                footage_of(file, settings, cancel)
        except MeasureError as error:
            return str(error)
        return None

    @property
    def first(self) -> tuple[str, str] | None:
        """Its name and its file."""
        return next(((self._names[place], file) for place, file in self._files.items()), None)

    def _places(self, cameras: int) -> list[int | None]:
        usable = list(self._files)
        return [usable[number % len(usable)] if usable else None for number in range(cameras)]

    def addresses(self, cameras: int, plays_live: bool) -> list[str | None]:
        def address(number: int, place: int) -> str:
            is_first = number < len(self._files) and place not in self._troubled
            name = self._names[place]
            return name if plays_live and is_first and is_live(name) else self._files[place]

        return [None if p is None else address(n, p) for n, p in enumerate(self._places(cameras))]

    def strides(self, cameras: int) -> list[float]:
        """Returns the frames that each camera decodes for one that is inferred."""
        places = (place for place in self._places(cameras) if place is not None)
        return [self.rates[place] / self._asked.fps for place in places]

    def named_in(self, step: Step) -> Step:
        """Returns the step with what each of its cameras has just played."""
        played = zip(self._places(step.cameras), self.addresses(step.cameras, True), strict=True)
        each = tuple(
            replace(figures, source=place, is_recording=self._is_recording(place, address))
            for figures, (place, address) in zip(step.each, played, strict=False)
        )
        return replace(step, each=each)

    def _is_recording(self, place: int | None, address: str | None) -> bool:
        return place is not None and is_live(self._names[place]) and address != self._names[place]

    def replace_troubled(self, step: Step) -> bool:
        """Later runs play a recording instead, or another source. Returns whether any will."""
        changed = False
        for place in {figures.source for figures in step.each if figures.trouble} - {None}:
            assert place is not None
            if is_live(self._names[place]) and place not in self._troubled:
                self._troubled.add(place)
                changed = True
            elif len(self._files) > 1 and place in self._files:
                del self._files[place]
                changed = True
        return changed
