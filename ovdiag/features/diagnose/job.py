"""Runs the checks in order, and confirms the fix that they find."""

import copy
import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ovdiag.errors import CRASHED, GPU_FAULT, HUNG, RAISED, CancelledError, OvdiagError, in_words
from ovdiag.features.diagnose import confirmation
from ovdiag.features.diagnose.checks import (
    CHECK_IDS,
    RULES,
    auto_batch,
    checks_for,
    choose,
    decoder,
    zero_copy,
)
from ovdiag.features.diagnose.rules import advice
from ovdiag.features.diagnose.rules.summary import stopped_by
from ovdiag.features.diagnose.rules.verdict import conclude
from ovdiag.features.doctor.job import examine_here
from ovdiag.measuring.evidence import store
from ovdiag.measuring.job import Job, Progress
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.comparison import GOALS, LATENCY, THROUGHPUT, TOKENS, goal_among
from ovdiag.records.finding import (
    CONFIRMATION,
    FAILED,
    OUTPUTS,
    PROBLEM,
    WEIGHTS,
    Diagnosis,
    Evidence,
    Gap,
)
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report
from ovdiag.runner.catalog import replayable_source
from ovdiag.settings import Settings, has_own_data
from ovdiag.views.batching import never_fills
from ovdiag.views.captions import PHASE_NAMES
from ovdiag.views.checks import CANCELLED, check_name

_STARTING_RUN_S = 1.2
# Kept back from a time limit, for starting ovdiag and writing the result.
_MARGIN_S = 2.0
# The share of a time limit that is kept for a fix that is not yet confirmed.
_CONFIRMING_SHARE = 0.2
# Checks that were named may run longer than they must. They share this part of the time limit,
# or of a minute if there is none.
_SPARE_SHARE, _UNLIMITED_SPARE_S = 0.6, 60.0
# A confirmation that is still open may take this long.
_CONFIRMING_S = 20.0
_DID_NOT_FIT = "It did not fit in the time."


def usual_goal(settings: Settings) -> str:
    return LATENCY if settings.mode == "sync" and not settings.has_pipeline else THROUGHPUT


def open_checks(report: Report) -> list[str]:
    """Returns those that going on could settle."""
    wanted = {finding.id for finding in report.open_findings}
    return [check for check in CHECK_IDS if check in wanted]


def can_go_on(report: Report) -> bool:
    return bool(open_checks(report)) or any(f.id == CONFIRMATION for f in report.open_findings)


class DiagnoseJob(Job):
    def __init__(
        self,
        settings: Settings,
        only: Iterable[str] | None = None,
        budget_s: float | None = None,
        goal: str | None = None,
        machine: Machine | None = None,
    ) -> None:
        """Without `budget_s`, it goes on until every check is answered."""
        super().__init__(machine)
        self._named_goal, self._table = goal, checks_for(is_language=False)
        goal = goal_among(GOALS, goal or usual_goal(settings))
        self._earlier = Diagnosis(settings, goal, complete=only is None)
        self._report = self._unconfirmed = replace(self._empty, diagnosis=self._earlier)
        self._checks, self._budget_s = choose(CHECK_IDS if only is None else only), budget_s
        self._by_name, self._named_device = only is not None, settings.device
        self._evidence: dict[str, Evidence] = {}
        # The changes that the confirmation among the evidence is about.
        self._confirmed: dict[str, Settings] = {}
        self._has_held = False
        # A brief one only finds leads for a program, in which they are then confirmed.
        self.is_brief = False

    def continued(self, checks: Sequence[str], budget_s: float | None = None) -> "DiagnoseJob":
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
        return DiagnoseJob(settings, only, self._budget_s, self._named_goal, self._empty.machine)

    def _known(self) -> Report:
        return self._report

    def _prepare(self) -> None:
        self._begun, budget_s = time.monotonic(), self._budget_s or math.inf
        self._end = self._begun + budget_s - min(_MARGIN_S, budget_s / 10)
        self._earlier = replace(self._earlier, settings=self._accepted(self._earlier.settings))
        if self._empty.machine.listing_error:
            # Every other check would miss the GPU without a word.
            self._checks = choose([*self._checks, "opencl"])
        if self._earlier.settings.source and zero_copy.CHECK.id in self._checks:
            # With a video, zero-copy means surfaces, and that check tries them.
            self._checks = choose([*self._checks, decoder.CHECK.id])
        self._report = replace(self._report, machine=self._empty.machine, diagnosis=self._earlier)

    def _measure(self) -> None:
        """Raises if the user's settings cannot run, if the model changes, or on cancel."""
        self._lab = lab = Lab(self._report, self._cancel, self._guard)
        self._done, self._stage_count = 0, 1
        try:
            with closing(lab):
                self._run_baseline()
                self._run_checks()
        except CancelledError:
            self._give_up(lambda check: Evidence(check, skipped=CANCELLED, lacked_time=True))
            raise
        except Exception as error:
            self._give_up(partial(_failed, error=error))
            raise
        finally:
            self._publish(finished=True)

    def _run_baseline(self) -> None:
        """Runs the user's settings. No time limit cuts it short, since every check needs it."""
        lab = self._lab
        asked = replace(lab.asked, device=self._named_device)
        examined = examine_here(asked, self._cancel, lab.machine)
        lab.box_findings = examined.findings
        lab.has_video_engine = bool(examined.box and examined.box.has_video_engine)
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
            self._fit_to_the_model()
            # These may say why the model does not run.
            for check in [each for each in self._checks if not self._table[each].needs_run]:
                self._attempt(check, self._table[check].measure, 0, math.inf)
                self._checks.remove(check)
            raise
        self._fit_to_the_model()

    def _fit_to_the_model(self) -> None:
        """Keeps the checks that mean something for its kind, and gives the goal in its terms."""
        run = self._lab.engines.base.snapshot()
        self._table, wanted = checks_for(run.is_language), set(self._checks)
        if run.is_language:
            self._lab.goal = goal_among(run.goals, self._named_goal or TOKENS)
            self._earlier = replace(self._earlier, goal=self._lab.goal)
        if run.is_language and "precision" in wanted and WEIGHTS not in self._evidence:
            # Whoever asks about a language model's precision means its weights too.
            wanted.add(WEIGHTS)
        self._checks = [check for check in self._table if check in wanted]
        why = f"It is {'not' if run.is_language else 'only'} for a language model."
        for check in sorted(wanted - self._table.keys()) if self._by_name else ():
            self._evidence[check] = Evidence(check, skipped=why)

    def _run_checks(self) -> None:
        compares = any(self._table[check].compares for check in self._checks)
        if compares and never_fills(self._lab.start) and auto_batch.CHECK.id not in self._evidence:
            self._checks = choose([*self._checks, auto_batch.CHECK.id])
        self._stage_count = sum(self._table[check].needs_run for check in self._checks) or 1
        was_open = any(finding.id == CONFIRMATION for finding in self._report.findings)
        self._publish()
        while self._checks:
            self._run_next_check()
            latest = self._checks.pop(0)
            self._done += self._table[latest].needs_run
            self._guard.check()
            self._publish()
            if self._is_time_to_confirm(latest):
                self._confirm()
                was_open = False
        if self._has_unconfirmed_fix or (was_open and advice.combinations(self._unconfirmed)):
            self._confirm()

    def _run_next_check(self) -> None:
        """Runs it even after the time limit, since some checks need no time."""
        check, left_s = self._table[self._checks[0]], self._end - time.monotonic()
        if self._budget_s and self._has_unconfirmed_fix:
            left_s -= _CONFIRMING_SHARE * self._budget_s
        spare_s = _SPARE_SHARE * (left_s if self._budget_s else _UNLIMITED_SPARE_S)
        spare_s = spare_s / len(self._checks) if self._by_name and not self.is_brief else 0.0

        def measure(lab: Lab) -> object:
            is_before_the_mend = not check.needs_run or check.id in (OUTPUTS, auto_batch.CHECK.id)
            is_named = auto_batch.CHECK.id in self._evidence
            if never_fills(lab.start) and is_named and not is_before_the_mend:
                lab.go_on_without_batch(_STARTING_RUN_S)
            return check.measure(lab)

        self._attempt(check.id, measure, spare_s, math.inf if check.id == OUTPUTS else left_s)

    @property
    def _has_unconfirmed_fix(self) -> bool:
        wanted = advice.combinations(self._unconfirmed)
        return bool(wanted) and wanted != self._confirmed and not self.is_brief

    def _is_time_to_confirm(self, latest: str) -> bool:
        """Says whether the first fix or a large one leads, which a stop should leave proven.

        The rest wait until no check is left that could add to them.
        """
        if not self._has_unconfirmed_fix:
            return False
        best = advice.winners(self._unconfirmed)[0]
        is_last = not any(self._table[check].compares for check in self._checks)
        return is_last or (best.id == latest and (best.status == PROBLEM or not self._has_held))

    def _confirm(self) -> None:
        earlier = self._evidence.get(CONFIRMATION)
        measure = partial(confirmation.measure, unconfirmed=self._unconfirmed)
        # A fix is of little use unconfirmed, so this may run a little past a time limit.
        limit_s = self._end - time.monotonic() + (self._budget_s or 0) / 10
        self._attempt(CONFIRMATION, measure, _CONFIRMING_S, limit_s)
        if earlier and self._has_held and self._evidence[CONFIRMATION].lacked_time:
            self._evidence[CONFIRMATION] = earlier
        self._confirmed = advice.combinations(self._unconfirmed)
        self._publish()
        self._has_held = all(finding.id != CONFIRMATION for finding in self._report.findings)
        self._guard.check()

    def _show_early(self, check: str, found: object) -> None:
        self._evidence[check] = store(check, found)
        self._publish()

    def _attempt(
        self, check: str, measure: Callable[[Lab], object], spare_s: float, limit_s: float
    ) -> None:
        """Measures one check and stores its evidence. An error costs only this check."""
        lab, done = self._lab, self._done / self._stage_count
        stage = f"Checking {check_name(check)}" if check in CHECK_IDS else "Confirming the fix"
        self._tell(Progress(stage, f"({self._done} of {self._stage_count} checks done)", done))
        lab.gaps, known_failures = [], lab.engines.failures()
        lab.show_early = partial(self._show_early, check)
        try:
            with lab.budget.allowing(spare_s, limit_s):
                evidence = store(check, measure(lab))
            lab.engines.tidy()
            gaps = (*lab.gaps, *self._untold(evidence, known_failures))
            is_mended = check in self._table and self._table[check].needs_run
            evidence = replace(evidence, gaps=gaps, start=lab.start_ref if is_mended else 0)
        except CancelledError:
            if self._cancel.is_set():
                raise
            evidence = Evidence(check, skipped=_DID_NOT_FIT, lacked_time=True)
        except NotApplicableError as error:
            evidence = Evidence(check, skipped=str(error))
        except Exception as error:
            evidence = _failed(check, error)
        lab.engines.tidy()
        lab.update_pace()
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

    def _give_up(self, evidence_for: Callable[[str], Evidence]) -> None:
        left = (check for check in self._checks if check in self._table)
        self._evidence |= {check: evidence_for(check) for check in left}
        self._publish()
        if self._has_unconfirmed_fix and not self._has_held:
            self._evidence[CONFIRMATION] = evidence_for(CONFIRMATION)
            self._confirmed = advice.combinations(self._unconfirmed)

    def _publish(self, finished: bool = False) -> None:
        def concluded(evidence: Iterable[Evidence]) -> Report:
            diagnosis = replace(
                self._earlier,
                finished=finished,
                evidence=tuple(evidence),
                seconds=self._earlier.seconds + time.monotonic() - self._begun,
            )
            return conclude(replace(measured, diagnosis=diagnosis), RULES)

        comparisons = tuple(self._lab.trials.comparisons)
        measured = replace(self._report, runs=self._lab.engines.runs(), comparisons=comparisons)
        checks = [each for each in self._evidence.values() if each.check in CHECK_IDS]
        self._report = self._unconfirmed = concluded(checks)
        # A fix that held stands until a better one has been tested. A failed test of other changes
        # says nothing about the present ones.
        if CONFIRMATION in self._evidence and (self._has_held or not self._has_unconfirmed_fix):
            self._report = concluded(self._evidence.values())
        self._tell(Progress("", is_result=True))


def _failed(check: str, error: Exception) -> Evidence:
    return Evidence(check, skipped=in_words(error), failed=True)
