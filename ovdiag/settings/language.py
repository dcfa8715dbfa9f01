"""Which settings mean something for a language model."""

import re
from dataclasses import replace

from ovdiag.errors import BadInputError
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind

NO_NPU = "ovdiag does not generate text on an NPU. Choose the CPU or a GPU."
_ONE_USER = "ovdiag times one user's text at a time, and no server's load."


def is_tokenizer(path: str) -> bool:
    """Knows one by the name that its export gives it."""
    return bool(re.search(r"(^|[\\/])openvino_(de)?tokenizer\.xml$", path))


def check_for_language(settings: Settings) -> None:
    """Refuses what would make its figures those of something else."""
    if settings.has_pipeline:
        raise BadInputError("A language model takes text. Leave out the video and other models.")
    if "NPU" in (settings.device or ""):
        raise BadInputError(NO_NPU)
    if (settings.batch or 1) > 1:
        raise BadInputError(f"A language model takes no batch here. {_ONE_USER}")
    if settings.new_tokens == 1:
        raise BadInputError(
            "Tokens a second are those after the first, so give at least 2 new ones."
        )
    own = (settings.shape, settings.data_shape, settings.layout, settings.input_type)
    if settings.inputs or any(own):
        raise BadInputError(
            "ovdiag makes a language model's inputs itself. Leave out their shapes and values, "
            "and give the lengths with --prompt-tokens and --new-tokens."
        )


def as_generated(settings: Settings) -> Settings:
    """Returns the settings without those that do not apply."""
    return replace(settings, mode="sync", requests=None, feed="copy", rate=None)


def unused_notes(settings: Settings) -> list[str]:
    notes = {
        f"Async requests do not apply to a language model. {_ONE_USER}": settings.mode != "sync",
        "Zero-copy does not apply to a language model.": settings.feed != "copy",
        "A camera's pace does not apply to a language model.": bool(settings.rate),
    }
    return [note for note, is_true in notes.items() if is_true]


def can_page(settings: Settings) -> bool:
    """The key-value cache must lie on one known device."""
    return device_kind(settings.device or "CPU") in ("CPU", "GPU")
