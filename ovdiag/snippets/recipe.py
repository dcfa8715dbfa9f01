"""What the three kinds of snippet have in common."""

from dataclasses import dataclass, replace
from typing import Any

from ovdiag.records.run import ModelInput, Run
from ovdiag.records.video import Footage
from ovdiag.settings import SURFACE, Settings
from ovdiag.settings.compile_config import compile_config
from ovdiag.settings.pixels import Pixels
from ovdiag.settings.sources import VAAPI, source_name
from ovdiag.views.captions import model_name
from ovdiag.views.figures import printable

# A folder of the user's would put their home's path in every report.
CACHE_FOLDER = "model_cache"
WHY_RESET = "as measured; keep the state to go on with a sequence"


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    heading: str
    file: str
    device: str
    config: dict[str, Any]
    inputs: tuple[ModelInput, ...]
    reshapes: bool
    # "copy", "shared", "host" or "surface". A program's own frames cannot be `none` or `device`.
    feed: str
    requests: int
    stateful: bool
    streams: int | None
    batch: int
    pixels: Pixels
    footage: Footage | None
    # The code is saved in the model's folder, so it can find the model from anywhere.
    is_beside_model: bool = False

    @property
    def python_path(self) -> str:
        return (
            f"Path(__file__).with_name({self.file!r})" if self.is_beside_model else repr(self.file)
        )

    @property
    def extension(self) -> str | None:
        """A package's name, or the library as if it lay beside the model."""
        name = self.settings.extension
        return name if not name or name.isidentifier() else f"./{printable(source_name(name))}"

    @property
    def python_core(self) -> str:
        if not self.extension:
            return "core = ov.Core()"
        if self.extension.isidentifier():
            return f"import {self.extension}  # before the Core is made\n\ncore = ov.Core()"
        return f"core = ov.Core()\ncore.add_extension({self.extension!r})"

    @property
    def takes_surfaces(self) -> bool:
        return self.feed == SURFACE and self.footage is not None

    @property
    def decodes_by_vaapi(self) -> bool:
        return self.footage is not None and self.footage.decoder == VAAPI

    @property
    def picture(self) -> ModelInput:
        return next(port for port in self.inputs if port.is_picture)

    @property
    def is_blob(self) -> bool:
        return self.file.lower().endswith(".blob")

    @classmethod
    def of(cls, settings: Settings, run: Run, summary: str) -> "Recipe":
        name, feed = model_name(settings), run.effective.feed or "copy"
        name = printable(run.model.file) if run.model and run.model.file else name
        targets = [device.strip("()").removesuffix(".0") for device in run.effective.devices]
        compiled = replace(settings, cache_dir=CACHE_FOLDER, feed=feed)
        return cls(
            settings=settings,
            heading=printable(f"The change: {summary}."),
            file=name,
            device=settings.device or "CPU",
            config=compile_config(compiled, targets or ["CPU"]),
            inputs=run.model.inputs if run.model else (),
            reshapes=bool(settings.shape or settings.batch),
            feed={"none": "copy", "device": "host"}.get(feed, feed),
            requests=run.effective.requests or 1,
            stateful=bool(run.model and run.model.stateful),
            streams=run.effective.streams,
            batch=run.effective.batch or 1,
            pixels=run.model.pixels if run.model else Pixels(),
            footage=run.pipeline.footage if run.pipeline else None,
        )
