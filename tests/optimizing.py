"""For tests of `optimize` that are about answers and files, and not about speed."""

from contextlib import closing

from ovdiag.features.diagnose.changes import candidates
from ovdiag.features.optimize import job
from ovdiag.records.comparison import Comparison, Estimate


def try_only(monkeypatch, *names):
    """Unlike --only, this does not count as the user's word for a change."""
    monkeypatch.setattr(job, "candidates", lambda start, box, _: candidates(start, box, names))


def script_the_clock(monkeypatch):
    """Each change is loaded, and then said to be twice as fast."""

    def timed(self, built):
        with closing(self._session(built)) as session:
            session.load()
        twice = Estimate(2, 1.9, 2.1, "faster", 10, 20)
        comparison = Comparison(0, 1, "throughput", 2, 1.9, 2.1, "faster", twice, twice)
        return job.Result(session.snapshot(), comparison, None)

    monkeypatch.setattr(job.OptimizeJob, "_time_again", timed)
    monkeypatch.setattr(job.OptimizeJob, "_race", lambda self, all: [timed(self, b) for b in all])
