"""What a model finds on a few of the user's frames, with one way of preparing pixels."""

import threading
from contextlib import closing

from ovdiag.measuring.referee import Referee, exact
from ovdiag.records.protocol import Preview, PreviewAnswers
from ovdiag.records.run import ModelInfo
from ovdiag.runner.catalog import replayable_source
from ovdiag.settings import Settings
from ovdiag.settings.inputs import ARRAY_SUFFIXES, is_rule
from ovdiag.settings.sources import CLIP
from ovdiag.system import memory
from ovdiag.system.scratch import scratch_folder

_FRAMES = 24


def has_own_pictures(settings: Settings, model: ModelInfo | None) -> bool:
    """Says whether ovdiag prepares the user's video or pictures for the user's own model."""
    port = model.picture if model else None
    if port is None or settings.is_builtin:
        return False
    if settings.source:
        return settings.source != CLIP
    return not (is_rule(port.values) or port.values.lower().endswith(ARRAY_SUFFIXES))


def preview_answers(settings: Settings, cancel: threading.Event) -> Preview:
    """Returns what the model finds. It runs on the CPU at f32, so only the pixels can be wrong."""
    with (
        scratch_folder() as folder,
        closing(Referee(exact(settings), folder, cancel, seconds=0)) as referee,
    ):
        video = replayable_source(settings, folder, cancel) if settings.source else None
        data = referee.gather(video, _FRAMES)
        return referee.call(PreviewAnswers(data, memory.free_bytes()))
