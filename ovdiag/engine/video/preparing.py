"""From a decoded frame to a model's input, as its pixels are stated to be.

Every way uses BT.601, which is all that OpenVINO's preprocessing has.
"""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import openvino as ov
from numpy.typing import NDArray

from ovdiag.engine.failures import failing_as
from ovdiag.engine.opset import ops
from ovdiag.engine.pyav import pyav
from ovdiag.engine.video.steps import add_resizing, add_scaling, fitted
from ovdiag.errors import BadInputError, DecoderError
from ovdiag.records.run import ModelInfo, ModelInput
from ovdiag.records.video import Footage
from ovdiag.settings.pixels import FULL_RANGE_MEAN, FULL_RANGE_SCALE, Pixels

_FULL_RANGE_NOTE = (
    "This video has values from 0 to 255. From a surface, OpenVINO reads only 16 to 235, so the "
    "darkest and the lightest shades are lost."
)


@dataclass
class Decoded:
    picture: Any
    # By pixel format. An application converts a frame once, however many models see it.
    converted: dict[str, NDArray[np.uint8]] = field(default_factory=dict)


class Preparer(ABC):
    def __init__(self, info: ModelInfo, footage: Footage) -> None:
        self.index = _picture_input(info)
        self._port = port = info.inputs[self.index]
        self._shape, self._layout = port.data_shapes[0], port.layout or ""
        self._sizes, self._pixels = port.sizes, info.pixels
        self.note: str | None = None
        self._width, self._height = footage.even_size
        self._is_full_range = footage.is_full_range
        self._make_converters()

    def _make_converters(self) -> None:
        new = pyav().video.reformatter.VideoReformatter
        self._converter, self._splitter = new(), new()

    def adapt(self, model: Any, info: ModelInfo) -> tuple[Any, ModelInfo]:
        """The model to compile, and what it is then fed."""
        model, port = self._adapt(model)
        inputs = [port if index == self.index else own for index, own in enumerate(info.inputs)]
        return model, replace(info, inputs=tuple(inputs))

    def twin(self, footage: Footage) -> "Preparer":
        twin = copy.copy(self)
        twin._make_converters()
        twin._take_size(footage)
        return twin

    def _take_size(self, footage: Footage) -> None:
        if footage.even_size != (self._width, self._height):
            raise BadInputError(
                "Resizing inside the model needs videos of one size. Use --prepare host, and no "
                "surfaces."
            )

    @abstractmethod
    def _adapt(self, model: Any) -> tuple[Any, ModelInput]: ...

    @abstractmethod
    def write(self, frame: Decoded, array: NDArray[Any], place: int) -> None:
        """Puts the frame at its place in the batch."""

    def _converted(self, frame: Decoded, name: str, **options: str) -> NDArray[np.uint8]:
        if name not in frame.converted:
            size, picture = (self._width, self._height), frame.picture
            if (picture.format.name, name) == ("nv12", "bgr24"):
                # FFmpeg takes three times as long for this step from NV12, and OpenCV does not.
                picture = self._splitter.reformat(picture, format="yuv420p", threads=1)
            frame.converted[name] = self._converter.reformat(
                picture, *size, name, "itu601", "itu601", threads=1, **options
            ).to_ndarray()
        return frame.converted[name]


class OnHost(Preparer):
    """As OpenCV's users do: to BGR at full size, then resized on one core."""

    def _adapt(self, model: Any) -> tuple[Any, ModelInput]:
        self._element = model.inputs[self.index].get_element_type()
        self._core = ov.Core()
        self._compile_resizer()
        return model, replace(self._port, data_shapes=(self._shape,), values="zeros")

    def _take_size(self, footage: Footage) -> None:
        self._width, self._height = footage.even_size
        self._compile_resizer()

    def _compile_resizer(self) -> None:
        sizes = self._sizes
        pixels = ops.parameter([1, self._height, self._width, sizes["C"]], ov.Type.u8)
        order = [0, *("NHWC".index(axis) for axis in self._layout if axis != "N")]
        result = fitted(pixels, (self._width, self._height), self._port.size, self._pixels, order)
        model = ov.Model(
            [ops.convert(_scaled(result, order.index(3), self._pixels), self._element)], [pixels]
        )
        # Pinning would tie the loop's thread to a core.
        config = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32",
                  "ENABLE_CPU_PINNING": False}  # fmt: skip
        resizer = self._core.compile_model(model, "CPU", config)
        self._request, self._result_shape = resizer.create_infer_request(), resizer.outputs[0].shape

    def write(self, frame: Decoded, array: NDArray[Any], place: int) -> None:
        pixels = self._converted(frame, "bgr24" if self._sizes["C"] == 3 else "gray")
        target = array[place] if "N" in self._layout else array
        if (
            target.shape == pixels.shape
            and target.dtype == pixels.dtype
            and not self._pixels.is_rgb
        ):
            # The model resizes for itself.
            np.copyto(target, pixels)
            return
        self._request.set_output_tensor(
            ov.Tensor(target.reshape(-1), self._result_shape, self._element)
        )
        self._request.infer(np.atleast_3d(pixels)[None], share_inputs=True, share_outputs=True)


class OnDevice(Preparer):
    """The host only packs NV12. Colour, size and type are changed inside the model."""

    def _adapt(self, model: Any) -> tuple[Any, ModelInput]:
        if len(self._shape) != 4:
            raise BadInputError("OpenVINO prepares only inputs with a batch. Use --prepare host.")
        if self._port.dynamic:
            model.reshape({self.index: ov.PartialShape(list(self._shape))})
            self.note = "Resizing inside the model needs a fixed input size, so the model got one."
        colours = ov.preprocess.ColorFormat
        with failing_as("OpenVINO cannot prepare frames for this model", BadInputError):
            steps = ov.preprocess.PrePostProcessor(model)
            port = steps.input(self.index)
            port.model().set_layout(ov.Layout(self._layout))
            tensor = port.tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
            tensor.set_spatial_static_shape(self._height, self._width)
            self._make_bgr(port)
            add_resizing(
                port.preprocess(), (self._width, self._height), self._port.size, self._pixels
            )
            if self._sizes["C"] == 1:
                port.preprocess().convert_color(colours.GRAY)
            add_scaling(port.preprocess(), self._pixels, self._sizes["C"])
            port.preprocess().convert_element_type(model.inputs[self.index].get_element_type())
            model = steps.build()
        shape = tuple(model.inputs[self.index].shape)
        return model, replace(self._port, type="u8", data_shapes=(shape,), values="zeros")

    def _make_bgr(self, port: Any) -> None:
        """Says how frames come, and adds the steps that give floating-point BGR."""
        colours = ov.preprocess.ColorFormat
        port.tensor().set_color_format(colours.NV12_SINGLE_PLANE)
        port.preprocess().convert_element_type(ov.Type.f32).convert_color(colours.BGR)

    def write(self, frame: Decoded, array: NDArray[Any], place: int) -> None:
        array[place, ..., 0] = self._converted(frame, "nv12", dst_color_range="MPEG")


class OnSurfaces(OnDevice):
    """The host does nothing: the model takes the two planes of the decoder's surface."""

    # A device that has no surfaces can run the same steps on plain tensors.
    memory_type = "GPU_SURFACE"

    def _adapt(self, model: Any) -> tuple[Any, ModelInput]:
        if self._sizes.get("N") != 1:
            raise DecoderError("Surfaces need a model that takes a batch of one picture.")
        model, port = super()._adapt(model)
        if self._is_full_range:
            self.note = " ".join(filter(None, [self.note, _FULL_RANGE_NOTE]))
        return model, replace(port, data_shapes=((1,),))

    def _make_bgr(self, port: Any) -> None:
        colours = ov.preprocess.ColorFormat
        port.tensor().set_color_format(colours.NV12_TWO_PLANES, ["y", "uv"])
        if self.memory_type:
            port.tensor().set_memory_type(self.memory_type)
        # The GPU plugin reads a surface only in the layer that converts its colours.
        port.preprocess().convert_color(colours.BGR).convert_element_type(ov.Type.f32)
        if self._is_full_range:
            port.preprocess().mean(FULL_RANGE_MEAN).scale(FULL_RANGE_SCALE)

    def write(self, frame: Decoded, array: NDArray[Any], place: int) -> None:
        array[place] = frame.picture


def _scaled(picture: Any, channel_axis: int, pixels: Pixels) -> Any:
    """Returns a picture of four dimensions with its order, mean and scale applied."""
    if pixels.is_rgb:
        picture = ops.gather(picture, np.array([2, 1, 0]), channel_axis)
    if not pixels.is_scaled:
        return picture
    shape = [-1 if axis == channel_axis else 1 for axis in range(4)]
    mean, scale = (
        np.array(each, np.float32).reshape(shape) for each in (pixels.mean or 0, pixels.scale or 1)
    )
    return ops.multiply(ops.subtract(ops.convert(picture, ov.Type.f32), mean), 1 / scale)


def _picture_input(info: ModelInfo) -> int:
    if info.picture:
        return info.inputs.index(info.picture)
    raise BadInputError(
        f"{info.file} has no input that looks like a picture of 1 or 3 channels, so it cannot "
        "take frames. Remove the source, or set the input's layout, such as NHWC."
    )
