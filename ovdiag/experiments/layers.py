"""Which layers hold the time? Profiling slows a model, so it gets a run of its own."""

from dataclasses import replace

from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.protocol import Profile

_PROFILE_S = 0.7


def seconds(lab: Lab) -> float:
    return lab.pace.engine_s + max(_PROFILE_S, 5 * lab.pace.call_s)


def measure(lab: Lab) -> None:
    properties = lab.settings.properties | {"PERF_COUNT": "YES"}
    session = lab.alone("profiled", replace(lab.plain_settings, properties=properties))
    session.warm_up()
    layers = session.call(Profile(_PROFILE_S))
    if not any(layer.time_ms for layer in layers):
        raise NotApplicableError("The device reports no times for its layers.")
    lab.evidence = replace(lab.evidence, layers=layers)
