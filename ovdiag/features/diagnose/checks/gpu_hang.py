"""Did the GPU stop answering? The runs hold the watchdog's word, and this adds the kernel's."""

from dataclasses import dataclass

from ovdiag.errors import GPU_FAULT, HUNG
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.lab import Lab, NotApplicableError
from ovdiag.records.finding import NOT_APPLICABLE, OK, PROBLEM, WARNING, Finding
from ovdiag.settings.devices import traits
from ovdiag.views.captions import settings_caption
from ovdiag.views.figures import count, printable

_ACTION = "Update the GPU driver and the kernel. A smaller batch may also avoid it."


@dataclass(frozen=True)
class KernelLog:
    # None where the log may not be read.
    kernel_hangs: int | None = None
    last: str | None = None


def measure(lab: Lab) -> KernelLog:
    if not lab.machine.gpus:
        raise NotApplicableError("OpenVINO sees no GPU.")
    lines = lab.read_hang_lines()
    return KernelLog() if lines is None else KernelLog(len(lines), lines[-1] if lines else None)


def judge(found: KernelLog, case: Case) -> Finding:
    on_gpu = [
        run for run in case.report.runs if any(traits(d).queue for d in run.effective.devices)
    ]
    log = (
        "Only root may read the kernel log."
        if found.kernel_hangs is None
        else "The kernel log shows no hang."
    )
    if found.kernel_hangs:
        lines = count(found.kernel_hangs, "line")
        log = printable(f"The kernel log has {lines} about hangs. The last is: {found.last}.")
    if hung := [run for run in on_gpu if run.failure == HUNG]:
        evidence = f"With {settings_caption(hung[0].settings)}: {hung[0].error} {log}"
        return case.finding(PROBLEM, "The GPU stopped answering.", evidence, _ACTION, cost=1.0)
    if faulted := [run for run in case.report.runs if run.failure == GPU_FAULT]:
        evidence = f"With {settings_caption(faulted[0].settings)}: {faulted[0].error} {log}"
        return case.finding(
            PROBLEM, "The GPU failed during an inference.", evidence, _ACTION, cost=1.0
        )
    if found.kernel_hangs:
        return case.finding(WARNING, "The GPU has hung earlier.", log, _ACTION)
    if not on_gpu:
        return case.skipped(NOT_APPLICABLE, f"Nothing ran on the GPU. {log}")
    evidence = f"None of {count(len(on_gpu), 'run')} on the GPU hung. {log}"
    return case.finding(OK, "The GPU did not hang.", evidence)


CHECK = Check("gpu-hang", KernelLog, measure, judge, needs_run=False)
