"""Runs the checks within a budget."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ovdiag.checks import CHECKS, RULES, choose
from ovdiag.diagnosis import advice
from ovdiag.diagnosis.evidence import store
from ovdiag.diagnosis.summary import stopped_by
from ovdiag.diagnosis.verdict import conclude
from ovdiag.errors import CRASHED, GPU_FAULT, HUNG, RAISED, CancelledError, OvdiagError, in_words
from ovdiag.jobs import confirmation
from ovdiag.jobs.doctor import examine_here
from ovdiag.jobs.job import Job, Progress
from ovdiag.jobs.plan import next_turn
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import CONFIRMATION, FAILED, NO_TIME, Diagnosis, Evidence, Gap
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.records.run import STEADY
from ovdiag.runner.catalog import replayable_source
from ovdiag.settings import Settings, has_own_data
from ovdiag.wording.captions import PHASE_NAMES
from ovdiag.wording.checks import CANCELLED, check_name

DEFAULT_BUDGET_S = 75.0
_STARTING_RUN_S = 1.2
# Kept back for starting ovdiag and writing the result.
_MARGIN_S = 2.0
# For a check that failed or was unclear, and so left no estimate.
_RETRY_S = 7.0
_REST_MARGIN = 1.05
_DID_NOT_FIT = "It did not fit in the time."


def usual_goal(settings: Settings) -> str:
    return LATENCY if settings.mode == "sync" and not settings.has_pipeline else THROUGHPUT


def open_checks(report: Report) -> list[str]:
    """Returns those that going on could settle. One that another fault hides is not among them."""
    evidence = report.diagnosis.evidence if report.diagnosis else ()
    wanted = {f.id for f in report.open_findings} - {each.check for each in evidence if each.hidden}
    return [check for check in CHECKS if check in wanted]


def can_go_on(report: Report) -> bool:
    return bool(open_checks(report)) or any(f.id == CONFIRMATION for f in report.open_findings)


def budget_for_rest(report: Report) -> int:
    """Returns the seconds that starting again and settling what is open will take."""
    assert report.diagnosis
    diagnosis, samples = report.diagnosis, report.runs[0].samples if report.runs else ()
    estimated = {
        each.check for each in diagnosis.evidence if each.hidden or each.needs_s is not None
    }
    retries = {finding.id for finding in report.open_findings} - estimated
    restart_s = diagnosis.restart_s or sum(s.span_s for s in samples if s.phase != STEADY)
    needs_s = restart_s + diagnosis.pending_s + _RETRY_S * len(retries)
    return math.ceil(_REST_MARGIN * needs_s + _MARGIN_S)


class DiagnoseJob(Job):
    def __init__(
        self,
        settings: Settings,
        only: Iterable[str] | None = None,
        budget_s: float = DEFAULT_BUDGET_S,
        goal: str | None = None,
        machine: Machine | None = None,
    ) -> None:
        super().__init__(machine)
        goal = goal or usual_goal(settings)
        self._earlier = Diagnosis(settings, goal, complete=only is None)
        self._report = self._unconfirmed = replace(self._empty, diagnosis=self._earlier)
        self._checks, self._budget_s = choose(CHECKS if only is None else only), budget_s
        self._by_name, self._named_device = only is not None, settings.device
        self._evidence: dict[str, Evidence] = {}
        # The changes that the confirmation among the evidence is about.
        self._confirmed: dict[str, Settings] = {}

    def continued(self, checks: Sequence[str], budget_s: float) -> "DiagnoseJob":
        """Returns a job that adds these checks to this one's report."""
        job = copy.copy(self)
        job._earlier = self._report.diagnosis or self._earlier
        job._checks, job._budget_s, job._evidence = list(checks), budget_s, dict(self._evidence)
        job._by_name = True
        return job

    @property
    def can_continue(self) -> bool:
        """False if the baseline never ran, or was of a model that has changed since."""
        return self.has_begun and not stopped_by(self._report) and not self._guard.has_changed

    def afresh(self, checks: Sequence[str]) -> "DiagnoseJob":
        """Returns a new job for all that this one was asked, and these checks."""
        asked = self._earlier
        only = (
            None if asked.complete else {*self._evidence, *self._checks, *checks} - {CONFIRMATION}
        )
        settings = replace(asked.settings, device=self._named_device)
        return DiagnoseJob(settings, only, self._budget_s, asked.goal, self._empty.machine)

    def _known(self) -> Report:
        return self._report

    def _prepare(self) -> None:
        self._begun = time.monotonic()
        self._end = self._begun + self._budget_s - min(_MARGIN_S, self._budget_s / 10)
        self._earlier = replace(self._earlier, settings=self._accepted(self._earlier.settings))
        if self._empty.machine.listing_error:
            # Every other check would miss the GPU without a word.
            self._checks = choose([*self._checks, "opencl"])
        self._report = replace(self._report, machine=self._empty.machine, diagnosis=self._earlier)

    def _measure(self) -> None:
        """Raises if the user's settings cannot run, if the model changes, or on cancel."""
        self._lab = lab = Lab(self._report, self._cancel, self._guard)
        asked = set(self._checks)
        try:
            with closing(lab):
                self._run_baseline()
                self._run_checks()
                # What the confirmation has not used goes to the checks that did not fit.
                unfit = (e.check for e in self._evidence.values() if e.skipped == _DID_NOT_FIT)
                self._checks = [check for check in unfit if check in asked]
                self._run_checks(is_first_pass=False)
        except CancelledError:
            self._give_up(lambda check: self._postponed(check, CANCELLED))
            raise
        except Exception as error:
            self._give_up(partial(_failed, error=error))
            raise
        finally:
            self._publish(finished=True)

    def _run_baseline(self) -> None:
        """Runs the user's settings. There is no deadline, since every check needs this."""
        lab = self._lab
        asked = replace(lab.settings, device=self._named_device)
        examined = examine_here(asked, self._cancel, lab.machine)
        lab.box_findings = examined.findings
        self._report = replace(self._report, box=examined.box, chain=examined.chain)
        try:
            if lab.asked.source:
                self._tell(Progress("Opening the source", done=0.0))
                folder = lab.engines.new_folder()
                lab.engines.recording = replayable_source(lab.asked, folder, self._cancel)
            if has_own_data(lab.asked):
                self._tell(Progress("Reading frames", done=0.0))
                lab.read_frames()
            lab.run_baseline(
                _STARTING_RUN_S, lambda phase: self._tell(Progress(PHASE_NAMES[phase], done=0.0))
            )
        except OvdiagError:
            # These may say why the model does not run.
            for check in [each for each in self._checks if not CHECKS[each].needs_run]:
                self._attempt(check, CHECKS[check].measure, 0, math.inf)
                self._checks.remove(check)
            raise

    def _run_checks(self, is_first_pass: bool = True) -> None:
        while self._checks:
            self._publish()
            self._run_next_check()
            self._checks.pop(0)
            self._guard.check()
        self._publish()
        if self._needs_confirming(retry=is_first_pass):
            self._confirm()
            self._guard.check()

    def _run_next_check(self) -> None:
        check, lab = CHECKS[self._checks[0]], self._lab
        needs_s = [self._seconds(each) for each in self._checks]
        if lab.hidden_by and check.compares and needs_s[0]:
            self._evidence[check.id] = Evidence(check.id, skipped=lab.hidden_by, hidden=True)
            return
        left_s = self._end - time.monotonic()
        must_keep = self._needs_confirming() or (check.compares and not self._by_name)
        # A check that was named must not starve for a fix that it may never find.
        kept_s = confirmation.seconds(lab) if must_keep or check.compares else 0.0
        left_s, kept_s = (left_s - kept_s, 0.0) if must_keep else (left_s, kept_s)
        if turn := next_turn(needs_s, left_s, kept_s, self._by_name, check.compares):
            self._attempt(check.id, check.measure, turn.planned_s, turn.limit_s)
        else:
            self._evidence[check.id] = self._postponed(check.id, _DID_NOT_FIT)

    def _needs_confirming(self, retry: bool = False) -> bool:
        """A confirmation that held stands until new findings change what there is to confirm."""
        wanted = advice.combinations(self._unconfirmed)
        is_open = any(finding.id == CONFIRMATION for finding in self._report.findings)
        return bool(wanted) and (wanted != self._confirmed or (is_open and retry))

    def _confirm(self) -> None:
        left_s = self._end - time.monotonic()
        planned_s = min(left_s / 2, 2 * confirmation.seconds(self._lab))
        measure = partial(confirmation.measure, unconfirmed=self._unconfirmed)
        # A fix is of little use unconfirmed, so this may run into the margin and a little beyond.
        self._attempt(CONFIRMATION, measure, planned_s, left_s + self._budget_s / 20)
        self._confirmed = advice.combinations(self._unconfirmed)
        self._publish()

    def _show_early(self, check: str, found: object) -> None:
        self._evidence[check] = store(check, found)
        self._publish()

    def _attempt(
        self, check: str, measure: Callable[[Lab], object], planned_s: float, limit_s: float
    ) -> None:
        """Whatever goes wrong costs only this check."""
        lab, begun = self._lab, time.monotonic()
        done = min(1.0, (begun - self._begun) / max(self._end - self._begun, 1e-9))
        stage = f"Checking {check_name(check)}" if check in CHECKS else "Confirming the fix"
        self._tell(Progress(stage, f"({done:.0%} of the time)", done))
        lab.gaps, known_failures = [], lab.engines.failures()
        lab.show_early = partial(self._show_early, check)
        try:
            with lab.budget.allowing(planned_s, limit_s):
                evidence = store(check, measure(lab))
            lab.engines.tidy()
            evidence = replace(evidence, gaps=(*lab.gaps, *self._untold(evidence, known_failures)))
        except CancelledError:
            if self._cancel.is_set():
                raise
            evidence = Evidence(check, skipped="It ran out of time.", needs_s=_RETRY_S)
        except NotApplicableError as error:
            evidence = Evidence(check, skipped=str(error))
        except Exception as error:
            evidence = _failed(check, error)
        lab.engines.tidy()
        lab.update_pace()
        if evidence.needs_s or any(gap.reason == NO_TIME for gap in evidence.gaps):
            # Its estimate was wrong, and a fix would have to be confirmed as well.
            needs_s = max(self._seconds(check), 1.5 * (time.monotonic() - begun))
            if check in CHECKS and CHECKS[check].compares:
                needs_s += confirmation.seconds(lab)
            evidence = replace(evidence, needs_s=needs_s)
        self._evidence[check] = evidence

    def _untold(self, evidence: Evidence, known: Mapping[int, OvdiagError]) -> list[Gap]:
        """Returns a gap for each engine that broke during a check which does not cite it."""
        if self._lab.gaps:
            return []
        return [
            Gap(FAILED, str(error))
            for index, error in self._lab.engines.failures().items()
            if error is not known.get(index)
            and index not in evidence.runs.values()
            and error.failure in (CRASHED, HUNG, RAISED, GPU_FAULT)
        ]

    def _seconds(self, check: str) -> float:
        """An estimate needs the baseline. A check that cannot make one will say why when run."""
        try:
            return (CHECKS[check].seconds if check in CHECKS else confirmation.seconds)(self._lab)
        except Exception:
            return _RETRY_S

    def _postponed(self, check: str, reason: str) -> Evidence:
        return Evidence(check, skipped=reason, needs_s=self._seconds(check))

    def _give_up(self, evidence_for: Callable[[str], Evidence]) -> None:
        self._evidence |= {check: evidence_for(check) for check in self._checks}
        self._publish()
        wanted = advice.combinations(self._unconfirmed)
        if wanted and wanted != self._confirmed:
            self._evidence[CONFIRMATION], self._confirmed = evidence_for(CONFIRMATION), wanted

    def _publish(self, finished: bool = False) -> None:
        def concluded(evidence: Iterable[Evidence]) -> Report:
            diagnosis = replace(
                self._earlier,
                finished=finished,
                evidence=tuple(evidence),
                seconds=self._earlier.seconds + time.monotonic() - self._begun,
                restart_s=self._lab.pace.engine_s + _STARTING_RUN_S + 2 * self._lab.pace.drain_s,
            )
            return conclude(replace(measured, diagnosis=diagnosis), RULES)

        comparisons = tuple(self._lab.trials.comparisons)
        measured = replace(self._report, runs=self._lab.engines.runs(), comparisons=comparisons)
        checks = [each for each in self._evidence.values() if each.check in CHECKS]
        self._report = self._unconfirmed = concluded(checks)
        # A confirmation of other changes says nothing about the present ones.
        if CONFIRMATION in self._evidence and self._confirmed == advice.combinations(
            self._unconfirmed
        ):
            self._report = concluded(self._evidence.values())
        self._tell(Progress("", is_result=True))


def _failed(check: str, error: Exception) -> Evidence:
    return Evidence(check, skipped=in_words(error), failed=True)
