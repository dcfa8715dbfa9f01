"""Finds out why a model cache that is set was missed."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ovdiag.records.traced_model import AN_ADDRESS, FILLED, UNUSED, UNWRITTEN, TracedModel
from ovdiag.runner.trace.models import cache_folder

_MOST_FILES = 2000


def with_cache_miss(model: TracedModel, lines: Mapping[str, str], begun_s: float) -> TracedModel:
    """Looks into the folder just after the compile. `begun_s` is the program's start, as a date."""
    named = cache_folder(lines)
    if not named or model.is_imported or model.properties.get("LOADED_FROM_CACHE") != "NO":
        return model
    folder, written_s = Path(lines.get("folder", ""), named), []
    with suppress(OSError, ValueError), os.scandir(folder) as files:
        written_s = [each.stat().st_mtime for each in islice(files, _MOST_FILES)]
    if re.fullmatch("0x[0-9a-f]{6,}", folder.name):
        miss = AN_ADDRESS
    elif written_s:
        miss = UNUSED if min(written_s) < begun_s else FILLED
    else:
        miss = UNWRITTEN
    return replace(model, cache_name=folder.name, cache_miss=miss)
