"""A video's stages in words."""

from ovdiag.records.run import Run
from ovdiag.records.video import Footage, Pipeline, Stages
from ovdiag.settings import further_settings
from ovdiag.settings.sources import OVERLAPPED, is_live, source_name
from ovdiag.views.captions import model_name
from ovdiag.views.figures import count, duration, percent, printable, table_duration

STAGE_NAMES = {
    "decode_ms": "decode",
    "prepare_ms": "resize",
    "feed_ms": "copy in",
    "infer_ms": "inference",
    "readout_ms": "copy out",
    "also_ms": "other models",
}
STAGE_NOUNS = {
    "decode_ms": "decoding",
    "prepare_ms": "resizing",
    "feed_ms": "copying the input",
    "infer_ms": "inference",
    "readout_ms": "copying the output",
    "also_ms": "running the other models",
}
_WHAT_HELPS = {
    "decode_ms": "Ask the camera for a smaller picture or a lower bit rate.",
    "prepare_ms": "Ask the camera for a smaller picture, so that there is less to convert.",
    "feed_ms": "Send smaller or 8-bit frames.",
    "infer_ms": "Try INT8 or a smaller input with ovdiag optimize, or a faster device.",
    "readout_ms": "Make the model's outputs smaller.",
    "also_ms": "Move the other models to another device, or run them on fewer frames.",
}


def what_helps(pipeline: Pipeline, stage: str) -> str:
    is_software = stage == "decode_ms" and not (pipeline.footage and pipeline.footage.decoder)
    return _WHAT_HELPS[stage] + " Or decode on the GPU." * is_software


def footage_caption(footage: Footage) -> str:
    rate = f", {footage.fps:.4g} fps" if footage.fps else ""
    decoder = f", decoded by {footage.decoder}" if footage.decoder else ""
    return printable(f"{footage.width}×{footage.height} {footage.codec}{rate}{decoder}")


def stages_line(stages: Stages) -> str:
    return " · ".join(
        f"{STAGE_NAMES[key]} {table_duration(ms)}" for key, ms in stages.measured.items()
    )


def stages_overlap(run: Run) -> bool:
    settings = run.settings
    # A trial plays a recording of a live source.
    is_camera = is_live(settings.source) and not run.trial
    threaded = bool(settings.source) and settings.decode == OVERLAPPED
    return settings.mode == "async" or threaded or is_camera


def drops_caption(run: Run) -> str:
    dropped = run.pipeline.dropped_frames if run.pipeline else None
    if dropped is None:
        return ""
    if not dropped:
        return "no frame dropped"
    return f"{count(dropped, 'frame')} dropped ({percent(run.dropped_share or 1)})"


def further_captions(run: Run) -> list[str]:
    measured = run.pipeline.also if run.pipeline else ()
    return [
        f"{model_name(asked)} on {' + '.join(model.devices)}, {duration(model.latency_ms)}"
        for asked, model in zip(further_settings(run.settings), measured, strict=False)
    ]


def limit_sentence(run: Run) -> str:
    alone = run.pipeline.alone if run.pipeline else Stages()
    if not alone.slowest:
        return ""
    slowest_ms = alone.measured[alone.slowest]
    return (
        f"The slowest stage is {STAGE_NOUNS[alone.slowest]}, with {duration(slowest_ms)} a frame."
    )


def pipeline_lines(run: Run) -> list[tuple[str, str]]:
    pipeline, source = run.pipeline, run.settings.source
    if pipeline is None:
        return []
    about = (
        [source_name(source), footage_caption(pipeline.footage)]
        if source and pipeline.footage
        else []
    )
    together = stages_line(pipeline.together)
    if together and stages_overlap(run):
        together += " (stages overlap, so these are the times that the loop waited)"
    return [
        ("Video", " · ".join(filter(None, [*about, drops_caption(run)]))),
        ("In this run", together),
        ("Each stage alone", stages_line(pipeline.alone)),
        ("Other models", " · ".join(further_captions(run))),
    ]
