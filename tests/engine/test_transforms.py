"""Variants of a model give the model's own results, and frames are split fairly."""

from dataclasses import replace

import numpy as np
import openvino as ov
import pytest

from ovdiag.engine.model import describe, read_model
from ovdiag.engine.transforms.samples import Samples
from ovdiag.engine.transforms.variants import write_variant
from ovdiag.records.optimization import Pixels, Variant
from ovdiag.records.protocol import Data, WriteVariant
from ovdiag.settings import Settings
from tests import models, videos

pytestmark = pytest.mark.engine
IMAGENET = Pixels((123.7, 116.3, 103.5), (58.4, 57.1, 57.4), True)


def data_of(path, video=None, most=24, **settings):
    asked = Settings(str(path), "CPU", **settings)
    info = describe(read_model(ov.Core(), str(path), asked), str(path), asked)
    return Data(asked, str(path), info, video and str(video), IMAGENET, most)


def infer(path, frame):
    return ov.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(frame)[0]


@pytest.mark.parametrize("shape", [(1, 3, 24, 32), (2, 24, 32, 3), (-1, 3, -1, -1)])
def test_the_u8_model_does_what_the_users_program_did(tmp_path, shape):
    is_dynamic, is_planar = -1 in shape, shape[1] == 3
    model = models.passes_picture_on(tmp_path, ov.PartialShape(list(shape)))
    data = data_of(model, data_shape="1x3x24x32" if is_dynamic else None)
    asked = WriteVariant(data, Variant(takes_u8=True), "", str(tmp_path / "u8.xml"))
    assert write_variant(ov.Core(), asked) == ("picture[1,24,32,3]" if is_dynamic else None)
    bgr = np.random.default_rng(0).integers(0, 256, (max(1, shape[0]), 24, 32, 3), np.uint8)
    wanted = (bgr[..., ::-1] - np.array(IMAGENET.mean)) / np.array(IMAGENET.scale)
    wanted = wanted.transpose(0, 3, 1, 2) if is_planar else wanted
    assert infer(asked.path, bgr) == pytest.approx(wanted, abs=1e-4)


def test_resizing_inside_the_model_agrees_with_resizing_before_it(tmp_path):
    data = data_of(models.passes_picture_on(tmp_path), videos.write_clip(tmp_path / "a.mp4"))
    plain, samples = Variant(video_size=(320, 240)), Samples(ov.Core(), data)
    inside = replace(plain, takes_u8=True)
    write_variant(ov.Core(), WriteVariant(data, inside, "", str(tmp_path / "u8.xml")))
    before, after = (samples.feed(samples.judging[0], each) for each in (plain, inside))
    assert after[0].shape == (1, 240, 320, 3)
    assert infer(tmp_path / "u8.xml", after) == pytest.approx(before[0], abs=1.1 / 57)


def test_arrays_reach_the_model_as_they_are_and_the_judging_ones_never_calibrate(tmp_path):
    frames = np.random.default_rng(0).standard_normal((12, 3, 48, 64), np.float32)
    np.save(tmp_path / "frames.npy", np.concatenate([frames, frames[:4]]))
    data = data_of(models.passes_picture_on(tmp_path), inputs=(f"={tmp_path / 'frames.npy'}",))
    samples = Samples(ov.Core(), data)
    assert (len(samples.calibrating), len(samples.judging)) == (9, 3)
    fed = [samples.feed(each, Variant())[0] for each in (*samples.calibrating, *samples.judging)]
    assert np.concatenate(fed) == pytest.approx(frames, abs=1e-5)


@pytest.mark.parametrize("frames", [90, 900])
def test_frames_come_from_all_over_a_video(tmp_path, frames):
    video = videos.write_ramp(tmp_path / "ramp.mp4", frames)
    samples = Samples(ov.Core(), data_of(models.passes_picture_on(tmp_path), video, most=12))
    assert len(samples.calibrating) >= 8
    assert samples.calibrating[0].pixels.mean() < 20
    assert samples.judging[-1].pixels.mean() > 200
