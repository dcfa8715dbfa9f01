"""A report, as one check's rule sees it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from ovdiag.errors import BAD_INPUT, NOT_COMPILED, NOT_DECODED, MissingEvidenceError
from ovdiag.features.diagnose.rules.gain import Gain, gain_of
from ovdiag.measuring.evidence import RunRef, Trial
from ovdiag.records.finding import (
    FAILED,
    NO_ACTION,
    NOT_APPLICABLE,
    NOTE,
    SKIPPED,
    UNCLEAR,
    Evidence,
    Finding,
    Fix,
    Gap,
)
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.records.thresholds import NEAR_TIE_SPEEDUP, SAME_DIFFERENCE
from ovdiag.records.video import Pipeline
from ovdiag.settings import differences, has_own_data, with_possible_feed
from ovdiag.settings.sources import is_live
from ovdiag.snippets import make_fix
from ovdiag.views.checks import skipped_title
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import percent, sentence, sentences

RUN_AGAIN = "Run this check again."


class Case:
    def __init__(self, report: Report, evidence: Evidence) -> None:
        assert report.diagnosis
        self.report, self.start, self._evidence = report, report.runs[evidence.start], evidence
        self._own, self.goal = report.diagnosis.settings, report.diagnosis.goal
        mended = differences(report.runs[0].settings, self.start.settings)
        self.settings = replace(self._own, **mended)
        self.device = " + ".join(name.strip("()") for name in self.start.effective.devices)
        self._explained: set[int] = set()

    def run(self, ref: RunRef) -> Run:
        return self.report.runs[ref]

    def camera_fps(self, pipeline: Pipeline) -> float | None:
        """Returns the rate that is enough, where frames come at a camera's pace."""
        is_camera = is_live(self.settings.source)
        return self.settings.rate or (
            pipeline.footage.fps if pipeline.footage and is_camera else None
        )

    def gain(self, trial: Trial, metric: str | None = None) -> Gain:
        if trial.comparison is None:
            raise MissingEvidenceError(self.run(trial.run).error or "Nothing was compared.")
        return gain_of(self.report, trial.comparison, metric or self.goal)

    def gains(self, trials: Iterable[Trial | None], metric: str | None = None) -> list[Gain]:
        """Returns those that were measured, fastest first. The others become gaps."""
        found = [self.gain(t, metric) for t in trials if t and t.comparison is not None]
        return sorted(found, key=lambda gain: -gain.speedup)

    def all_gains(self) -> list[Gain]:
        """Returns every comparison that the check made."""
        places = self._evidence.comparisons.values()
        return [gain_of(self.report, place, self.goal) for place in places]

    def failure_as_answer(self, ref: RunRef) -> str | None:
        """Returns the run's error. The rule takes charge of it, so it is no gap."""
        self._explained.add(ref)
        return self.run(ref).error

    def refusal(self, trial: Trial) -> str | None:
        """Returns the error, if the device cannot run this model or decode this video."""
        refused = self.run(trial.run).failure in (NOT_COMPILED, NOT_DECODED, BAD_INPUT)
        return self.failure_as_answer(trial.run) if refused else None

    def gaps(self) -> list[Gap]:
        """Returns what the check left out, and every failure that its rule did not speak of."""
        runs = (
            self.report.runs[i] for i in self._evidence.runs.values() if i not in self._explained
        )
        failed = (Gap(FAILED, f"The run with {r.label} failed. {r.error}") for r in runs if r.error)
        return [*self._evidence.gaps, *failed]

    def fix(self, kind: str, shown_by: Run, **changes: Any) -> Fix:
        after = with_possible_feed(replace(self.settings, **changes))
        return make_fix(kind, self._own, after, shown_by)

    def finding(
        self,
        status: str,
        title: str,
        evidence: str,
        action: str = NO_ACTION,
        gain: Gain | None = None,
        **more: Any,
    ) -> Finding:
        """With a `gain`, the finding cites its comparison and tells its interval."""
        finding = Finding(self._evidence.check, status, title, evidence, action, **more)
        if gain is None:
            return finding
        figures = {"speedup": gain.speedup, "low": gain.estimate.low, "high": gain.estimate.high}
        detail = f"{finding.detail} {gain.detail}".strip()
        return replace(
            finding, comparison=gain.index, figures=figures | finding.figures, detail=detail
        )

    def finding_with_fix(
        self,
        status: str,
        title: str,
        evidence: str,
        action: str,
        gain: Gain,
        kind: str,
        detail: str = "",
    ) -> Finding:
        assert gain.is_advisable
        fix = self.fix(kind, gain.after, **differences(gain.before.settings, gain.after.settings))
        # A price bears on the choice. That there is none can wait.
        is_same = (gain.comparison.output_difference or 0) <= SAME_DIFFERENCE
        action = sentences(action, gain.costs, "" if is_same else gain.outputs)
        detail = sentences(detail, gain.outputs if is_same else "")
        return self.finding(
            status, title, evidence, action, gain, cost=gain.loss, fix=fix, detail=detail
        )

    def skipped(self, reason: str, evidence: str, action: str | None = None) -> Finding:
        title = skipped_title(self._evidence.check, reason)
        action = action or (NO_ACTION if reason == NOT_APPLICABLE else RUN_AGAIN)
        return self.finding(SKIPPED, title, evidence, action, reason=reason)

    def open_question(self, what: str, gain: Gain) -> Finding | None:
        """Returns a finding for a change whose gain is neither advised, ruled out nor small."""
        if gain.is_faster:
            difference, how = gain.comparison.output_difference, "could not be compared"
            if difference is not None:
                how = "change" if gain.comparison.agreement else f"differ by {percent(difference)}"
            title, evidence = f"{what} is faster, but the outputs {how}.", f"It is {gain.effect}."
            action = "Check the outputs in your own program before you switch."
            if not has_own_data(self.settings):
                action = "Diagnose with your video or inputs before you switch."
        elif gain.rules_out(NEAR_TIE_SPEEDUP):
            return None
        else:
            low, high = gain.estimate.low, gain.estimate.high
            title, evidence = (
                f"{what} may or may not be faster.",
                "There were too few runs to tell.",
            )
            if low and high:
                evidence = f"It is between {speed_change(low)} and {speed_change(high)}."
            if low and low > 1:
                title = f"{what} is a little faster, perhaps enough to matter."
            action = "Run this check by itself, which gives it more time."
        return self.finding(SKIPPED, sentence(title), evidence, action, gain, reason=UNCLEAR)

    def open_fps_question(self, what: str, gain: Gain) -> Finding | None:
        """The same for a gain in fps. Where the goal is latency, a doubt is only a note."""
        doubt = self.open_question(what, gain)
        if doubt is None or gain.is_faster or gain.metric == self.goal:
            return doubt
        title = sentence(f"{what} may or may not give more frames a second")
        action = "If fps matters to you, diagnose with throughput as the goal."
        return replace(doubt, status=NOTE, reason=None, title=title, action=action)


Rule = Callable[[Case, Evidence], Sequence[Finding]]
