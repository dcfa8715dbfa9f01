"""What the tries show. Each piece of advice says what its try gave, or that it had none."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ovdiag.features.program import try_words
from ovdiag.features.program.frame import model_shares
from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.rules import gains
from ovdiag.features.program.rules.edits import edit_for
from ovdiag.features.program.rules.gains import lead_try
from ovdiag.features.program.rules.promising import ASYNC
from ovdiag.features.program.rules.traced import Traced, is_on_cpu
from ovdiag.features.program.words import name_of
from ovdiag.records.comparison import THROUGHPUT, TOKENS
from ovdiag.records.finding import FAILED, NOTE, OK, PROBLEM, SKIPPED, UNCLEAR, WARNING, Finding
from ovdiag.records.metrics import WHOLE_RUN
from ovdiag.records.thresholds import PROBLEM_LOSS, WORTH_SAVING, WORTHWHILE_SPEEDUP
from ovdiag.records.traced_model import TracedModel
from ovdiag.records.tries import Try
from ovdiag.views.comparisons import speed_change
from ovdiag.views.figures import sentences

CHECK = "app-fix"
_finding = partial(Finding, CHECK)
_LEAVE_IT = "Leave it as it is."
_NEW_CODE = "That needs new code, so it was not tried."
_OF_CODE = ("app-outside", "app-compile", "app-requests")
# Beyond this the bound would say nothing.
_MOST_SAVING = 0.99
_OVERLAPPING_CALLS = 1.5


def judge_tries(case: Traced, habits: Sequence[Finding]) -> list[Finding]:
    """Returns a finding for each try that neither the fix nor a habit's finding speaks for."""
    trace, lead = case.trace, lead_try(case.trace)
    told = [finding.changes for finding in habits if finding.status != OK]

    def is_told(tried: Try) -> bool:
        """The fix also speaks for its parts, and for a larger one that gained no more."""
        own, fix = tried.changes.items(), lead.changes.items() if lead else {}.items()
        is_larger = bool(lead and own > fix and gains.is_advisable(lead) and not tried.is_asked)
        return tried.changes in told or own < fix or is_larger

    shown = [each for each in trace.tries if each is lead or not is_told(each)]
    return [_of_try(each, case) for each in shown if each.has_result] + _needing_code(case)


def _of_try(tried: Try, case: Traced) -> Finding:
    trace, title = case.trace, try_words.result_sentence(tried, case.trace)
    figures = try_words.figures_sentence(tried, trace)
    finding = partial(
        _finding,
        figures={"speedup": tried.speedup, "low": tried.low, "high": tried.high},
        detail=try_words.method_sentence(tried),
        changes=tried.changes,
    )
    if tried.speedup is None or tried.failure:
        if not tried.is_final:
            return finding(NOTE, title, figures, _LEAVE_IT)
        reason = FAILED if tried.failure else UNCLEAR
        return finding(SKIPPED, title, figures, _LEAVE_IT, reason=reason)
    if gains.is_cut_short(tried):
        return finding(SKIPPED, title, figures, "Let it finish.", reason=UNCLEAR)
    if not gains.helps(tried):
        alone = tried.alone_speedup or 0
        of_model = f"The model alone is {speed_change(alone)}." * (alone >= WORTHWHILE_SPEEDUP)
        return finding(NOTE, title, sentences(of_model, figures), _without_gain(tried))
    action, example = edit_for(tried, trace)
    evidence = sentences(try_words.answers_sentence(tried, trace), figures)
    if not (gains.is_advisable(tried) and tried.is_final):
        return finding(
            NOTE,
            f"{title} {_price(tried)}",
            evidence,
            f"If that will do: {action}",
            example=example,
        )
    loss = 1 - 1 / tried.speedup
    is_grave = tried.goal in (THROUGHPUT, TOKENS, WHOLE_RUN) and loss >= PROBLEM_LOSS
    status = PROBLEM if is_grave and (tried.low or 0) >= WORTHWHILE_SPEEDUP else WARNING
    return finding(status, title, evidence, action, cost=loss, example=example)


def _without_gain(tried: Try) -> str:
    if gains.is_ruled_out(tried):
        return _LEAVE_IT
    how = "Try again on a quieter box." if tried.is_final else "--try measures it in full."
    return f"It may still be up to {speed_change(tried.high or 1)}. {how}"


def _price(tried: Try) -> str:
    if gains.costs_latency(tried):
        return "Each answer takes longer."
    if tried.keeps_answers:
        return "That was not confirmed."
    has_changed = any(
        each.agreement.falls_short if each.agreement else each.difference is not None
        for each in tried.answers
        if not each.are_kept
    )
    return "It changes the answers." if has_changed else "Its answers are not proven to stay."


def _at_most(saving: float, case: Traced) -> str:
    if case.is_paced:
        return "The program keeps up, so it would gain no frames."
    if saving > _MOST_SAVING:
        return ""
    return f"It could make the program {speed_change(1 / (1 - saving))} at most."


def _needing_code(case: Traced) -> list[Finding]:
    # One file may be compiled for several sizes. The busiest comes first.
    busiest = {name_of(each): each for each in reversed(case.trace.models) if each.gains_alone}
    return [
        _not_tried(change, model, case)
        for model in reversed(busiest.values())
        for change in model.gains_alone
        # Workers that call at the same time already do what async requests would.
        if change != ASYNC or (model.in_flight or 0) < _OVERLAPPING_CALLS
    ]


def _not_tried(change: str, model: TracedModel, case: Traced) -> Finding:
    """Turns what a model gains alone into the most that the program could."""
    speedup, share = model.gains_alone[change], model_shares(case.trace).get(name_of(model), 0)
    saving = share * (1 - 1 / max(1.0, speedup))
    if change == ASYNC:
        # Its own code could then run beside the model. On a CPU, that takes one of the cores.
        free = 1 - 1 / (case.program.allowed_cores or math.inf) if is_on_cpu(model) else 1
        saving += min(share - saving, free * case.own_share)
    name = "Async requests" if change == ASYNC else "Zero-copy"
    alone = f"{name_of(model)} alone is {speed_change(speedup)} that way."
    finding = partial(_finding, NOTE, figures={"most_speedup": 1 / (1 - min(saving, _MOST_SAVING))})
    if saving < WORTH_SAVING or case.is_paced:
        title = f"{name} for {name_of(model)} would hardly speed the program up."
        return finding(title, sentences(alone, _NEW_CODE, _at_most(saving, case)), _LEAVE_IT)
    action, example = ways.advice(
        ways.AS_MANY_AS_WANTED if change == ASYNC else ways.SHARED_INPUTS, model
    )
    title = f"{name} for {name_of(model)} may help."
    return finding(
        title, sentences(alone, _NEW_CODE, _at_most(saving, case)), action, example=example
    )


def with_its_try(finding: Finding, case: Traced) -> Finding:
    """Adds to a habit's advice what it gave in the program, or that it was not tried."""
    trace, lead = case.trace, lead_try(case.trace)
    if finding.status == OK or finding.id == CHECK:
        return finding
    if not finding.changes:
        is_of_code = finding.id in _OF_CODE and finding.cost and finding.status != SKIPPED
        # A device that waits has its own bound, and may gain more from several calls at once.
        bound = "" if "inside_share" in finding.figures else _at_most(finding.cost, case)
        more = sentences(_NEW_CODE, bound) if is_of_code else ""
        return replace(finding, action=sentences(finding.action, more))
    if lead and gains.is_advisable(lead) and finding.changes.items() <= lead.changes.items():
        status = finding.status if finding.is_fault else WARNING
        action = "The fix that was tried in the program mends this."
        return replace(finding, status=status, action=action, example="", missing=None)
    tried = next((t for t in reversed(trace.tries) if t.changes == finding.changes), None)
    if tried is None:
        return replace(finding, action=f"{finding.action} That was not tried. --prove tries it.")
    if tried.speedup is None and not tried.failure:
        return replace(finding, action=f"{finding.action} Its try has not been timed.")
    result = try_words.result_sentence(tried, trace)
    if tried.failure:
        return replace(finding, action=sentences(finding.action, result, tried.failure))
    if gains.helps(tried):
        price = "" if tried.keeps_answers else try_words.answers_sentence(tried, trace)
        status = finding.status if tried.keeps_answers else NOTE
        return replace(finding, status=status, action=sentences(finding.action, result, price))
    if not gains.is_ruled_out(tried):
        more = "" if gains.is_cut_short(tried) else _without_gain(tried)
        return replace(finding, action=sentences(finding.action, result, more))
    return replace(finding, status=NOTE, action=result, example="", missing=None, cost=0.0)
