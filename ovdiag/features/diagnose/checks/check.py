"""What every check consists of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import load
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import Evidence, Finding

E = TypeVar("E")


@dataclass(frozen=True)
class Check(Generic[E]):
    id: str
    # A frozen dataclass; see `diagnosis.evidence`.
    evidence: type[E]
    measure: Callable[[Lab], E]
    # Pure, so that a stored report can be judged again.
    judge: Callable[[E, Case], Finding | list[Finding]]
    # False for one that has something to say even when the model does not run.
    needs_run: bool = True
    # It sets changes against the user's settings, so it may find a fix that must be confirmed.
    compares: bool = False

    def rule(self, case: Case, evidence: Evidence) -> list[Finding]:
        found = self.judge(load(self.evidence, evidence), case)
        return found if isinstance(found, list) else [found]
