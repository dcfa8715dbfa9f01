"""Starts a model in new processes: cold, and with the caches."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ovdiag.errors import FILE_CHANGED, MeasureError, OvdiagError
from ovdiag.measuring.evidence import RunRef
from ovdiag.measuring.lab import Lab
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.thresholds import ROUNDING_DIFFERENCE
from ovdiag.runner import model_cache
from ovdiag.settings import Settings
from ovdiag.settings.devices import device_kind, traits
from ovdiag.system.folders import why_unwritable
from ovdiag.views.figures import size

_SHARED, _UNCACHED = "model cache", "uncached starts"
_COLD_RATIO = 2.5
# A cache entry holds the weights, perhaps widened to f32, and the kernels.
_ENTRY_BYTES_PER_WEIGHT, _KERNEL_BYTES = 4, 2**20


@dataclass(frozen=True)
class Start:
    run: RunRef
    # Empty if it failed, or if the model gives other outputs each time.
    outputs: Sequence[FrameOutputs] = ()


@dataclass(frozen=True)
class RoundTrip:
    """A start that fills a temporary model cache, and one that loads from it."""

    filling: Start
    cached: Start
    entries: set[Path]
    entry_bytes: int

    @property
    def difference(self) -> float | None:
        return output_difference(self.filling.outputs, self.cached.outputs)


@dataclass(frozen=True)
class TheirCache:
    """The user's own cache folder."""

    unwritable: str | None = None
    free_bytes: int | None = None
    # This model's entries there, and how copies of them start.
    entries: str | None = None
    unreadable: str | None = None
    start: Start | None = None


def start_once(
    lab: Lab, settings: Settings, name: str, environment: Mapping[str, str] | None = None
) -> Start:
    """Runs a new process up to its first result."""
    if device_kind(settings.device) == "AUTO":
        # Or the time would be the stand-in CPU's, and the process gone before the real compile.
        waiting = {"ENABLE_STARTUP_FALLBACK": "NO"}
        settings = replace(settings, properties=settings.properties | waiting)
    session = lab.engines.load_alone(settings, name, environment)
    session.infer_once()
    outputs = session.outputs(1)
    self_difference = output_difference(outputs, session.outputs(1)) if settings.cache else None
    session.close()
    varies = self_difference is not None and self_difference > ROUNDING_DIFFERENCE
    return Start(lab.engines.ref(session), () if varies else outputs)


def past_driver_cache(settings: Settings) -> Settings:
    """On Windows, no variable moves the NPU driver's cache."""
    bypass = {"NPU_BYPASS_UMD_CACHING": "YES"} if device_kind(settings.device) == "NPU" else {}
    return replace(settings, properties=settings.properties | bypass)


def _empty_driver_cache(lab: Lab) -> dict[str, str]:
    """Returns variables that point Intel's drivers, NVIDIA's and PoCL at an empty folder."""
    names = ("NEO_CACHE_DIR", "cl_cache_dir", "ZE_INTEL_NPU_CACHE_DIR", "CUDA_CACHE_PATH")
    return dict.fromkeys((*names, "POCL_CACHE_DIR"), str(lab.engines.new_folder()))


def with_temporary_cache(lab: Lab, settings: Settings) -> Settings:
    """Refuses a full disk, where OpenVINO would silently write no entry."""
    folder = lab.engines.new_folder()
    weights = lab.start.model.weights if lab.start.model else 0
    needed_bytes = _ENTRY_BYTES_PER_WEIGHT * weights + _KERNEL_BYTES
    if (free_bytes := shutil.disk_usage(folder).free) < needed_bytes:
        raise MeasureError(
            f"The temporary folder's disk is full. Trying the cache needs {size(needed_bytes)}, "
            f"and {size(free_bytes)} are free. Set TMPDIR to a folder with room."
        )
    return replace(settings, cache=True, cache_dir=str(folder))


def _was_cold(lab: Lab) -> bool:
    """Whether the starting run compiled much longer than any since, and is the report's first."""
    first_s = (lab.start.summary.compile_ms or 0) / 1000
    return lab.engines.ref(lab.engines.base) == 0 and first_s >= _COLD_RATIO * lab.pace.compile_s


def uncached(lab: Lab) -> tuple[RunRef, RunRef]:
    """Returns a cold start, and an everyday one with the box's environment as it is."""

    def start_both() -> tuple[RunRef, RunRef]:
        everyday = start_once(lab, lab.settings, "a usual start").run
        lab.update_pace()
        if not traits(lab.settings.device).driver_cache:
            return everyday, everyday
        if _was_cold(lab):
            return RunRef(0), everyday
        cold = past_driver_cache(lab.settings)
        return start_once(
            lab, cold, "a start with no cache", _empty_driver_cache(lab)
        ).run, everyday

    return lab.shared_measurement(_UNCACHED, start_both)


def round_trip(lab: Lab) -> RoundTrip:
    def fill_and_load() -> RoundTrip:
        settings = with_temporary_cache(lab, lab.settings)
        filling = start_once(lab, settings, "filling")
        folder = model_cache.folder_for(settings)
        if shutil.disk_usage(folder).free < _KERNEL_BYTES // 16:
            raise MeasureError("The temporary folder's disk is full. Set TMPDIR to one with room.")
        cached, entries = start_once(lab, settings, "model cache"), model_cache.entries(folder)
        return RoundTrip(filling, cached, entries, sum(each.stat().st_size for each in entries))

    return lab.shared_measurement(_SHARED, fill_and_load)


def try_their_cache(lab: Lab, ours: RoundTrip) -> TheirCache:
    """Starts from copies of the user's cache entries, which leaves those untouched."""
    folder = model_cache.folder_for(lab.asked)
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    unwritable = why_unwritable(nearest)
    found = TheirCache(unwritable, None if unwritable else shutil.disk_usage(nearest).free)
    # An entry's name is a hash of the model and its settings, and is the same in every folder.
    names = sorted(entry.name for entry in ours.entries if os.path.lexists(folder / entry.name))
    if not names:
        return found
    found = replace(found, entries=", ".join(names[:3]))
    try:
        return replace(found, start=_start_copies(lab, [folder / name for name in names]))
    except PermissionError:
        return replace(found, unreadable="permission denied")


def _start_copies(lab: Lab, entries: list[Path]) -> Start:
    """Starts from the copies. A failure is blamed on them only if it happens twice."""

    def attempt() -> Start:
        settings = with_temporary_cache(lab, lab.settings)
        for entry in entries:
            shutil.copyfile(entry, model_cache.folder_for(settings) / entry.name)
        return start_once(lab, settings, "theirs")

    try:
        return attempt()
    except OvdiagError:
        runs = len(lab.engines.runs())
        with suppress(OvdiagError):
            attempt()
        last = lab.engines.runs()[runs:]
        if not last or last[-1].failure in (None, FILE_CHANGED):
            raise
        return Start(RunRef(runs))
