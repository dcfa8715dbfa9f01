"""Makes variants of the model in helper engines, and compares their outputs with the model's."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from ovdiag.diagnosis.planning import Combination, combined_settings
from ovdiag.errors import CancelledError, MeasureError
from ovdiag.records import optimization as ids
from ovdiag.records.optimization import MODEL_CHANGES, Variant
from ovdiag.records.outputs import FrameOutputs, output_difference, same_shapes
from ovdiag.records.protocol import (
    Calibrated,
    Command,
    CountFrames,
    Data,
    Event,
    FrameCounts,
    InferJudgingFrames,
    Quantize,
    ShrinkVideo,
    WriteVariant,
)
from ovdiag.runner import child
from ovdiag.runner.link import Link
from ovdiag.settings import FEED, VIDEO, Settings, without
from ovdiag.settings.inputs import is_rule, split_entry
from ovdiag.system import memory

R = TypeVar("R")


@dataclass(frozen=True)
class Built:
    """What runs a combination of changes."""

    settings: Settings
    variant: Variant
    path: str
    video: str | None


class Workshop:
    def __init__(self, data: Data, video_size: tuple[int, ...], folder: Path) -> None:
        self.stop = threading.Event()
        # Takes the number of frames that NNCF has asked for.
        self.on_calibrated: Callable[[int], None] = lambda frames: None
        self._data, self._folder = data, folder
        self._plain = Variant(video_size=video_size)
        self._int8 = folder / "quantized.xml"
        self._link: Link | None = None
        self._built = 0
        self._keeps_files = False
        self._reference: tuple[FrameOutputs, ...] = ()

    def count_frames(self) -> FrameCounts:
        counts = self._call(CountFrames(self._data))
        self._keeps_files = counts.are_pictures
        return counts

    def build(self, combination: Combination) -> Built:
        sizes = {option.id: option.size for option in combination}
        settings, path = combined_settings(self._data.settings, combination), self._data.path
        # An NPU asks for a fixed shape through the settings.
        is_reshaped = settings.shape != self._data.settings.shape
        variant = Variant(
            is_int8=ids.INT8 in sizes,
            is_static=ids.STATIC_SHAPE in sizes or ids.INPUT_SIZE in sizes or is_reshaped,
            takes_u8=ids.U8_INPUT in sizes,
            input_size=sizes.get(ids.INPUT_SIZE, ()),
            video_size=sizes.get(ids.SOURCE_SIZE, self._plain.video_size),
        )
        if sizes.keys() & MODEL_CHANGES:
            self._built += 1
            path = str(self._folder / f"variant-{self._built}.xml")
            settings = self._for_file(settings, variant, path, self.write(variant, Path(path)))
        return Built(settings, variant, path, self._video(variant.video_size))

    def write(self, variant: Variant, path: Path) -> str | None:
        if variant.is_int8 and not self._int8.exists():
            self._quantize()
        return self._call(WriteVariant(self._data, variant, str(self._int8), str(path)))

    def output_difference(self, built: Built) -> float | None:
        """On the frames that are kept back from calibration. None if the outputs differ in form."""
        own = Built(self._data.settings, self._plain, self._data.path, None)
        self._reference = self._reference or self._outputs(own)
        outputs = self._outputs(built)
        if built.variant.input_size and not same_shapes(self._reference, outputs):
            return None
        return output_difference(self._reference, outputs)

    def discard(self, built: Built) -> None:
        """A temporary folder may lie in memory."""
        if built.path != self._data.path:
            for file in (Path(built.path), Path(built.path).with_suffix(".bin")):
                file.unlink(missing_ok=True)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None

    def _for_file(
        self, settings: Settings, variant: Variant, path: str, shapes: str | None
    ) -> Settings:
        """What the settings say of the inputs is in the file now. Arrays fit only the old input."""
        fit = self._keeps_files or not (variant.takes_u8 or variant.input_size)
        inputs = tuple(entry for entry in settings.inputs if fit or is_rule(split_entry(entry)[1]))
        return replace(
            settings,
            model=path,
            shape=None,
            layout=None,
            input_type=None,
            data_shape=shapes,
            inputs=inputs,
        )

    def _video(self, size: tuple[int, ...]) -> str | None:
        if self._data.video is None or size == self._plain.video_size:
            return self._data.video
        path = self._folder / "smaller.mkv"
        if not path.exists():
            self._call(ShrinkVideo(self._data.video, size, str(path.with_stem("draft"))))
            path.with_stem("draft").replace(path)
        return str(path)

    def _outputs(self, built: Built) -> tuple[FrameOutputs, ...]:
        alone = replace(
            without(built.settings, FEED, VIDEO), hint=None, requests=None, streams=None
        )
        return self._call(
            InferJudgingFrames(self._data, built.variant, alone, built.path, memory.free_bytes())
        )

    def _quantize(self) -> None:
        """Always by ovdiag's own Python, and in a process that ends with it."""
        frames = 0

        def count(event: Event) -> None:
            nonlocal frames
            if isinstance(event, Calibrated):
                frames += 1
                self.on_calibrated(frames)

        with closing(child.open_link(Settings(), self.stop)) as link:
            link.call(Quantize(self._data, str(self._int8)), on_event=count)

    def _call(self, command: Command[R]) -> R:
        self._link = self._link or child.open_link(self._data.settings, self.stop)
        try:
            return self._link.call(command)
        except (MeasureError, CancelledError):
            self.close()
            raise
