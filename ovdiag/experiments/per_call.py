"""What do a new request, or a new compile, on every call cost?"""

from ovdiag.measuring.lab import Lab
from ovdiag.records.protocol import TimeHabits

_PROBE_S = 1.5


def seconds(lab: Lab) -> float:
    engine_s = lab.pace.engine_s if lab.settings != lab.plain_settings else 0.0
    return engine_s + max(_PROBE_S, 17 * lab.pace.call_s + 2 * lab.pace.compile_s)


def measure(lab: Lab) -> None:
    session = lab.plain()
    lab.cite("plain", session)
    times = vars(session.call(TimeHabits(_PROBE_S)))
    lab.evidence.series.update({name: tuple(values) for name, values in times.items()})
