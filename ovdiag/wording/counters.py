"""A device's counters in words."""

from collections.abc import Iterable

from ovdiag.records.run import Counters, Run
from ovdiag.wording.figures import percent, printable, size

# Submitting and waiting leave even a full GPU idle for a few percent of the time.
_FULL_SHARE = 0.9
_HEAT = ("thermal", "prochot", "ratl", "vr_thermalert")


def throttle_causes(reasons: Iterable[str]) -> str:
    causes = (
        "heat" if name in _HEAT else "its power limit" if name.startswith(("pl", "vr_")) else name
        for name in reasons
    )
    return printable(" and ".join(dict.fromkeys(causes)))


def readings(counters: Counters) -> list[str]:
    values = ((counters.clock_mhz, "MHz"), (counters.temperature_c, "°C"), (counters.power_w, "W"))
    throttled = [f"held back by {throttle_causes(counters.throttled_by)}"] * bool(
        counters.throttled_by
    )
    return [f"{value:.0f} {unit}" for value, unit in values if value is not None] + throttled


def counters_line(counters: Counters) -> str:
    busy = [f"busy {percent(counters.busy_share)}"] if counters.busy_share is not None else []
    memory = [f"{size(counters.resident_bytes)} resident"] * (counters.resident_bytes is not None)
    return " · ".join([*busy, *readings(counters), *memory])


def load_sentence(run: Run) -> str:
    """Whether the device is full or starved; empty without counters."""
    busy = run.summary.counters.busy_share if run.summary.counters else None
    if busy is None:
        return ""
    state = "it is full" if busy >= _FULL_SHARE else "it waits for work"
    return f"The device is busy {percent(busy)} of the time, so {state}."
