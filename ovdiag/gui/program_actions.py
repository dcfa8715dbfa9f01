"""What Start, Diagnose and the toggles do when the subject is a program."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ovdiag.errors import OvdiagError
from ovdiag.features.diagnose.request import Scope
from ovdiag.features.program.changing import resolved
from ovdiag.features.program.job import WatchJob
from ovdiag.features.program.tab.chooser import ProgramChooser
from ovdiag.features.program.tab.settings import ProgramSettings
from ovdiag.features.program.trace_job import Rerun, TraceJob, Trying
from ovdiag.features.program.words import NEVER_RESTARTED
from ovdiag.gui.dialogs.second_start import SecondStartQuestion
from ovdiag.gui.notice import Notice
from ovdiag.gui.state.job_controller import JobController
from ovdiag.gui.state.monitor import Monitor
from ovdiag.qt.state import PROGRAM
from ovdiag.records.report import Report
from ovdiag.settings import changes as keys
from ovdiag.settings.changes import Changes

_BEFORE_DIAGNOSIS_S = 20.0
_FOR_A_CHANGE = (
    "A setting takes effect when the program compiles its model. So each change that you make "
    "ends the program, and starts it once more."
)
_FOR_A_PROOF = (
    "To prove a fix, ovdiag tries changes in the program itself. It starts it up to {} times, one "
    "copy at a time. To diagnose only its models, it starts it once."
)


class ProgramActions(QObject):
    # Each says which tab should be shown.
    started = Signal()
    diagnosing = Signal()
    # Another program has taken the place of the last one.
    renewed = Signal()
    # Nothing was changed after all, so the toggles must be drawn again.
    declined = Signal()

    def __init__(
        self,
        window: QWidget,
        chooser: ProgramChooser,
        jobs: JobController,
        monitor: Monitor,
        notice: Notice,
    ) -> None:
        super().__init__(window)
        self._window, self._chooser, self._jobs = window, chooser, jobs
        self._monitor, self._notice = monitor, notice
        # The program that the results belong to, and whether toggles may start it again.
        self._followed: tuple[str, ...] = ()
        self._may_restart = False

    @property
    def _report(self) -> Report:
        """Returns what is known of the program that is chosen now."""
        report = self._jobs.state().results.get(PROGRAM)
        return report if report and self._followed == self._chooser.choice else Report()

    @property
    def _changes(self) -> dict[str, str]:
        return dict(self._report.trace.changes) if self._report.trace else {}

    def start(self) -> None:
        """A program that has changes keeps them, so that a cache can show its gain."""
        if self._chooser.is_attaching:
            self._guarded(self._watch, None)
        else:
            self._guarded(self._launch, self._changes)

    def diagnose(self) -> None:
        report, model = self._report, self._chooser.model or None
        if not self._chooser.is_attaching:
            self._guarded(self._ask_to_prove)
        elif report.trace and report.trace.models:
            self._jobs.diagnose_program(model)
            self.diagnosing.emit()
        elif not self._jobs.busy:
            self._guarded(self._watch, Scope())

    def change(self, settings: Mapping[str, str]) -> None:
        """Takes new values for the chosen model. An empty one gives the program its own back."""
        if self._chooser.is_attaching:
            offer = partial(self._guarded, lambda: self._chooser.offer_command(self._chooser.pid()))
            text = f"{NEVER_RESTARTED} Stop it yourself, and launch its command here."
            self._notice.show_offer(text, "Use its command", offer)
        else:
            self._guarded(self._change, settings)
        self.declined.emit()

    def open_settings(self) -> None:
        own = keys.of_model(self._changes, self._chooser.model)
        variables = {k: v for k, v in self._changes.items() if k.startswith(keys.VARIABLE)}
        dialog = ProgramSettings(own | variables, self._window)
        dialog.applied.connect(self.change)
        dialog.open()

    def _guarded(self, action: Callable[..., None], *arguments: object) -> None:
        try:
            action(*arguments)
        except OvdiagError as error:
            self._notice.show_error(error)

    def _change(self, settings: Mapping[str, str]) -> None:
        if (unchanged := Rerun(self._report.program_runs).unchanged) is None:
            raise OvdiagError("Start the program first, so that its own settings are known.")
        model = self._chooser.model
        # A change for all models takes the place of one model's.
        kept = {
            key: value
            for key, value in self._changes.items()
            if keys.split_key(key)[1] not in settings or model not in ("", keys.split_key(key)[0])
        }
        new = resolved({key: value for key, value in settings.items() if value}, unchanged, model)
        own = [each for each in unchanged.models if each.calls and model in ("", each.name)]
        as_it_is = {
            keys.DEVICE: {each.asked_device.removesuffix(".0") for each in own},
            keys.CACHE: {keys.ON if each.has_cache else keys.OFF for each in own},
        }
        for key, value in new.items():
            is_own = as_it_is.get(setting := keys.split_key(key)[1]) == {value.removesuffix(".0")}
            if not is_own or setting in kept:
                kept[key] = value
        if kept == self._changes:
            return
        restart = partial(self._guarded, self._restart, kept)
        if self._may_restart:
            restart()
        else:
            SecondStartQuestion(self._window, _FOR_A_CHANGE, {"Start it again": restart}).open()

    def _restart(self, changes: Changes) -> None:
        self._may_restart = True
        self._jobs.after_program(partial(self._guarded, self._launch, changes))

    def _launch(self, changes: Changes) -> None:
        earlier = self._report.program_runs if changes or self._report.program_runs[1:] else []
        rerun = Rerun(earlier, changes)
        self._follow(TraceJob(self._chooser.typed(), machine=self._monitor.machine, rerun=rerun))
        self.started.emit()

    def _watch(self, scope: Scope | None) -> None:
        seconds = _BEFORE_DIAGNOSIS_S if scope else None
        self._follow(WatchJob(self._chooser.pid(), seconds, scope, machine=self._monitor.machine))
        (self.diagnosing if scope else self.started).emit()

    def _ask_to_prove(self) -> None:
        command, trying = self._chooser.typed(), Trying(proves=True)
        model = (self._chooser.model or None) if self._report.trace else None

        def begin(**how: object) -> None:
            self._follow(TraceJob(command, model=model, machine=self._monitor.machine, **how))  # type: ignore[arg-type]
            self.diagnosing.emit()

        answers: dict[str, Callable[[], None]] = {
            "Prove a fix": partial(begin, trying=trying),
            "Only diagnose": partial(begin, seconds=_BEFORE_DIAGNOSIS_S, diagnoses=Scope()),
        }
        later = {text: partial(self._jobs.after_program, act) for text, act in answers.items()}
        SecondStartQuestion(self._window, _FOR_A_PROOF.format(trying.most_starts), later).open()

    def _follow(self, job: TraceJob | WatchJob) -> None:
        goes_on = isinstance(job, TraceJob) and bool(job.rerun.earlier)
        self._may_restart &= self._followed == self._chooser.choice
        self._followed = self._chooser.choice
        if not goes_on:
            self.renewed.emit()
        self._jobs.follow(job, goes_on)
