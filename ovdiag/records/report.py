"""The one document that every command and the window produce."""

from dataclasses import dataclass, field
from datetime import datetime, timezone

from ovdiag.records.comparison import Comparison
from ovdiag.records.finding import Diagnosis, Finding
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
