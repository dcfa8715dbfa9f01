"""The lines of a fix's program that make the difference."""

import textwrap

from ovdiag.records.finding import Fix
from ovdiag.settings import Settings, differences

_TELLING = (
    ".read_model(", ".reshape(", "compile_model(", "import_model(", "config = ",
    "AsyncInferQueue(", "start_async(",
    "share_inputs=True", "create_host_tensor(", "PrePostProcessor(", ".preprocess().resize(",
    "set_color_format(", "queue.Queue(", "threading.Thread(",
    "av_hwdevice_ctx_create(", "VAContext(", "set_memory_type(", "create_tensor_nv12(",
    "LLMPipeline(", " --save-model ",
)  # fmt: skip
# These lines are left out unless the fix changes that setting.
_ONLY_FOR = {
    "shape": (".reshape(",),
    "prepare": ("PrePostProcessor(", ".preprocess().resize(", "set_color_format("),
    "decode": ("queue.Queue(", "threading.Thread("),
}


def key_lines(fix: Fix, before: Settings, width_chars: int = 96) -> list[str]:
    """Picks the lines that matter from the whole program, so that the two cannot disagree."""
    changed = differences(before, fix.settings).keys()
    idle = [word for name, words in _ONLY_FOR.items() if name not in changed for word in words]
    if "model" not in changed:
        idle.append(".read_model(")
    lines = (line.partition("  # ")[0].strip() for line in fix.python.splitlines()[1:])
    telling = [
        line
        for line in lines
        if any(word in line for word in _TELLING) and not any(word in line for word in idle)
    ]
    return [part for line in telling for part in _wrapped(line, width_chars)]


def _wrapped(line: str, width_chars: int) -> list[str]:
    """Breaks only after a comma, where Python allows it too."""
    if line.startswith("#"):
        return textwrap.wrap(line, width_chars, subsequent_indent="#   ", break_on_hyphens=False)
    glued = line.replace(" ", "\0").replace(",\0", ", ")
    parts = textwrap.wrap(
        glued, width_chars, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )
    return [part.replace("\0", " ") for part in parts]
