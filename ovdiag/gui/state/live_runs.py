"""The runs of the Live tab. Each keeps its letter, and only the user removes one."""

import itertools
from dataclasses import replace

from ovdiag.records.report import now_utc, run_letter
from ovdiag.records.run import Run
from ovdiag.records.timeline import thinned, unbroken
from ovdiag.views import captions
from ovdiag.views.captions import AS_DIAGNOSED

# Of all finished runs: two or three for each pixel of a chart.
_MOST_SAMPLES = 3000


class LiveRuns:
    def __init__(self) -> None:
        self.all: list[Run] = []
        self._letters = map(run_letter, itertools.count())
        # Every letter that was given, in order.
        self._given: list[str] = []

    def add(self, run: Run) -> None:
        self._given.append(next(self._letters))
        self.all.append(replace(run, letter=self._given[-1], began=now_utc()))
        self._label()

    def update_last(self, run: Run, has_ended: bool) -> None:
        old = self.all[-1]
        kept = {name: getattr(old, name) for name in ("letter", "began", "label", "is_baseline")}
        self.all[-1] = replace(run, **kept)
        if has_ended:
            self.all = thinned(self.all, _MOST_SAMPLES)

    def add_diagnosed(self, start: Run, began: str) -> None:
        """Makes a diagnosis's start the baseline, so that its fix is set against that figure."""
        self.all = [run for run in self.all if (run.label, run.began) != (AS_DIAGNOSED, began)]
        self.add(replace(start, trial=False, label=AS_DIAGNOSED, samples=unbroken(start)))
        self.all[-1] = replace(self.all[-1], began=began)
        self.choose_baseline(self.all[-1].letter)

    def choose_baseline(self, letter: str) -> None:
        """Makes this run the baseline of its model."""
        model = self.find(letter).settings.model
        for index, run in enumerate(self.all):
            if run.settings.model == model and run.is_baseline != (run.letter == letter):
                self.all[index] = replace(run, is_baseline=not run.is_baseline)

    def remove(self, letter: str) -> Run:
        run = self.find(letter)
        self.all = [each for each in self.all if each is not run]
        self._label()
        return run

    def put_back(self, run: Run) -> None:
        self.all = sorted([*self.all, run], key=lambda each: self._given.index(each.letter))
        if run.is_baseline:
            self.choose_baseline(run.letter)
        self._label()

    def find(self, letter: str) -> Run:
        return next(run for run in self.all if run.letter == letter)

    def _label(self) -> None:
        """Labels each run with its change from the run before."""
        for index, run in enumerate(self.all):
            label = captions.settings_caption(run.settings)
            if index and self.all[index - 1].settings.model != run.settings.model:
                label = f"{captions.model_name(run.settings)}: {label}"
            elif index:
                changes = captions.changes(self.all[index - 1].settings, run.settings)
                label = ", ".join(changes) or "again"
            if run.label not in (label, AS_DIAGNOSED):
                self.all[index] = replace(run, label=label)
