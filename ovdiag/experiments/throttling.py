"""Does it slow down as it runs? One unbroken run, with the device's counters."""

from dataclasses import replace

from ovdiag.measuring.lab import Lab

# Burst power lasts some seconds; heat takes minutes, which `--only throttling` allows.
_LEAST_S = 4.0
_LEAST_ROUNDS = 12


def seconds(lab: Lab) -> float:
    return max(_LEAST_S, _LEAST_ROUNDS * lab.pace.round_s) + lab.pace.engine_s


def measure(lab: Lab) -> None:
    lab.evidence = replace(lab.evidence, findings=lab.box_findings("throttling"))
    session = lab.alone("sustained", lab.settings)
    session.warm_up()
    session.run(max(seconds(lab) - lab.pace.engine_s, lab.seconds_left))
