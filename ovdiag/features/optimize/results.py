"""Turns the result of a trial into the option or the plan that the report holds."""

from dataclasses import dataclass, replace

from ovdiag.errors import BAD_INPUT, NOT_COMPILED, MeasureError, OvdiagError
from ovdiag.features.diagnose.changes import memory_of, with_speed
from ovdiag.features.optimize.rules import Combination
from ovdiag.records import optimization as ids
from ovdiag.records.comparison import Comparison
from ovdiag.records.finding import FAILED, NOT_APPLICABLE, Gap
from ovdiag.records.optimization import Option, Plan
from ovdiag.records.protocol import Judgement
from ovdiag.records.run import Run
from ovdiag.settings import Settings

_FIXED_INSIDE = "The model has its input size built in. Export it again at a smaller size."
# These change only how frames get to the model, so the timed loop itself shows their outputs.
SAME_MODEL = {ids.REQUESTS, ids.ZERO_COPY, ids.DECODING}


@dataclass(frozen=True)
class Result:
    run: Run
    # None if it failed.
    comparison: Comparison | None
    failure: OvdiagError | None


def gap_of(option: Option, error: OvdiagError) -> Gap:
    if error.failure == BAD_INPUT and option.id == ids.INPUT_SIZE:
        return Gap(NOT_APPLICABLE, _FIXED_INSIDE)
    if error.failure == NOT_COMPILED:
        return Gap(NOT_APPLICABLE, f"{option.settings.device} cannot compile the model that way.")
    return Gap(FAILED, str(error))


def as_measured(option: Option, result: Result) -> Option:
    comparison, effective = result.comparison, result.run.effective
    if comparison is None:
        return replace(
            option, gap=gap_of(option, result.failure or MeasureError("Nothing was compared."))
        )
    asked = option.settings.precision
    if option.id == ids.PRECISION and asked and effective.precision != asked:
        return replace(
            option, gap=Gap(NOT_APPLICABLE, f"The device used {effective.precision} instead.")
        )
    if option.id in SAME_MODEL:
        option = replace(option, output_difference=comparison.output_difference)
    if result.run.is_language:
        judged = _of_text(comparison, option.settings)
        option = replace(option, output_difference=judged.difference, agreement=judged.agreement)
    return with_speed(option, result.run, comparison)


def _of_text(comparison: Comparison, settings: Settings) -> Judgement:
    """Made-up tokens say nothing of what other weights do to the answers."""
    if settings.weights and not comparison.agreement:
        return Judgement()
    return Judgement(comparison.output_difference, comparison.agreement)


def as_plan(
    combination: Combination, result: Result, judged: Judgement, target_fps: float | None
) -> Plan:
    if result.comparison is None:
        raise result.failure or MeasureError("Nothing was compared.")
    names = tuple(option.id for option in combination)
    judged = _of_text(result.comparison, result.run.settings) if result.run.is_language else judged
    speed, latency = result.comparison.throughput, result.comparison.latency
    difference = (
        result.comparison.output_difference if set(names) <= SAME_MODEL else judged.difference
    )
    return Plan(
        options=names,
        fps=speed.b_value,
        reaches_target=None if target_fps is None else (speed.b_value or 0) >= target_fps,
        fps_before=speed.a_value,
        speedup=speed.speedup,
        low=speed.low,
        high=speed.high,
        latency_ms=latency.b_value,
        latency_before_ms=latency.a_value,
        memory_bytes=memory_of(result.run),
        output_difference=difference,
        agreement=judged.agreement,
    )


def as_ticked(combination: Combination, fps: float, judged: Judgement) -> Plan:
    """Returns a plan that was not timed again. It has a speed only if it is a single change."""
    plan = Plan(
        tuple(option.id for option in combination),
        output_difference=judged.difference,
        agreement=judged.agreement,
        is_confirmed=False,
    )
    first, *others = combination
    if others or not first.speedup:
        return plan
    return replace(
        plan,
        fps=fps * first.speedup,
        fps_before=fps,
        speedup=first.speedup,
        low=first.low,
        high=first.high,
    )
