"""How near is a language model to its device's limits? Prompts and tokens each have their own."""

from dataclasses import dataclass

from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.rules.case import Case
from ovdiag.features.diagnose.rules.headroom import HEADROOM, LIMITING_SHARE
from ovdiag.measuring.evidence import needed
from ovdiag.measuring.lab import Lab
from ovdiag.measuring.peak import race_the_peak
from ovdiag.records.finding import NOTE, Finding
from ovdiag.views.figures import count, number, percent, size

_METHOD = "The tests are dense products, timed alternately with the model."


@dataclass(frozen=True)
class Ceilings:
    token_bytes: float
    tokens_per_s: float
    peak_bytes_per_s: float
    prompt_gflops: float
    peak_gflops: float
    precision: str = ""


def measure(lab: Lab) -> Ceilings:
    race = race_the_peak(lab.engines.base, lab.budget)
    return Ceilings(
        race.work.weight_bytes,
        race.calls_per_s,
        race.peak_bytes_per_s,
        race.work.gflop * 1000 / race.latency_ms,
        race.peak_gflops,
        race.precision or "",
    )


def judge(found: Ceilings, case: Case) -> list[Finding]:
    return [_of_tokens(found, case), _of_prompts(found, case)]


def _of_tokens(found: Ceilings, case: Case) -> Finding:
    ceiling = found.peak_bytes_per_s / found.token_bytes
    share, most = found.tokens_per_s / ceiling, f"{number(ceiling, 2)} tokens a second"
    evidence = (
        f"Each token reads {size(found.token_bytes)} of weights, and a test of {case.device}'s "
        f"memory read {size(found.peak_bytes_per_s)} a second."
    )
    title = f"Memory speed limits the tokens: it reaches {percent(share)} of at most {most}."
    action = "Only smaller weights, a smaller model or faster memory raise that ceiling."
    if share > 1:
        title = "The tokens outran ovdiag's test of the memory, so their ceiling is not known."
        action = "Smaller weights may still help. The weights check measures them."
    elif share < LIMITING_SHARE:
        title = f"The tokens reach {percent(share)} of the {most} that memory speed allows."
        action = "The rest goes to attention, small layers and starting each layer."
    figures: dict[str, float | None] = {"memory_share": share, "most_tokens_per_s": ceiling}
    return case.finding(NOTE, title, evidence, action, figures=figures, detail=_METHOD)


def _of_prompts(found: Ceilings, case: Case) -> Finding:
    share = found.prompt_gflops / found.peak_gflops
    tokens = needed(case.start.generation, "the first token").prompt_tokens or 0
    evidence = (
        f"A prompt of {count(tokens, 'token')} does {number(found.prompt_gflops, 2)} GFLOP a "
        f"second. A test of pure arithmetic{f' at {found.precision}' if found.precision else ''} "
        f"does {number(found.peak_gflops, 2)}."
    )
    title = f"A prompt uses {percent(share)} of {case.device}'s arithmetic."
    action = "The rest goes to reading the weights, attention and small layers."
    if share > 1:
        title = f"The prompt outran ovdiag's test of {case.device}, so its limit is not known."
    elif share >= LIMITING_SHARE:
        title = f"Arithmetic limits the first token: a prompt uses {percent(share)} of it."
    if share >= LIMITING_SHARE:
        action = "For a sooner first token, use a shorter prompt or a faster device."
    return case.finding(NOTE, title, evidence, action, figures={"share": share}, detail=_METHOD)


CHECK = Check(HEADROOM, Ceilings, measure, judge)
