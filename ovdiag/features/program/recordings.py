"""The inputs that a program really sent, for its diagnosis, for INT8, and for judging answers."""

import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ovdiag.errors import MeasureError
from ovdiag.features.optimize.workshop import Workshop
from ovdiag.measuring.referee import Referee
from ovdiag.records.optimization import INT8, LEAST_FRAMES, Option
from ovdiag.records.protocol import Judgement, JudgeRecorded, PrepareRecorded
from ovdiag.records.recording import frames_in, tensors_in
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner import child
from ovdiag.settings import Settings
from ovdiag.settings.inputs import RECORDED
from ovdiag.settings.shapes import spell_shapes
from ovdiag.system import memory

# For one model. The temporary folder may lie in memory, and several models may be recorded.
_MOST_BYTES, _SHARE_OF_ROOM = 512 * 2**20, 0.05
# A loop holds a frame of each shape in memory.
_MOST_SHAPES_IN_A_LOOP = 8
_MOST_FRAMES, _MOST_CALIBRATING = 450, 150
# The engine reads these from a raw file.
_RAW_TYPES = ("f16", "f32", "f64", "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")


class Recordings:
    """All lies in a private folder, which its caller removes."""

    def __init__(self, folder: Path, cancel: threading.Event) -> None:
        self._folder, self._cancel = folder, cancel
        self.inputs = self.new_folder()
        room_bytes = min(memory.free_bytes(), shutil.disk_usage(folder).free)
        self.most_bytes = min(_MOST_BYTES, int(_SHARE_OF_ROOM * room_bytes))
        # By each file that was quantized: the frames that calibrated it.
        self._calibrated: dict[str, tuple[str, ...]] = {}

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def frames(self, key: str) -> list[Path]:
        return frames_in(self.inputs / key) if key else []

    def only(self, keys: Sequence[str]) -> Path:
        """Returns a folder with the inputs of just these models."""
        folder = self.new_folder()
        for key in filter(self.frames, keys):
            (folder / key).symlink_to(self.inputs / key)
        return folder

    def fed(self, settings: Settings, key: str, names: Sequence[str]) -> Settings:
        """Returns the settings with the recorded inputs in place of made-up ones."""
        frames = self.frames(key)
        if len({tuple(each.shape for each in tensors_in(frame)) for frame in frames}) > 1:
            frames = frames[:_MOST_SHAPES_IN_A_LOOP]
        fed = self._with_frames(settings, frames, names) or settings
        # A model of a fixed size needs none, and could then not be tried in a batch.
        return replace(fed, data_shape=settings.data_shape and fed.data_shape)

    def _with_frames(
        self, settings: Settings, frames: Sequence[Path], names: Sequence[str]
    ) -> Settings | None:
        """Links each input's files into a folder of its own, as `--input` takes them."""
        by_input = list(zip(*map(tensors_in, frames), strict=False))
        is_usable = all(each.type in _RAW_TYPES and all(each.shape) for t in by_input for each in t)
        if not (by_input and is_usable and len(by_input) == len(names)):
            return None
        entries, shapes = [], {}
        for name, tensors in zip(names, by_input, strict=True):
            (folder := self.new_folder() / RECORDED).mkdir()
            for number, tensor in enumerate(tensors):
                (folder / f"{number:04}.bin").symlink_to(tensor.path)
            entries.append(f"{'' if '=' in name else name}={folder}")
            own = [tensor.shape for tensor in tensors]
            shapes[name if len(names) > 1 else ""] = own if len(set(own)) > 1 else own[:1]
        return replace(settings, inputs=tuple(entries), data_shape=spell_shapes(shapes))

    def judge(
        self, key: str, original: Path, changed: Path, model: Path | None, replacement: str
    ) -> Judgement:
        """Takes the two folders of answers, and the file that the changed program loaded."""
        if (error := changed / key / "error").exists() and not frames_in(changed / key):
            raise MeasureError(error.read_text(errors="replace"))
        inputs, before, after = (str(folder / key) for folder in (self.inputs, original, changed))
        known = self._calibrated.get(replacement, ())
        asked = JudgeRecorded(inputs, before, after, str(model) if model else None, known)
        with closing(child.open_link(Settings(), self._cancel)) as link:
            return link.call(asked)

    def quantize(self, key: str, model: TracedModel, compiled: Path) -> Path:
        """Quantizes the program's own file, so that its own steps still come before the model."""
        folder, settings = self.inputs / key, Settings(model.name, "CPU")
        names = tuple(port.name for port in model.inputs)
        if not model.is_compiled_from_path:
            recorded, folder = str(folder), self.new_folder()
            asked = PrepareRecorded(
                recorded, str(compiled), model.name, str(folder), self.most_bytes
            )
            with closing(child.open_link(Settings(), self._cancel)) as link:
                prepared = link.call(asked)
            settings, names = replace(settings, shape=prepared.shape), prepared.names
        frames = frames_in(folder)
        if (fed := self._with_frames(settings, frames, names)) is None:
            raise MeasureError(
                "Its inputs could not be recorded. Tensors on a GPU cannot be, nor text."
            )
        with closing(Referee(fed, self.new_folder(), self._cancel, 0)) as referee:
            data = referee.gather(None, _MOST_FRAMES)
            if data.info.quantized or data.info.dynamically_quantized:
                raise MeasureError("The model is quantized already.")
            if len(data.judging) + len(data.calibrating) < LEAST_FRAMES:
                raise MeasureError("The program sent too few different frames.")
            built = Workshop(referee, None, _MOST_CALIBRATING).build((Option(INT8, fed),))
        self._calibrated[built.path] = tuple(frames[number].name for number in data.calibrating)
        return Path(built.path)
