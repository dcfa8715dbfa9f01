"""The one document that every command and the window produce."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

from ovdiag.records.comparison import Comparison
from ovdiag.records.finding import Chart, Diagnosis, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import Run

FORMAT = 1


def now_utc() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Report:
    format: int = FORMAT
    created: str = ""
    machine: Machine = field(default_factory=Machine)
    runs: tuple[Run, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    findings: tuple[Finding, ...] = ()
    diagnosis: Diagnosis | None = None

    def charts(self) -> list[Chart]:
        """The overview, then the evidence of each finding, worst first."""
        overview = self.diagnosis.charts if self.diagnosis else ()
        return [*overview, *(chart for finding in self.findings for chart in finding.charts)]


def joined(reports: Sequence[Report]) -> Report:
    """One report of several from one box. Only the first may hold a diagnosis."""
    whole = reports[0]
    for part in reports[1:]:
        shift = len(whole.runs)
        shifted = tuple(replace(c, a=c.a + shift, b=c.b + shift) for c in part.comparisons)
        whole = replace(whole, runs=whole.runs + part.runs, comparisons=whole.comparisons + shifted)
    return whole
