"""Names a running program's models by the weights files that it has mapped.

Only an IR is mapped, and only while a plugin uses its weights where they lie.
"""

import re
import shutil
from contextlib import suppress
from pathlib import Path

from ovdiag.records.traced_model import sizes_of
from ovdiag.runner.attach.objects import Objects
from ovdiag.system import rights
from ovdiag.system.code_files import Mapping, as_seen_by, mappings_of

_HEAD_BYTES = 2**16
_FIRST_INPUT = re.compile(rb'type="Parameter"[^>]*>\s*<data [^>]*?shape="([^"]*)"')
_DEVICES = {"intel_cpu": "CPU", "arm_cpu": "CPU", "intel_gpu": "GPU", "intel_npu": "NPU"}
# These choose another device, which cannot be read from outside.
_CHOOSERS = {"auto_plugin": "AUTO", "autobatch": "GPU", "hetero": "HETERO"}


def mapped_models(pid: int) -> dict[str, tuple[Mapping, str]]:
    """Returns the weights and the first input's shape of each, by the path of its .xml."""
    found = {}
    for mapping in mappings_of(pid):
        path = mapping.path.removesuffix(" (deleted)").removesuffix(".bin") + ".xml"
        if mapping.name.endswith(".bin") and path not in found:
            with suppress(OSError), rights.open_file(as_seen_by(pid, path)) as file:
                if first := _FIRST_INPUT.search(file.read(_HEAD_BYTES) or b""):
                    found[path] = mapping, first[1].decode(errors="replace")
    return found


def describe_model(pid: int, objects: Objects, model: int) -> dict[str, str]:
    """Returns the lines that introduce a compiled model. Its input's shape tells its file."""
    kind, sizes = objects.class_of(model), objects.input_shape_of(model)
    device = next((name for key, name in (_DEVICES | _CHOOSERS).items() if key in kind), "")
    lines = {"device": device}
    if not sizes:
        return lines
    words = [str(size or "?") for size in sizes]
    stated = {path: sizes_of(shape) for path, (_, shape) in mapped_models(pid).items()}
    # A shape with no fixed size fits too many: GenAI gives a language model its tokenizer's.
    same = [path for path, own in stated.items() if own == sizes and any(sizes)]
    name = same[0] if len(same) == 1 else f"model {'×'.join(words)}"
    return lines | {"file": name, "input.0.type": "", "input.0.shape": f"[{','.join(words)}]"}


def reachable_file(pid: int, path: str, folder: Path) -> Path | None:
    """Returns the model's own file, or a copy of one that only the program can see."""
    if (found := mapped_models(pid).get(path)) is None:
        return None
    with suppress(OSError):
        is_ours = Path(path).samefile(as_seen_by(pid, path))
        if is_ours and not found[0].path.endswith(" (deleted)"):
            return Path(path)
    copy = folder / Path(path).name
    for source, target in (
        (rights.open_file(as_seen_by(pid, path)), copy),
        (found[0].open(pid), copy.with_suffix(".bin")),
    ):
        with source, target.open("wb") as stream:
            shutil.copyfileobj(source, stream)
    return copy
