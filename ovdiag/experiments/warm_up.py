"""Is the first inference typical? The starting run holds the answer."""

from ovdiag.measuring.lab import Lab


def seconds(lab: Lab) -> float:
    return 0.0


def measure(lab: Lab) -> None:
    lab.cite("start", lab.base)
