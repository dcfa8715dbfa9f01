"""What limits a model: arithmetic, memory, or neither."""

from dataclasses import dataclass

from ovdiag.errors import MissingEvidenceError
from ovdiag.measuring.evidence import load
from ovdiag.records.finding import Diagnosis
from ovdiag.records.headroom import COMPUTE, MEMORY, OVERHEAD, Headroom

HEADROOM = "headroom"
# Real networks seldom pass two thirds of a dense stack. From here on, it sets their pace.
LIMITING_SHARE = 0.4


@dataclass(frozen=True)
class Rates:
    gflop: float
    traffic_bytes: float
    calls_per_s: float
    peak_gflops: float
    peak_bytes_per_s: float
    precision: str = ""
    # Types of layers, with commas between them.
    uncounted: str = ""
    weight_bytes: float | None = None


def headroom_from(rates: Rates) -> Headroom:
    gflops = rates.gflop * rates.calls_per_s
    share = gflops / rates.peak_gflops
    memory_share = rates.traffic_bytes * rates.calls_per_s / rates.peak_bytes_per_s
    bound: str | None = COMPUTE if share >= memory_share else MEMORY
    if max(share, memory_share) < LIMITING_SHARE:
        bound = None if rates.uncounted else OVERHEAD
    return Headroom(
        rates.gflop,
        gflops,
        rates.peak_gflops,
        share,
        bound if share <= 1 else None,
        memory_share,
        rates.precision or None,
        tuple(filter(None, rates.uncounted.split(","))),
    )


def headroom_of(diagnosis: Diagnosis) -> Headroom | None:
    evidence = next((each for each in diagnosis.evidence if each.check == HEADROOM), None)
    try:
        return headroom_from(load(Rates, evidence)) if evidence else None
    except (MissingEvidenceError, ZeroDivisionError):
        # The check's own finding says what is missing.
        return None
