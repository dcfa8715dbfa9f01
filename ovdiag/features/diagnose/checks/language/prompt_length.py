"""How long a prompt can this box take? Longer and longer ones run, until the next is too much."""

import bisect
from dataclasses import dataclass, replace

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.measuring.evidence import needed
from ovdiag.measuring.lab import Lab
from ovdiag.records.finding import NOTE, PANELS, Chart, Finding, Point
from ovdiag.records.language import PAGED, Language
from ovdiag.records.machine import Machine
from ovdiag.records.protocol import TimePrompt
from ovdiag.records.run import Run
from ovdiag.runner.session import Session
from ovdiag.views.figures import MIB, duration, number, sentences, size

_LENGTHS = (32, 128, *(2**power for power in range(9, 21)))
# Room for the tokens that are timed after each prompt.
_ANSWER_TOKENS = 16
# A prompt of twice the length takes up to this many times as long.
_NEXT_TIME_FACTOR, _PATIENCE_S = 3, 8.0
# A prompt that is quick runs twice, since the first call of a new length is slower.
_QUICK_MS = 1500
_USABLE_SHARE = 0.8
_CONTEXT, _MEMORY, _ALLOCATION, _UNKNOWN = "context", "memory", "allocation", "unknown"
_ENDS = {
    _MEMORY: "Then memory runs out.",
    _ALLOCATION: "Then a buffer outgrows the GPU's largest allocation.",
}


@dataclass(frozen=True)
class Lengths:
    prompt_tokens: tuple[float, ...] = ()
    first_token_ms: tuple[float, ...] = ()
    tokens_per_s: tuple[float, ...] = ()
    memory_bytes: tuple[float, ...] = ()
    # What was free beside the shortest prompt.
    room_bytes: float = 0.0


def _is_discrete(run: Run) -> bool:
    return run.effective.is_integrated is False


def _memory_bytes(session: Session) -> int:
    run = session.snapshot()
    if _is_discrete(run):
        return needed(run.summary.gpu_bytes, "the GPU's memory")
    return max(session.rss_bytes(), run.summary.rss_peak_bytes or 0) + run.hidden_bytes


def _facts(run: Run) -> Language:
    return needed(needed(run.model, "the model").language, "the model's sizes")


def _longest(found: Lengths, start: Run, machine: Machine) -> tuple[int, str]:
    """Estimates the longest prompt that fits, and names what ends it."""
    facts, last = _facts(start), found.prompt_tokens[-1]
    added = found.memory_bytes[-1] - found.memory_bytes[0]
    # Unless it is paged, attention keeps a score for each pair of tokens.
    power = 1 if start.effective.attention == PAGED else 2
    device = machine.device(start.effective.devices[0])
    allocation = device.properties.get("GPU_DEVICE_MAX_ALLOC_MEM_SIZE", "") if device else ""

    def limit(tokens: int) -> str:
        needs = max(added * (tokens / last) ** power, facts.least_bytes(tokens))
        if facts.most_tokens and tokens + _ANSWER_TOKENS > facts.most_tokens:
            return _CONTEXT
        if allocation.isdecimal() and power * facts.largest_tensor_bytes(tokens) > int(allocation):
            return _ALLOCATION
        return _MEMORY if needs > _USABLE_SHARE * found.room_bytes else ""

    too_many = bisect.bisect(
        range(_LENGTHS[-1]), False, int(last) + 1, key=lambda n: limit(n) != ""
    )
    return too_many - 1, limit(too_many) or _UNKNOWN


def measure(lab: Lab) -> Lengths:
    shortest = replace(lab.settings, prompt_tokens=_LENGTHS[0], new_tokens=_ANSWER_TOKENS)
    session, found = lab.engines.load_alone(shortest, "longer prompts"), Lengths()
    session.infer_once()
    most = (_facts(lab.start).most_tokens or _LENGTHS[-1]) - _ANSWER_TOKENS
    for tokens in dict.fromkeys(min(most, each) for each in _LENGTHS):
        if found.prompt_tokens:
            growth = _NEXT_TIME_FACTOR * tokens / found.prompt_tokens[-1] / 2
            next_s = growth * found.first_token_ms[-1] / 1000
            is_late = len(found.prompt_tokens) > 2 and next_s > max(_PATIENCE_S, lab.budget.left_s)
            if is_late or tokens > _longest(found, lab.start, lab.machine)[0]:
                break
        timed = session.call(TimePrompt(tokens))
        timed = session.call(TimePrompt(tokens)) if timed.latency_ms < _QUICK_MS else timed
        found = Lengths(
            (*found.prompt_tokens, tokens),
            (*found.first_token_ms, timed.latency_ms),
            (*found.tokens_per_s, timed.fps),
            (*found.memory_bytes, _memory_bytes(session)),
            found.room_bytes or _room_bytes(lab, session),
        )
    return found


def _room_bytes(lab: Lab, session: Session) -> int:
    device = lab.machine.device(lab.start.effective.devices[0])
    if not (_is_discrete(lab.start) and device):
        return lab.free_bytes()
    own_bytes = _memory_bytes(session) + (lab.start.summary.gpu_bytes or 0)
    return max(1, needed(device.memory_bytes, "the GPU's memory") - own_bytes)


def judge(found: Lengths, case: Case) -> Finding:
    lengths = needed(found.prompt_tokens or None, "the times of prompts")
    longest, end = _longest(found, case.start, case.report.machine)
    about = f"{float(f'{longest:.2g}'):,.0f}"
    title = f"This box can take a prompt of about {about} tokens. {_ENDS.get(end, '')}".strip()
    if end == _CONTEXT:
        title = (
            f"This box has room for the model's longest text, {longest + _ANSWER_TOKENS:,} tokens."
        )
    ends = (
        f"With {lengths[i]:,.0f} tokens the first one takes {duration(found.first_token_ms[i])}, "
        f"it writes {number(found.tokens_per_s[i], 2)} a second, and it needs "
        f"{size(found.memory_bytes[i])}."
        for i in dict.fromkeys((0, len(lengths) - 1))
    )
    doubts = sentences(
        "Longer prompts were not run, so the limit is an estimate." * (longest > lengths[-1]),
        "No config.json says how many the model takes." * (not _facts(case.start).most_tokens),
    )
    lines = {
        "First token, ms": found.first_token_ms,
        "Generation, tokens/s": found.tokens_per_s,
        "Memory, MiB": [each / MIB for each in found.memory_bytes],
    }
    points = (Point(y, n, x) for n, ys in lines.items() for x, y in zip(lengths, ys, strict=True))
    return case.finding(
        NOTE,
        title,
        sentences(*ends, doubts),
        "Keep prompts, with the chat before them, shorter than that.",
        figures={"longest_tokens": longest, "longest_run_tokens": lengths[-1]},
        charts=(Chart("By the prompt's length, in tokens", PANELS, "", tuple(points), "tokens"),),
    )


CHECK = Check("prompt-length", Lengths, measure, judge)
