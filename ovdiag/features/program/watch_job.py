"""Watches a running program, and judges what it sees."""

from ovdiag.errors import MeasureError
from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.measuring.job import Job, Progress
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import Run
from ovdiag.runner.watcher import Watcher
from ovdiag.views.figures import elapsed, size


def watch_report(run: Run, machine: Machine) -> Report:
    findings = judge_program(run, None, machine)
    return Report(created=now_utc(), machine=machine, runs=(run,), findings=findings)


class WatchJob(Job):
    def __init__(
        self, pid: int, seconds: float | None = None, machine: Machine | None = None
    ) -> None:
        """Without `seconds`, it watches until it is cancelled or the program ends."""
        super().__init__(machine)
        self._pid, self._seconds = pid, seconds

    def _known(self) -> Report:
        if not self.has_begun:
            return self._empty
        return watch_report(self._watcher.snapshot(), self._empty.machine)

    def _prepare(self) -> None:
        self._watcher = Watcher(self._pid)
        self._try_to_list_devices()

    def _measure(self) -> None:
        def on_sample() -> None:
            run = self._watcher.snapshot()
            self._tell(
                Progress("Watching", f"{elapsed(run.duration_s)} · {size(run.summary.rss_bytes)}")
            )

        self._watcher.run(self._seconds, self._cancel, on_sample)
        if not self._watcher.snapshot().samples:
            raise MeasureError(f"Process {self._pid} ended before anything was measured.")
