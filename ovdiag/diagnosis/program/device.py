"""Does the watched program use the GPU? A loaded plugin proves nothing: listing loads them all."""

from ovdiag.records.finding import NO_ACTION, NOTE, OK, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import Run
from ovdiag.wording.figures import elapsed, percent
from ovdiag.wording.program import runtime_caption

_CHECK = "app-device"
# A small model at a camera's pace keeps a GPU busy for about this share of the time.
_BUSY_SHARE = 0.005
# Below this the program itself was idle, so an idle GPU says nothing.
_WORKING_CORES = 0.1
_NAME_THE_GPU = (
    'If it should, pass "GPU" to compile_model and print EXECUTION_DEVICES. '
    "Run ovdiag doctor as its user, and in its container if it has one."
)


def judge_device(run: Run, machine: Machine) -> Finding:
    program, summary = run.program, run.summary
    assert program
    busy = summary.counters.busy_share if summary.counters else None
    seen = f"{runtime_caption(program)}."
    if summary.cpu_cores is not None:
        seen += f" It used {summary.cpu_cores:.1f} CPU cores over {elapsed(run.duration_s)}."

    def finding(status: str, title: str, more: str = "", action: str = NO_ACTION) -> Finding:
        figures = {"busy_share": busy, "cpu_cores": summary.cpu_cores}
        evidence, reason = f"{seen} {more}".strip(), UNCLEAR if status == SKIPPED else None
        return Finding(_CHECK, status, title, evidence, action, figures=figures, reason=reason)

    if not program.plugins:
        more = "It may not have started inferring, or be linked statically."
        return finding(SKIPPED, "Its device is not known.", more, "Watch it while it infers.")
    if "GPU" not in program.plugins or program.gpu_open is False:
        why = "It has no GPU open." if "GPU" in program.plugins else "The GPU plugin is not loaded."
        title = "It does not infer on the GPU."
        if machine.gpus and not program.npu_open:
            return finding(WARNING, title, f"{why} This box has one.", _NAME_THE_GPU)
        return finding(NOTE, title, f"{why} {machine.no_gpu_reason or ''}", _NAME_THE_GPU)
    if busy is None:
        title = "It has the GPU plugin loaded; whether it infers there cannot be seen."
        more = "Listing devices also loads it, and this driver has no counters for a process."
        return finding(NOTE, title, more, "Print EXECUTION_DEVICES of its compiled model.")
    if busy >= _BUSY_SHARE:
        more = "The counter is its own render or compute time, so its drawing would count too."
        return finding(OK, f"It keeps the GPU busy {percent(busy)} of the time.", more)
    more = f"Its GPU time was {percent(busy)}."
    if (summary.cpu_cores or 0) < _WORKING_CORES:
        return finding(
            NOTE, "It was idle, on the CPU and the GPU.", more, "Watch it while it infers."
        )
    return finding(
        WARNING, "It has the GPU open, but its work runs on the CPU.", more, _NAME_THE_GPU
    )
