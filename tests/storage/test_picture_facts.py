"""The one-screen picture gives what support asks first, and code that makes sense by itself."""

import ast
import builtins
from dataclasses import replace

import pytest

from ovdiag.features.program.rules.verdict import judge_program
from ovdiag.records.box import Box, Card
from ovdiag.snippets import make_fix
from ovdiag.views import parts
from ovdiag.views.fix_code import key_lines
from tests import reports

# Any program that uses OpenVINO has these.
KNOWN = {"ov", "core", "model", "compiled", "pixels", "queue", "threading", "read_frames_into"}


def test_the_chip_is_named_by_its_id_and_family():
    box = Box(cards=(Card("GPU", "0000:00:02.0", "8086:46D1", "Alder Lake-N"),))
    report = replace(reports.stored("h100-squeezenet"), box=box)
    assert "GPU 8086:46D1 (Alder Lake-N)" in parts.box_line(report)


def test_the_video_is_given_with_its_size_and_codec():
    run = reports.stored("optimize").runs[0]
    footage = run.pipeline.footage
    assert f"{footage.width}×{footage.height} {footage.codec}" in parts.model_line(
        run.settings, run
    )


@pytest.mark.parametrize("change", [{"prepare": "device"}, {"decode": "overlapped"}])
def test_the_lines_of_a_videos_fix_define_what_they_use(change):
    run = reports.stored("optimize").runs[0]
    fix = make_fix("speed", run.settings, replace(run.settings, **change), run)
    nodes = ast.walk(ast.parse("\n".join(key_lines(fix, run.settings))))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    defined = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    assert len(defined) > 1
    assert {name.id for name in names} - defined - KNOWN - set(dir(builtins)) == set()


def test_any_fix_for_a_video_is_an_opencv_loop():
    run = reports.stored("optimize").runs[0]
    fix = make_fix("speed", run.settings, replace(run.settings, mode="async"), run)
    assert "cv2.VideoCapture" in fix.python
    assert "AsyncInferQueue" in fix.python


def test_the_advice_for_a_program_names_its_lines():
    report = reports.stored("trace")
    findings = judge_program(report.watched, report.trace, report.machine)
    (outside,) = [finding for finding in findings if finding.id == "app-outside"]
    assert outside.action.startswith(f"Speed up {report.trace.hot_spots[0].where}")
