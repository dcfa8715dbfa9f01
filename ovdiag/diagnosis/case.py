"""One check's evidence, as its rule sees it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ovdiag.diagnosis.gain import Gain
from ovdiag.diagnosis.snippets import make_fix
from ovdiag.records.finding import NOTE, SKIPPED, Evidence, Finding, Fix
from ovdiag.records.report import Report
from ovdiag.records.run import Run
from ovdiag.settings import differences
from ovdiag.wording.figures import percent

NO_ACTION = "Nothing to do."


class Case:
    def __init__(self, report: Report, evidence: Evidence) -> None:
        assert report.diagnosis
        self.report, self.evidence, self.start = report, evidence, report.runs[0]
        self.settings, self.goal = report.diagnosis.settings, report.diagnosis.goal
        self.device = " + ".join(name.strip("()") for name in self.start.effective.devices)

    def run(self, role: str) -> Run | None:
        index = self.evidence.runs.get(role)
        return None if index is None else self.report.runs[index]

    def figure(self, name: str) -> float:
        return self.evidence.figures.get(name) or 0.0

    def gain(self, role: str, metric: str | None = None) -> Gain | None:
        index = self.evidence.comparisons.get(role)
        if index is None:
            return None
        comparison, runs = self.report.comparisons[index], self.report.runs
        return Gain(index, comparison, runs[comparison.a], runs[comparison.b], metric or self.goal)

    def gains(self, roles: Iterable[str], metric: str | None = None) -> list[Gain]:
        """Those that were measured, fastest first."""
        found = [gain for role in roles if (gain := self.gain(role, metric))]
        return sorted(found, key=lambda gain: -gain.speedup)

    def fix(self, kind: str, shown_by: Run, **changes: Any) -> Fix:
        return make_fix(kind, self.settings, replace(self.settings, **changes), shown_by)

    def finding(
        self, status: str, title: str, evidence: str, action: str = NO_ACTION, **more: Any
    ) -> Finding:
        return Finding(self.evidence.check, status, title, evidence, action, **more)

    def advising(self, gain: Gain, kind: str) -> dict[str, Any]:
        """The further keys of a finding that advises a measured change."""
        changes = differences(self.start.settings, gain.after.settings)
        fix = self.fix(kind, gain.after, **changes)
        return self.citing(gain) | {"cost": gain.loss, "fix": fix}

    def citing(self, gain: Gain) -> dict[str, Any]:
        estimate = gain.estimate
        figures = {"speedup": estimate.speedup, "low": estimate.low, "high": estimate.high}
        return {"comparison": gain.index, "figures": figures}

    def faster_but_different(self, what: str, gain: Gain, evidence: str) -> Finding:
        title = f"{what} is faster, but the outputs differ by {percent(gain.difference)}."
        action = "Check the outputs with real inputs before you switch."
        return self.finding(NOTE, title, evidence, action, **self.citing(gain))

    def failed(self) -> Finding:
        """For an experiment none of whose variants ran."""
        errors = (run.error for role in self.evidence.runs if (run := self.run(role)))
        reason = next((error for error in errors if error), "Nothing was measured.")
        return self.finding(SKIPPED, f"The {self.evidence.check} check could not run.", reason)


Rule = Callable[[Case], list[Finding]]
