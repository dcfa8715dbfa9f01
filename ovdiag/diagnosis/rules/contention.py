"""Is something else using the box? No setting mends that, so it is at most a warning."""

from dataclasses import replace

from ovdiag.diagnosis.case import Case
from ovdiag.records.finding import NOTE, OK, WARNING, Finding
from ovdiag.wording.figures import MIB, percent, printable, size

# A desktop idles at a tenth or two of a core.
_OTHER_CORES = 0.3
# On a quiet box, threads wait a few percent of their time for a core.
_WAITING_SHARE = 0.1
# Where waiting cannot be read, others must hold this share of all the cores.
_BOX_SHARE = 0.25
_STOLEN_SHARE = 0.1
# A desktop's compositor takes a few percent of the GPU.
_OTHER_GPU_SHARE = 0.15
# Stray pages come in now and then; a megabyte a second is a working set that does not fit.
_SWAP_BYTES_PER_S = MIB


def judge(case: Case) -> list[Finding]:
    return [replace(_conclude(case), figures=case.evidence.figures)]


def _conclude(case: Case) -> Finding:
    others, cores = case.figure("other_cores"), case.report.machine.cores or 1
    waiting, busiest = case.evidence.figures.get("waiting_share"), case.evidence.facts["busiest"]
    evidence = f"Other programs used {others:.1f} of {cores} cores"
    evidence += printable(f": {busiest}.") if busiest else "."
    if waiting is not None:
        evidence += f" The model's threads waited for a core {percent(waiting)} of their time."
    if (swapped := case.figure("swapped_in_bytes_per_s")) >= _SWAP_BYTES_PER_S:
        evidence = f"It read {size(swapped)} a second back from swap. {evidence}"
        return case.finding(
            WARNING, "The box is swapping.", evidence, "Free some memory.", cost=0.5
        )
    if (gpu_share := case.figure("other_gpu_share")) >= _OTHER_GPU_SHARE:
        users = printable(case.evidence.facts["gpu_users"])
        evidence = f"{users} kept it busy {percent(gpu_share)} of the time. {evidence}"
        title, action = "Other programs are using the GPU.", "Stop them, then diagnose again."
        return case.finding(WARNING, title, evidence, action, cost=gpu_share)
    share = others / cores if waiting is None else waiting
    if others >= _OTHER_CORES and share >= (_BOX_SHARE if waiting is None else _WAITING_SHARE):
        title = "Other programs are taking CPU time from the model."
        action = "Stop them or pin them to other cores, then diagnose again."
        return case.finding(WARNING, title, evidence, action, cost=share)
    if (stolen := case.figure("stolen_share")) >= _STOLEN_SHARE:
        title = f"The host takes {percent(stolen)} of this virtual machine's CPU time."
        return case.finding(WARNING, title, evidence, "Give it cores of its own.", cost=stolen)
    if others >= _OTHER_CORES:
        title = "Other programs are busy, but the model hardly waits for them."
        return case.finding(NOTE, title, evidence, "They may still share caches and power with it.")
    return case.finding(OK, "Nothing else is using the CPU.", evidence)
