"""Did the GPU stop answering?"""

from ovdiag.diagnosis.case import Case
from ovdiag.errors import HUNG
from ovdiag.records.finding import OK, PROBLEM, WARNING, Finding
from ovdiag.settings import device_kind
from ovdiag.wording.captions import settings_caption
from ovdiag.wording.figures import count, printable

_ACTION = (
    "Update the GPU driver and the kernel. A smaller batch shortens each job, which may avoid it."
)


def judge(case: Case) -> list[Finding]:
    on_gpu = [r for r in case.report.runs if "GPU" in map(device_kind, r.effective.devices)]
    hung = [run for run in on_gpu if run.failure == HUNG]
    logged = case.evidence.figures.get("kernel_hangs")
    log = "The kernel log needs root." if logged is None else "The kernel log shows no hang."
    if logged:
        last = printable(case.evidence.facts["last"])
        log = f"The kernel log has {count(int(logged), 'line')} about hangs; the last: {last}."
    if hung:
        evidence = f"With {settings_caption(hung[0].settings)}: {hung[0].error} {log}"
        return [case.finding(PROBLEM, "The GPU stopped answering.", evidence, _ACTION, cost=1.0)]
    evidence = f"None of {count(len(on_gpu), 'run')} on the GPU hung. {log}"
    if logged:
        return [case.finding(WARNING, "The GPU has hung earlier.", evidence, _ACTION)]
    return [case.finding(OK, "The GPU kept answering.", evidence)]
