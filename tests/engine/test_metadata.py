"""What a model states about its pixels."""

from dataclasses import replace

import onnx
import openvino as ov
import pytest

from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.settings.pixels import Pixels
from tests import models

YOLO = Pixels(scale=(255.0,), is_rgb=True, resize="letterbox", stated_by="model")


def stated_by(path):
    return Metadata(ov.Core().read_model(path), path)


@pytest.mark.parametrize(
    ("stated", "pixels"),
    [
        ({}, Pixels()),
        (models.YOLO_INFO, YOLO),
        (models.YOLO_INFO | {"reverse_input_channels": "True", "scale_values": "[255.0]"}, YOLO),
        ({"resize_type": "crop"}, Pixels(resize="crop", pad_value=0)),
        ({"mean_values": "1 2 3"}, Pixels(mean=(1, 2, 3), stated_by="model")),
        ({"mean_values": "1 2"}, Pixels()),
        ({"scale_values": "0"}, Pixels()),
        (models.YOLO_INFO | {"embedded_processing": "True"}, Pixels(resize="letterbox")),
    ],
)
def test_model_info(tmp_path, stated, pixels):
    assert stated_by(models.finds_red(tmp_path, stated=stated)).pixels == pixels


@pytest.mark.parametrize("is_converted", [False, True])
@pytest.mark.parametrize(
    ("keys", "pixels"),
    [
        ({"author": "Ultralytics", "task": "detect"}, YOLO),
        ({"author": "Ultralytics", "task": "classify"}, replace(YOLO, resize="crop")),
        ({"author": "Ultralytics", "description": "RT-DETR-l"}, replace(YOLO, resize="stretch")),
        ({"author": "someone else", "task": "detect"}, Pixels()),
    ],
)
def test_the_keys_of_ultralytics(tmp_path, keys, pixels, is_converted):
    model = onnx.load(path := models.onnx_relu(tmp_path))
    onnx.helper.set_model_props(model, keys | {"names": "{0: 'person', 1: 'traffic light'}"})
    onnx.save(model, path)
    if is_converted:
        ov.save_model(ov.Core().read_model(path), path := tmp_path / "converted.xml")
    assert stated_by(path).pixels == pixels
    assert stated_by(path).labels == ["person", "traffic light"]
