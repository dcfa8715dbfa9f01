"""Are the results right? Against the CPU at f32."""

from collections.abc import Sequence
from dataclasses import replace

from ovdiag.diagnosis.thresholds import ROUNDING_DIFFERENCE
from ovdiag.measuring.lab import Lab
from ovdiag.records.outputs import FrameOutputs, output_difference

_FRAMES = 3


def seconds(lab: Lab) -> float:
    return lab.pace.engine_s + 3 * _FRAMES * lab.pace.call_s


def measure(lab: Lab) -> None:
    # Later frames would differ for good reasons: none is fed, or state is spread over requests.
    stateful = bool(lab.start.model and lab.start.model.stateful)
    frames = 1 if stateful or lab.settings.feed == "none" else _FRAMES
    exact = replace(
        lab.plain_settings, device="CPU", precision="f32", feed="copy", threads=None, properties={}
    )
    reference = lab.alone("reference", exact)
    expected = reference.outputs(frames)
    figures = lab.evidence.figures
    figures["self_difference"] = output_difference(expected, reference.outputs(frames))
    reference.close()
    lab.base.make_ready()
    found = lab.base.outputs(frames)
    difference = output_difference(expected, found)
    figures.update(
        difference=difference,
        frames=len(found),
        non_finite=_non_finite(found),
        reference_non_finite=_non_finite(expected),
    )
    if difference > ROUNDING_DIFFERENCE and lab.start.effective.precision != "f32":
        with lab.optional():
            widened = lab.alone("f32", replace(lab.settings, precision="f32"))
            figures["f32_difference"] = output_difference(expected, widened.outputs(frames))
            lab.alternate(lab.base, {"f32": widened}, lab.goal)


def _non_finite(frames: Sequence[FrameOutputs]) -> int:
    return sum(output.non_finite for frame in frames for output in frame.outputs)
