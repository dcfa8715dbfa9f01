"""Does the program decode on the GPU, and do its frames stay there?"""

from functools import partial

from ovdiag.records.finding import NO_ACTION, NOTE, OK, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import Run
from ovdiag.records.trace import Trace
from ovdiag.settings.devices import device_kind
from ovdiag.views.figures import percent, sentences

_FILLING_SHARE = 0.85
_TIME_IT = "To see what that would gain, run ovdiag diagnose on its model with --source."


def judge_video(run: Run, trace: Trace | None, machine: Machine) -> list[Finding]:
    """Returns nothing on a box that has no Intel GPU."""
    assert run.program
    has_driver = run.program.has_media_driver
    if has_driver is None or not (has_driver or any(gpu.is_intel for gpu in machine.gpus)):
        return []
    share = run.summary.counters.video_share if run.summary.counters else None
    finding = partial(Finding, "app-video", figures={"video_share": share})
    models = [model for model in trace.models if model.calls] if trace else []
    known = {model.takes_surfaces for model in models} - {None}
    if not has_driver:
        evidence = (
            "It has not loaded the media driver. Any video that it reads is decoded elsewhere."
        )
        return [finding(OK, "It does not decode video on the GPU.", evidence, NO_ACTION)]
    if share == 0:
        title = "It has loaded the media driver, but decodes nothing on the GPU."
        evidence = "The video engine did no work for it. It may have fallen back to software."
        return [finding(NOTE, title, evidence, "Run ovdiag doctor --source with its video.")]
    lead, evidence = (
        "It decodes on the GPU",
        f"The video engine is busy {percent(share or 0)} of the time.",
    )
    if share is None:
        lead = "It has loaded the media driver"
        evidence = "This kernel does not tell whether the video engine works for it."
    if any(known):
        title = f"{lead}, and its inputs are surfaces."
        return [finding(NOTE, title, sentences(evidence, _zero_copy(trace, share)), NO_ACTION)]
    if not known:
        unseen = "Whether its inputs are surfaces was not seen."
        return [
            finding(NOTE, f"{lead}.", sentences(evidence, unseen), "Start it under ovdiag trace.")
        ]
    is_on_gpu = any(device_kind(model.device) == "GPU" for model in models)
    action = f"Give the surfaces to OpenVINO. {_TIME_IT}" if is_on_gpu else NO_ACTION
    return [finding(NOTE, f"{lead}, but its inputs are not surfaces.", evidence, action)]


def _zero_copy(trace: Trace | None, video_share: float | None) -> str:
    """A call also waits for its surface to be decoded, so that time is taken off."""
    inside = trace.inside_share if trace else None
    if inside is None or video_share is None or inside - video_share < _FILLING_SHARE:
        return "That is zero-copy."
    return (
        f"That is zero-copy. Inference takes at least {percent(inside - video_share)} of the time, "
        "so only a faster model can add much."
    )
