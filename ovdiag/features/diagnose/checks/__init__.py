"""One module for each check. A new check is a module and a line in the list below."""

from collections import ChainMap
from collections.abc import Iterable
from typing import Any

from ovdiag.features.diagnose.checks import (
    auto_batch,
    batch,
    box,
    busy_wait,
    cache,
    concurrency,
    contention,
    decoder,
    device,
    dynamic_shape,
    fallback,
    gpu_hang,
    headroom,
    idle_gaps,
    layers,
    load_time,
    memory,
    outputs,
    per_call,
    pipeline,
    precision,
    threads,
    throttling,
    warm_up,
    zero_copy,
)
from ovdiag.features.diagnose.checks.check import Check
from ovdiag.features.diagnose.checks.language import attention, prompt_length, tuning, weights
from ovdiag.features.diagnose.checks.language import headroom as language_headroom
from ovdiag.features.diagnose.rules.case import Case, Rule
from ovdiag.records.finding import Evidence, Finding
from ovdiag.settings.parsing import parse_choices

# First the outputs, then what the starting run shows, then the changes that can gain most.
_IN_ORDER: tuple[Check[Any], ...] = (
    *box.EACH,
    outputs.CHECK,
    auto_batch.CHECK,
    warm_up.CHECK,
    fallback.CHECK,
    contention.CHECK,
    device.CHECK,
    pipeline.CHECK,
    decoder.CHECK,
    zero_copy.CHECK,
    precision.CHECK,
    concurrency.CHECK,
    dynamic_shape.CHECK,
    headroom.CHECK,
    load_time.CHECK,
    cache.CHECK,
    memory.CHECK,
    per_call.CHECK,
    layers.CHECK,
    busy_wait.CHECK,
    threads.CHECK,
    throttling.CHECK,
    idle_gaps.CHECK,
    batch.CHECK,
    gpu_hang.CHECK,
)
_FOR_LANGUAGE: tuple[Check[Any], ...] = (
    *box.EACH,
    outputs.CHECK,
    attention.CHECK,
    contention.CHECK,
    device.CHECK,
    weights.CHECK,
    tuning.THREADS,
    tuning.PRECISION,
    language_headroom.CHECK,
    prompt_length.CHECK,
    load_time.CHECK,
    cache.CHECK,
    throttling.CHECK,
    gpu_hang.CHECK,
)
CHECKS = {check.id: check for check in _IN_ORDER}
_LANGUAGE_CHECKS = {check.id: check for check in _FOR_LANGUAGE}
CHECK_IDS = ChainMap(_LANGUAGE_CHECKS, CHECKS).keys()


def checks_for(is_language: bool) -> dict[str, Check[Any]]:
    """Returns those that mean something for this kind of model, in their order."""
    return _LANGUAGE_CHECKS if is_language else CHECKS


def _rule(case: Case, evidence: Evidence) -> list[Finding]:
    return checks_for(case.start.is_language)[evidence.check].rule(case, evidence)


RULES: dict[str, Rule] = dict.fromkeys(CHECK_IDS, _rule)


def choose(words: Iterable[str]) -> list[str]:
    return parse_choices(words, CHECK_IDS, "check")
