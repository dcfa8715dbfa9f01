"""Does a saved model agree with the original as `ovdiag optimize` says, on other pictures?

The counting here uses nothing of ovdiag's: only OpenCV, and each model's own preprocessing.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import openvino as ov

from tests.benchmarks.common import own_home, report_of

MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
LEAST_SCORE, SAME_OBJECT, SAME_BOX = 0.25, 0.7, 0.5


def as_in_timm(picture, side):
    """The shorter side becomes a little more than `side`, and the middle is kept."""
    ratio = side / 0.95 / min(picture.shape[:2])
    picture = cv2.resize(picture, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_AREA)
    top, left = ((length - side) // 2 for length in picture.shape[:2])
    return picture[top : top + side, left : left + side]


def as_in_ultralytics(picture, side):
    ratio = side / max(picture.shape[:2])
    picture = cv2.resize(picture, None, fx=ratio, fy=ratio)
    down, across = (side - length for length in picture.shape[:2])
    borders = (down // 2, down - down // 2, across // 2, across - across // 2)
    return cv2.copyMakeBorder(picture, *borders, cv2.BORDER_CONSTANT, value=(114, 114, 114))


def outputs_of(path, kind, usual_side, files):
    """Yields each picture's output, with the side of the model's input."""
    compiled = ov.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    shape, takes_u8 = compiled.input().partial_shape, compiled.input().element_type == ov.Type.u8
    side = shape[2].get_length() if shape[2].is_static else usual_side
    for file in files:
        picture = (as_in_timm if kind == "classifier" else as_in_ultralytics)(
            cv2.imread(file), side
        )
        if not takes_u8:
            picture = np.float32(picture[..., ::-1]) / 255
            picture = (picture - MEAN) / DEVIATION if kind == "classifier" else picture
            picture = picture.transpose(2, 0, 1)
        yield compiled(picture[None])[0][0], side


def detections(output, side):
    boxes, scores, classes = output[:4].T / side, output[4:].max(0), output[4:].argmax(0)
    boxes[:, :2] -= boxes[:, 2:] / 2
    kept = cv2.dnn.NMSBoxesBatched(1000 * boxes, scores, classes, LEAST_SCORE, SAME_OBJECT)
    return [(classes[index], boxes[index]) for index in kept]


def overlap(one, other):
    sides = np.minimum(one[:2] + one[2:], other[:2] + other[2:]) - np.maximum(one[:2], other[:2])
    shared = sides.clip(0).prod()
    return shared / (one[2:].prod() + other[2:].prod() - shared)


def count(kind, side, original, saved, files):
    """Returns how many of the original's answers the saved model gives, and how many there are."""
    same = total = 0
    sides = (outputs_of(path, kind, side, files) for path in (original, saved))
    for ours, theirs in zip(*sides, strict=True):
        if kind == "classifier":
            same, total = same + (ours[0].argmax() == theirs[0].argmax()), total + 1
            continue
        found = detections(*theirs)
        for label, box in detections(*ours):
            same += any(label == other and overlap(box, at) >= SAME_BOX for other, at in found)
            total += 1
    return same, total


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("classifier", "detector"), help="of timm, or a YOLOv8")
    parser.add_argument("model")
    parser.add_argument("side", type=int, help="of the model's input")
    parser.add_argument("given", help="the folder of pictures that ovdiag gets")
    parser.add_argument("other", type=Path, help="a folder of other pictures")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for ovdiag optimize")
    asked = parser.parse_args()
    with own_home() as home:
        saved = home / "saved.xml"
        words = ("--input", asked.given, "--save-model", saved, *asked.flags)
        plan = report_of("optimize", asked.model, *words)["plan"]
        if not (saved.exists() and plan["agreement"]):
            raise SystemExit(
                f"No model that trades accuracy was saved. The plan: {plan['options']}"
            )
        files = sorted(map(str, asked.other.iterdir()))
        same, total = count(asked.kind, asked.side, asked.model, saved, files)
    said = plan["agreement"]
    print(
        f"{', '.join(plan['options'])}: {plan['speedup']:.2f} times as fast. "
        f"ovdiag said {said['same']} of {said['of']} ({said['same'] / said['of']:.1%}). "
        f"On {len(files)} other pictures it is {same} of {total} ({same / total:.1%})."
    )


if __name__ == "__main__":
    main()
