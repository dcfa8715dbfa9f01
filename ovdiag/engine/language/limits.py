"""Refuses a language model, or a prompt, that cannot fit. It is quick, since nothing compiles."""

from typing import Any

from ovdiag.engine.feeds import is_integrated
from ovdiag.engine.properties import as_count, read
from ovdiag.errors import NO_MEMORY, BadInputError
from ovdiag.records.run import ModelInfo
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind

# With its scales, and with the first and the last layer in int8.
_INT4_BYTES_PER_WEIGHT = 0.6


def _gib(size_bytes: float) -> str:
    return f"{size_bytes / 2**30:,.{1 if size_bytes >= 2**30 else 2}f} GiB"


def check_room(core: Any, info: ModelInfo, settings: Settings, free_bytes: int) -> None:
    assert info.language
    facts, device = info.language, settings.device or "CPU"
    prompt, new = facts.lengths(settings.prompt_tokens, settings.new_tokens)
    if facts.most_tokens and prompt + new > facts.most_tokens:
        raise BadInputError(
            f"This model takes {facts.most_tokens:,} tokens at most, and a prompt of {prompt:,} "
            f"with {new:,} new ones is more. Give fewer with --prompt-tokens or --new-tokens."
        )
    room_bytes, room = free_bytes, f"{_gib(free_bytes)} are free"
    if device_kind(device) == "GPU":
        total_bytes = as_count(read(core, device, "GPU_DEVICE_TOTAL_MEM_SIZE")) or free_bytes
        if total_bytes < free_bytes or is_integrated(core, device) is False:
            room_bytes, room = total_bytes, f"{device} has {_gib(total_bytes)}"
    text_bytes = facts.least_bytes(prompt + new)
    if info.weight_bytes + text_bytes <= room_bytes:
        return
    cure = "Give a shorter prompt." if info.weight_bytes < room_bytes else "Use a smaller model."
    int4_bytes = _INT4_BYTES_PER_WEIGHT * info.weights
    if int4_bytes + text_bytes < room_bytes < info.weight_bytes:
        cure = f"With int4 weights it would take about {_gib(int4_bytes)}. Export it that way."
    raise BadInputError(
        f"The model does not fit: its weights take {_gib(info.weight_bytes)}, and "
        f"{prompt + new:,} tokens at least {_gib(text_bytes)} more. {room}. {cure}",
        failure=NO_MEMORY,
    )
