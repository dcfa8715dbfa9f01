"""Does the program use the GPU? A loaded plugin proves nothing, since listing loads them all."""

from functools import partial

from ovdiag.features.program.process_words import runtime_caption
from ovdiag.features.program.rules.advice import CACHE, NAME_THE_GPU, advice
from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import failed_load_sentence
from ovdiag.records.finding import NO_ACTION, NOTE, OK, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import UNRELIABLE, Counters, Run
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings.devices import device_kind
from ovdiag.views.counters import COUNTS_LATE, busy_figure
from ovdiag.views.figures import elapsed, listed, percent, printable, sentences

_CHECK = "app-device"
# A small model at a camera's pace keeps a GPU busy for about this share of the time.
_BUSY_SHARE = 0.005
# Below this the program itself was idle, so an idle GPU says nothing.
_WORKING_CORES = 0.1
_NO_GPU = "OpenVINO sees no GPU on this box. If there should be one, run ovdiag doctor."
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
        if program.npu_open:
            return finding(NOTE, title, f"{why} It has the NPU open.")
        return finding(OK, "It infers on the CPU.", _NO_GPU)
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


def judge_traced_device(case: Traced) -> Finding:
    finding, trace = partial(Finding, _CHECK), case.trace
    models = trace.working_models or trace.models
    if stood_in := [model for model in models if model.stand_in_s is not None]:
        return _stand_in(stood_in[0])
    failed = [each for each in trace.failed_loads if device_kind(each.device) not in ("CPU", "")]
    if not all(map(is_on_cpu, models)):
        devices = printable(listed(model.device or "an unknown device" for model in models))
        evidence = "OpenVINO reports that for the compiled model."
        return finding(OK, f"It infers on {devices}.", evidence, NO_ACTION)
    if failed:
        title = printable(f"It infers on the CPU, since {failed[0].device} failed.")
        action = "Run ovdiag doctor as the program's user, inside its container."
        return finding(WARNING, title, failed_load_sentence(failed[0]), action)
    if not case.machine.gpus:
        return finding(OK, "It infers on the CPU.", _NO_GPU, NO_ACTION)
    if left := [model for model in models if model.asked_device != "CPU" and model.calls]:
        why = printable(f"It asked for {left[0].asked_device or 'AUTO'}, and this box has a GPU.")
        action, example = advice(NAME_THE_GPU, left[0])
        title = "It infers on the CPU, though it did not ask to."
        return finding(WARNING, title, why, action, example=example)
    title, why = "It infers on the CPU, and this box has a GPU.", "The program asks for the CPU."
    return finding(NOTE, title, why, "Diagnose the model to see whether the GPU is faster.")


def _stand_in(model: TracedModel) -> Finding:
    """AUTO runs a model on the CPU while it compiles it for the device that it chose."""
    action, example = advice(CACHE, model) if not model.has_cache else (NO_ACTION, "")
    took = f"The CPU stood in for about {elapsed(model.stand_in_s or 0)}."
    if not model.device.startswith("("):
        title = printable(f"It infers on {model.device}, once AUTO has compiled for it.")
        evidence = f"{took} The figures are of the time since."
        return Finding(_CHECK, NOTE, title, evidence, action, example=example)
    return Finding(
        _CHECK,
        NOTE,
        "AUTO was still compiling for its device, so these figures are the CPU's.",
        took,
        sentences("Trace it for longer.", "" if model.has_cache else action),
        missing=UNCLEAR,
        example=example,
    )
