"""Why is starting slow? Cold, with the driver's cache, and with the model cache."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ovdiag.measuring.lab import Lab
from ovdiag.records.outputs import FrameOutputs, output_difference
from ovdiag.records.protocol import InferOnce
from ovdiag.settings import Settings, device_kind

_SHARED = "model cache"


def _has_driver(lab: Lab) -> bool:
    return device_kind(lab.settings.device) != "CPU"


def round_trip_seconds(lab: Lab) -> float:
    return 0.0 if lab.has_measured(_SHARED) else 2 * lab.pace.engine_s


def seconds(lab: Lab) -> float:
    # A cold compile on a GPU took five times as long as one that the driver had cached.
    cold_s = (
        2 * lab.pace.engine_s + 4 * lab.pace.compile_s if _has_driver(lab) else lab.pace.engine_s
    )
    return cold_s + round_trip_seconds(lab)


def measure(lab: Lab) -> None:
    lab.need_fresh_processes()
    environment = _own_driver_cache(lab.new_folder())
    for role in ("cold", "driver cache") if _has_driver(lab) else ("cold",):
        start_once(lab, role, lab.settings, environment)
    round_trip(lab)


def round_trip(lab: Lab) -> tuple[Path, Sequence[FrameOutputs]]:
    """Fills a temporary model cache and loads from it. Returns it, and the uncached outputs."""

    def fill_and_load() -> tuple[Path, Sequence[FrameOutputs]]:
        folder = lab.new_folder()
        settings = replace(lab.settings, cache=True, cache_dir=str(folder))
        compiled = start_once(lab, "filling", settings)
        cached = start_once(lab, "model cache", settings)
        lab.evidence.figures["cached_difference"] = output_difference(compiled, cached)
        return folder, compiled

    return lab.once(_SHARED, fill_and_load)


def start_once(
    lab: Lab, role: str, settings: Settings, environment: dict[str, str] | None = None
) -> Sequence[FrameOutputs]:
    """A new process, up to its first result."""
    if device_kind(settings.device) == "AUTO":
        # Or the time would be the stand-in CPU's, and the process gone before the real compile.
        waiting = {"ENABLE_STARTUP_FALLBACK": "NO"}
        settings = replace(settings, properties=settings.properties | waiting)
    session = lab.alone(role, settings, environment)
    session.call(InferOnce())
    outputs = session.outputs(1)
    session.close()
    return outputs


def _own_driver_cache(folder: Path) -> dict[str, str]:
    """Points Intel's GPU and NPU drivers, NVIDIA's and PoCL at an empty folder."""
    names = ("NEO_CACHE_DIR", "cl_cache_dir", "ZE_INTEL_NPU_CACHE_DIR", "CUDA_CACHE_PATH")
    return dict.fromkeys((*names, "POCL_CACHE_DIR"), str(folder))
