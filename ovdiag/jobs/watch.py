"""Watches a running program, and judges what it sees."""

from dataclasses import replace

from ovdiag.diagnosis.program.device import judge_device
from ovdiag.diagnosis.program.memory import judge_memory
from ovdiag.errors import MeasureError
from ovdiag.jobs.job import Job, Progress
from ovdiag.records.finding import worst_first
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.records.run import Run
from ovdiag.runner.watcher import Watcher
from ovdiag.settings import Settings
from ovdiag.system.facts import host_facts
from ovdiag.wording.figures import elapsed, size

DEFAULT_WATCH_S = 20.0


def watch_report(run: Run, machine: Machine) -> Report:
    findings = worst_first([judge_memory(run), judge_device(run, machine)])
    return Report(created=now_utc(), machine=machine, runs=(run,), findings=findings)


class WatchJob(Job):
    def __init__(
        self, pid: int, seconds: float | None = None, machine: Machine | None = None
    ) -> None:
        """Without `seconds`, it watches until it is cancelled or the program ends."""
        super().__init__(machine)
        self._pid, self._seconds = pid, seconds

    def report(self) -> Report:
        if not self.has_begun:
            return self._empty
        return watch_report(self._watcher.snapshot(), self._empty.machine)

    def _prepare(self) -> None:
        self._watcher = Watcher(self._pid)
        try:
            self._list_devices(Settings())
        except MeasureError as error:
            # The program has an OpenVINO of its own, so it can still be watched.
            machine = replace(host_facts(), listing_error=str(error), no_gpu_reason=str(error))
            self._empty = replace(self._empty, machine=machine)

    def _measure(self) -> None:
        def on_sample() -> None:
            run = self._watcher.snapshot()
            self._tell(
                Progress("Watching", f"{elapsed(run.duration_s)} · {size(run.summary.rss_bytes)}")
            )

        self._watcher.run(self._seconds, self._cancel, on_sample)
        if not self._watcher.snapshot().samples:
            raise MeasureError(f"Process {self._pid} ended before anything was measured.")
