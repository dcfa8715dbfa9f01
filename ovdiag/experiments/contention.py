"""Is something else using the box while the model runs?"""

from ovdiag.measuring.lab import Lab
from ovdiag.system.load import LoadMeter

_WATCH_S = 1.5
# Smaller users are not worth naming.
_NAMED_FROM_CORES = 0.1


def seconds(lab: Lab) -> float:
    return _WATCH_S + 2 * lab.pace.round_s


def measure(lab: Lab) -> None:
    lab.base.make_ready()
    meter = LoadMeter(lab.base.pid or 0, lab.start.effective.pci_address)
    lab.base.run(_WATCH_S)
    load = meter.read()
    lab.evidence.figures.update(
        other_cores=load.other_cores,
        waiting_share=load.waiting_share,
        stolen_share=load.stolen_share,
        swapped_in_bytes_per_s=load.swapped_in_bytes_per_s,
    )
    if load.gpu_users:
        lab.evidence.figures["other_gpu_share"] = min(
            1.0, sum(share for _, share in load.gpu_users)
        )
        lab.evidence.facts["gpu_users"] = ", ".join(name for name, _ in load.gpu_users[:3])
    lab.evidence.facts["busiest"] = ", ".join(
        f"{name} ({cores:.1f})" for name, cores in load.busiest if cores >= _NAMED_FROM_CORES
    )
