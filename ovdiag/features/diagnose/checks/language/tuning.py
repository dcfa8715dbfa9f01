"""Do a language model's threads, hint and precisions suit the device?"""

from collections.abc import Callable
from dataclasses import dataclass, field

from ovdiag.features.diagnose import changes
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.gain import Gain, gain_of
from ovdiag.measuring.evidence import TrialsByName
from ovdiag.measuring.lab import Lab
from ovdiag.records.comparison import FIRST_TOKEN, SLOWER, TOKENS
from ovdiag.records.finding import NOTE, OK, SPEED, TRADE, Finding
from ovdiag.records.machine import Machine
from ovdiag.records.run import Run
from ovdiag.settings import Settings
from ovdiag.views.advice import steps
from ovdiag.views.figures import sentence, sentences

_WHAT = {TOKENS: "later tokens", FIRST_TOKEN: "first token"}


@dataclass(frozen=True)
class Tried:
    trials: TrialsByName = field(default_factory=dict)


def _change(gain: Gain) -> str:
    return steps(gain.before.settings, gain.after.settings)


def _judge(found: Tried, case: Case, subject: str) -> list[Finding]:
    # A device may refuse a value, or silently use its own.
    usable = [trial for trial in found.trials.values() if not case.refusal(trial)]
    gains = [gain for gain in case.gains(usable) if changes.took_effect(gain.before, gain.after)]
    if best := next((gain for gain in gains if gain.is_advisable), None):
        evidence = f"If you {_change(best)}, it is {best.effect}."
        title, action = f"Its {subject} slow it down.", sentence(_change(best))
        return [case.finding_with_fix(best.status, title, evidence, action, best, SPEED)]
    notes = [note for gain in gains if (note := _note(case, gain))]
    evidence = sentences(*(f"If you {_change(gain)}, it is {gain.effect}." for gain in gains))
    title = f"Its {subject} suit {case.device}."
    return notes or [case.finding(OK, title, evidence or "The device offers no other.")]


def _note(case: Case, gain: Gain) -> Finding | None:
    """Tells of a change that is faster at a price, that helps the other figure, or is unclear."""
    if gain.is_faster:
        title = f"It is faster if you {_change(gain)}, but its answers change."
        action = "Check its answers on your own prompts before you switch."
        return case.finding(NOTE, title, f"It is {gain.effect}. {gain.outputs}", action, gain)
    metric = TOKENS if case.goal == FIRST_TOKEN else FIRST_TOKEN
    other = gain_of(case.report, gain.index, metric)
    if not (other.is_advisable and gain.estimate.verdict != SLOWER):
        return case.open_question(f"With {gain.after.label}, it", gain)
    title = f"The {_WHAT[metric]} would come sooner if you {_change(gain)}."
    evidence = f"That is {other.effect}. For the {_WHAT[case.goal]} it is {gain.effect}."
    return case.finding_with_fix(NOTE, title, evidence, sentence(_change(gain)), other, TRADE)


def _check(
    check: str, subject: str, candidates: Callable[[Run, Machine], list[Settings]]
) -> Check[Tried]:
    def measure(lab: Lab) -> Tried:
        named = {str(place): each for place, each in enumerate(candidates(lab.start, lab.machine))}
        return Tried(lab.trials.against_base(named, lab.goal, is_rough=True))

    return Check(check, Tried, measure, lambda f, case: _judge(f, case, subject), compares=True)


THREADS = _check("threads", "threads and hint", changes.other_threads)
PRECISION = _check("precision", "precisions", changes.language_precisions)
