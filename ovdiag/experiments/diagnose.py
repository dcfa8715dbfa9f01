"""Runs the checks within a budget."""

import math
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from ovdiag.diagnosis import advice
from ovdiag.diagnosis.verdict import conclude
from ovdiag.errors import CancelledError, OvdiagError
from ovdiag.experiments import confirmation
from ovdiag.experiments.checks import CHECKS, RULES
from ovdiag.experiments.doctor import examine_here
from ovdiag.measuring.lab import Lab, NotApplicableError, Pace
from ovdiag.records.comparison import LATENCY, THROUGHPUT
from ovdiag.records.finding import BOX_CHECKS, Diagnosis, Evidence
from ovdiag.records.machine import Machine
from ovdiag.records.report import Report, now_utc
from ovdiag.runner.catalog import replayable_source, with_device
from ovdiag.settings import Settings
from ovdiag.wording.captions import PHASE_NAMES

DEFAULT_BUDGET_S = 60.0
_STARTING_RUN_S = 1.2
# Kept back for starting ovdiag and writing the result.
_MARGIN_S = 2.0
# Estimates run a little short, so only this share of spare time is handed out.
_SPARE_SHARE = 0.6
# A check that overruns is cut off, once it has had this many times its plan and half of the rest.
_OVERRUN_FACTOR = 3
# Takes the stage and the share done.
OnProgress = Callable[[str, float], None]


def new_diagnosis(settings: Settings, machine: Machine, goal: str | None, complete: bool) -> Report:
    goal = goal or (
        LATENCY if settings.mode == "sync" and not settings.has_pipeline else THROUGHPUT
    )
    diagnosis = Diagnosis(with_device(settings, machine), goal, complete=complete)
    return Report(created=now_utc(), machine=machine, diagnosis=diagnosis)


def budget_for_rest(diagnosis: Diagnosis) -> float:
    """Enough to start again and finish what is pending, with room for the estimates' error."""
    return math.ceil((2 * diagnosis.pending_s + diagnosis.seconds / 4 + 10) / 10) * 10


def _fingerprint(combinations: dict[str, Settings]) -> str:
    return f"{zlib.crc32(repr(combinations).encode(errors='replace')):08x}"


class Investigation:
    """Adds checks to a report, new or unfinished. `report` is whole at any moment."""

    def __init__(self, report: Report, checks: Sequence[str], cancel: threading.Event) -> None:
        assert report.diagnosis
        self.report, self._earlier, self._checks = report, report.diagnosis, list(checks)
        self.on_progress: OnProgress = lambda stage, done: None
        self.on_report: Callable[[Report], None] = lambda report: None
        self._cancel, self._unconfirmed = cancel, Report()
        self._lab = Lab(self._earlier.settings, self._earlier.goal, report, cancel)
        self._evidence = {each.check: each for each in self._earlier.evidence}
        self._begun = self._end = time.monotonic()

    def run(self, budget_s: float) -> None:
        """Raises only if the starting settings cannot run at all, or on cancel."""
        self._end = self._begun + budget_s - min(_MARGIN_S, budget_s / 10)
        try:
            with closing(self._lab):
                self._examine_box()
                self._measure_start()
                self._publish()
                while self._checks:
                    self._run_next_check()
                self._confirm()
        finally:
            for check in self._checks if self._lab.pace.engine_s else ():
                self._postpone(check, "The diagnosis was cancelled first.")
            if self._cancel.is_set() and self._to_confirm():
                self._evidence[advice.CONFIRMATION] = Evidence(
                    advice.CONFIRMATION,
                    skipped="Cancelled.",
                    needs_s=confirmation.seconds(self._lab),
                )
            self._publish(finished=True)

    def _examine_box(self) -> None:
        lab = self._lab
        lab.examined = examine_here(lab.settings, self._cancel, lab.machine)
        self.report = replace(self.report, box=lab.examined.box, chain=lab.examined.chain)

    def _measure_start(self) -> None:
        """It has no deadline: without it there is nothing to say."""
        lab = self._lab
        if lab.asked.source:
            self.on_progress("Opening the source", 0.0)
            lab.recording = replayable_source(lab.asked, lab.new_folder(), self._cancel)
        lab.base.on_change = lambda: self.on_progress(PHASE_NAMES[lab.base.phase], 0.0)
        begun = time.monotonic()
        try:
            lab.base.make_ready()
            engine_s = time.monotonic() - begun
            lab.base.on_change = lambda: None
            lab.base.run(_STARTING_RUN_S)
        except OvdiagError:
            # These need no run, and may say why there is none.
            for check in (*BOX_CHECKS, "gpu-hang"):
                if check in self._checks:
                    self._attempt(check, partial(CHECKS[check].measure, lab), 0, math.inf)
            raise
        lab.start = start = lab.base.snapshot()
        call_s = (start.summary.seconds or 0) / start.summary.iterations
        compile_s = ((start.summary.read_ms or 0) + (start.summary.compile_ms or 0)) / 1000
        lab.pace = Pace(engine_s, compile_s, call_s, call_s * (start.effective.requests or 1))

    def _run_next_check(self) -> None:
        check = self._checks[0]
        needs = [CHECKS[each].seconds(self._lab) for each in self._checks]
        reserve_s = confirmation.seconds(self._lab) if self._to_confirm() else 0.0
        left_s = self._end - time.monotonic() - reserve_s
        # A check that was asked for by name is tried even when it looks too long.
        if needs[0] > max(0.0, left_s) and (self._earlier.complete or left_s <= 0):
            self._postpone(check, "It did not fit in the budget.")
        else:
            # The last check may yet find something to confirm.
            unreserved_s = 0.0 if reserve_s else confirmation.seconds(self._lab)
            spare_s = max(0.0, left_s - unreserved_s - sum(needs)) * _SPARE_SHARE
            planned_s = needs[0] + spare_s * needs[0] / (sum(needs) or 1)
            limit_s = min(left_s, max(_OVERRUN_FACTOR * planned_s, left_s / 2))
            if sum(needs[1:]) == 0:
                limit_s = left_s
            work = partial(CHECKS[check].measure, self._lab)
            self._attempt(check, work, planned_s, limit_s if needs[0] else math.inf)
        self._checks.pop(0)
        self._publish()

    def _to_confirm(self) -> dict[str, Settings]:
        """An earlier confirmation stands until new findings change what there is to confirm."""
        wanted = advice.combinations(self._unconfirmed)
        earlier = self._evidence.get(advice.CONFIRMATION)
        if earlier and earlier.comparisons and earlier.facts.get("of") == _fingerprint(wanted):
            return {}
        return wanted

    def _confirm(self) -> None:
        wanted = self._to_confirm()

        def try_in_turn() -> None:
            self._lab.evidence.facts["of"] = _fingerprint(wanted)
            for role, settings in wanted.items():
                confirmation.measure(self._lab, role, settings)
                if advice.holds(self._unconfirmed, self._lab.comparison(role)):
                    return

        if wanted:
            left_s = self._end - time.monotonic()
            planned_s = min(left_s / 2, 1.5 * confirmation.seconds(self._lab))
            self._attempt(advice.CONFIRMATION, try_in_turn, planned_s, left_s)

    def _attempt(
        self, check: str, work: Callable[[], None], planned_s: float, limit_s: float
    ) -> None:
        """Whatever goes wrong costs only this check."""
        lab, begun = self._lab, time.monotonic()
        done = (begun - self._begun) / max(self._end - self._begun, 1e-9)
        self.on_progress(f"Checking {check}" if check in CHECKS else "Confirming", min(1.0, done))
        lab.evidence, lab.due, lab.deadline.at = Evidence(check), begun + planned_s, begun + limit_s
        try:
            work()
            self._evidence[check] = lab.evidence
        except CancelledError:
            if self._cancel.is_set():
                raise
            least_s = CHECKS[check].seconds(lab) if check in CHECKS else confirmation.seconds(lab)
            needs_s = max(least_s, planned_s, 2 * (time.monotonic() - begun))
            self._evidence[check] = Evidence(check, skipped="It ran out of time.", needs_s=needs_s)
        except (NotApplicableError, OvdiagError) as error:
            failed = isinstance(error, OvdiagError)
            self._evidence[check] = replace(lab.evidence, skipped=str(error), failed=failed)
        except Exception as error:
            self._evidence[check] = Evidence(
                check, skipped=f"ovdiag itself failed: {error!r}.", failed=True
            )
        finally:
            lab.deadline.at = math.inf
            lab.tidy()

    def _postpone(self, check: str, reason: str) -> None:
        needs_s = CHECKS[check].seconds(self._lab)
        self._evidence[check] = Evidence(check, skipped=reason, needs_s=needs_s)

    def _publish(self, finished: bool = False) -> None:
        diagnosis = replace(
            self._earlier,
            finished=finished,
            evidence=tuple(self._evidence.values()),
            seconds=self._earlier.seconds + time.monotonic() - self._begun,
        )
        runs, comparisons = self._lab.runs(), tuple(self._lab.comparisons)
        measured = replace(self.report, runs=runs, comparisons=comparisons, diagnosis=diagnosis)
        checks = tuple(each for each in diagnosis.evidence if each.check in CHECKS)
        self._unconfirmed = conclude(
            replace(measured, diagnosis=replace(diagnosis, evidence=checks)), RULES
        )
        earlier = self._evidence.get(advice.CONFIRMATION)
        # A confirmation of other changes says nothing about the present ones.
        stands = earlier and not (earlier.comparisons and self._to_confirm())
        self.report = conclude(measured, RULES) if stands else self._unconfirmed
        self.on_report(self.report)
