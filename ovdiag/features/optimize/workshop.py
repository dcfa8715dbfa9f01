"""Makes variants of the model in helper engines, and has their answers judged."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ovdiag.features.optimize.rules import Combination, combined_settings
from ovdiag.measuring.referee import Referee
from ovdiag.records import optimization as ids
from ovdiag.records.optimization import MODEL_CHANGES, QUANTIZING, Variant
from ovdiag.records.protocol import (
    Calibrated,
    Event,
    Judgement,
    Quantize,
    ShrinkVideo,
    WriteVariant,
)
from ovdiag.records.video import Footage
from ovdiag.runner import child
from ovdiag.settings import Settings, without_pixels
from ovdiag.settings.inputs import is_rule, split_entry


@dataclass(frozen=True)
class Built:
    """What runs a combination of changes."""

    settings: Settings
    variant: Variant
    path: str
    video: str | None


class Workshop:
    def __init__(self, referee: Referee, footage: Footage | None, calibration_frames: int) -> None:
        self.referee, self._data, self._footage = referee, referee.data, footage
        # Takes the number of frames that NNCF has asked for.
        self.on_calibrated: Callable[[int], None] = lambda frames: None
        self._calibration_frames, self._built = calibration_frames, 0

    def build(self, combination: Combination) -> Built:
        sizes = {option.id: option.size for option in combination}
        settings, path = combined_settings(self._data.settings, combination), self._data.path
        # An NPU asks for a fixed shape through the settings.
        is_reshaped = settings.shape != self._data.settings.shape
        video_size = sizes.get(ids.SOURCE_SIZE, ())
        variant = Variant(
            int8_path=next((self._quantized(name) for name in QUANTIZING if name in sizes), None),
            is_static=ids.STATIC_SHAPE in sizes or ids.INPUT_SIZE in sizes or is_reshaped,
            takes_u8=ids.U8_INPUT in sizes,
            input_size=sizes.get(ids.INPUT_SIZE, ()),
            video_size=video_size,
            whole_frame_size=self._whole_frame_size(video_size) if ids.U8_INPUT in sizes else (),
        )
        if sizes.keys() & MODEL_CHANGES:
            self._built += 1
            path = str(self.referee.folder / f"variant-{self._built}.xml")
            settings = self._settings_for_file(
                settings, variant, path, self.write(variant, Path(path))
            )
        return Built(settings, variant, path, self._video(video_size))

    def write(self, variant: Variant, path: Path) -> str | None:
        return self.referee.call(WriteVariant(self._data, variant, str(path)))

    def judge(self, built: Built, trades_accuracy: bool) -> Judgement:
        """Sets it against the user's model with the user's settings."""
        original = self.referee.contender(self._data.settings)
        changed = self.referee.contender(built.settings, built.path, built.variant)
        return self.referee.compare(original, changed, stops_when_same=not trades_accuracy)

    def discard(self, built: Built) -> None:
        """Removes its files, since a temporary folder may lie in memory."""
        if built.path != self._data.path:
            for file in (Path(built.path), Path(built.path).with_suffix(".bin")):
                file.unlink(missing_ok=True)

    def _whole_frame_size(self, video_size: tuple[int, ...]) -> tuple[int, ...]:
        """Returns the frames' size, if resizing can move into the model. Its way must be known."""
        footage = self._footage
        if not (footage and footage.fps and self._data.info.pixels.resize):
            return ()
        return video_size or footage.even_size

    def _settings_for_file(
        self, settings: Settings, variant: Variant, path: str, shapes: str | None
    ) -> Settings:
        """Returns the settings that run the written variant. Its shape and pixels are in it."""
        # The user's own arrays fit only the old input.
        fit = self._data.pictures or not (variant.takes_u8 or variant.input_size)
        inputs = tuple(entry for entry in settings.inputs if fit or is_rule(split_entry(entry)[1]))
        if variant.takes_u8:
            settings = replace(without_pixels(settings), resize=settings.resize)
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
        if self._data.video is None or not size:
            return self._data.video
        path = self.referee.folder / "smaller.mkv"
        if not path.exists():
            self.referee.call(ShrinkVideo(self._data.video, size, str(path.with_stem("draft"))))
            path.with_stem("draft").replace(path)
        return str(path)

    def _quantized(self, name: str) -> str:
        """Quantizes once, always with ovdiag's own Python, and in a process that ends with it."""
        path, frames = self.referee.folder / f"{name}.xml", 0

        def count(event: Event) -> None:
            nonlocal frames
            if isinstance(event, Calibrated):
                frames += 1
                self.on_calibrated(frames)

        if not path.exists():
            asked = Quantize(
                self._data, str(path), self._calibration_frames, name == ids.CONTROLLED_INT8
            )
            with closing(child.open_link(Settings(), self.referee.stop)) as link:
                link.call(asked, on_event=count)
        return str(path)
