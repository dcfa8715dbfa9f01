"""The built-in models: real architectures with seeded random weights, for timing only."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import openvino as ov

from ovdiag.engine.opset import ops

_SEED = 2026


def _channels(x: Any) -> int:
    output = x.output(0) if isinstance(x, ov.Node) else x
    return int(output.get_shape()[1])


class _Layers:
    def __init__(self) -> None:
        self._random = np.random.default_rng(_SEED)
        self._convolutions = 0

    def _weights(self, shape: tuple[int, ...], deviation: float) -> Any:
        return ops.constant(self._random.standard_normal(shape, np.float32) * np.float32(deviation))

    def conv(self, x: Any, channels: int, kernel: int, stride: int = 1, **options: Any) -> Any:
        """He initialisation keeps activations near 1, clear of denormals and f16 overflow."""
        pad, gain = options.get("pad", kernel // 2), options.get("gain", 1.0)
        inputs = _channels(x)
        deviation = gain * math.sqrt(2 / (inputs * kernel**2))
        weights = self._weights((channels, inputs, kernel, kernel), deviation)
        self._convolutions += 1
        name = f"conv{self._convolutions}"
        x = ops.convolution(x, weights, [stride] * 2, [pad] * 2, [pad] * 2, [1, 1], name=name)
        return ops.add(x, self._weights((1, channels, 1, 1), 0.01), name=f"{name}/bias")

    def conv_relu(self, x: Any, channels: int, kernel: int, stride: int = 1, **options: Any) -> Any:
        x = self.conv(x, channels, kernel, stride, **options)
        return ops.relu(x, name=f"conv{self._convolutions}/relu")

    def dense(self, x: Any, outputs: int) -> Any:
        inputs = _channels(x)
        weights = self._weights((outputs, inputs), inputs**-0.5)
        x = ops.matmul(x, weights, False, True, name="dense")
        return ops.add(x, self._weights((1, outputs), 0.01), name="dense/bias")


def _max_pool(x: Any, pad: int, rounding: str) -> Any:
    return ops.max_pool(x, [2, 2], [1, 1], [pad] * 2, [pad] * 2, [3, 3], rounding).output(0)


def _mean_pool(x: Any) -> Any:
    return ops.reduce_mean(x, np.array([2, 3]), False, name="pool")


def _tiny(layers: _Layers, x: Any) -> Any:
    x = layers.conv_relu(x, 8, 3)
    x = layers.conv_relu(x, 16, 3, 2)
    return layers.dense(_mean_pool(x), 10)


def _squeezenet(layers: _Layers, x: Any) -> Any:
    """SqueezeNet 1.1 (Iandola and others, 2016)."""
    x = layers.conv_relu(x, 64, 3, 2, pad=0)
    for stage in ((16, 16), (32, 32), (48, 48, 64, 64)):
        x = _max_pool(x, 0, "ceil")
        for squeezed in stage:
            x = layers.conv_relu(x, squeezed, 1)
            x = ops.concat([layers.conv_relu(x, 4 * squeezed, kernel) for kernel in (1, 3)], 1)
    return _mean_pool(layers.conv_relu(x, 1000, 1))


def _resnet50(layers: _Layers, x: Any) -> Any:
    """ResNet-50 (He and others, 2015), with batch normalisation folded away."""
    x = _max_pool(layers.conv_relu(x, 64, 7, 2), 1, "floor")
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            branch = layers.conv_relu(layers.conv_relu(x, width, 1), width, 3, stride)
            # A small gain, or sixteen sums would grow the activations 256-fold.
            branch = layers.conv(branch, 4 * width, 1, gain=0.25)
            shortcut = layers.conv(x, 4 * width, 1, stride) if block == 0 else x
            x = ops.relu(ops.add(branch, shortcut))
    return layers.dense(_mean_pool(x), 1000)


def _copy_bound(layers: _Layers, x: Any) -> Any:
    """Looks at one pixel in 256, so that moving the frame outweighs the arithmetic."""
    every_16th = ops.slice(x, [0, 0], [2**31 - 1] * 2, [16, 16], [2, 3], name="subsample")
    return _mean_pool(layers.conv_relu(every_16th, 8, 3))


_MODELS: dict[str, tuple[Callable[[_Layers, Any], Any], tuple[int, ...]]] = {
    "tiny": (_tiny, (1, 3, 32, 32)),
    "squeezenet": (_squeezenet, (1, 3, 224, 224)),
    "resnet50": (_resnet50, (1, 3, 224, 224)),
    "copy-bound": (_copy_bound, (1, 3, 1080, 1920)),
}


def build(name: str) -> Any:
    network, shape = _MODELS[name]
    image = ops.parameter(list(shape), np.float32, name="image")
    image.set_layout(ov.Layout("NCHW"))
    model = ov.Model([network(_Layers(), image)], [image], name)
    model.input().get_tensor().set_names({"image"})
    model.output().get_tensor().set_names({"scores"})
    return model


def write(name: str, xml: Path) -> None:
    """The .xml appears last, so that whoever sees it sees whole weights."""
    xml.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=xml.parent) as folder:
        draft = Path(folder, xml.name)
        ov.save_model(build(name), str(draft), compress_to_fp16=False)
        draft.with_suffix(".bin").replace(xml.with_suffix(".bin"))
        draft.replace(xml)
