"""A diagnosis checks the outputs on the user's frames."""

from dataclasses import replace

import pytest

import ovdiag
from ovdiag.features.diagnose.checks import outputs
from ovdiag.measuring import trials
from ovdiag.views.run_summary import run_lines
from tests import models, videos
from tests.reports import lead_view

pytestmark = pytest.mark.engine


@pytest.fixture
def detector(tmp_path):
    return {
        "model": models.finds_red(tmp_path, stated=models.YOLO_INFO),
        "source": videos.red_squares(tmp_path, 48),
    }


def test_the_video_is_what_the_outputs_are_checked_on(detector):
    report = ovdiag.diagnose(**detector, only="outputs", precision="f32")
    (finding,) = report.findings
    assert (
        finding.evidence
        == "On 3 frames of your video the outputs differ from the CPU's at f32 by 0%."
    )
    assert dict(lead_view(report).result.rows)["Throughput"].endswith("of the model alone")


def test_a_device_that_loses_the_boxes_is_named_with_the_count(detector, monkeypatch):
    """The fault is planted through the pixels: only the reference gets RGB."""
    exact = trials.exact
    for module in (trials, outputs):
        monkeypatch.setattr(module, "exact", lambda own: replace(exact(own), pixels="yolo"))
    (finding,) = ovdiag.diagnose(**detector, only="outputs", precision="f32", scale=255).findings
    assert (finding.status, finding.title) == (
        "problem",
        "CPU at f32 gives wrong answers: it finds 0 of 32 boxes, and adds none.",
    )
    assert "real inputs" not in finding.action


def test_a_video_leaves_a_dynamic_model_dynamic(tmp_path, detector):
    model = models.classifier(tmp_path, (-1, 3, -1, -1))
    flags = {"source": detector["source"], "data_shape": "1x3x32x32", "iterations": 2}
    (run,) = ovdiag.run(model, **flags).runs
    assert run.model.dynamic


def test_a_video_has_one_size_so_new_shapes_are_not_blamed(tmp_path, detector, no_spare_time):
    flags = {"source": detector["source"], "data_shape": "[1,3,48,320]", "only": "dynamic-shape"}
    report = ovdiag.diagnose(models.recogniser(tmp_path), **flags)
    assert "new input shape keeps" not in report.findings[0].title
    assert dict(run_lines(report.runs[0]))["Inputs"] == "line[1,3,48,320] your frames"
    with_video = replace(report.runs[0], settings=report.diagnosis.settings)
    with_video = replace(with_video, model=replace(with_video.model, has_own_frames=False))
    assert dict(run_lines(with_video))["Inputs"].endswith("your frames")
