"""How many cameras a box can take, in words."""

import math

from ovdiag.features.capacity.tables import TROUBLES, camera_name, way_caption
from ovdiag.records import capacity as limits
from ovdiag.records.capacity import MOST_DROPPED, Capacity, Step, Way
from ovdiag.records.report import Report
from ovdiag.settings.devices import device_kind
from ovdiag.settings.sources import LEAST_FPS, MOST_CAMERAS, SOFTWARE
from ovdiag.views.alerts import guess_alert
from ovdiag.views.captions import model_name
from ovdiag.views.figures import count, duration, fps, percent, printable, sentences, size
from ovdiag.views.pipeline import footage_caption

_NOTABLE_SLOWDOWN, _NOTABLE_RATE_SHARE = 1.2, 0.1
# A shorter run is slowed by other programs more often than by heat.
_HEATING_S = 60
_OPTIMIZE = "ovdiag optimize measures what would speed the model up."
_WHAT_HELPS = {
    limits.DECODING: "Decode in hardware, or ask the cameras for fewer or smaller frames.",
    limits.VIDEO_ENGINE: "Ask the cameras for fewer or smaller frames.",
    limits.PREPARING: "Ask the cameras for a smaller picture, or resize frames inside the model.",
    limits.DEVICE: _OPTIMIZE,
    limits.CPU: "Ask the cameras for a smaller picture, or move decoding or the model to a GPU.",
    limits.MEMORY: "Add memory, or ask the cameras for a smaller picture.",
    limits.LATENCY: f"Allow more latency, or shorten each call. {_OPTIMIZE}",
    limits.OWN_LOOP: "A C++ program may serve more. ovdiag run gives the model's own top speed.",
}


def _cameras(amount: int, capacity: Capacity) -> str:
    """Such as "4 cameras, decoded at 25 fps and inferred at 5 fps"."""
    within = f" within {capacity.max_latency_ms:g} ms" if capacity.max_latency_ms else ""
    cameras, inferred = count(amount, "camera"), f"at {capacity.fps:g} fps{within}"
    if not capacity.sources:
        return f"{cameras} {inferred}, not counting their decoding"
    if capacity.camera_fps is None:
        return f"{cameras} {inferred}"
    return f"{cameras}, decoded at {_decoded_fps(capacity)} and inferred {inferred}"


def _decoded_fps(found: Capacity) -> str:
    rates = found.source_fps or (found.camera_fps or found.fps,)
    return f"{' to '.join(f'{rate:.4g}' for rate in sorted({min(rates), max(rates)}))} fps"


def verdict(report: Report) -> str:
    found = report.capacity
    assert found
    if report.runs and report.runs[0].error:
        return report.runs[0].error
    if not found.finished:
        return _so_far(found, report.failure)
    cores = found.disturbing_cores
    names = printable(f" ({found.other_programs})") if found.other_programs else ""
    disturbed = (
        f"Other programs{names} used {cores:.1f} cores, so it may take more." if cores else ""
    )
    is_guessed = any(port.guessed for run in report.runs if run.model for port in run.model.inputs)
    return sentences(
        _answer(found), "That is at a guessed input size." if is_guessed else "", disturbed
    )


def _answer(found: Capacity) -> str:
    most = found.most_cameras
    if found.is_too_unsteady:
        briefly = max(step.cameras for step in found.steps if step.holds)
        return (
            f"Not known: the box is too unsteady. For a few seconds it held "
            f"{_cameras(briefly, found)}. Then it held not even one."
        )
    is_open = most == MOST_CAMERAS or found.limit == limits.OWN_LOOP
    takes = f"{'at least ' if is_open else ''}{most}"
    if found.cameras is None:
        if not most:
            return f"This box cannot take even {_cameras(1, found)}."
        return f"This box takes {'at least ' if is_open else ''}{_cameras(most, found)}."
    if not found.holds:
        if is_open:
            return (
                f"Not known: ovdiag itself cannot serve {_cameras(found.cameras, found)}. "
                f"The box takes {takes}."
            )
        return (
            f"No: this box cannot take {_cameras(found.cameras, found)}. "
            f"It takes {takes if most else 'none'}."
        )
    spare = (most or 0) - found.cameras
    room = (
        f"There is room for {'at least ' if is_open else ''}{spare} more."
        if spare
        else "There is no room for another."
    )
    return f"Yes: this box takes {_cameras(found.cameras, found)}. {room}"


def _so_far(found: Capacity, failure: str | None) -> str:
    most = found.most_cameras
    if failure:
        held = f" In a short run before that, it held {_cameras(most, found)}." if most else ""
        return failure + held
    if not found.steps:
        return "No camera was tried."
    if not most:
        return "No count had held when the search was stopped."
    is_yes = found.cameras is not None and found.cameras <= most
    return (
        f"{'Yes, in a short run: it' if is_yes else 'It'} held {_cameras(most, found)}. "
        "Then the search was stopped."
    )


def limit_title(found: Capacity) -> str:
    device = printable(found.settings.device or "The device")
    is_on_cpu = device_kind(found.settings.device) == "CPU"
    return {
        limits.DECODING: "Decoding gives out first.",
        limits.VIDEO_ENGINE: "The GPU's video engine gives out first.",
        limits.PREPARING: "Converting and resizing frames gives out first.",
        limits.DEVICE: "Inference on the CPU gives out first."
        if is_on_cpu
        else f"{device} gives out first.",
        limits.CPU: "The CPU cores give out first.",
        limits.MEMORY: "Memory gives out first. The search stopped before it ran out.",
        limits.LATENCY: "The latency limit is passed first.",
        limits.OWN_LOOP: "ovdiag's own loop gives out first, and not the box.",
    }.get(found.limit or "") or (
        "Nothing was full, so what gives out first is not known." if found.first_failure else ""
    )


def limit_evidence(found: Capacity) -> str:
    step = found.first_failure
    if step is None or found.limit == limits.MEMORY:
        return ""
    if (step.dropped_share or 0) >= MOST_DROPPED:
        what = f"the worst one dropped {percent(step.dropped_share or 0)} of its frames"
    elif found.limit == limits.LATENCY:
        what = f"the latency was {duration(step.latency_ms)}"
    else:
        what = "no frame got through" if step.latency_ms is None else "the latency kept climbing"
    busy = (
        f"The video engine was busy {percent(step.video_share)} of the time."
        if step.video_share
        else ""
    )
    return sentences(f"With {count(step.cameras, 'camera')}, {what}.", busy, _cores(step, found))


def _cores(step: Step, found: Capacity) -> str:
    used = f"The run used {step.cpu_cores:.1f} of {found.usable_cores or 0:g} cores"
    rest = max(0.0, step.cpu_cores - step.decode_cores - step.prepare_cores)
    parts = (
        f": {step.decode_cores:.1f} for decoding, {step.prepare_cores:.1f} for resizing "
        f"and {rest:.1f} for inference"
    )
    return f"{used}{parts if found.sources else ''}."


def what_helps(found: Capacity) -> str:
    most, advice = found.most_cameras or 0, _WHAT_HELPS.get(found.limit or "", "")
    if found.limit == limits.DECODING and any(way.decoder for way in found.ways):
        advice = _WHAT_HELPS[limits.VIDEO_ENGINE]
    if found.disturbing_cores:
        return "Close other programs and count again, unless they belong on this box."
    if found.limit is None and found.first_failure:
        return "Something may have disturbed the box, so count again."
    held_fps = found.answer_step.fps if most and found.answer_step else 0
    if not held_fps or found.limit not in (
        limits.DEVICE,
        limits.CPU,
        limits.DECODING,
        limits.PREPARING,
    ):
        return advice
    wanted = max(most + 1, found.cameras or 0)
    fitting_fps = most * found.fps / wanted * _share_left_by_decoding(found, wanted)
    if fitting_fps < LEAST_FPS:
        return advice
    digits = 0 if fitting_fps >= 10 else 1
    return (
        f"{count(wanted, 'camera')} would fit if inferred at about "
        f"{math.floor(fitting_fps * 10**digits) / 10**digits:g} fps. "
        f"{advice}"
    )


def _share_left_by_decoding(found: Capacity, cameras: int) -> float:
    """Returns the share of CPU time that inference keeps, when more cameras decode."""
    step = found.answer_step
    assert step
    if found.camera_fps is None:
        return 1.0
    is_on_cpu = found.limit != limits.DEVICE or device_kind(found.settings.device) == "CPU"
    cores = step.cpu_cores if is_on_cpu else found.usable_cores or 1
    left = cores - step.decode_cores * cameras / step.cameras
    return min(1.0, left / max(1e-3, step.cpu_cores - step.decode_cores))


def best_way(found: Capacity) -> Way | None:
    return (
        found.ways[found.best_way]
        if found.best_way in range(len(found.ways)) and found.best_way is not None
        else None
    )


def answer_detail(found: Capacity) -> str:
    step, way = found.answer_step, best_way(found)
    if not (step and way and step.holds):
        return ""
    dropped = f"dropped {percent(step.dropped_share)}" if step.dropped_share else "dropped no frame"
    further = len(found.settings.also)
    models = f"{further + 1} shared models" if further else "one shared model"
    return (
        f"{count(step.cameras, 'camera')} held for {step.seconds:.0f} s on {models} "
        f"with {way_caption(way)}. "
        f"The worst one {dropped}, and its p95 latency was {duration(step.latency_ms)}. "
        f"{_cores(step, found)} Memory was {size(step.rss_bytes)}."
    )


def decoding_sentence(found: Capacity) -> str:
    footage = found.footage
    if not found.sources:
        unused = "The hardware decoder was not used. " if found.settings.decoder != SOFTWARE else ""
        return (
            "The cameras gave tensors, so decoding and resizing are not counted. "
            f"{unused}Give a video to count them."
        )
    if footage is None:
        return ""
    plays = (
        f"{'The first source' if len(found.sources) > 1 else 'The video'} is "
        f"{footage_caption(footage)}."
    )
    played_fps = (found.source_fps or (found.camera_fps or found.fps,))[0]
    if footage.fps and not math.isclose(footage.fps, played_fps, rel_tol=_NOTABLE_RATE_SHARE):
        plays += f" It was played at {played_fps:g} fps."
        if footage.fps > played_fps:
            plays += " A camera that sends more costs more decoding."
    if found.decoder_refusal:
        unused = "Surfaces were" if footage.decoder else "The GPU's decoder was"
        plays += f" {unused} not used. {found.decoder_refusal}"
    if footage.decoder or found.most_without_decoding is None:
        return plays
    most = max(found.most_without_decoding, found.most_cameras or 0)
    return (
        f"{plays} Decoding was in software. With no decoding or resizing at all, "
        f"the model alone could serve {count(most, 'camera')} at most."
    )


def alerts(report: Report) -> list[str]:
    found = report.capacity
    assert found
    step, texts = found.answer_step, [gap.text for gap in found.gaps]
    troubled = {
        (figures.source, figures.trouble): sentences(
            f"Camera {camera_name(place, each, found)} "
            f"{TROUBLES.get(figures.trouble or '', 'failed')}.",
            figures.failure.text if figures.failure else "",
            f"It sent {fps(figures.fps)}, and {found.fps:g} were asked for."
            if figures.trouble == limits.SLOW
            else "",
        )
        for each in reversed(found.steps)
        for place, figures in reversed(list(enumerate(each.each)))
        if figures.trouble
    }
    texts += troubled.values()
    if troubled and step:
        is_short = any(figures.trouble for figures in step.each)
        texts.append(
            "Its load is missing, so the count is not proven."
            if is_short
            else "The other cameras went on. A recording or another source then took its place."
        )
    long_runs = [each for each in found.steps if each.is_confirmation]
    texts.append(_slowdown(long_runs))
    most = found.most_cameras or 0
    if failed := [each.cameras for each in long_runs if not each.holds and each.cameras > most]:
        texts.append(
            f"{count(failed[0], 'camera')} held for a few seconds, but not in the long run."
        )
    if found.finished and found.most_cameras and not found.is_confirmed:
        texts.append("This count was not confirmed in a long run.")
    if found.first_other_cores:
        cores = found.first_other_cores
        texts.append(f"Other programs used {cores:.1f} cores at first, so it counted again.")
    if step and step.is_disturbed and not found.disturbing_cores:
        texts.append(f"Other programs used {step.other_cores:.1f} cores meanwhile.")
    texts += [f"One way of serving failed. {way.gap.text}" for way in found.ways if way.gap]
    for place, run in enumerate(report.runs):
        if guess := guess_alert(run.model):
            texts.append(f"{model_name(run.settings)}: {guess}" if place else guess)
    return [text for text in dict.fromkeys(texts) if text]


def _slowdown(long_runs: list[Step]) -> str:
    worst = max(long_runs, key=lambda step: step.slowdown or 0, default=None)
    if not (worst and worst.slowdown and worst.slowdown >= _NOTABLE_SLOWDOWN):
        return ""
    cause = (
        "The box may be heating up."
        if worst.seconds >= _HEATING_S
        else "Another program may have disturbed it. A run of some minutes shows if it is heat."
    )
    slower = percent(worst.slowdown - 1)
    return f"During a run of {worst.seconds:.0f} s, calls became {slower} slower. {cause}"
