"""Where a frame's time goes, when frames come from a source or several models see each."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Stages:
    """Means for one frame."""

    decode_ms: float | None = None
    prepare_ms: float | None = None
    feed_ms: float | None = None
    infer_ms: float | None = None
    readout_ms: float | None = None
    # All the further models together, with their preparing.
    also_ms: float | None = None

    @property
    def measured(self) -> dict[str, float]:
        return {name: ms for name, ms in vars(self).items() if ms is not None}

    @property
    def model_ms(self) -> float:
        return (self.feed_ms or 0) + (self.infer_ms or 0) + (self.readout_ms or 0)

    @property
    def slowest(self) -> str | None:
        return max(self.measured, key=self.measured.__getitem__, default=None)


@dataclass(frozen=True)
class Footage:
    codec: str = ""
    width: int = 0
    height: int = 0
    # The rate that the source claims.
    fps: float | None = None
    # The hardware that decodes it, such as "qsv". None for software.
    decoder: str | None = None
    # Its values go from 0 to 255, and not from 16 to 235 as usual.
    is_full_range: bool = False
    is_pictures: bool = False

    @property
    def even_size(self) -> tuple[int, int]:
        """The width and height at which frames are used. NV12 has no odd sizes."""
        return self.width + 1 & ~1, self.height + 1 & ~1


@dataclass(frozen=True)
class FurtherModel:
    devices: tuple[str, ...] = ()
    latency_ms: float | None = None


@dataclass(frozen=True)
class Pipeline:
    footage: Footage | None = None
    together: Stages = field(default_factory=Stages)
    alone: Stages = field(default_factory=Stages)
    # None unless frames came at a camera's pace.
    dropped_frames: int | None = None
    # In the order of the settings' `also`.
    also: tuple[FurtherModel, ...] = ()


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    # Rows of red, green and blue bytes.
    rgb_base64: str
