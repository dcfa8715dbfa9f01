"""The doctor's checks, as part of a diagnosis. Their rules are in `diagnosis.box`."""

from dataclasses import dataclass

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import BOX_CHECKS, Finding


@dataclass(frozen=True)
class Examined:
    findings: tuple[Finding, ...]


def _check(check: str) -> Check[Examined]:
    def measure(lab: Lab) -> Examined:
        return Examined(tuple(finding for finding in lab.box_findings if finding.id == check))

    return Check(check, Examined, measure, lambda found, _: [*found.findings], needs_run=False)


EACH = [_check(check) for check in BOX_CHECKS]
