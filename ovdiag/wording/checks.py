"""Checks, and why they are skipped, in words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ovdiag.records.finding import (
    FAILED,
    NO_TIME,
    NOT_APPLICABLE,
    NOTE,
    OK,
    SKIPPED,
    UNCLEAR,
    Finding,
)
from ovdiag.wording.figures import listed, printable

# Any other is called by its id, with spaces.
_NAMES = {
    "gpu-driver": "GPU driver", "gpu-access": "GPU access", "opencl": "OpenCL",
    "rebar": "Resizable BAR", "pcie": "PCIe", "cpu-quota": "CPU quota", "pipeline": "video",
    "auto-batch": "automatic batching",
    "warm-up": "warm-up", "fallback": "CPU fallback", "zero-copy": "zero-copy",
    "contention": "other programs", "per-call": "reuse", "gpu-hang": "GPU hang",
    "app-memory": "program's memory", "app-device": "program's device",
}  # fmt: skip
_SKIPPED = {
    FAILED: "failed",
    UNCLEAR: "is unclear",
    NO_TIME: "did not fit in the time",
    NOT_APPLICABLE: "does not apply",
}


def check_name(check: str) -> str:
    return _NAMES.get(check) or printable(check.replace("-", " "))


def check_names(findings: Iterable[Finding]) -> str:
    return listed(check_name(finding.id) for finding in findings)


def skipped_title(check: str, reason: str) -> str:
    return f"The {check_name(check)} check {_SKIPPED[reason]}."


def needs_attention(finding: Finding) -> bool:
    """Whether it is shown in full. The others are folded into a line."""
    return finding.status not in (OK, SKIPPED) or finding.reason in (FAILED, UNCLEAR)


def shown_in_full(findings: Sequence[Finding]) -> list[Finding]:
    """Returns them worst first, with failures above notes. Checks skipped alike become one."""
    shown: list[Finding] = []
    for finding in filter(needs_attention, findings):
        why = (finding.reason, finding.evidence)
        alike = [f for f in findings if f.reason and (f.reason, f.evidence) == why]
        if len(alike) < 2:
            shown.append(finding)
        elif finding is alike[0]:
            state = "failed" if finding.reason == FAILED else "are unclear"
            shown.append(
                replace(finding, title=f"{len(alike)} checks {state}: {check_names(alike)}.")
            )
    return sorted(shown, key=lambda f: (not f.is_fault, f.reason != FAILED, f.status == NOTE))


def folded(findings: Sequence[Finding]) -> list[tuple[str, list[Finding]]]:
    """Returns the other findings in groups, each with its line."""
    groups = (
        (SKIPPED, NO_TIME, "Not checked, for lack of time"),
        (SKIPPED, None, "Not checked"),
        (OK, None, "Passed"),
        (SKIPPED, NOT_APPLICABLE, "Does not apply here"),
    )
    shown = {finding.id for finding in findings if needs_attention(finding)}
    findings = [f for f in findings if f.status != OK or f.id not in shown]
    return [
        (f"{words}: {check_names(group)}.", group)
        for status, reason, words in groups
        if (group := [f for f in findings if (f.status, f.reason) == (status, reason)])
    ]
