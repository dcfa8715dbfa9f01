"""What every job has in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

from ovdiag.errors import CancelledError, MeasureError, in_words
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.catalog import describe_machine, model_path, with_device
from ovdiag.runner.file_guard import FileGuard
from ovdiag.runner.session import OnRows
from ovdiag.settings import Settings, check_feed
from ovdiag.system.facts import host_facts

# Takes the settings, the model's name and the round. Returns what receives each call's times.
RowsFor = Callable[[Settings, str, int], OnRows]


@dataclass(frozen=True)
class Progress:
    stage: str
    # It changes often, so only a live display shows it.
    detail: str = ""
    done: float | None = None
    # The report has gained a result, which is worth showing and saving at once.
    is_result: bool = False
    # Said once, in a terminal. It may quote the program's output, so no report holds it.
    remark: str = ""


class Job(ABC):
    """Making a job is instant. Files, devices and engines are touched only in `run`."""

    def __init__(self, machine: Machine | None = None) -> None:
        """A caller that has listed the devices passes them on."""
        self._empty = Report(created=now_utc(), machine=machine or Machine())
        self._cancel, self._guard = threading.Event(), FileGuard()
        self._tell: Callable[[Progress], None] = lambda progress: None
        # False until what was asked has been accepted. Before that there is nothing to report.
        self.has_begun = False
        self._failure: str | None = None
        self.rows_for: RowsFor | None = None

    def run(
        self, cancel: threading.Event, on_progress: Callable[[Progress], None] = lambda _: None
    ) -> None:
        self._cancel, self._tell, self._failure = cancel, on_progress, None
        self._prepare()
        self.has_begun = True
        try:
            self._measure()
        except CancelledError:
            raise
        except Exception as error:
            self._failure = in_words(error)
            raise

    def report(self) -> Report:
        """Returns what is known. It is whole at any moment, and tells of a failure."""
        known = self._known()
        return replace(known, failure=self._failure) if self._failure else known

    def close(self) -> None:  # noqa: B027
        """Removes what it kept for a job that goes on from it."""

    @abstractmethod
    def _known(self) -> Report: ...

    @abstractmethod
    def _prepare(self) -> None:
        """Refuses what cannot be measured."""

    @abstractmethod
    def _measure(self) -> None: ...

    def _list_devices(self, settings: Settings) -> Machine:
        if not self._empty.machine.devices:
            self._empty = replace(self._empty, machine=describe_machine(settings, self._cancel))
        return self._empty.machine

    def _try_to_list_devices(self) -> None:
        """Lists them, but goes on if that fails. A program has an OpenVINO of its own."""
        try:
            self._list_devices(Settings())
        except MeasureError as error:
            machine = replace(host_facts(), listing_error=str(error), no_gpu_reason=str(error))
            self._empty = replace(self._empty, machine=machine)

    def _accepted(self, settings: Settings) -> Settings:
        """Finds the model's file, and returns the settings with their device filled in."""
        self._guard.check()
        model_path(settings, self._cancel)
        settings = with_device(settings, self._list_devices(settings))
        check_feed(settings)
        return settings
