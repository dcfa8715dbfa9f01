"""Which changes a plan takes, given what each was measured to do."""

import math
from dataclasses import replace

import pytest

from ovdiag.features.optimize.rules import Attempt, Planner
from ovdiag.records.agreement import Agreement
from ovdiag.records.machine import Device, Machine
from ovdiag.records.optimization import Optimization, Option, Plan
from ovdiag.settings import Settings

OWN = Settings("m.onnx", "CPU")
MACHINE = Machine(devices=(Device("CPU"), Device("GPU", capabilities=("FP32", "FP16"))))


def finding(boxes):
    return Agreement(boxes, 200, "boxes", frames=200, telling_frames=200)


def option(name, speedup, difference, settings=OWN, size=(), boxes=None):
    """`boxes` is how many of the original's 200 it finds."""
    measured = Option(name, settings, size, speedup, verdict="faster" if speedup > 1 else "slower")
    return replace(measured, output_difference=difference, agreement=boxes and finding(boxes))


OPTIONS = [
    option("requests", 1.2, 0.0, replace(OWN, mode="async")),
    option("u8-input", 0.9, 0.0),
    option("int8", 1.5, 0.08, boxes=198),
    option("input-size", 1.4, None, size=(512, 512), boxes=180),
    option("input-size", 3.0, None, size=(320, 320), boxes=120),
]
ALL = tuple(each.id for each in OPTIONS)


def multiplied(combination):
    return math.prod(each.speedup for each in combination)


def planned(options=OPTIONS, really=multiplied, **asked):
    """The user's settings give 10 fps. Returns each option's id or size, and the plan."""
    asked = Optimization(OWN, **asked)
    planner = Planner(asked, options, MACHINE, 10.0)
    while (combination := planner.next_combination()) is not None:
        speedup, differences = really(combination), [o.output_difference for o in combination]
        lost = [200 - each.agreement.same for each in combination if each.agreement]
        plan = Plan(
            agreement=finding(200 - sum(lost)) if lost else None,
            fps=10 * speedup,
            reaches_target=asked.target_fps and 10 * speedup >= asked.target_fps,
            speedup=speedup,
            low=0.97 * speedup,
            output_difference=None if None in differences else sum(differences),
        )
        planner.attempts.append(Attempt(combination, plan))
    best = planner.best()
    return {each.size or each.id for each in best.combination} if best else set()


@pytest.mark.parametrize(
    ("target_fps", "only", "wanted"),
    [
        (None, (), {"requests", "int8"}),
        (9, (), set()),
        (11.5, (), {"requests"}),
        (17, (), {"requests", "int8"}),
        (1000, (), {"requests", "int8"}),
        (30, ALL, {"requests", (320, 320)}),
        (1000, ALL, {"requests", "int8", (320, 320)}),
    ],
)
def test_the_plan_is_the_least_harmful_that_reaches_the_target(target_fps, only, wanted):
    assert planned(target_fps=target_fps, only=only) == wanted


@pytest.mark.parametrize("target_fps", [None, 14])
@pytest.mark.parametrize(
    "agreement",
    [None, finding(189), Agreement(0, 0, "boxes", frames=200), Agreement(8, 8, frames=8)],
)
def test_a_trade_without_proof_stays_out_however_small_its_difference(agreement, target_fps):
    int8 = replace(option("int8", 1.5, 0.001), agreement=agreement)
    assert planned([int8], target_fps=target_fps) == set()


def test_a_plan_that_falls_short_in_its_test_gives_way_to_a_stronger_one():
    assert (320, 320) in planned(
        really=lambda each: 0.6 * multiplied(each), target_fps=17, only=ALL
    )


def test_an_option_that_is_named_goes_in_at_its_mildest_if_it_is_faster():
    assert planned(OPTIONS[1:], only=("u8-input", "int8", "input-size")) == {"int8", (512, 512)}


def test_changes_that_hurt_each_other_are_parted():
    options = [OPTIONS[0], option("static-shape", 1.6, 0.0)]
    assert planned(options, lambda each: multiplied(each) / len(each) ** 0.7) == {"static-shape"}


def test_small_losses_that_add_up_beyond_the_limit_are_not_advised():
    options = [option("int8", 2, 0.04, boxes=193), option("precision", 1.2, 0.03, boxes=194)]
    assert planned(options) == {"int8"}


def test_int8_is_not_taken_to_a_device_without_it():
    options = [
        option("device", 2, 0.01, replace(OWN, device="GPU")),
        option("int8", 1.5, 0.01, boxes=200),
    ]
    assert planned(options) == {"device"}
