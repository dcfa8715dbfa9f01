"""Does the program decode on the GPU, and do its frames stay there?"""

from functools import partial

from ovdiag.features.program.rules.traced import Traced
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PROBLEM, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import Counters, Run
from ovdiag.records.thresholds import FILLING_SHARE, PROBLEM_LOSS
from ovdiag.settings.devices import device_kind
from ovdiag.views.figures import percent, sentences

_finding = partial(Finding, "app-video")
_TIME_IT = "To see what that would gain, run ovdiag diagnose on its model with --source."


def judge_video(run: Run, case: Traced | None, machine: Machine) -> list[Finding]:
    """Returns nothing on a box that has no Intel GPU."""
    assert run.program
    has_driver = run.program.has_media_driver
    if has_driver is None or not (has_driver or any(gpu.is_intel for gpu in machine.gpus)):
        return []
    if not has_driver:
        evidence = (
            "It has not loaded the media driver. Any video that it reads is decoded elsewhere."
        )
        return [_finding(OK, "It does not decode video on the GPU.", evidence, NO_ACTION)]
    share = case.counters.video_share if case else None
    share = (run.summary.counters or Counters()).video_share if share is None else share
    if share == 0:
        title = "It has loaded the media driver, but decodes nothing on the GPU."
        evidence = "The video engine did no work for it. It may have fallen back to software."
        return [_finding(NOTE, title, evidence, "Run ovdiag doctor --source with its video.")]
    return [(case and _held_up(case)) or _how_it_decodes(case, share)]


def _held_up(case: Traced) -> Finding | None:
    share, waiting = case.counters.video_share or 0.0, case.decoder_wait_share
    busy = f"The video engine is busy {percent(share)} of the time."
    inputs = "Its inputs are surfaces." * case.takes_surfaces
    if case.fills_the_video_engine:
        title = "Decoding limits it: the GPU's video engine is full."
        evidence = sentences(busy, inputs, "A faster model would gain little.")
        return _finding(PROBLEM, title, evidence, "Decode fewer or smaller frames.", cost=share)
    if waiting < PROBLEM_LOSS:
        return None
    title = f"Its calls wait for the GPU's decoder for about {percent(waiting)} of the time."
    evidence = sentences(busy, inputs, "A call cannot begin until its surface is decoded.")
    action = "Decode a few frames ahead, such as on another thread. That was not tried."
    return _finding(case.status_of_loss(waiting), title, evidence, action, cost=waiting)


def _how_it_decodes(case: Traced | None, share: float | None) -> Finding:
    lead = "It has loaded the media driver"
    evidence = "This kernel does not tell whether the video engine works for it."
    if share is not None:
        lead = "It decodes on the GPU"
        evidence = f"The video engine is busy {percent(share)} of the time."
    if case and case.takes_surfaces:
        evidence = sentences(evidence, "That is zero-copy.", _what_is_left(case, share))
        return _finding(NOTE, f"{lead}, and its inputs are surfaces.", evidence, NO_ACTION)
    models = [model for model in case.trace.models if model.calls] if case else []
    if not any(model.takes_surfaces is False for model in models):
        evidence += " Whether its inputs are surfaces was not seen."
        return _finding(NOTE, f"{lead}.", evidence, "Start it under ovdiag trace.")
    is_on_gpu = any(device_kind(model.device) == "GPU" for model in models)
    action = f"Give the surfaces to OpenVINO. {_TIME_IT}" if is_on_gpu else NO_ACTION
    return _finding(NOTE, f"{lead}, but its inputs are not surfaces.", evidence, action)


def _what_is_left(case: Traced, video_share: float | None) -> str:
    if video_share is None:
        return (
            "A call also waits for its surface to be decoded, and that time cannot be told apart."
        )
    share = (case.trace.inside_share or 0) - video_share
    if share < FILLING_SHARE:
        return ""
    filled = f"Inference takes at least {percent(share)} of the time"
    return f"{filled}, so only a faster model can add much."
