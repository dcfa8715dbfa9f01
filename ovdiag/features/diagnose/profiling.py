"""Times each layer of a model."""

from contextlib import closing, suppress
from dataclasses import replace

from ovdiag.errors import MeasureError
from ovdiag.features.diagnose.checks.layers import profile, profiling
from ovdiag.measuring.job import Job, Progress
from ovdiag.measuring.lab import NotApplicableError
from ovdiag.measuring.peak import race_the_peak
from ovdiag.records.finding import Layer
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.runner.session import Session
from ovdiag.settings import FEED, VIDEO, Settings, without
from ovdiag.views.captions import PHASE_NAMES


def for_profile(settings: Settings) -> Settings:
    """Returns only what bears on the layers, for one call at a time."""
    return replace(
        without(settings, FEED, VIDEO),
        hint=None, requests=None, streams=None, cache=False, cache_dir=None,
    )  # fmt: skip


class ProfileJob(Job):
    def __init__(self, settings: Settings, machine: Machine | None = None) -> None:
        super().__init__(machine)
        self._settings = for_profile(settings)
        self._session = Session(self._settings, self._cancel)
        self._layers: tuple[Layer, ...] = ()
        self._peak_gflops: float | None = None

    def _known(self) -> Report:
        run = replace(self._session.snapshot(), settings=self._settings, samples=())
        run = replace(run, trial=True, layers=self._layers, peak_gflops=self._peak_gflops)
        return replace(self._empty, runs=(run,))

    def _prepare(self) -> None:
        self._settings = self._accepted(self._settings)
        self._session = Session(profiling(self._settings), self._cancel, "the layers")

    def _measure(self) -> None:
        with closing(self._session) as session:
            session.on_change = lambda: self._tell(Progress(PHASE_NAMES[session.phase]))
            session.load()
            try:
                self._layers = profile(session)
            except NotApplicableError as error:
                raise MeasureError(str(error)) from error
            session.on_change = lambda: None
            self._tell(Progress("Measuring what the device can do"))
            # With nothing to count, the layers have no share of it.
            with suppress(NotApplicableError):
                self._peak_gflops = race_the_peak(session, self._cancel).peak_gflops
