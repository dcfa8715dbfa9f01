"""The doctor's checks. Their rules are in `diagnosis.box`, and have already spoken."""

from ovdiag.diagnosis.case import Case
from ovdiag.records.finding import Finding


def judge(case: Case) -> list[Finding]:
    return list(case.evidence.findings)
