"""Compresses and judges a program's language model. Its inputs are never recorded."""

import threading
from contextlib import closing
from pathlib import Path

from ovdiag.errors import BadInputError
from ovdiag.features.program.traced_model import settings_of
from ovdiag.features.program.words import name_of
from ovdiag.measuring.referee import exact
from ovdiag.records.machine import Machine
from ovdiag.records.outputs import output_difference, token_agreement
from ovdiag.records.protocol import CaptureOutputs, Judgement
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.language_files import compressed_copy, sample_text
from ovdiag.runner.session import Session
from ovdiag.settings import Settings


def compressed(model: TracedModel, kind: str, cancel: threading.Event) -> Path:
    if not model.weight_type:
        raise BadInputError(f"{name_of(model)} is no language model with a file of its own.")
    return compressed_copy(Path(model.name), Settings(model.name, weights=kind), cancel)


def judge(
    before: TracedModel, after: TracedModel, machine: Machine, cancel: threading.Event
) -> Judgement:
    """Runs each side alone on ovdiag's sample of English, as the program compiled it."""
    text, sides = sample_text(Path(before.name)), []
    if after.replacement and not text:
        return Judgement()
    for model in (before, after):
        settings = settings_of(model, Path(model.replacement or model.name), machine)
        # Other weights are set against the original at f32, as a diagnosis sets them.
        settings = exact(settings) if after.replacement and model is before else settings
        with closing(Session(settings, cancel)) as session:
            session.load()
            sides.append(session.call(CaptureOutputs(1, text)))
    return Judgement(output_difference(*sides), token_agreement(*sides))
