"""Would smaller weights make a language model faster? Each token reads them all."""

from dataclasses import dataclass, field, replace

from ovdiag.features.diagnose.changes import smaller_weights
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain
from ovdiag.measuring.evidence import TrialsByName, needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, WARNING, WEIGHTS, Finding
from ovdiag.records.thresholds import WORTH_A_PRICE
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import sentences, size
from ovdiag.views.language import NOT_CHECKED


@dataclass(frozen=True)
class SmallerWeights:
    trials: TrialsByName = field(default_factory=dict)


def measure(lab: Lab) -> SmallerWeights:
    kinds = smaller_weights(lab.start)
    candidates = {kind: replace(lab.settings, weights=kind) for kind in kinds}
    return SmallerWeights(lab.trials.against_base(candidates, lab.goal))


def judge(found: SmallerWeights, case: Case) -> list[Finding]:
    model = needed(case.start.model, "the model")
    token_bytes = needed(model.language, "the model's sizes").token_bytes
    reads = f"Each token reads {size(token_bytes)} of {model.weight_type} weights."
    if not smaller_weights(case.start):
        title = f"The weights are compressed already, to {model.weight_type}."
        if not (model.weight_type or "").endswith("8"):
            return [case.finding(OK, title, reads)]
        action = "int4 may be faster still, and was not tried. Open the f16 export to measure it."
        return [case.finding(NOTE, title, reads, action)]
    gains = needed(case.gains(found.trials.values()) or None, "the speed with smaller weights")
    faster = [gain for gain in gains if gain.is_faster]
    proven = [gain for gain in faster if gain.is_advisable and gain.comparison.agreement]
    # Without proof, the milder change leads.
    mildest = max(faster, key=lambda gain: gain.after.settings.weights == "int8", default=None)
    lead = next(iter(proven), mildest)
    return [
        _lead(case, gain, reads, bool(proven)) if gain is lead else _other(case, gain, reads)
        for gain in gains
    ]


def _quality(gain: Gain) -> str:
    return gain.outputs if gain.comparison.agreement else NOT_CHECKED


def _saving(gain: Gain) -> str:
    flags = f"--only {gain.after.settings.weights} --save-model FOLDER"
    return f"To save that model, use Changes, or ovdiag optimize with {flags}."


def _lead(case: Case, gain: Gain, reads: str, is_proven: bool) -> Finding:
    kind = gain.after.settings.weights
    own = needed(case.start.model, "the model").weight_type
    evidence = f"{reads} With {kind} weights it is {gain.effect}."
    if is_proven:
        title = f"Its {own} weights slow each token down."
        action = f"Compress the weights to {kind}. {_saving(gain)}"
        return case.finding_with_fix(gain.status, title, evidence, action, gain, SPEED)
    return case.finding(
        WARNING if gain.speedup >= WORTH_A_PRICE else NOTE,
        f"Its {own} weights slow each token down: {kind} weights are "
        f"{speed_change(gain.speedup)}, at some cost in quality.",
        sentences(evidence, _quality(gain), gain.costs),
        f"Check its answers on your own prompts before you switch. {_saving(gain)}",
        gain,
        cost=gain.loss,
        fix=case.fix(TRADE, gain.after, weights=kind),
    )


def _other(case: Case, gain: Gain, reads: str) -> Finding:
    kind = gain.after.settings.weights
    evidence = sentences(f"With {kind} weights it is {gain.effect}.", _quality(gain))
    if gain.is_faster:
        price = "" if gain.is_advisable else ", at some cost in quality"
        title = f"{kind} weights are {speed_change(gain.speedup)}{price}."
        action = f"Check its answers on your own prompts before you take that. {_saving(gain)}"
        return case.finding(NOTE, title, sentences(evidence, gain.costs), action, gain)
    title = f"With {kind} weights it is no faster."
    doubt = case.open_question(f"With {kind} weights it", gain)
    return doubt or case.finding(NOTE, title, sentences(reads, evidence), gain=gain)


CHECK = Check(WEIGHTS, SmallerWeights, measure, judge, compares=True)
