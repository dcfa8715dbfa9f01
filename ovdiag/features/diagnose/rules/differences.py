"""Makes a finding of each change in outputs that a trial saw, whatever its check was about."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.records.finding import NOTE, OK, OUTPUTS, WARNING, Finding
from ovdiag.records.thresholds import SAME_DIFFERENCE
from ovdiag.views.figures import percent, sentences


def with_differences(case: Case, findings: Sequence[Finding]) -> list[Finding]:
    """Adds to the findings each difference in outputs that a trial saw."""
    found = list(findings)
    for gain in case.all_gains():
        if not gain.changes_outputs or _varies_by_itself(case):
            continue
        citing = [finding for finding in found if finding.comparison == gain.index]
        if not citing:
            found.append(_finding_of(case, gain))
        found = [_telling_of(case, gain, each) if each in citing else each for each in found]
    return found


def _outputs_figures(case: Case) -> dict[str, float | None] | None:
    """Returns None if the outputs have no check of their own in this diagnosis."""
    evidence = case.report.diagnosis.evidence if case.report.diagnosis else ()
    return next((each.figures for each in evidence if each.check == OUTPUTS), None)


def _varies_by_itself(case: Case) -> bool:
    return ((_outputs_figures(case) or {}).get("self_difference") or 0) > SAME_DIFFERENCE


def _telling_of(case: Case, gain: Gain, finding: Finding) -> Finding:
    if finding.status == OK:
        told = _finding_of(case, gain)
        return replace(told, device=finding.device, detail=finding.detail, figures=finding.figures)
    if gain.outputs in f"{finding.evidence} {finding.action}":
        return finding
    return replace(finding, evidence=sentences(finding.evidence, gain.outputs))


def _finding_of(case: Case, gain: Gain) -> Finding:
    change, speed = gain.after.label, f"It is {gain.effect}."
    if not gain.mends_outputs:
        title = f"With {change}, the outputs change."
        return case.finding(NOTE, title, f"{gain.outputs} {speed}", "Leave that as it is.", gain)
    difference = percent(gain.comparison.output_difference or 0)
    yours = f"Yours are off by {difference}."
    if gain.before.is_language and gain.comparison.agreement:
        yours = f"Your settings pick another token at {difference} of the places."
    return case.finding(
        NOTE if _outputs_figures(case) else WARNING,
        f"With {change}, the outputs are right. {yours}",
        f"{gain.outputs} {speed}",
        "Get the right outputs first, and then compare speeds.",
        gain,
        cost=1.0,
    )
