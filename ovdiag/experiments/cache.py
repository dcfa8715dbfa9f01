"""Does the cache work? The user's own entries are tried as copies, so theirs stay untouched."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import OvdiagError
from ovdiag.experiments import load_time
from ovdiag.measuring.lab import Lab
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.runner import model_cache
from ovdiag.system.folders import why_unwritable


def seconds(lab: Lab) -> float:
    return load_time.round_trip_seconds(lab) + (lab.pace.engine_s if lab.asked.cache else 0.0)


def measure(lab: Lab) -> None:
    filled, uncached_outputs = load_time.round_trip(lab)
    entries = model_cache.entries(filled)
    lab.evidence.figures["entry_bytes"] = sum(entry.stat().st_size for entry in entries)
    if not lab.asked.cache:
        return
    folder = model_cache.folder_for(lab.asked)
    nearest = next(place for place in (folder, *folder.parents) if _exists(place))
    if reason := why_unwritable(nearest):
        lab.evidence.facts["unwritable"] = reason
    else:
        lab.evidence.figures["free_bytes"] = shutil.disk_usage(nearest).free
    # An entry's name is a hash of the model and its settings, and is the same in every folder.
    theirs = [folder / entry.name for entry in entries if _exists(folder / entry.name)]
    if theirs:
        _try_copies(lab, theirs, uncached_outputs)


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except OSError:
        return False


def _try_copies(lab: Lab, entries: list[Path], uncached_outputs: Sequence[FrameOutputs]) -> None:
    lab.evidence.facts["entries"] = ", ".join(sorted(entry.name for entry in entries)[:3])
    copies = lab.new_folder()
    try:
        for entry in entries:
            shutil.copyfile(entry, copies / entry.name)
    except PermissionError:
        lab.evidence.facts["unreadable"] = "permission denied"
        return
    try:
        settings = replace(lab.settings, cache=True, cache_dir=str(copies))
        outputs = load_time.start_once(lab, "theirs", settings)
    except OvdiagError:
        # The run has the error, which is the evidence.
        return
    lab.evidence.figures["their_difference"] = output_difference(uncached_outputs, outputs)
