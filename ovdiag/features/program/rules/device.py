"""Does the watched program use the GPU? A loaded plugin proves nothing: listing loads them all."""

from ovdiag.features.program.process_words import runtime_caption
from ovdiag.records.finding import NO_ACTION, NOTE, OK, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import UNRELIABLE, Counters, Run
from ovdiag.views.counters import COUNTS_LATE, busy_figure
from ovdiag.views.figures import elapsed, percent

_CHECK = "app-device"
# A small model at a camera's pace keeps a GPU busy for about this share of the time.
_BUSY_SHARE = 0.005
# Below this the program itself was idle, so an idle GPU says nothing.
_WORKING_CORES = 0.1
_PRINT_DEVICES = "Print EXECUTION_DEVICES of its compiled model."
_NAME_THE_GPU = (
    'To use the GPU, pass "GPU" to compile_model. '
    "If that fails, run ovdiag doctor as the program's user, inside its container."
)


def judge_device(run: Run, machine: Machine) -> Finding:
    program, summary = run.program, run.summary
    assert program
    counters = summary.counters or Counters()
    busy = counters.busy_share
    seen = f"{runtime_caption(program)}."
    if summary.cpu_cores is not None:
        seen += f" It used {summary.cpu_cores:.1f} CPU cores over {elapsed(run.duration_s)}."

    def finding(status: str, title: str, more: str, action: str = NO_ACTION) -> Finding:
        figures = {"busy_share": busy, "cpu_cores": summary.cpu_cores}
        reason = UNCLEAR if status == SKIPPED else None
        return Finding(
            _CHECK, status, title, more, action, figures=figures, reason=reason, detail=seen
        )

    if not program.plugins:
        more = "It may not have started inferring, or be linked statically."
        return finding(SKIPPED, "Its device is not known.", more, "Watch it while it infers.")
    if "GPU" not in program.plugins or program.gpu_open is False:
        why = "It has no GPU open." if "GPU" in program.plugins else "The GPU plugin is not loaded."
        title = "It does not infer on the GPU."
        if machine.gpus and not program.npu_open:
            return finding(WARNING, title, f"{why} This box has one.", _NAME_THE_GPU)
        if machine.gpus:
            return finding(NOTE, title, f"{why} It has the NPU open.")
        why = f"{why} OpenVINO sees no GPU on this box."
        return finding(NOTE, title, why, "If there should be one, run ovdiag doctor.")
    return finding(*_by_busy_share(counters, summary.cpu_cores or 0))


def _by_busy_share(counters: Counters, cpu_cores: float) -> tuple[str, str, str, str]:
    """Returns the status, the title, more evidence and the action."""
    busy, is_unreliable = counters.busy_share, counters.busy_caveat == UNRELIABLE
    if busy is None:
        title = "Whether it infers on the GPU cannot be seen."
        more = "It has loaded the GPU plugin, but this driver does not tell who uses the GPU."
        return NOTE, title, more, _PRINT_DEVICES
    if busy >= _BUSY_SHARE:
        more = "The driver counts this program's GPU time. Any drawing that it does counts too."
        if is_unreliable:
            return OK, "It uses the GPU.", f"{more} {COUNTS_LATE}", NO_ACTION
        return OK, f"It keeps the GPU busy {busy_figure(counters)} of the time.", more, NO_ACTION
    if is_unreliable:
        return SKIPPED, "Whether it infers on the GPU cannot be seen.", COUNTS_LATE, _PRINT_DEVICES
    more = f"It used the GPU {percent(busy)} of the time."
    if cpu_cores < _WORKING_CORES:
        return NOTE, "It was idle, on the CPU and the GPU.", more, "Watch it while it infers."
    return WARNING, "It has the GPU open, but its work runs on the CPU.", more, _NAME_THE_GPU
