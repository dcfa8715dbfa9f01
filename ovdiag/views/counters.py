"""A device's counters in words."""

from collections.abc import Iterable

from ovdiag.records.run import UNRELIABLE, UPPER_BOUND, Counters, Run
from ovdiag.views.figures import percent, printable, size

# Submitting and waiting leave even a full GPU idle for a few percent of the time.
_FULL_SHARE = 0.9
COUNTS_LATE = "Before Linux 6.15, the xe driver counts GPU time late."
_HEAT = ("thermal", "prochot", "ratl", "vr_thermalert")


def throttle_causes(reasons: Iterable[str]) -> str:
    causes = (
        "heat" if name in _HEAT else "its power limit" if name.startswith(("pl", "vr_")) else name
        for name in reasons
    )
    return printable(" and ".join(dict.fromkeys(causes)))


def readings(counters: Counters) -> list[str]:
    values = ((counters.clock_mhz, "MHz"), (counters.temperature_c, "°C"), (counters.power_w, "W"))
    throttled = (
        [f"held back by {throttle_causes(counters.throttled_by)}"] if counters.throttled_by else []
    )
    return [f"{value:.0f} {unit}" for value, unit in values if value is not None] + throttled


def video_load(counters: Counters) -> list[str]:
    """Returns nothing for an idle video engine, which most runs have."""
    return [f"video engine {percent(counters.video_share)}"] if counters.video_share else []


def busy_figure(counters: Counters) -> str:
    share = percent(counters.busy_share or 0)
    words = {UPPER_BOUND: f"at most {share}", UNRELIABLE: f"{share} (unreliable)"}
    return words.get(counters.busy_caveat or "", share)


def counters_line(counters: Counters) -> str:
    busy = [f"busy {busy_figure(counters)}"] if counters.busy_share is not None else []
    memory = (
        [f"{size(counters.resident_bytes)} in use"] if counters.resident_bytes is not None else []
    )
    return " · ".join([*busy, *video_load(counters), *readings(counters), *memory])


def load_sentence(run: Run) -> str:
    """Whether the device is full or starved; empty without counters."""
    counters = run.summary.counters
    if counters is None or counters.busy_share is None:
        return ""
    if counters.busy_caveat == UNRELIABLE:
        return f"How busy the device is cannot be told. {COUNTS_LATE}"
    busy = f"The device is busy {busy_figure(counters)} of the time"
    if counters.busy_share < _FULL_SHARE:
        return f"{busy}, so it waits for work."
    if counters.busy_caveat == UPPER_BOUND:
        return f"{busy}. This GPU counts short waits as busy, so it may have room."
    return f"{busy}, so it is fully used."
