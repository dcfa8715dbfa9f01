"""What a language model needs beside its own file: a real text, and compressed copies."""

import atexit
import functools
import importlib.util
import shutil
import threading
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from ovdiag.errors import BadInputError, MeasureError
from ovdiag.records.language import MODEL_FILE
from ovdiag.records.protocol import CompressWeights
from ovdiag.runner import child
from ovdiag.runner.model_files import files_of
from ovdiag.settings import Settings
from ovdiag.system.folders import resource
from ovdiag.system.scratch import scratch_folder

NO_NNCF = "That needs NNCF, which is not installed: pip install nncf. The bundles carry it."
_TEXT_TOKENS = 512
# A copy takes about half of the original, and less for int4.
_SHARE_OF_ORIGINAL = 0.6


def sample_text(model: Path) -> tuple[int, ...]:
    """Returns the tokens of ovdiag's sample of English. There are none without a tokenizer."""
    file = model.with_name("tokenizer.json")
    if not (file.is_file() and importlib.util.find_spec("tokenizers")):
        return ()
    return _tokens(str(file), file.stat().st_mtime_ns)


@functools.lru_cache(4)
def _tokens(file: str, changed_ns: int) -> tuple[int, ...]:
    from tokenizers import Tokenizer

    try:
        read = Tokenizer.from_file(file)
        # Before tokenizers 1.0 there is no such step, and transformers installs those versions.
        tokenizer: Any = read.compile() if hasattr(read, "compile") else read
    except Exception as error:
        raise BadInputError(f"tokenizer.json cannot be read: {error}.") from error
    text = resource("sample-text.txt").read_text(encoding="utf-8")
    return tuple(map(int, tokenizer.encode(text).ids[:_TEXT_TOKENS]))


class _Copies:
    """Keeps the copies of the latest model until ovdiag ends, since each takes long to make."""

    def __init__(self) -> None:
        self._lock, self._scratch = threading.Lock(), ExitStack()
        self._original: object = None
        self._made: dict[str, Path] = {}
        atexit.register(self._scratch.close)

    def of(self, model: Path, settings: Settings, cancel: threading.Event) -> Path:
        assert settings.weights
        facts = [(file.absolute(), file.stat()) for file in files_of(model)]
        original = [(file, each.st_size, each.st_mtime_ns) for file, each in facts]
        with self._lock:
            if original != self._original:
                self._scratch.close()
                self._original, self._made = original, {}
            known = self._made.get(settings.weights)
            if not (known and known.exists()):
                target = self._scratch.enter_context(scratch_folder()) / MODEL_FILE
                _compress(model, target, settings, cancel)
                self._made[settings.weights] = target
            return self._made[settings.weights]


def _compress(model: Path, target: Path, settings: Settings, cancel: threading.Event) -> None:
    if not importlib.util.find_spec("nncf"):
        raise MeasureError(f"The weights cannot be compressed. {NO_NNCF}")
    needed_bytes = _SHARE_OF_ORIGINAL * sum(file.stat().st_size for file in files_of(model))
    if (free_bytes := shutil.disk_usage(target.parent).free) < needed_bytes:
        raise MeasureError(
            f"A compressed copy needs about {needed_bytes / 2**30:.1f} GiB, and the temporary "
            f"folder has {free_bytes / 2**30:.1f} GiB free. Set TMPDIR to a folder with room."
        )
    # Always with ovdiag's own Python, and in a process that ends with it.
    own = replace(settings, python=None, in_process=False)
    with closing(child.open_link(own, cancel)) as link:
        link.call(CompressWeights(own, str(model), str(target)))
    if (config := model.with_name("config.json")).is_file():
        shutil.copyfile(config, target.with_name(config.name))


compressed_copy = _Copies().of
