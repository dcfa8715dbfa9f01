"""Variants of a model give the model's own results, and frames are split fairly."""

import threading
from dataclasses import replace

import cv2
import numpy as np
import openvino as ov
import pytest

import ovdiag as api
from ovdiag.engine.inputs.metadata import Metadata
from ovdiag.engine.transforms.gathering import gather
from ovdiag.engine.transforms.samples import frame_of, stored_picture
from ovdiag.engine.transforms.variants import write_variant
from ovdiag.features.optimize.preview import preview_answers
from ovdiag.records.optimization import Variant
from ovdiag.records.protocol import GatherFrames, WriteVariant
from ovdiag.settings import Settings
from ovdiag.settings.pixels import PRESETS
from ovdiag.snippets.recipe import Recipe
from ovdiag.snippets.video import video_program
from tests import models, videos

pytestmark = pytest.mark.engine
IMAGENET = PRESETS["imagenet"]


def data_of(path, video=None, count=24, **settings):
    video = video and str(video)
    asked = Settings(str(path), "CPU", source=video, **settings)
    return gather(ov.Core(), GatherFrames(asked, str(path), video, count, 2**28, str(path.parent)))


def infer(path, frame):
    return ov.Core().compile_model(str(path), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(frame)[0]


def as_in_opencv(picture, resize):
    """Makes a picture of 192×96 into ImageNet's values at 64×48."""
    if resize == "crop":
        picture = picture[:, 32:160]
    if resize in ("letterbox", "pad"):
        top = 8 if resize == "letterbox" else 0
        small = cv2.resize(picture, (64, 32))
        picture = np.pad(small, ((top, 16 - top), (0, 0), (0, 0)), constant_values=114)
    rgb = cv2.resize(picture, (64, 48))[..., ::-1]
    return ((rgb - np.array(IMAGENET.mean)) / IMAGENET.scale).transpose(2, 0, 1)[None]


@pytest.mark.parametrize("shape", [(1, 3, 24, 32), (2, 24, 32, 3), (-1, 3, -1, -1)])
def test_the_u8_model_does_what_the_users_program_did(tmp_path, shape):
    is_dynamic, is_planar = -1 in shape, shape[1] == 3
    model = models.passes_picture_on(tmp_path, ov.PartialShape(list(shape)))
    data = data_of(model, data_shape="1x3x24x32" if is_dynamic else None, pixels="imagenet")
    asked = WriteVariant(data, Variant(takes_u8=True), str(tmp_path / "u8.xml"))
    assert write_variant(ov.Core(), asked) == ("picture[1,24,32,3]" if is_dynamic else None)
    bgr = np.random.default_rng(0).integers(0, 256, (max(1, shape[0]), 24, 32, 3), np.uint8)
    wanted = (bgr[..., ::-1] - np.array(IMAGENET.mean)) / np.array(IMAGENET.scale)
    wanted = wanted.transpose(0, 3, 1, 2) if is_planar else wanted
    assert infer(asked.path, bgr) == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("resize", ["stretch", "letterbox", "crop", "pad"])
def test_the_judge_the_saved_model_and_the_code_resize_as_opencv_does(
    tmp_path, monkeypatch, resize
):
    picture, model = videos.with_red_square(0), models.passes_picture_on(tmp_path)
    video = videos.write_frames(tmp_path / "a.mkv", [picture] * 3)
    wanted = pytest.approx(as_in_opencv(picture, resize), abs=1.1 / 57)
    data = data_of(model, video, pixels="imagenet", resize=resize)
    assert frame_of(data, data.judging[0])[0] == wanted

    inside = Variant(takes_u8=True, whole_frame_size=(192, 96))
    write_variant(ov.Core(), WriteVariant(data, inside, str(tmp_path / "u8.xml")))
    assert infer(tmp_path / "u8.xml", picture[None]) == wanted

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["fix.py", str(video)])
    given = {"source": video, "pixels": "imagenet", "resize": resize, "precision": "f32"}
    (run,) = api.run(model, iterations=1, **given).runs
    exec(video_program(Recipe.of(run.settings, run, "")), names := {})
    assert names["outputs"][0] == wanted
    # NV12 loses some colour at the square's edges.
    inside_the_model = replace(run.settings, prepare="device")
    exec(video_program(Recipe.of(inside_the_model, run, "")), names := {})
    assert np.abs(names["outputs"][0] - wanted.expected).mean() < 0.05


def test_what_is_built_into_a_model_leaves_its_metadata(tmp_path):
    data = data_of(
        models.finds_red(tmp_path, stated=models.YOLO_INFO), videos.red_squares(tmp_path, 4)
    )
    saved = tmp_path / "u8.xml"
    write_variant(ov.Core(), WriteVariant(data, Variant(takes_u8=True), str(saved)))
    model = ov.Core().read_model(saved)
    assert model.get_rt_info("model_info").astype(dict).keys() == {"resize_type", "pad_value"}
    left = Metadata(model, saved).pixels
    assert (left.is_known, left.is_scaled, left.is_rgb, left.resize) == (
        True,
        False,
        False,
        "letterbox",
    )


def test_arrays_reach_the_model_as_they_are_and_the_judging_ones_never_calibrate(tmp_path):
    frames = np.random.default_rng(0).standard_normal((12, 3, 48, 64), np.float32)
    np.save(tmp_path / "frames.npy", np.concatenate([frames, frames[:4]]))
    data = data_of(models.passes_picture_on(tmp_path), inputs=(f"={tmp_path / 'frames.npy'}",))
    assert (len(data.calibrating), len(data.judging), data.near_copies) == (4, 8, 4)
    fed = [frame_of(data, number)[0] for number in sorted((*data.calibrating, *data.judging))]
    assert np.concatenate(fed) == pytest.approx(frames, abs=1e-5)


@pytest.mark.parametrize("frames", [90, 900])
def test_frames_come_from_all_over_a_video(tmp_path, frames):
    def picture(step):
        made = videos.with_red_square(step, has_square=False)
        made[..., 0] = 255 * step // frames
        return made

    video = videos.write_frames(tmp_path / "a.mkv", [picture(step) for step in range(frames)])
    data = data_of(models.passes_picture_on(tmp_path), video, count=12, resize="stretch")
    blue = [stored_picture(data, n)[..., 0].mean() for n in (*data.judging, *data.calibrating)]
    assert (len(blue) >= 10, min(blue) < 20, max(blue) > 200) == (True, True, True), blue


def test_noise_and_a_change_of_light_make_no_new_frame(tmp_path):
    scene, random = videos.with_red_square(0) // 2, np.random.default_rng(0)
    noisy = [scene + random.integers(0, 12, scene.shape, np.uint8) + step for step in range(24)]
    data = data_of(models.finds_red(tmp_path), videos.write_frames(tmp_path / "a.mkv", noisy))
    assert data.near_copies == 23


@pytest.mark.parametrize(("pixels", "boxes"), [("yolo", 1), ("raw", 0)])
def test_the_preview_shows_boxes_only_with_the_right_pixels(tmp_path, pixels, boxes):
    model, video = models.finds_red(tmp_path), videos.red_squares(tmp_path, 12)
    asked = Settings(str(model), "CPU", source=str(video), pixels=pixels)
    preview = preview_answers(asked, threading.Event())
    assert [len(each.boxes) for each in preview.shown] == [boxes] * 4
