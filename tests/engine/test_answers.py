"""Classes, boxes and masks are read from each usual layout, and counted against the original."""

from types import SimpleNamespace

import numpy as np
import pytest

from ovdiag.engine.answers.matching import agreement
from ovdiag.engine.answers.reading import reader_for
from ovdiag.records.agreement import Agreement, keeps_answers, proves_same_answers, shows_no_fault
from ovdiag.views.answers import agreement_phrase, crowd_alert, why_unproven

SIZE, CLASSES, PLACES = (320, 320), 3, 300
NOTHING_STATED = SimpleNamespace(labels=[], least_score=None, is_classifier=False)
# Left, top, right and bottom in pixels, the score, and the class.
FACE, CAR = (40, 40, 100, 120, 0.9, 1), (200, 150, 300, 220, 0.8, 2)


def grid(found, has_objectness=False):
    """Each detection fills two places, as neighbouring cells of a real model do."""
    rows = np.zeros((PLACES, 4 + has_objectness + CLASSES), np.float32)
    rows[:, :4], rows[:, 4 + has_objectness] = (160, 160, 8, 8), 0.7 if has_objectness else 0.01
    for place, (left, top, right, bottom, score, label) in enumerate([*found, *found]):
        scores = [score * (label == each) for each in range(CLASSES)]
        box = ((left + right) / 2 + place, (top + bottom) / 2, right - left, bottom - top)
        rows[place] = (*box, *([1] if has_objectness else []), *scores)
    return rows[None]


def listed(found, count=100):
    rows = np.zeros((count, 6), np.float32)
    rows[: len(found)] = np.reshape(found, (-1, 6))
    return rows


def ssd(found):
    rows = listed(found)
    image = np.where(np.arange(len(rows)) < len(found), 0, -1)
    return np.float32(np.column_stack([image, rows[:, 5], rows[:, 4], rows[:, :4] / 320]))[
        None, None
    ]


LAYOUTS = {
    "YOLOv8": lambda found: [grid(found).transpose(0, 2, 1)],
    "YOLOv5": lambda found: [grid(found, has_objectness=True)],
    "YOLOv10": lambda found: [listed(found, 300)[None]],
    "SSD": lambda found: [ssd(found)],
    "boxes and labels": lambda found: [
        listed(found)[None, :, :5],
        np.int64(listed(found)[None, :, 5]),
    ],
    "TensorFlow's SSD": lambda found: [
        listed(found)[None, :, :4] / 320,
        listed(found)[None, :, 5],
        listed(found)[None, :, 4],
        np.float32([len(found)]),
    ],
}


def reader_of(outputs, name=""):
    return reader_for(outputs, [name] * len(outputs), SIZE, 1, NOTHING_STATED)


def counted(original, changed):
    reader = reader_of(original[0])
    return agreement(
        reader, *([reader.read(each, SIZE) for each in side] for side in (original, changed))
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_are_matched_by_place_and_class(layout):
    moved, renamed = (44, 42, 104, 122, 0.6, 1), (*CAR[:5], 0)
    original = [LAYOUTS[layout](each) for each in ([FACE, CAR], [FACE], [], [CAR])]
    changed = [LAYOUTS[layout](each) for each in ([moved, CAR], [], [FACE], [renamed])]
    found = counted(original, changed)
    assert agreement_phrase(found) == "finds 2 of 4 boxes, and adds 2"
    assert (found.frames, found.telling_frames, found.covers_all) == (4, 3, True)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_empty_frames_prove_nothing(layout):
    frames = [LAYOUTS[layout]([FACE]), *[LAYOUTS[layout]([])] * 199]
    found = counted(frames, frames)
    assert not proves_same_answers(found, 0.0)
    assert why_unproven(found).startswith("The original finds something in only 1 of the 200")


def test_a_rare_class_that_is_lost_is_not_hidden_by_a_common_one():
    layout = LAYOUTS["YOLOv8"]
    original = [layout([CAR, FACE] if number < 6 else [CAR]) for number in range(200)]
    found = counted(original, [layout([CAR])] * 200)
    assert (found.same, found.of, found.lost_class, found.is_proven) == (200, 206, 1, False)


def logits(label):
    return [np.float32([[8 if each == label else -1 for each in range(10)]])]


def test_classes_are_counted():
    found = counted(
        [logits(n % 10) for n in range(98)], [logits(n % 10 * (n >= 7)) for n in range(98)]
    )
    assert agreement_phrase(found) == "gives the same class for 92 of 98 pictures"
    assert found.falls_short


def test_pictures_of_one_class_prove_nothing():
    assert not counted([logits(3)] * 200, [logits(3)] * 200).is_proven


def mask(width, planes):
    labels = np.zeros((80, 80), int)
    labels[20:60, :width] = 1
    if planes == 1:
        return [np.float32(labels)[None, None]]
    return [np.float32(np.eye(planes)[labels].transpose(2, 0, 1) * 9 - 4)[None]]


@pytest.mark.parametrize("planes", [1, 4])
def test_masks_overlap_apart_from_their_background(planes):
    found = counted([mask(40, planes)], [mask(30, planes)])
    assert agreement_phrase(found) == "gives masks that overlap by 75%"


@pytest.mark.parametrize(
    ("output", "name"),
    [
        (np.float32([[0.6, -0.8]]), ""),
        (np.float32([[3, -2, 1]]), "embedding"),
        (np.random.default_rng(0).random((1, 3, 320, 320), np.float32), ""),
        (np.random.default_rng(0).random((1, 1, 320, 320), np.float32) * 50, "depth"),
    ],
)
def test_other_outputs_have_no_answers(output, name):
    assert reader_of([output], name) is None


@pytest.mark.parametrize(
    ("same", "of", "added", "is_proven"),
    [
        (95, 100, 0, True),
        (94, 100, 0, False),
        (100, 100, 6, False),
        (20, 20, 0, False),
        (29, 30, 0, False),
    ],
)
def test_a_proof_needs_95_percent_of_enough_answers(same, of, added, is_proven):
    assert Agreement(same, of, "boxes", added, of, of).is_proven is is_proven


def test_a_small_difference_neither_proves_a_trade_nor_excuses_lost_boxes():
    assert not proves_same_answers(None, 0.022)
    assert keeps_answers(None, 0.022)
    assert not keeps_answers(Agreement(0, 40, "boxes", 0, 40, 40), 0.022)


@pytest.mark.parametrize(
    ("same", "of", "passes"), [(56, 60, True), (50, 60, False), (560, 600, False)]
)
def test_a_few_flips_among_few_pictures_are_no_fault_of_the_users_settings(same, of, passes):
    found = Agreement(same, of, frames=of, telling_frames=of)
    assert shows_no_fault(found, 0.02) == passes
    assert not found.is_surely_below(0.8)


def test_hundreds_of_boxes_a_frame_cast_doubt_on_the_pixels():
    assert "183 boxes a frame" in crowd_alert(Agreement(29_880, 30_100, "boxes", frames=164))
    assert not crowd_alert(Agreement(380, 384, "boxes", frames=164))
