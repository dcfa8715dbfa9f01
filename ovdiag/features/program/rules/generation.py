"""Does a program's text generation keep its speed, and are its weights small?"""

import statistics
from collections.abc import Sequence
from functools import partial

from ovdiag.features.program.rules.traced import Traced
from ovdiag.features.program.words import name_of
from ovdiag.records.finding import NO_ACTION, NOTE, OK, PANELS, PROBLEM, Chart, Finding, Point
from ovdiag.records.language import Answer, Generation
from ovdiag.records.run import FLOAT_TYPES
from ovdiag.records.traced_model import TracedModel
from ovdiag.settings import changes as keys
from ovdiag.views.comparisons import arrow
from ovdiag.views.figures import MIB, count, duration, number, sentences, size, tokens_per_s

CHECK = "app-generation"
_finding = partial(Finding, CHECK)
# With fewer answers, early and late cannot be told from luck.
_LEAST_ANSWERS = 4
# Copying this much in and out takes about a millisecond.
_LARGE_PAST_BYTES = 4 * MIB
_SLOWER_TOKENS, _LATER_FIRST_TOKEN = 1.2, 1.5


def has_wide_weights(model: TracedModel) -> bool:
    return model.weight_type in FLOAT_TYPES and not model.replacement


def judge_generation(case: Traced) -> list[Finding]:
    trace = case.trace
    wide = [model for model in trace.models if model.is_notable and has_wide_weights(model)]
    # A diagnosis has measured them.
    wide = [model for model in wide if model.outcome is None or not trace.is_diagnosed]
    text = trace.generation
    trend = [_over_time(text)] if text and text.answers and text.tokens_per_s else []
    stateless = [model for model in trace.models if model.generation and model.passes_its_past]
    return [*map(_no_state, stateless), *trend, *(_weights(model, case) for model in wide)]


def _no_state(model: TracedModel) -> Finding:
    moved = f"A call gives back up to {size(model.output_bytes)}." if model.output_bytes else ""
    return _finding(
        PROBLEM if (model.output_bytes or 0) >= _LARGE_PAST_BYTES else NOTE,
        f"{name_of(model)} has no state, so its key-value cache is copied for every token.",
        sentences("Its past keys and values are inputs and outputs.", moved),
        "Export it as a stateful model, as optimum-cli export openvino does by default. "
        "That needs a new export, so it was not tried.",
        # The copies inside each call cannot be timed apart. It is the first thing to change.
        cost=1.0,
    )


def _weights(model: TracedModel, case: Traced) -> Finding:
    return _finding(
        NOTE,
        f"{name_of(model)} has {model.weight_type} weights, and each token reads them all.",
        "int8 weights are half as large as f16 ones, and int4 weights about a third.",
        "Diagnose the model to measure smaller weights, and what they do to its answers.",
        changes=case.for_model(model, {keys.WEIGHTS: keys.INT8}),
    )


def _medians(answers: Sequence[Answer]) -> tuple[float, float, float]:
    rows = ((each.prompt_tokens, each.first_token_ms, each.tokens_per_s or 0) for each in answers)
    prompt_tokens, first_ms, speed = map(statistics.median, zip(*rows, strict=True))
    return prompt_tokens, first_ms, speed


def _over_time(found: Generation) -> Finding:
    # The first answer is the warm-up.
    answers = [each for each in found.answers[1:] if each.tokens_per_s]
    if len(answers) < _LEAST_ANSWERS:
        evidence = f"It gave {count(len(found.answers), 'answer')}, and the first is its warm-up."
        title = "Whether its speed changes from answer to answer is not known yet."
        return _finding(NOTE, title, evidence, "Trace it for more answers.")
    third = max(2, len(answers) // 3)
    early, late = _medians(answers[:third]), _medians(answers[-third:])
    evidence = sentences(
        "From its early answers to its latest:",
        f"generation {arrow(tokens_per_s(early[2]), tokens_per_s(late[2]))},",
        f"first token {arrow(duration(early[1]), duration(late[1]))},",
        f"prompts of {number(early[0], 1)} → {number(late[0], 1)} tokens.",
    )
    finding = partial(_finding, charts=(_chart(answers),))
    is_slower = early[2] >= _SLOWER_TOKENS * late[2]
    if not (is_slower or late[1] >= _LATER_FIRST_TOKEN * early[1]):
        return finding(OK, "Its answers get no slower as it goes on.", evidence, NO_ACTION)
    title = "Its tokens get slower" if is_slower else "Its first token comes later"
    action = "A longer text takes longer. If this is one chat, drop or shorten its early turns."
    return finding(NOTE, f"{title} as it goes on.", evidence, action)


def _chart(answers: Sequence[Answer]) -> Chart:
    points = (
        Point(value or 0, name, place)
        for place, each in enumerate(answers, 1)
        for name, value in (
            ("First token, ms", each.first_token_ms),
            ("Generation, tokens/s", each.tokens_per_s),
            ("Prompt, tokens", each.prompt_tokens),
        )
    )
    return Chart("From answer to answer", PANELS, "", tuple(points), "answer")
