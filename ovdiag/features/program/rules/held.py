"""Does a program hold memory that it does not need, although that does not grow?"""

import itertools
import math
import statistics
from collections.abc import Sequence

from ovdiag.features.program.rules import advice as ways
from ovdiag.features.program.words import at, name_of
from ovdiag.records.finding import PROBLEM, WARNING, Finding
from ovdiag.records.trace import COMPILE, Mark, Trace
from ovdiag.records.traced_model import TracedModel, sizes_of
from ovdiag.views.figures import MIB, sentences, size

_CHECK = "app-memory"
_NOTABLE_BYTES, _GRAVE_BYTES = 64 * MIB, 256 * MIB
# Speculative decoding needs the scores of a few places.
_MANY_PLACES = 32


def judge_held_memory(trace: Trace) -> list[Finding]:
    found = [_copies(trace, place) for place in range(len(trace.models))]
    return [*filter(None, [*found, *map(_all_logits, trace.models)])]


def _finding(wasted_bytes: float, title: str, evidence: str, advice: ways.Advice) -> Finding | None:
    if wasted_bytes < _NOTABLE_BYTES:
        return None
    return Finding(
        _CHECK,
        PROBLEM if wasted_bytes >= _GRAVE_BYTES else WARNING,
        title,
        evidence,
        advice.action,
        figures={"wasted_bytes": wasted_bytes},
        example=advice.example,
    )


def _copies(trace: Trace, place: int) -> Finding | None:
    """Judges one file that a process compiles several times at its start, and keeps."""
    model, marks = trace.models[place], [mark for mark in trace.marks if mark.model == place]
    # Without a file, two models of one name may have different weights.
    if not (model.digest and model.calls and marks) or trace.step(COMPILE).repeats:
        return None
    own = [mark for mark in marks if mark.pid == marks[0].pid]
    copies = max(itertools.accumulate(1 if mark.kind == COMPILE else -1 for mark in own))
    each_bytes = _bytes_of_a_copy(own) if copies > 1 else 0
    wasted_bytes = (copies - 1) * each_bytes
    title = (
        f"It keeps {copies} compiled models of {name_of(model)}, "
        f"and all but the first take {size(wasted_bytes)}."
    )
    evidence = sentences(
        f"Each takes about {size(each_bytes)} of heap, and all have the same settings.",
        model.compiled_at and f"They are compiled{at(model.compiled_at)}.",
    )
    action, example = ways.advice(ways.COMPILE_ONCE, model)
    if not model.is_compiled_from_path:
        # Changes to a model that the program has read cannot be seen.
        action = f"If its code changes each one differently, all are needed. Otherwise: {action}"
    return _finding(wasted_bytes, title, evidence, ways.Advice(action, example))


def _bytes_of_a_copy(marks: Sequence[Mark]) -> float:
    """Returns what a release gives back, or else what lies between two compiles."""
    heaps = [(mark.kind == COMPILE, mark.heap_bytes) for mark in marks if mark.heap_bytes]
    freed = [a - b for a, b in itertools.pairwise(heap for is_new, heap in heaps if not is_new)]
    # The first compile also loads the plugin.
    taken = [b - a for a, b in itertools.pairwise(heap for is_new, heap in heaps if is_new)][1:]
    medians = (statistics.median_low(steps) for steps in (freed, taken) if steps)
    return next((median for median in medians if median >= MIB), 0)


def _all_logits(model: TracedModel) -> Finding | None:
    """Judges a language model that scores every place of a prompt."""
    sizes = [each or 0 for each in sizes_of(model.largest_output)]
    # One that writes no tokens is scoring a text, and needs every place.
    is_writing = model.generation and model.generation.tokens_per_s
    # The past that a model without state gives back has four axes.
    if not (is_writing and len(sizes) == 3 and sizes[1] > _MANY_PLACES):
        return None
    logits_bytes = min(model.output_bytes or 0, 4 * math.prod(sizes))
    return _finding(
        logits_bytes,
        f"{name_of(model)} scores every place of a prompt, which takes {size(logits_bytes)}.",
        f"Its output was {model.largest_output}. Writing text needs only the last place.",
        ways.Advice(
            "Cut the hidden states to the last place before the model's last MatMul. "
            "GenAI's LLMPipeline does that by itself."
        ),
    )
