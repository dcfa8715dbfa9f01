"""A trace's frame is the program's frame."""

import sys

import numpy as np
import pytest

from ovdiag.engine import builtin_models
from ovdiag.features.program.tab.call_timeline import bars_of
from ovdiag.records.trace import HotSpot, Spans, Trace
from ovdiag.records.traced_model import TracedModel
from ovdiag.runner.trace import ring
from ovdiag.runner.trace.cycle import Cycle, find_cycle
from tests.trace.building import HABITS, PROGRAMS, own_count

DETECTOR, CLASSIFIER = 0, 1
SIZES = {DETECTOR: 3 * 320 * 320, CLASSIFIER: 3 * 224 * 224}


def cycle_of(frames, sizes=SIZES, batches=0, files=None):
    """Takes each call as its model, and the milliseconds of work and of sleep before it."""
    calls = [call for frame in frames for call in frame]
    events, now_ns = np.zeros(len(calls), ring.EVENT), 0
    for event, (_, work_ms, sleep_ms) in zip(events, calls, strict=True):
        event["busy_ns"], event["gap_ns"] = 1e6 * work_ms, 1e6 * (work_ms + sleep_ms)
        event["begin_ns"] = now_ns + event["gap_ns"]
        event["end_ns"] = now_ns = event["begin_ns"] + 5e6
    events["amount"] = batches
    return find_cycle(events, np.array([call[0] for call in calls]), sizes, files)


def test_one_file_at_two_sizes_is_a_pyramid_or_else_no_cycle():
    large, small, files = (0, 2, 0), (1, 0.2, 0), {0: "/m.xml", 1: "/m.xml"}
    assert cycle_of([[large, small]] * 60, files=files) == Cycle(0, 1)
    assert cycle_of([[large] * 20, [(1, 2, 0)] * 50] * 2, files=files) is None


@pytest.mark.parametrize("seed", range(5))
def test_the_cycle_is_found_or_else_not_claimed(seed):
    counts = np.random.default_rng(seed).integers(0, 7, 60).tolist()
    read, crop, tile = (DETECTOR, 6, 0), (CLASSIFIER, 0.2, 0), (DETECTOR, 0.2, 0)
    with_crops = [[read, *[crop] * n] for n in counts]
    assert cycle_of(with_crops) == Cycle(DETECTOR, 1)
    assert cycle_of(with_crops, {}) == Cycle(DETECTOR, 1)
    assert cycle_of([[(DETECTOR, 1, 20), tile, tile, tile]] * 60) == Cycle(DETECTOR, 4)
    # These may be tiles, or frames of which every fourth is saved.
    assert cycle_of([[read, tile, tile, tile]] * 60) is None
    # A detector that looks at only some frames, beside a model that sees each.
    tracked = [[(CLASSIFIER, 1, 30), *[tile] * (n % 3 == 0)] for n in range(60)]
    assert cycle_of(tracked) == Cycle(CLASSIFIER, 1)
    waited = [(DETECTOR, 1, 20), crop, crop, *[(CLASSIFIER, 0.2, 30), crop] * 2]
    assert cycle_of([waited] * 30) == Cycle(CLASSIFIER, 2)
    assert cycle_of([[(CLASSIFIER, 1, 30)]] * 60, batches=np.add(counts, 1)) is None
    # The detector is not OpenVINO's, so only the crops are seen.
    assert cycle_of([[(CLASSIFIER, 20, 0), *[crop] * n] for n in counts]) is None


@pytest.fixture
def pipeline(traced, squeezenet, tmp_path):
    def run(name, seconds=8, **options):
        builtin_models.write("squeezenet", classifier := tmp_path / "classifier.xml")
        program = [sys.executable, PROGRAMS / "pipelines.py", name, squeezenet, classifier, seconds]
        return traced(*program, **options)

    return run


@pytest.mark.alone
@pytest.mark.parametrize(
    ("name", "calls_per_frame"),
    [
        ("batch", pytest.approx([1 / 3])),
        ("tiles", pytest.approx([4])),
        ("threads", pytest.approx([1])),
        ("processes", pytest.approx([1])),
        # The timed part may begin or end between a frame's two calls.
        ("cut_from_one_file", pytest.approx([1, 1], rel=0.02)),
    ],
)
def test_the_fps_is_the_programs_own_count(pipeline, name, calls_per_frame):
    seen = pipeline(name)
    assert seen.trace["fps"] == pytest.approx(own_count(seen.done.stderr)[0], rel=0.05)
    assert [model["calls_per_frame"] for model in seen.trace["models"]] == calls_per_frame


@pytest.mark.alone
def test_a_classifier_on_each_crop_makes_no_frames_and_any_model_is_diagnosed(pipeline):
    seen = pipeline("crops", flags=["--diagnose", "--only", "outputs", "--model", "squeezenet"])
    fps, crops = own_count(seen.done.stderr)
    classifier, detector = seen.trace["models"]
    assert seen.trace["fps"] == pytest.approx(fps, rel=0.05)
    assert classifier["calls_per_frame"] == pytest.approx(crops, rel=0.05)
    assert (detector["calls_per_frame"], seen.trace["diagnosed_model"]) == (1, 1)
    assert seen.report["runs"][0]["model"]["inputs"][0]["shape"] == "[1,3,320,320]"
    assert seen.trace["outcome"] != "clear"
    spots = {spot["where"].split()[-1]: spot["before"] for spot in seen.trace["hot_spots"]}
    assert spots["decoded"] == 1


def test_calls_past_the_limit_on_models_are_credited_to_none_of_the_others(traced, tiny):
    busiest, *others = traced(*HABITS, "many_models", tiny, 500).trace["models"]
    assert (busiest["name"], busiest["is_the_rest"]) == ("other models", True)
    assert {(model["calls"], model["compiles"]) for model in others} == {(1, 1)}


def test_the_timeline_has_a_colour_for_each_model_and_the_programs_line_between():
    spans = Spans(("call",) * 2, (1.0, 1.03), (1.01, 1.04), (7, 7), (0, 1), (0.0, 0.02))
    pair = tuple(TracedModel(name, "CPU", fps=25) for name in ("find.xml", "name.xml"))
    trace = Trace(models=pair, fps=25, spans=spans, hot_spots=(HotSpot("app.py:9 crop", 0.5, 1),))
    bars = bars_of(trace)
    assert [bar.name for bar in bars] == ["find.xml", "app.py:9 crop", "name.xml"]
    assert len({bar.hue for bar in bars}) == 3
