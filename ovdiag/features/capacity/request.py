"""What `ovdiag capacity` is asked."""

from dataclasses import dataclass, replace
from pathlib import Path

from ovdiag.features.capacity.job import CapacityJob
from ovdiag.features.request import Request, flag
from ovdiag.records.capacity import DEFAULT_CONFIRM_S, Capacity
from ovdiag.records.machine import Machine
from ovdiag.runner.input_files import input_files
from ovdiag.settings.parsing import (
    parse_camera_fps,
    parse_cameras,
    parse_milliseconds,
    parse_seconds,
    parse_source,
)


@dataclass(frozen=True, kw_only=True)
class CapacityRequest(Request):
    fps: float = flag(
        parse_camera_fps,
        "F",
        "the frames of each camera that are inferred in a second",
        is_required=True,
    )
    camera_fps: float | None = flag(
        parse_camera_fps,
        "F",
        "the frames that each camera sends, which are all decoded (default: the video's own)",
    )
    cameras: int | None = flag(parse_cameras, "N", "answer yes or no for this many")
    max_latency: float | None = flag(
        parse_milliseconds, "MS", "the limit for every camera's p95 latency"
    )
    seconds: float = flag(
        parse_seconds,
        "S",
        f"how long the answer must hold (default {DEFAULT_CONFIRM_S:g}); heat takes minutes",
        DEFAULT_CONFIRM_S,
    )

    def job(self, machine: Machine | None = None) -> CapacityJob:
        asked = Capacity(
            self.settings,
            self.fps,
            self.cameras,
            max_latency_ms=self.max_latency,
            sources=self._sources(),
            camera_fps=self.camera_fps,
            keeps_mode="mode" in dict(self.options),
            keeps_decoder=bool(dict(self.options).keys() & {"decoder", "feed"}),
            confirm_s=self.seconds,
        )
        return CapacityJob(asked, machine)

    def files(self) -> list[Path]:
        return input_files(
            replace(self.settings, source=each) for each in self._sources() or [None]
        )

    def _sources(self) -> tuple[str, ...]:
        given = (text.strip() for key, text in self.options if key == "source")
        return tuple(parse_source(text) for text in given if text)
