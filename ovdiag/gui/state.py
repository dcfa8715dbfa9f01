"""What the tabs draw, whether it is being measured or was read from a file."""

from dataclasses import dataclass

from ovdiag.records.report import Report

DIAGNOSING, COMPARING, TABULATING = "diagnosing", "comparing", "tabulating"


@dataclass(frozen=True)
class State:
    report: Report
    # Of the last stretch, while it runs.
    phase: str | None = None
    busy: str | None = None
    stage: str = ""
    done: float = 0.0
    # False for a saved report, and until the devices are known.
    can_measure: bool = False
    is_here: bool = False

    @property
    def can_begin(self) -> bool:
        return self.can_measure and not self.busy
