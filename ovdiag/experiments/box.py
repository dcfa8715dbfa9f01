"""The doctor's checks, as part of a diagnosis. The box was examined before the first run."""

from dataclasses import replace

from ovdiag.measuring.lab import Lab


def seconds(lab: Lab) -> float:
    return 0.0


def measure(lab: Lab) -> None:
    lab.evidence = replace(lab.evidence, findings=lab.box_findings(lab.evidence.check))
