"""Is something else using the box? No setting mends that, so it is at most a warning."""

from dataclasses import dataclass
from functools import partial

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import figures_of, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, WARNING, Finding
from ovdiag.records.steadiness import OTHER_CORES, WAITING_SHARE
from ovdiag.views.figures import MIB, percent, printable, size

# Smaller users are not worth naming.
_NAMED_FROM_CORES = 0.1
# Where waiting cannot be read, others must hold this share of all the cores.
_BOX_SHARE = 0.25
_STOLEN_SHARE = 0.1
# A desktop's compositor takes a few percent of the GPU.
_OTHER_GPU_SHARE = 0.15
# Stray pages come in now and then; a megabyte a second is a working set that does not fit.
_SWAP_BYTES_PER_S = MIB


@dataclass(frozen=True)
class Neighbours:
    other_cores: float
    stolen_share: float
    swapped_in_bytes_per_s: float
    busiest: str = ""
    # None where the system does not tell.
    waiting_share: float | None = None
    other_gpu_share: float | None = None
    gpu_users: str | None = None


def measure(lab: Lab) -> Neighbours:
    seen = needed(lab.other_load, "the load beside the starting run")
    busiest = (
        f"{name} ({cores:.1f})" for name, cores in seen.busiest if cores >= _NAMED_FROM_CORES
    )
    return Neighbours(
        seen.other_cores,
        seen.stolen_share,
        seen.swapped_in_bytes_per_s,
        ", ".join(busiest),
        seen.waiting_share,
        min(1.0, sum(share for _, share in seen.gpu_users)) if seen.gpu_users else None,
        ", ".join(name for name, _ in seen.gpu_users[:3]) or None,
    )


def judge(found: Neighbours, case: Case) -> Finding:
    finding = partial(case.finding, figures=figures_of(found))
    others, waiting = found.other_cores, found.waiting_share
    cores = needed(case.report.machine.cores, "the number of cores")
    evidence = f"Other programs used {others:.1f} of {cores} cores"
    evidence += printable(f": {found.busiest}.") if found.busiest else "."
    if waiting is not None:
        evidence += f" The model waited for them {percent(waiting)} of the time."
    if found.swapped_in_bytes_per_s >= _SWAP_BYTES_PER_S:
        evidence = f"It read {size(found.swapped_in_bytes_per_s)} a second back from swap."
        return finding(
            WARNING,
            "The box is short of memory, and is swapping.",
            evidence,
            "Free some memory.",
            cost=0.5,
        )
    if found.other_gpu_share and found.other_gpu_share >= _OTHER_GPU_SHARE:
        evidence = printable(
            f"{found.gpu_users} kept it busy {percent(found.other_gpu_share)} of the time."
        )
        title, action = "Other programs are using the GPU.", "Stop them, then diagnose again."
        return finding(WARNING, title, evidence, action, cost=found.other_gpu_share)
    share = others / cores if waiting is None else waiting
    if others >= OTHER_CORES and share >= (_BOX_SHARE if waiting is None else WAITING_SHARE):
        title = "Other programs are taking CPU time from the model."
        action = "Stop them or pin them to other cores, then diagnose again."
        return finding(WARNING, title, evidence, action, cost=share)
    if found.stolen_share >= _STOLEN_SHARE:
        title = f"The host takes {percent(found.stolen_share)} of this virtual machine's CPU time."
        return finding(
            WARNING,
            title,
            evidence,
            "Reserve CPU cores for this virtual machine.",
            cost=found.stolen_share,
        )
    if others >= OTHER_CORES:
        title = "Other programs are busy, but the model hardly waits for them."
        return finding(
            NOTE,
            title,
            evidence,
            "Stop them if the figures vary. They share the CPU's caches and power.",
        )
    return finding(OK, "Nothing else is using the CPU.", evidence)


CHECK = Check("contention", Neighbours, measure, judge)
